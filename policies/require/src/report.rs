//! Verdicts in words.
//!
//! Every verdict gets a reason, and `format!` costs more than judging does. So these modules push
//! pieces onto one `String`.

mod blame;
mod distance;
mod explain;
mod reason;
mod slips;

use hwpolicy_sdk::{Unit, Value};

pub use distance::measures;
pub use explain::findings;
pub use reason::{met, unmet};
pub use slips::slip;

use crate::lexicon::Kind;
use crate::syntax::{Check, Condition, Literal};
use crate::truth::Bounds;
use crate::view::DeviceGroup;

/// A condition that is longer than this, or spans lines, is shown as its first few words.
const MAX_CONDITION_BYTES: usize = 120;
const MAX_CONDITION_WORDS: usize = 24;
const MAX_VERSION_PARTS: usize = 8;

/// Writes a condition as it was typed, on one line.
fn write_condition(out: &mut String, condition: &Condition<'_>) {
    if condition.negated {
        out.push_str("not ");
    }
    let text = condition.text;
    if text.len() > MAX_CONDITION_BYTES || text.bytes().any(|byte| byte < b' ') {
        let words: Vec<_> = text.split_whitespace().take(MAX_CONDITION_WORDS).collect();
        out.push_str(&words.join(" "));
    } else {
        out.push_str(text);
    }
    if let Some(define) = condition.define {
        out.extend([" (from ", define, ")"]);
    }
}

/// Writes what a subject has for a condition's word. A size takes the condition's unit.
fn write_value(out: &mut String, condition: &Condition<'_>, group: &DeviceGroup, subject: u32) {
    if condition.word.kind == Kind::Total {
        out.push_str(&group.total.to_string());
        return;
    }
    if let Some(range) = condition.word.range(subject) {
        return write_range(out, range, &condition.check);
    }
    match (condition.word.value(subject), &condition.check) {
        (Value::Flag(true), _) => out.push_str("yes"),
        (Value::Flag(false), _) => out.push_str("no"),
        (Value::Integer(integer), _) => write_number(out, *integer),
        (Value::Version(parts), _) => write_version(out, parts),
        (Value::Size(bytes), Check::Ordered(_, Literal::Size(wanted))) => {
            write_size(out, *bytes, wanted.unit);
        }
        (Value::Inapplicable, _) => out.push_str("does not apply"),
        _ => out.push_str("unknown"),
    }
}

/// Writes `42.9GB to 85.8GB`, or `at most 21.4GB`.
fn write_range(out: &mut String, range: Bounds, check: &Check) {
    let write_end = |out: &mut String, end: u64| match check {
        Check::Ordered(_, Literal::Size(wanted)) => write_size(out, end, wanted.unit),
        _ => write_number(out, end),
    };
    if range.least <= 1 {
        out.push_str("at most ");
    } else {
        write_end(out, range.least);
        out.push_str(" to ");
    }
    write_end(out, range.most);
}

/// Writes ` (sold as 16GB)` after a size that just misses what was wanted, where the number on the
/// box would have met it.
fn write_sold_size(out: &mut String, condition: &Condition<'_>, subject: u32) {
    if let Some(sold) = condition.word.sold_as(subject)
        && let Some(found) = condition.word.value(subject).as_size()
        && let Check::Ordered(_, Literal::Size(wanted)) = condition.check
        && found < wanted.bytes
        && wanted.bytes <= sold.bytes / Unit::GB.bytes * Unit::GIB.bytes
    {
        out.push_str(" (sold as ");
        write_size(out, sold.bytes, sold.unit);
        out.push(')');
    }
}

fn write_version(out: &mut String, parts: &[u32]) {
    for (position, part) in parts.iter().take(MAX_VERSION_PARTS).enumerate() {
        if position > 0 {
            out.push('.');
        }
        write_number(out, *part);
    }
}

/// Rounds down to a tenth, so that a size that falls short never reads as enough.
fn write_size(out: &mut String, bytes: u64, unit: Unit) {
    write_number(out, bytes / unit.bytes);
    let tenths = bytes % unit.bytes * 10 / unit.bytes;
    if tenths > 0 {
        out.push('.');
        write_number(out, tenths);
    }
    out.push_str(unit.name);
}

fn write_number(out: &mut String, number: impl itoa::Integer) {
    out.push_str(itoa::Buffer::new().format(number));
}
