//! The devices that a name in a short form such as `8xH100` stands for.

use hwpolicy_catalogue::{Form, INSTANCE_TYPES};
use hwpolicy_sdk::{Fields, Problem, did_you_mean, warn};

use crate::catalogue::Catalogue;
use crate::identify::Identity;
use crate::text::is_number;

/// The snapshot keys of the named device, and the further keys that docs/plugins.md lists.
pub fn resolve(catalogue: &Catalogue, name: &str) -> Result<Fields, Problem> {
    let as_named = Identity::of_name(catalogue, name, None);
    let is_form_assumed = as_named.form().is_none();
    let identity = as_named.assume_usual();
    let is_known = identity.model().is_some() || identity.arch().is_some();
    let vendor = match identity.vendor {
        Some(vendor) if is_known => vendor,
        _ => return Err(unknown(catalogue, name)),
    };
    check_numbers(&identity, name)?;

    let product_name = if identity.is_bare_arch(name) { None } else { Some(name) };
    let flags = if identity.has_xnack() { ":xnack+" } else { "" };
    let mut fields = Fields::new()
        .with("platform", vendor.platform)
        .with("name", product_name)
        .with("model", identity.model())
        .with("arch", identity.public_arch().map(|arch| format!("{arch}{flags}")))
        .with("revision", identity.revision())
        .with("memory_mib", identity.certain_memory_mib())
        .with("units", identity.certain_units())
        .with("partition", identity.partition.clone())
        .with("integrated", identity.form() == Some(Form::Integrated))
        .with("linked", identity.linked());
    // The name alone would not tell a bare `H200` from the NVL, whose figures are the same.
    if is_form_assumed && identity.form() == Some(Form::Sxm) {
        fields = fields.with("facts.form_factor", "sxm");
    }
    if let Some(instance) = identity.instance {
        fields = fields
            .with("count", instance.count)
            .with("machine.cpu_arch", instance.cpu_arch)
            .with("machine.ram_mib", instance.ram_mib);
    }
    Ok(fields)
}

/// No number in a name is dropped in silence.
fn check_numbers(identity: &Identity<'_>, name: &str) -> Result<(), Problem> {
    if let Some(number) = identity.stray_number() {
        let advice = match identity.model() {
            // The number in a slice's name counts cores or chips, and of several hosts.
            Some(model) if model.starts_with("tpu") => {
                format!("`{model}:N`, where N is the number of JAX's devices on one host")
            }
            _ if !is_number(number) => "a count as in `8xH100`".into(),
            Some(model) => {
                format!("`{model}:{number}` for a count, or `{model}-{number}GB` for a size")
            }
            None => format!("`{}:{number}` for a count", identity.arch().unwrap_or_default()),
        };
        return Err(Problem::new(format!("the `{number}` of `{name}` is unclear; write {advice}")));
    }
    if let Some(word) = identity.unread.first() {
        warn(&format!("the `{word}` of `{name}` is no count or size, and was passed over"));
    }
    Ok(())
}

fn unknown(catalogue: &Catalogue, name: &str) -> Problem {
    let hint = match name.to_ascii_lowercase().trim_start_matches("ascend").trim_start() {
        "a2" => "; write `nvidia-a2` or `atlas-a2`".into(),
        "m4" => "; write `apple-m4`".into(),
        "910" | "910b" => "; name the chip or the series, as in `Ascend910B3` or `atlas-a2`".into(),
        _ => {
            let instances = INSTANCE_TYPES.iter().map(|instance| instance.name.into()).collect();
            did_you_mean(name, [catalogue.model_ids(), catalogue.arch_names(), instances].concat())
        }
    };
    Problem::new(format!("`{name}` is not a known model or architecture{hint}"))
}
