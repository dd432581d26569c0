//! How ROCr and HIP read their variables, and how to write them.
//!
//! ROCr filters the devices first, and HIP then counts within what is left.

use itertools::Itertools;

use crate::machine::{Device, Machine, Platform};
use crate::platform::mask::{Mask, Selection};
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

/// ROCr chooses the devices, and HIP is told to take all that are left.
fn masks(selection: &Selection<'_>) -> Vec<Mask> {
    let all_that_are_left = (0..selection.chosen.len()).join(",");
    let mut mask = vec![(ROCR, selection.positions()), (HIP, all_that_are_left.clone())];
    let machine = selection.machine;
    if machine.env.contains_key(CUDA) && machine.indices_of(Platform::Cuda).is_empty() {
        mask.push((CUDA, all_that_are_left));
    }
    vec![mask]
}
