//! A key for tuned kernels: one for every spelling of a part, and another wherever tuning differs.

use hwpolicy_sdk::{Fields, NameInput, Problem};
use itertools::Itertools;

use crate::catalogue::Catalogue;
use crate::identify::Identity;

pub fn name(catalogue: &Catalogue, input: NameInput<'_>) -> Result<Fields, Problem> {
    let identity = super::identify(catalogue, input)?.assume_usual();
    let (name, units) = match input {
        NameInput::Text(text) => (text, None),
        NameInput::Device(device) => {
            (device.name().unwrap_or_default(), device.probed("units").as_integer::<u32>())
        }
    };
    Ok(Fields::new().with("name", key(&identity, name, units)))
}

/// Returns `None` for an unknown device whose name has no letter or digit to make a key from.
fn key(identity: &Identity<'_>, name: &str, units: Option<u32>) -> Option<String> {
    let Some(product) = product(identity, name, units) else {
        if slug(name).is_empty() {
            return None;
        }
        return Some(slug(&format!("unlisted {name}")));
    };
    let mut pieces = vec![product];
    // Without a model, no variant has shown the size.
    let size = identity.named_size.as_ref().filter(|_| identity.keyed_model().is_none());
    pieces.extend(identity.unlisted_variant.as_ref().or(size).cloned());
    if let Some(partition) = &identity.partition {
        // Media and graphics engines, as in `1g.10gb+me`, change no kernel.
        let profile = partition.split(['+', '-']).next().unwrap_or_default();
        if vendor_id(identity) == "nvidia" && !profile.eq_ignore_ascii_case("MIG") {
            pieces.push("mig".into());
        }
        pieces.push(profile.into());
        // When the profile is not known, the number of SMs stands in for it.
        if profile == "MIG"
            && identity.keyed_model().is_some()
            && let Some(units) = units
        {
            pieces.push(format!("{units}u"));
        }
    }
    if let Some(profile) = &identity.virtual_profile {
        pieces.push(format!("vgpu {profile}"));
    }
    Some(slug(&pieces.join(" ")))
}

/// The start of a key: the model and variant if keys go by them, or else the architecture.
fn product(identity: &Identity<'_>, name: &str, units: Option<u32>) -> Option<String> {
    let vendor = vendor_id(identity);
    if let Some(model) = identity.keyed_model() {
        let chip = ascend_chip(identity, name);
        // Apple's ids start with its name already.
        let model = chip.as_deref().unwrap_or(model).trim_start_matches("apple-");
        return Some(format!("{vendor} {model} {}", identity.variant().join(" ")));
    }
    let arch = identity.public_arch()?;
    match units {
        Some(units) => Some(format!("{vendor} {arch} {units}u")),
        None if name.is_empty() || identity.is_bare_arch(name) => Some(format!("{vendor} {arch}")),
        None => None,
    }
}

fn vendor_id(identity: &Identity<'_>) -> &'static str {
    identity.vendor.map_or("", |vendor| vendor.id)
}

/// The chip in an Ascend name, such as `910b3`. The model is a series, whose chips differ in cores.
fn ascend_chip(identity: &Identity<'_>, name: &str) -> Option<String> {
    if identity.vendor?.platform != "npu" {
        return None;
    }
    let squashed = slug(name).replace('-', "");
    let chip = squashed.trim_start_matches("huawei").trim_start_matches("ascend");
    if chip.starts_with(char::is_numeric) { Some(chip.into()) } else { None }
}

/// Lower-case letters and digits, joined by `-`. A dot stays only in a MIG profile.
fn slug(text: &str) -> String {
    let text = format!("{text:.160}").to_ascii_lowercase();
    let mut pieces = Vec::new();
    for word in text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.') {
        let is_mig_profile =
            word.starts_with(char::is_numeric) && word.ends_with("gb") && !word.contains("..");
        if is_mig_profile {
            pieces.push(word);
        } else {
            pieces.extend(word.split('.'));
        }
    }
    pieces.iter().filter(|piece| !piece.is_empty()).join("-")
}
