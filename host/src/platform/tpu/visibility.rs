//! How libtpu reads `TPU_VISIBLE_CHIPS`, and how to write it. It counts chips, and not devices.

use std::ops::Range;

use itertools::Itertools;

use super::chips::devices_on_chip_named;
use crate::machine::{Device, Machine};
use crate::platform::mask::{Mask, Selection};
use crate::platform::probe::cause::Cause;
use crate::platform::visibility::entries::{distinct_numbers, place_on_card};
use crate::platform::visibility::{Filter, Visibility};

const VARIABLE: &str = "TPU_VISIBLE_CHIPS";
const OLDER_VARIABLE: &str = "TPU_VISIBLE_DEVICES";

/// A process can have only so many of a host's chips, and must be told the shape of their mesh.
const MESHES: &[(usize, &str)] = &[(1, "1,1,1"), (2, "1,2,1"), (4, "2,2,1")];

pub const VISIBILITY: Visibility = Visibility {
    variables: &[VARIABLE],
    // As one of the `variables`, it would make a snapshot's `NPU_VISIBLE_DEVICES` a typo for it.
    variable_prefixes: &[OLDER_VARIABLE],
    filters,
    can_reorder: false,
    only_sets: Some(meshes),
    masks,
};

fn filters(machine: &Machine) -> Vec<Filter> {
    let variable = if machine.env.contains_key(VARIABLE) { VARIABLE } else { OLDER_VARIABLE };
    vec![Filter { variable, select, doubt }]
}

/// What libtpu makes of an empty, bad or repeated entry is unknown. So such a list shows every
/// device, and puts each in doubt.
fn select(value: &str, devices: &[&Device], _: &Machine) -> Vec<usize> {
    listed_devices(value, devices).unwrap_or_else(|| (0..devices.len()).collect())
}

fn doubt(value: &str, devices: &[&Device], _: usize) -> Option<Cause> {
    listed_devices(value, devices).is_none().then_some(Cause::BadPositions)
}

fn listed_devices(value: &str, devices: &[&Device]) -> Option<Vec<usize>> {
    let chips = chips(devices);
    let mut positions = Vec::new();
    for number in distinct_numbers(value)? {
        positions.extend(chips.get(number)?.clone());
    }
    positions.sort_unstable();
    Some(positions)
}

/// For each chip, the positions of its devices. They share an address, where that is known.
fn chips(devices: &[&Device]) -> Vec<Range<usize>> {
    let mut chips = Vec::new();
    let mut start = 0;
    while let Some(first) = devices.get(start) {
        let rest = devices.iter().skip(start);
        let count = match &first.pci_address {
            Some(_) => rest.take_while(|it| it.pci_address == first.pci_address).count(),
            None => rest.take(first.name.as_deref().map_or(1, devices_on_chip_named)).count(),
        };
        chips.push(start..start + count);
        start += count;
    }
    chips
}

/// Each chip, each pair such as 0-1 and 2-3, and each four.
fn meshes(devices: &[&Device]) -> Vec<Vec<usize>> {
    let chips = chips(devices);
    let mut sets = Vec::new();
    for &(size, _) in MESHES {
        for mesh in chips.chunks_exact(size) {
            sets.push(mesh.iter().cloned().flatten().collect());
        }
    }
    sets
}

fn masks(selection: &Selection<'_>) -> Vec<Mask> {
    let chips = chips(&selection.devices);
    let places = selection.chosen.iter().filter_map(|&position| place_on_card(&chips, position));
    let chosen: Vec<usize> = places.map(|place| place.card).dedup().collect();
    let list = chosen.iter().join(",");

    let mut mask = vec![(VARIABLE, list.clone())];
    if selection.inherited(OLDER_VARIABLE).is_some() {
        mask.push((OLDER_VARIABLE, list));
    }
    // These are what JAX's own tests set to give each process a part of a host.
    if let Some((_, bounds)) = MESHES.iter().find(|(size, _)| *size == chosen.len())
        && chosen.len() < chips.len()
    {
        mask.push(("TPU_CHIPS_PER_PROCESS_BOUNDS", (*bounds).into()));
        mask.push(("TPU_PROCESS_BOUNDS", "1,1,1".into()));
        mask.push(("ALLOW_MULTIPLE_LIBTPU_LOAD", "1".into()));
    }
    vec![mask]
}
