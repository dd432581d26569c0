//! How CUDA reads `CUDA_VISIBLE_DEVICES`, and how to write it.

use std::ops::Range;

use itertools::Itertools;

use super::probe::is_in_address_order;
use crate::machine::{Device, Machine};
use crate::platform::mask::{Mask, MaskStyle, Selection, has_uuids};
use crate::platform::probe::cause::Cause;
use crate::platform::visibility::entries::{
    cards, has_prefix, leading_number, lost_without_uuid, place_on_card,
};
use crate::platform::visibility::{Filter, Visibility};

const VARIABLE: &str = "CUDA_VISIBLE_DEVICES";

pub const VISIBILITY: Visibility = Visibility {
    variables: &[VARIABLE, "CUDA_DEVICE_ORDER"],
    variable_prefixes: &[],
    filters: |_| vec![Filter { variable: VARIABLE, select, doubt }],
    can_reorder: true,
    only_sets: None,
    masks,
};

/// A bad entry ends the list, and a repeated one hides everything.
pub fn select(value: &str, devices: &[&Device], _: &Machine) -> Vec<usize> {
    let gpus = gpus(devices);
    let mut listed = Vec::new();
    for entry in value.split(',') {
        let entry = entry.trim();
        let position = match read_entry(entry, devices, &gpus).as_slice() {
            [] if is_uuid(entry) => lost_without_uuid(devices, &listed),
            &[position] => Some(position),
            _ => None,
        };
        let Some(position) = position else { break };
        if listed.contains(&position) {
            return Vec::new();
        }
        listed.push(position);
    }
    listed
}

/// Whether CUDA counts a lost GPU is unconfirmed, so a number that is past one may name another GPU.
fn doubt(value: &str, devices: &[&Device], position: usize) -> Option<Cause> {
    let has_error = |device: &&Device| device.facts.error().is_some();
    let first_lost = devices.iter().position(has_error)?;
    if position < first_lost || devices.get(position).is_some_and(has_error) {
        return None;
    }
    let gpu = place_on_card(&gpus(devices), position)?.card;
    let mut numbers = value.split(',').filter_map(|entry| leading_number(entry.trim(), 10));
    numbers.any(|(number, _)| number == gpu).then_some(Cause::NumberPastLostGpu)
}

fn is_uuid(entry: &str) -> bool {
    entry.starts_with("GPU-") || entry.starts_with("MIG-")
}

/// The positions of the devices that fit an entry. A GPU's number or UUID names its first MIG
/// instance.
fn read_entry(entry: &str, devices: &[&Device], gpus: &[Range<usize>]) -> Vec<usize> {
    if let Some(path) = entry.strip_prefix("MIG-") {
        let is_named = |device: &&Device| match path.split_once('/') {
            Some((gpu, instance)) => {
                has_prefix(device.parent.as_ref(), gpu)
                    && device.instance.as_deref() == Some(instance)
            }
            None => has_prefix(device.uuid.as_ref(), entry),
        };
        devices.iter().positions(is_named).collect()
    } else if entry.starts_with("GPU-") {
        let is_named = |&position: &usize| {
            devices.get(position).is_some_and(|device| has_prefix(gpu_uuid(device), entry))
        };
        gpus.iter().map(|gpu| gpu.start).filter(is_named).collect()
    } else {
        let gpu = leading_number(entry, 10).and_then(|(number, _)| gpus.get(number));
        gpu.map(|gpu| gpu.start).into_iter().collect()
    }
}

/// By the GPUs' numbers and by UUID. Each serves where the other cannot.
fn masks(selection: &Selection<'_>) -> Vec<Mask> {
    let gpus = gpus(&selection.devices);
    let by_uuid = selection.list(|position| unique_name(selection.devices.get(position)?));
    let by_number =
        selection.list(|position| Some(place_on_card(&gpus, position)?.card.to_string()));
    let values = if selection.style == MaskStyle::Plain && suits_numbers(selection) {
        [by_number, by_uuid]
    } else {
        [by_uuid, by_number]
    };
    values.into_iter().flatten().map(|value| vec![(VARIABLE, value)]).collect()
}

/// Whether numbers are exact, and the job did not come with UUIDs.
fn suits_numbers(selection: &Selection<'_>) -> bool {
    let Selection { machine, devices, chosen, .. } = selection;
    let is_instance = |device: &&Device| device.parent.is_some();
    let has_chosen_instance = chosen.iter().filter_map(|&at| devices.get(at)).any(is_instance);
    if has_chosen_instance || selection.may_miscount() {
        return false;
    }
    // The job's own numbers mean to the command what they meant to the job.
    if let Some(inherited) = selection.inherited(VARIABLE) {
        return !has_uuids(inherited);
    }
    let has_mig =
        devices.iter().any(is_instance) || machine.facts.get("mig_without_instances").is_some();
    // Frameworks pass a number to NVML too, and many set `CUDA_DEVICE_ORDER` themselves. Either
    // leads to another GPU unless CUDA's order is that of the addresses.
    !has_mig && is_in_address_order(&machine.env, devices.iter().copied())
}

/// Its UUID. A MIG instance with none goes by its GPU's UUID and its own ids.
fn unique_name(device: &Device) -> Option<String> {
    match &device.uuid {
        Some(uuid) => Some(uuid.clone()),
        None => Some(format!("MIG-{}/{}", device.parent.as_ref()?, device.instance.as_ref()?)),
    }
}

/// For each GPU, the positions of its MIG instances, or its own.
pub(super) fn gpus(devices: &[&Device]) -> Vec<Range<usize>> {
    cards(devices, |device| device.parent.as_ref())
}

fn gpu_uuid(device: &Device) -> Option<&String> {
    device.parent.as_ref().or(device.uuid.as_ref())
}
