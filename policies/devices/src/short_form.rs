//! The device that a short form such as `8xH100` stands for.

use hwpolicy_sdk::{Fields, Problem, did_you_mean};

use crate::catalogue::{Catalogue, words};
use crate::identify::Identity;

/// The snapshot keys of the named device.
pub fn resolve(catalogue: &Catalogue, name: &str) -> Result<Fields, Problem> {
    let identity = Identity::of_name(catalogue, name, None).assume_usual();
    let vendor =
        identity.vendor.filter(|_| identity.model().is_some() || identity.arch().is_some());
    let vendor = vendor.ok_or_else(|| unknown(catalogue, name))?;
    let target = identity.target();
    let flags = if target.is_some_and(|target| target.xnack) { ":xnack+" } else { "" };
    Ok(Fields::new()
        .with("platform", vendor.platform)
        .with("name", (!identity.is_bare_arch(name)).then_some(name))
        .with("arch", identity.public_arch().map(|arch| format!("{arch}{flags}")))
        .with("revision", target.and_then(|target| target.revision))
        .with("memory_mib", identity.memory_mib())
        .with("units", identity.units())
        .with("partition", identity.partition.clone())
        .with("integrated", words(identity.traits()).any(|word| word == "integrated")))
}

fn unknown(catalogue: &Catalogue, name: &str) -> Problem {
    let hint = match name.to_ascii_lowercase().trim_start_matches("ascend").trim_start() {
        "a2" => "; write `nvidia-a2` or `atlas-a2`".into(),
        "910" | "910b" => "; name the chip or the series, as in `Ascend910B3` or `atlas-a2`".into(),
        _ => did_you_mean(name, [catalogue.names("model"), catalogue.names("arch")].concat()),
    };
    Problem::new(format!("`{name}` is not a known model or architecture{hint}"))
}
