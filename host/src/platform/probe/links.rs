//! Fills in the devices' links, which are indices into their list, and keeps them right.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::report::Report;
use crate::machine::Device;

/// A driver takes this long over a pair only if it tries to train their link. NVIDIA's may try for
/// 10 s, so a few such pairs would outlast the probe's deadline.
const SLOW_ANSWER: Duration = Duration::from_secs(2);

/// A device whose links are yet to be filled in.
pub struct Unlinked<T> {
    pub device: Device,
    /// What its driver needs to tell whether it is linked to another device.
    pub endpoint: T,
}

/// The devices with their links. `are_linked` gives `None` for a pair that it cannot tell, and the
/// links of the first of that pair then stay unknown.
pub fn with_links<T>(
    found: &[Unlinked<T>],
    are_linked: impl Fn(&T, &T) -> Option<bool>,
) -> Vec<Device> {
    fill_in(found, |from, to| are_linked(&found.get(from)?.endpoint, &found.get(to)?.endpoint))
}

/// Like [`with_links`], where each answer costs a call into the driver. It asks once about a pair,
/// and no more after a slow answer. The devices go into the report.
pub fn ask_driver<T>(
    found: &[Unlinked<T>],
    are_linked: impl Fn(&T, &T) -> Option<bool>,
    report: &mut Report,
) {
    let mut answers = BTreeMap::new();
    let mut slow_pair = None;
    report.devices = fill_in(found, |from, to| {
        let pair = (from.min(to), from.max(to));
        if slow_pair.is_none() && !answers.contains_key(&pair) {
            let started = Instant::now();
            answers.insert(pair, are_linked(&found.get(from)?.endpoint, &found.get(to)?.endpoint));
            if started.elapsed() > SLOW_ANSWER {
                slow_pair = Some(pair);
            }
        }
        *answers.get(&pair)?
    });
    if let Some((first, second)) = slow_pair {
        report.notes.push(format!(
            "the driver was slow to say whether devices {first} and {second} are linked, \
             so it was asked about no more links"
        ));
    }
}

/// A device with an `error` is never asked about. Its links stay unknown, and it is in no other's.
fn fill_in<T>(
    found: &[Unlinked<T>],
    mut are_linked: impl FnMut(usize, usize) -> Option<bool>,
) -> Vec<Device> {
    let mut links_of = |index: usize, device: &Device| {
        if device.facts.error().is_some() {
            return None;
        }
        let mut links = Vec::new();
        for (other_index, other) in found.iter().enumerate() {
            let is_candidate = other_index != index && other.device.facts.error().is_none();
            if is_candidate && are_linked(index, other_index)? {
                links.push(other_index as u32);
            }
        }
        Some(links)
    };
    let mut devices = Vec::new();
    for (index, Unlinked { device, .. }) in found.iter().enumerate() {
        devices.push(Device { links: links_of(index, device), ..device.clone() });
    }
    devices
}

/// Takes devices that were sorted or thinned out, each with the index that it had before, and
/// renumbers their links to match.
pub fn renumbered(devices: Vec<(u32, Device)>) -> Vec<Device> {
    let old_indices: Vec<u32> = devices.iter().map(|(old_index, _)| *old_index).collect();
    let mut renumbered = Vec::new();
    for (_, mut device) in devices {
        if let Some(old_links) = device.links.take() {
            let mut links = Vec::new();
            for (new_index, old_index) in (0..).zip(&old_indices) {
                if old_links.contains(old_index) {
                    links.push(new_index);
                }
            }
            device.links = Some(links);
        }
        renumbered.push(device);
    }
    renumbered
}
