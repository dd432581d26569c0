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
    if name.chars().all(is_space_to_python) {
        return Err(Problem::new("the name is empty, and Helion has no key for that"));
    }
    let name = name.to_lowercase().replace([' ', '-'], "_");
    Ok(Fields::new().with("name", without_variant(&name)))
}

/// Python counts the four information separators as white space too.
fn is_space_to_python(c: char) -> bool {
    c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c)
}

fn without_variant(name: &str) -> &str {
    for (base, endings) in VARIANTS {
        if let Some(ending) = name.strip_prefix(base)
            && endings.contains(&ending)
        {
            return base;
        }
    }
    name
}

/// The name that vLLM would have for a device, or empty text if there is none.
fn device_name(catalogue: &Catalogue, device: Device<'_>) -> Result<String, Problem> {
    if let Some(pci_id) = device.probed("pci_id").as_text()
        && let Some(amd_id) = pci_id.strip_prefix("1002:")
        && let Some((_, name)) = AMD_NAMES.iter().find(|(ids, _)| ids.contains(amd_id))
    {
        return Ok((*name).into());
    }
    if let Some(name) = device.name() {
        return Ok(name.into());
    }
    // The KFD driver has no names, and an old libdrm lacks new cards.
    match Identity::of_device(catalogue, device)?.model() {
        Some(model) if model.starts_with("mi") => Ok(format!("AMD Instinct {model}")),
        _ => Ok(String::new()),
    }
}
