//! The values of the visibility variables that show a process just some devices.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::vendor;
use super::visibility::View;
use crate::error::Mistake;
use crate::machine::{Device, Machine, Platform};
use crate::text::device_list;

/// Variables to set together, each with its value.
pub(crate) type Mask = Vec<(&'static str, String)>;

/// The devices of one platform that a mask is to show.
pub(crate) struct Selection<'a> {
    pub machine: &'a Machine,
    /// All of the platform's devices, hidden ones too.
    pub devices: Vec<&'a Device>,
    /// Positions in `devices`.
    pub chosen: Vec<usize>,
}

impl Selection<'_> {
    /// The chosen positions as a list, such as `2,0`.
    pub fn positions(&self) -> String {
        self.chosen.iter().join(",")
    }

    /// A list with one entry for each chosen position. `None` if any of them has no entry.
    pub fn list(&self, entry: impl Fn(usize) -> Option<String>) -> Option<String> {
        let mut entries = Vec::new();
        for &position in &self.chosen {
            entries.push(entry(position)?);
        }
        Some(entries.join(","))
    }
}

impl Machine {
    /// The variables to set so that, of all platforms, only these devices are visible. They replace
    /// any mask that is there, so give only devices that it shows.
    ///
    /// # Errors
    /// If the machine lacks one of them, or if no value can show just those, as for a MIG instance
    /// with no UUID.
    pub fn mask(&self, shown: &[u32]) -> Result<BTreeMap<String, String>, Mistake> {
        for &index in shown {
            self.check_index(index)?;
        }
        let mut masked = self.clone();
        let mut variables = BTreeMap::new();
        for &platform in Platform::ALL {
            for (variable, value) in platform_mask(self, platform, shown, &mut masked)? {
                variables.insert(variable.to_owned(), value);
            }
        }
        Ok(variables)
    }
}

/// The vendor's first mask that its own rules read back as the wanted devices.
///
/// `masked` is the machine with the earlier platforms' masks set, since one runtime may read
/// another's variable. It gains this platform's.
fn platform_mask(
    machine: &Machine,
    platform: Platform,
    shown: &[u32],
    masked: &mut Machine,
) -> Result<Mask, Mistake> {
    let visibility = &vendor(platform).visibility;
    let indices = machine.indices_of(platform);
    if indices.is_empty() {
        return Ok(Mask::new());
    }
    let mut wanted = shown.to_vec();
    wanted.retain(|index| indices.contains(index));
    if !visibility.can_reorder {
        wanted.sort_unstable();
    }
    let chosen = wanted.iter().filter_map(|index| indices.binary_search(index).ok()).collect();
    let selection = Selection { machine, devices: machine.devices_at(&indices), chosen };

    for mask in (visibility.masks)(&selection) {
        for (variable, value) in &mask {
            masked.env.insert((*variable).to_owned(), value.clone());
        }
        if View::of(masked, Some(platform)).visible == wanted {
            return Ok(mask);
        }
    }
    Err(Mistake::new(format!(
        "no variable can show {} alone; the snapshot may lack UUIDs",
        device_list(&wanted)
    )))
}
