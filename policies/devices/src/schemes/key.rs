//! A key for tuned kernels: one for every spelling of a part, and another wherever tuning differs.

use hwpolicy_sdk::{Fields, NameInput, Problem};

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
    let vendor = identity.vendor.map_or("", |vendor| vendor.id);
    let product = match (identity.model(), identity.public_arch(), units) {
        (Some(model), ..) => format!(
            "{vendor} {} {}",
            ascend_chip(&identity, name).as_deref().unwrap_or(model),
            identity.variant().join(" ")
        ),
        (None, Some(arch), Some(units)) => format!("{vendor} {arch} {units}u"),
        (None, Some(arch), None) if name.is_empty() || identity.is_bare_arch(name) => {
            format!("{vendor} {arch}")
        }
        _ if slug(name).is_empty() => return Ok(Fields::new().with("name", None::<String>)),
        _ => return Ok(Fields::new().with("name", slug(&format!("unlisted {name}")))),
    };
    // Media and graphics engines change no kernel.
    let profile =
        identity.partition.as_deref().and_then(|profile| profile.split(['+', '-']).next());
    let is_mig = |profile: &str| vendor == "nvidia" && !profile.eq_ignore_ascii_case("MIG");
    let parts = [
        Some(product),
        identity.oddity.clone(),
        profile
            .map(|profile| if is_mig(profile) { format!("mig {profile}") } else { profile.into() }),
        units
            .filter(|_| profile == Some("MIG") && identity.model().is_some())
            .map(|units| format!("{units}u")),
        identity.virtual_profile.as_ref().map(|profile| format!("vgpu {profile}")),
    ];
    Ok(Fields::new().with("name", slug(&parts.into_iter().flatten().collect::<Vec<_>>().join(" "))))
}

/// An Ascend model is a series, whose chips differ in cores.
fn ascend_chip(identity: &Identity<'_>, name: &str) -> Option<String> {
    let squashed = slug(name).replace('-', "");
    let chip = squashed.trim_start_matches("huawei").trim_start_matches("ascend");
    (identity.vendor?.platform == "npu" && chip.starts_with(char::is_numeric)).then(|| chip.into())
}

/// Lower-case letters and digits, joined by `-`. A dot stays only in a MIG profile.
fn slug(text: &str) -> String {
    let text = format!("{text:.160}").to_ascii_lowercase();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    let pieces = words.flat_map(|word| {
        let is_profile =
            word.ends_with("gb") && word.starts_with(char::is_numeric) && !word.contains("..");
        word.split(move |c| c == '.' && !is_profile)
    });
    pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("-")
}
