//! How far a machine is from meeting a requirement, for finding the nearest runner of a fleet.

use hwpolicy_sdk::Value;

use super::write_value;
use crate::evaluate::Trial;
use crate::lexicon::Kind;
use crate::syntax::{Check, Condition, Literal};

/// The fields for a skip whose reason has been written, and whose conditions are so blamed.
pub fn measures(trial: &Trial<'_>) -> Vec<(String, Value)> {
    let (mut distance, mut near_miss) = (0, None);
    trial.tree.each_condition(&mut |condition| {
        if condition.blamed.get() {
            // More devices are the least to ask, and another kind of device the most.
            distance += match condition.word.kind {
                Kind::Count | Kind::Linked | Kind::Total => 1,
                Kind::Flag => 3,
                _ => 2,
            };
            near_miss = near_miss.take().or_else(|| near_miss_of(trial, condition));
        }
    });
    let near_miss = near_miss.map(|text| ("near_miss".into(), text.into()));
    [("distance".into(), Value::Integer(distance))].into_iter().chain(near_miss).collect()
}

/// A size in GiB that a device meets in GB, which is the number on its box.
fn near_miss_of(trial: &Trial<'_>, condition: &Condition<'_>) -> Option<String> {
    let Check::Ordered(_, Literal::Size { bytes, unit: ("GiB", scale) }) = condition.check else {
        return None;
    };
    let in_gb = bytes / scale * 1_000_000_000..bytes;
    trial.scene.groups.iter().find_map(|group| {
        let device = *group.members.first()?;
        // A device that is 3 GiB short is simply the next size down.
        let is_near =
            |own: &u64| in_gb.contains(own) && own + 3 * scale > bytes && !condition.negated;
        condition.word.value(device).as_size().filter(is_near)?;
        let mut text = format!("`{}` just misses the {}, which has ", condition.text, group.label);
        write_value(&mut text, condition, group, device);
        Some(text + "; write GB for the number on the box")
    })
}
