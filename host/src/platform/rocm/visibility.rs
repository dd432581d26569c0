//! How ROCr and HIP read their variables, and how to write them.
//!
//! ROCr filters the devices first, and HIP then counts within what is left.

use itertools::Itertools;

use crate::machine::{Device, Machine, Platform};
use crate::platform::mask::{Mask, MaskStyle, Selection, has_uuids};
use crate::platform::visibility::entries::{c_number, has_prefix, lost_without_uuid};
use crate::platform::visibility::{Filter, Visibility};

const ROCR: &str = "ROCR_VISIBLE_DEVICES";
const HIP: &str = "HIP_VISIBLE_DEVICES";
/// HIP reads this one when its own is not set.
const CUDA: &str = "CUDA_VISIBLE_DEVICES";

pub const VISIBILITY: Visibility = Visibility {
    variables: &[ROCR, HIP, CUDA, "GPU_ENABLE_WGP_MODE", "HSA_OVERRIDE_GFX_VERSION", "HSA_XNACK"],
    variable_prefixes: &["HSA_OVERRIDE_GFX_VERSION_"],
    filters,
    can_reorder: true,
    only_sets: None,
    masks,
};

fn filters(machine: &Machine) -> Vec<Filter> {
    let read_by_hip = if machine.env.contains_key(HIP) { HIP } else { CUDA };
    vec![Filter::new(ROCR, select_as_rocr), Filter::new(read_by_hip, select_as_hip)]
}

/// A bad entry or a repeated one ends the list.
fn select_as_rocr(value: &str, devices: &[&Device], _: &Machine) -> Vec<usize> {
    let mut listed = Vec::new();
    for entry in value.split(',') {
        match read_rocr_entry(&entry.trim().to_ascii_uppercase(), devices, &listed) {
            Some(position) if !listed.contains(&position) => listed.push(position),
            _ => break,
        }
    }
    listed
}

/// `entry` is in upper case, since ROCr ignores case.
fn read_rocr_entry(entry: &str, devices: &[&Device], listed: &[usize]) -> Option<usize> {
    if !entry.starts_with('G') {
        let (position, rest) = c_number(entry)?;
        let is_valid = rest.is_empty() && position < devices.len();
        return if is_valid { Some(position) } else { None };
    }
    // A UUID is `GPU-` and up to 16 digits, and `GPU-XX` is what a device with none reports.
    if !(5..=20).contains(&entry.len()) || entry == "GPU-XX" {
        return None;
    }
    let is_named = |device: &&Device| {
        device.uuid.as_ref().is_some_and(|uuid| uuid.to_ascii_uppercase().starts_with(entry))
    };
    let named = devices.iter().positions(is_named).at_most_one().ok()?;
    named.or_else(|| lost_without_uuid(devices, listed))
}

/// A bad entry ends the list, and a repeated one is skipped.
fn select_as_hip(value: &str, devices: &[&Device], _: &Machine) -> Vec<usize> {
    let unquoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value);
    let mut listed = Vec::new();
    for entry in unquoted.split(',') {
        let Some(position) = read_hip_entry(entry, devices, &listed) else { break };
        if !listed.contains(&position) {
            listed.push(position);
        }
    }
    listed
}

fn read_hip_entry(entry: &str, devices: &[&Device], listed: &[usize]) -> Option<usize> {
    if entry.starts_with("GPU-") {
        let named = devices.iter().position(|device| has_prefix(device.uuid.as_ref(), entry));
        return named.or_else(|| lost_without_uuid(devices, listed));
    }
    // HIP takes a number only as it would print it, so neither `01` nor `+1`.
    let position: usize = entry.parse().ok()?;
    let is_valid = position.to_string() == entry && position < devices.len();
    if is_valid { Some(position) } else { None }
}

fn masks(selection: &Selection<'_>) -> Vec<Mask> {
    let mut masks = Vec::new();
    if selection.style == MaskStyle::Plain {
        for value in values(selection) {
            masks.push(in_the_jobs_variables(selection, value));
        }
    }
    // ROCr chooses the devices, and HIP is told to take all that are left. This always works.
    let mut both = vec![(ROCR, selection.positions()), (HIP, all_that_are_left(selection))];
    if is_told_by_cuda_variable(selection) {
        both.push((CUDA, all_that_are_left(selection)));
    }
    masks.push(both);
    masks
}

/// The ways to list the chosen devices, best first.
fn values(selection: &Selection<'_>) -> Vec<String> {
    let inherited = [ROCR, HIP, CUDA].into_iter().find_map(|name| selection.inherited(name));
    let mut values = Vec::new();
    if inherited.is_some_and(has_uuids) || selection.may_miscount() {
        values.extend(selection.list(|position| selection.devices.get(position)?.uuid.clone()));
    }
    values.push(selection.positions());
    values
}

/// Sets the variables that the job came with, or else HIP's. Ray and verl refuse ROCr's beside
/// another. They and vLLM take HIP's beside CUDA's only if the two are equal.
fn in_the_jobs_variables(selection: &Selection<'_>, value: String) -> Mask {
    let has_rocr = selection.inherited(ROCR).is_some();
    let has_cuda = is_told_by_cuda_variable(selection);
    let has_hip = selection.inherited(HIP).is_some() || !(has_rocr || has_cuda);

    let mut mask = Mask::new();
    let mut for_hip = value;
    if has_rocr {
        mask.push((ROCR, for_hip));
        for_hip = all_that_are_left(selection);
    }
    if has_hip {
        mask.push((HIP, for_hip.clone()));
    }
    if has_cuda {
        mask.push((CUDA, for_hip));
    }
    mask
}

/// Whether the job came with CUDA's variable, and it cannot be meant for NVIDIA's GPUs.
fn is_told_by_cuda_variable(selection: &Selection<'_>) -> bool {
    selection.inherited(CUDA).is_some() && selection.machine.indices_of(Platform::Cuda).is_empty()
}

/// HIP's list for every device that ROCr has chosen.
fn all_that_are_left(selection: &Selection<'_>) -> String {
    (0..selection.chosen.len()).join(",")
}
