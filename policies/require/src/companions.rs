//! The texts that a describing policy may give beside a figure: `memory_range` and `memory_sold_as`
//! go with `memory`.

use hwpolicy_sdk::{Machine, Size, Value};

use crate::truth::Bounds;

/// For each subject whose value is unknown, what it lies between.
pub fn ranges(machine: &Machine, word: &str, values: &[Value]) -> Vec<Option<Bounds>> {
    if !values.contains(&Value::Unknown) {
        return Vec::new();
    }
    let mut ranges = Vec::new();
    for (value, text) in values.iter().zip(machine.values(&format!("{word}_range"))) {
        ranges.push(if *value == Value::Unknown { read_range(&text) } else { None });
    }
    ranges
}

/// For each subject, the size on its box.
pub fn sold_as(machine: &Machine, word: &str) -> Vec<Option<Size>> {
    let texts = machine.values(&format!("{word}_sold_as"));
    texts.iter().map(|text| Size::parse(text.as_text()?).ok()).collect()
}

/// Reads `40..80`.
fn read_range(text: &Value) -> Option<Bounds> {
    let (least, most) = text.as_text()?.split_once("..")?;
    let bounds = Bounds { least: least.parse().ok()?, most: most.parse().ok()? };
    if bounds.least <= bounds.most { Some(bounds) } else { None }
}
