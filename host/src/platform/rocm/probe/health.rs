//! Reads a card's `facts` from the amdgpu driver's files. A card without ECC has none of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::card::read_number;
use crate::machine::{Device, Facts};
use crate::platform::probe::{Context, bus};

/// Reading a counter is a call into the card's firmware, so a card's partitions share one reading.
pub struct Health<'a> {
    context: &'a Context<'a>,
    by_address: BTreeMap<String, Facts>,
}

impl<'a> Health<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, by_address: BTreeMap::new() }
    }

    pub fn add_facts(&mut self, device: &mut Device) {
        let Some(address) = &device.pci_address else {
            return;
        };
        let read = || read_card(&bus::folder(self.context.root, address), self.context);
        device.facts.add(self.by_address.entry(address.clone()).or_insert_with(read).clone());
    }
}

fn read_card(folder: &Path, context: &Context<'_>) -> Facts {
    let mut facts = Facts::default();
    // A line is `ADDRESS : SIZE : STATE`. A bad page is reserved (R), pending (P), or failed to be
    // reserved (F).
    if let Ok(pages) = fs::read_to_string(folder.join("ras/gpu_vram_bad_pages")) {
        let has_state = |state| pages.lines().any(|line| line.trim_end().ends_with(state));
        facts.set("remap_pending", has_state(": P"));
        facts.set("remap_failed", has_state(": F"));
    }
    facts.set_known("ecc_uncorrected", uncorrected_errors(folder));
    // Reading this counter resets it. So only a check of the runner does, and not every test.
    if context.is_thorough
        && let Some(errors) = read_number(&folder.join("xgmi_error"))
    {
        facts.set("fabric", if errors == 0 { "completed" } else { "failed" });
    }
    facts
}

/// The memory controller's file has the lines `ue: N` and `ce: N`, for uncorrected and corrected.
fn uncorrected_errors(folder: &Path) -> Option<i64> {
    let counts = fs::read_to_string(folder.join("ras/umc_err_count")).ok()?;
    let count = counts.lines().find_map(|line| line.strip_prefix("ue:"))?;
    count.trim().parse::<u32>().ok().map(i64::from)
}
