//! The device that a short form such as `8xH100` stands for.

use hwpolicy_sdk::{Fields, Problem, did_you_mean};
use itertools::Itertools;

use crate::catalogue::{Catalogue, words};
use crate::identify::Identity;

/// The snapshot keys of the named device.
pub fn resolve(catalogue: &Catalogue, name: &str) -> Result<Fields, Problem> {
    let identity = Identity::of_name(catalogue, name, None).assume_usual();
    let is_known = identity.model().is_some() || identity.arch().is_some();
    let vendor = match identity.vendor {
        Some(vendor) if is_known => vendor,
        _ => return Err(unknown(catalogue, name)),
    };
    let product_name = if identity.is_bare_arch(name) { None } else { Some(name) };
    let flags = if identity.has_xnack() { ":xnack+" } else { "" };
    Ok(Fields::new()
        .with("platform", vendor.platform)
        .with("name", product_name)
        .with("model", identity.model())
        .with("arch", identity.public_arch().map(|arch| format!("{arch}{flags}")))
        .with("revision", identity.revision())
        .with("memory_mib", identity.memory_mib())
        .with("units", identity.units())
        .with("partition", identity.partition.clone())
        .with("integrated", words(identity.traits()).contains(&"integrated")))
}

fn unknown(catalogue: &Catalogue, name: &str) -> Problem {
    let hint = match name.to_ascii_lowercase().trim_start_matches("ascend").trim_start() {
        "a2" => "; write `nvidia-a2` or `atlas-a2`".into(),
        "910" | "910b" => "; name the chip or the series, as in `Ascend910B3` or `atlas-a2`".into(),
        _ => did_you_mean(name, [catalogue.model_ids(), catalogue.arch_names()].concat()),
    };
    Problem::new(format!("`{name}` is not a known model or architecture{hint}"))
}
