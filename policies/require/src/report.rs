//! Verdicts in words.

mod distance;
mod explain;
mod reason;

use hwpolicy_sdk::Value;

pub use distance::measures;
pub use explain::findings;
pub use reason::{met, unmet};

use crate::lexicon::Kind;
use crate::scene::Group;
use crate::syntax::{Check, Condition, Literal};

/// Writes a condition as it was typed, on one line.
fn write_condition(out: &mut String, condition: &Condition<'_>) {
    if condition.negated {
        out.push_str("not ");
    }
    if condition.text.len() > 120 || condition.text.bytes().any(|byte| byte < b' ') {
        let words: Vec<_> = condition.text.split_whitespace().take(24).collect();
        out.push_str(&words.join(" "));
    } else {
        out.push_str(condition.text);
    }
    if let Some(define) = condition.define {
        out.extend([" (from ", define, ")"]);
    }
}

/// Writes what a subject has for a condition's word. A size takes the condition's unit.
fn write_value(out: &mut String, condition: &Condition<'_>, group: &Group, subject: u32) {
    match (condition.word.value(subject), &condition.check) {
        _ if condition.word.kind == Kind::Total => out.push_str(&group.total.to_string()),
        (Value::Flag(flag), _) => out.push_str(if *flag { "yes" } else { "no" }),
        (Value::Integer(integer), _) => write_number(out, *integer),
        (Value::Version(parts), _) => {
            for (at, part) in parts.iter().take(8).enumerate() {
                out.push_str(if at == 0 { "" } else { "." });
                write_number(out, *part);
            }
        }
        (Value::Size(bytes), Check::Ordered(_, Literal::Size { unit: (name, scale), .. })) => {
            // Rounded down, so that a size that falls short never reads as enough.
            write_number(out, bytes / scale);
            let tenths = bytes % scale * 10 / scale;
            if tenths > 0 {
                out.push('.');
                write_number(out, tenths);
            }
            out.push_str(name);
        }
        (Value::Inapplicable, _) => out.push_str("does not apply"),
        _ => out.push_str("unknown"),
    }
}

/// Reasons are written for every verdict, and `fmt` costs more than judging does.
fn write_number(out: &mut String, number: impl itoa::Integer) {
    out.push_str(itoa::Buffer::new().format(number));
}
