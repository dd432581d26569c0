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

/// Those that it has added by 0.35. Each stands for every model that has the id.
const LATER_AMD_NAMES: &[(&str, &str)] = &[
    ("150e", "amd_radeon_890m"),
    ("1586", "amd_radeon_8060s"),
    ("7550", "amd_radeon_rx9070xt"),
    ("7551", "amd_radeon_r9700"),
];

/// The `helion` scheme. Each space and each hyphen becomes a `_`.
pub fn name(catalogue: &Catalogue, input: NameInput<'_>) -> Result<Fields, Problem> {
    let name = lower_case_name(catalogue, input, AMD_NAMES)?.replace([' ', '-'], "_");
    Ok(Fields::new().with("name", without_variant(&name)))
}

/// The `helion-0.35` scheme. Each run of white space, slashes and hyphens becomes one `_`.
pub fn name_since_0_35(catalogue: &Catalogue, input: NameInput<'_>) -> Result<Fields, Problem> {
    let given = lower_case_name(catalogue, input, &[AMD_NAMES, LATER_AMD_NAMES].concat())?;
    let mut name = String::new();
    let mut is_in_run = false;
    for c in given.chars() {
        let is_separator = c.is_whitespace() || c == '/' || c == '-';
        if !is_separator {
            name.push(c);
        } else if !is_in_run {
            name.push('_');
        }
        is_in_run = is_separator;
    }
    Ok(Fields::new().with("name", without_variant(&name)))
}

fn lower_case_name(
    catalogue: &Catalogue,
    input: NameInput<'_>,
    amd_names: &[(&str, &str)],
) -> Result<String, Problem> {
    let name = match input {
        NameInput::Text(text) => text.to_owned(),
        NameInput::Device(device) => device_name(catalogue, device, amd_names)?,
    };
    if name.chars().all(is_space_to_python) {
        return Err(Problem::new("the name is empty, and Helion has no key for that"));
    }
    Ok(name.to_lowercase())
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
fn device_name(
    catalogue: &Catalogue,
    device: Device<'_>,
    amd_names: &[(&str, &str)],
) -> Result<String, Problem> {
    if let Some(pci_id) = device.probed("pci_id").as_text()
        && let Some(amd_id) = pci_id.strip_prefix("1002:")
        && let Some((_, name)) = amd_names.iter().find(|(ids, _)| ids.contains(amd_id))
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
