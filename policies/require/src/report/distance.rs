//! How far a machine is from meeting a requirement, for finding the nearest runner of a fleet.

use hwpolicy_sdk::{Size, Unit, Value};

use super::write_value;
use crate::evaluate::Evaluation;
use crate::lexicon::Kind;
use crate::syntax::{Check, Condition, Literal};

/// A device that is this far short is simply the next size down, and no near miss.
const NEXT_SIZE_DOWN_BYTES: u64 = 3 * Unit::GIB.bytes;

/// The fields `distance` and `near_miss` of a skip. Write its reason first, which assigns the blame.
pub fn measures(evaluation: &Evaluation<'_>) -> Vec<(String, Value)> {
    let mut blamed = evaluation.requirement.tree.conditions();
    blamed.retain(|condition| condition.blamed.get());

    let distance = blamed.iter().map(|condition| weight(condition)).sum();
    let mut fields = vec![("distance".into(), Value::Integer(distance))];
    if let Some(text) = blamed.iter().find_map(|condition| near_miss(evaluation, condition)) {
        fields.push(("near_miss".into(), text.into()));
    }
    fields
}

/// More devices are the least to ask for, then a better figure, and then another kind of device.
fn weight(condition: &Condition<'_>) -> i64 {
    match condition.word.kind {
        Kind::Count | Kind::Linked | Kind::Total => 1,
        Kind::Integer | Kind::Size | Kind::Version | Kind::MajorMinor => 2,
        Kind::Flag => 3,
    }
}

/// Advice for a size in GiB that some device would meet in GB, as an 80 GB card just misses `80GiB`.
fn near_miss(evaluation: &Evaluation<'_>, condition: &Condition<'_>) -> Option<String> {
    let Check::Ordered(_, Literal::Size(Size { bytes: wanted, unit, .. })) = condition.check else {
        return None;
    };
    if unit != Unit::GIB || condition.negated {
        return None;
    }
    let wanted_in_gb = wanted / Unit::GIB.bytes * Unit::GB.bytes;
    for group in &evaluation.view.groups {
        if let Some(&device) = group.members.first()
            && let Some(found) = condition.word.value(device).as_size()
            && (wanted_in_gb..wanted).contains(&found)
            && wanted - found < NEXT_SIZE_DOWN_BYTES
        {
            let mut text =
                format!("`{}` just misses the {}, which has ", condition.text, group.label);
            write_value(&mut text, condition, group, device);
            return Some(text + "; write GB for the number on the box");
        }
    }
    None
}
