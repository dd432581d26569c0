//! What may differ between devices of one model: memory, units, form and partition.

use std::ops::RangeInclusive;

use hwpolicy_catalogue::Form;
use hwpolicy_sdk::{Description, Value};

use crate::identify::Identity;

pub fn describe(identity: &Identity<'_>, indexes: Vec<u32>) -> Description {
    let mut description = Description::of(indexes, "catalogue")
        .with("revision", identity.revision())
        .with("pcie", identity.has_form(Form::Pcie));
    set_figure(&mut description, "memory", identity.memory(), Value::Size);
    set_figure(&mut description, "units", identity.units(), |units| Value::Integer(units as i64));
    if let Some(gigabytes) = identity.sold_gb() {
        description.set("memory_sold_as", format!("{gigabytes}GB"));
    }
    if identity.vendor.is_some_and(|vendor| vendor.platform == "cuda") {
        description.set("sxm", identity.has_form(Form::Sxm));
    }
    if identity.form() == Some(Form::Integrated) {
        description.set("integrated", true);
    }
    if let Some(partition) = &identity.partition {
        description.set("partitioned", true);
        description.set("partition", partition.as_str());
    }
    description
}

/// A figure that is not certain is unknown, and has a range beside it.
fn set_figure(
    description: &mut Description,
    word: &str,
    range: Option<RangeInclusive<u64>>,
    as_value: fn(u64) -> Value,
) {
    match range {
        Some(range) if range.start() == range.end() => {
            description.set(word, as_value(*range.end()))
        }
        Some(range) => description.set_range(word, range),
        None => description.set(word, Value::Unknown),
    }
}
