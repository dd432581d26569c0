//! The values of the visibility variables that show a process just some devices.

use std::collections::BTreeMap;
use std::str::FromStr;

use itertools::Itertools;

use super::visibility::View;
use super::visibility_of;
use crate::error::Mistake;
use crate::machine::{Device, Machine, Platform};
use crate::text::{self, device_list};

/// Variables to set together, each with its value.
pub(crate) type Mask = Vec<(&'static str, String)>;

/// How a mask names its devices. docs/leases.md compares the two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MaskStyle {
    /// Numbers wherever they are exact, and on AMD one variable. vLLM, Ray and verl take these.
    #[default]
    Plain,
    /// UUIDs on NVIDIA, and on AMD both ROCr's variable and HIP's.
    Strict,
}

/// Reads `plain` or `strict`, in any letter case.
impl FromStr for MaskStyle {
    type Err = Mistake;

    fn from_str(name: &str) -> Result<Self, Mistake> {
        match name.trim().to_ascii_lowercase().as_str() {
            "plain" => Ok(Self::Plain),
            "strict" => Ok(Self::Strict),
            _ => Err(Mistake::new(text::unknown("mask style", name, &["plain", "strict"]))),
        }
    }
}

/// The devices of one platform that a mask is to show.
pub(crate) struct Selection<'a> {
    pub style: MaskStyle,
    pub platform: Platform,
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

    /// The value that the job came with.
    pub fn inherited(&self, variable: &str) -> Option<&str> {
        self.machine.env.get(variable).map(String::as_str)
    }

    /// Whether the runtime may count otherwise than we do, since a device is lost or unlisted.
    pub fn may_miscount(&self) -> bool {
        let last = self.chosen.iter().copied().max().unwrap_or(0);
        self.devices.iter().take(last).any(|device| device.facts.error().is_some())
            || self.machine.faults.iter().any(|fault| fault.platform == self.platform)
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
        self.mask_in(MaskStyle::default(), shown)
    }

    /// Like [`mask`](Self::mask), in a style of your choice.
    ///
    /// # Errors
    /// Those of [`mask`](Self::mask).
    pub fn mask_in(
        &self,
        style: MaskStyle,
        shown: &[u32],
    ) -> Result<BTreeMap<String, String>, Mistake> {
        for &index in shown {
            self.check_index(index)?;
        }
        let mut masked = self.clone();
        let mut variables = BTreeMap::new();
        for platform in self.platforms() {
            for (variable, value) in platform_mask(self, style, platform, shown, &mut masked)? {
                variables.insert(variable.to_owned(), value);
            }
        }
        Ok(variables)
    }

    /// The sets of devices that a mask can show, for the platforms that allow only some sets. For
    /// example, a process gets a TPU chip whole or not at all. The devices that are visible now
    /// always count as such a set.
    pub(crate) fn only_sets(&self) -> Vec<Vec<u32>> {
        let mut sets = Vec::new();
        for platform in self.devices.iter().map(|device| device.platform).dedup().unique() {
            let Some(only_sets) = visibility_of(platform).only_sets else { continue };
            let indices = self.indices_of(platform);
            for positions in only_sets(&self.devices_at(&indices)) {
                sets.push(positions.iter().filter_map(|&at| indices.get(at).copied()).collect());
            }
            sets.push(View::of(self, Some(platform)).visible);
        }
        sets
    }

    /// This recorded machine, showing only what a process with the variables `env` would see too.
    /// `None` if those hold no mask.
    ///
    /// # Errors
    /// If they name devices by UUID, and the machine has none.
    pub(crate) fn within(&self, env: BTreeMap<String, String>) -> Result<Option<Self>, Mistake> {
        let mut masks = env.iter().filter(|(variable, _)| self.is_mask(variable)).peekable();
        if masks.peek().is_none() {
            return Ok(None);
        }
        let has_no_uuid = self.devices.iter().all(|device| device.uuid.is_none());
        if let Some((variable, _)) = masks.find(|(_, value)| has_uuids(value))
            && has_no_uuid
            && !self.devices.is_empty()
        {
            let cause = "it names devices by UUID, and the machine that stands in has none";
            return Err(Mistake::new(cause).at(variable));
        }
        let mut narrowed = self.clone();
        narrowed.env.retain(|variable, _| !self.is_mask(variable));
        narrowed.env.extend(env);

        let recorded = self.visible();
        let mut shown = narrowed.visible();
        if !shown.iter().all(|device| recorded.contains(device)) {
            shown.retain(|device| recorded.contains(device));
            narrowed.env.extend(narrowed.mask(&shown)?);
        }
        Ok(Some(narrowed))
    }
}

/// Whether a variable's value names some device by its UUID.
pub(super) fn has_uuids(value: &str) -> bool {
    let value = value.to_ascii_uppercase();
    value.contains("GPU-") || value.contains("MIG-")
}

/// The vendor's first mask that its own rules read back as the wanted devices.
///
/// `masked` is the machine with the earlier platforms' masks set, since one runtime may read
/// another's variable. It gains this platform's.
fn platform_mask(
    machine: &Machine,
    style: MaskStyle,
    platform: Platform,
    shown: &[u32],
    masked: &mut Machine,
) -> Result<Mask, Mistake> {
    let visibility = visibility_of(platform);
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
    let devices = machine.devices_at(&indices);
    let selection = Selection { style, platform, machine, devices, chosen };

    let earlier = masked.env.clone();
    for mask in (visibility.masks)(&selection) {
        masked.env.clone_from(&earlier);
        for (variable, value) in &mask {
            masked.env.insert((*variable).to_owned(), value.clone());
        }
        let view = View::of(masked, Some(platform));
        // Some runtimes have no way to say "none". An empty list, which they may refuse, has to do.
        let is_best_at_hiding = wanted.is_empty()
            && Platform::ALL.contains(&platform)
            && (mask.is_empty() || view.visible.iter().all(|it| view.doubts.contains_key(it)));
        if view.visible == wanted || is_best_at_hiding {
            return Ok(mask);
        }
    }
    Err(Mistake::new(format!(
        "no variable can show {} alone; the snapshot may lack UUIDs, or a card may be several devices",
        device_list(&wanted)
    )))
}
