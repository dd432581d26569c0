//! The names under which vLLM keeps its Helion kernels' tunings.

use hwpolicy_sdk::{Device, Fields, NameInput, Problem};

use crate::catalogue::Catalogue;
use crate::identify::Identity;

/// A name, and the endings that are cut from it. Any other ending stays.
const VARIANTS: &[(&str, &[&str])] = &[
    ("nvidia_h100", &["_pcie", "_sxm5", "_80gb_hbm3", "_nvl"]),
    ("nvidia_h200", &["_nvl", "_141gb_hbm3e"]),
    ("nvidia_a100", &["_sxm4_80gb", "_sxm4_40gb", "_pcie_80gb", "_pcie_40gb", "_80gb_pcie"]),
    ("tesla_v100", &["_sxm2_32gb", "_sxm2_16gb", "_pcie_32gb", "_pcie_16gb"]),
    ("amd_instinct_mi300x", &["_hf"]),
];

/// vLLM names these by PCI id, since AMD's own names vary between container images.
const AMD_NAMES: &[(&str, &str)] = &[
    ("74a0", "amd_instinct_mi300a"),
    ("74a1 74a9 74b5 74bd", "amd_instinct_mi300x"),
    ("74a2", "amd_instinct_mi308x"),
    ("74a5 74b9", "amd_instinct_mi325x"),
    ("744c", "amd_radeon_rx7900xtx"),
];

pub fn name(catalogue: &Catalogue, input: NameInput<'_>) -> Result<Fields, Problem> {
    let name = match input {
        NameInput::Text(text) => text.to_owned(),
        NameInput::Device(device) => device_name(catalogue, device)?,
    };
    // Python counts the four information separators as white space.
    if name.chars().all(|c| c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c)) {
        return Err(Problem::new("the name is empty, and Helion has no key for that"));
    }
    let name = name.to_lowercase().replace([' ', '-'], "_");
    let is_variant = |(base, endings): &&(&str, &[&str])| {
        name.strip_prefix(base).is_some_and(|ending| endings.contains(&ending))
    };
    Ok(Fields::new()
        .with("name", VARIANTS.iter().find(is_variant).map_or(&*name, |(base, _)| base)))
}

fn device_name(catalogue: &Catalogue, device: Device<'_>) -> Result<String, Problem> {
    let id = device.probed("pci_id").as_text().and_then(|id| id.strip_prefix("1002:"));
    let by_id = AMD_NAMES.iter().find(|(ids, _)| id.is_some_and(|id| ids.contains(id)));
    if let Some(name) = by_id.map(|(_, name)| *name).or(device.name()) {
        return Ok(name.into());
    }
    // The KFD driver has no names, and an old libdrm lacks new cards.
    let model = Identity::of_device(catalogue, device)?.model();
    let instinct = model.filter(|model| model.starts_with("mi"));
    Ok(instinct.map(|model| format!("AMD Instinct {model}")).unwrap_or_default())
}
