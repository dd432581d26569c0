//! Warnings for a skip that is probably a slip in the requirement, and would last for ever.

use hwpolicy_sdk::Value;

use super::{write_condition, write_version};
use crate::lexicon::Kind;
use crate::syntax::{Check, Condition, Literal, Node, Requirement};

/// Every two conditions are compared, so a longer requirement than this is not looked at.
const MAX_BYTES: usize = 512;
/// A version from here on, with no dot, is several numbers run together, as in `12080`.
const RUN_TOGETHER: u32 = 100;
const USUAL_WARNING_BYTES: usize = 80;

/// Two conditions that never hold together.
type Clash<'a> = (&'a Condition<'a>, &'a Condition<'a>);

/// The warning for a skip, if it deserves one. Write its reason first, which assigns the blame.
pub fn slip(requirement: &Requirement<'_>) -> Option<String> {
    if requirement.bytes > MAX_BYTES {
        return None;
    }
    let Some((first, second)) = clash_within(&requirement.tree) else {
        return mistyped_version(&requirement.tree);
    };
    let mut warning = String::with_capacity(USUAL_WARNING_BYTES);
    warning.push_str("no machine can meet both `");
    write_condition(&mut warning, first);
    warning.push_str("` and `");
    write_condition(&mut warning, second);
    warning.push('`');
    Some(warning)
}

/// Why the node can never hold, if that shows in pairs of conditions.
fn clash_within<'a>(node: &'a Node<'a>) -> Option<Clash<'a>> {
    match node {
        Node::Condition(_) => None,
        Node::Any(any) => in_every(&any.operands, clash_within),
        Node::All(all) => {
            let mut rest = all.operands.as_slice();
            while let Some((first, later)) = rest.split_first() {
                let clash = later.iter().find_map(|other| clash_between(first, other));
                if let Some(clash) = clash.or_else(|| clash_within(first)) {
                    return Some(clash);
                }
                rest = later;
            }
            None
        }
    }
}

fn clash_between<'a>(first: &'a Node<'a>, second: &'a Node<'a>) -> Option<Clash<'a>> {
    match (first, second) {
        (Node::Condition(first), Node::Condition(second)) => {
            if exclude_each_other(first, second) {
                Some((first, second))
            } else {
                None
            }
        }
        (Node::All(all), other) | (other, Node::All(all)) => {
            all.operands.iter().find_map(|operand| clash_between(operand, other))
        }
        (Node::Any(any), other) | (other, Node::Any(any)) => {
            in_every(&any.operands, |operand| clash_between(operand, other))
        }
    }
}

/// A clash, if every operand of an `or` has one.
fn in_every<'a>(
    operands: &'a [Node<'a>],
    clash_of: impl Fn(&'a Node<'a>) -> Option<Clash<'a>>,
) -> Option<Clash<'a>> {
    let mut clash = None;
    for operand in operands {
        clash = Some(clash_of(operand)?);
    }
    clash
}

fn exclude_each_other(first: &Condition<'_>, second: &Condition<'_>) -> bool {
    if first.word.topics & second.word.topics == 0 {
        return false;
    }
    if first.has_word_of(second) {
        let both_hold = |value: &Value| holds(first, value) && holds(second, value);
        return !telling_values(first).iter().chain(&telling_values(second)).any(both_hold);
    }
    rules_out(first, second) || rules_out(second, first)
}

/// Whether something that `first` implies leaves no room for `second`.
fn rules_out(first: &Condition<'_>, second: &Condition<'_>) -> bool {
    for (fact, value) in implied(first) {
        if *fact == second.word.spelling && !holds(second, value) {
            return true;
        }
        // The implied value may be a word itself, as in `H100 and not cuda`.
        if value.as_text() == Some(&second.word.spelling) && second.negated {
            return true;
        }
        for (other_fact, other_value) in implied(second) {
            if fact == other_fact && !overlap(value, other_value) {
                return true;
            }
        }
    }
    false
}

/// A condition such as `not H100` or `cc != 9.0` holds where its word does not apply, and so
/// implies nothing.
fn implied<'c>(condition: &'c Condition<'_>) -> &'c [(String, Value)] {
    let implied = &condition.word.implied;
    if implied.is_empty() || holds(condition, &Value::Inapplicable) { &[] } else { implied }
}

/// A list stands for any one of its texts.
fn overlap(first: &Value, second: &Value) -> bool {
    match (first, second) {
        (Value::Texts(these), Value::Texts(those)) => these.iter().any(|text| those.contains(text)),
        (Value::Texts(texts), Value::Text(text)) | (Value::Text(text), Value::Texts(texts)) => {
            texts.contains(text)
        }
        _ => first == second,
    }
}

fn holds(condition: &Condition<'_>, value: &Value) -> bool {
    condition.holds_for(value).known() != Some(false)
}

/// Values of the condition's word on each side of every bound. If two conditions on one word can
/// hold together, they do so for one of theirs.
fn telling_values(condition: &Condition<'_>) -> Vec<Value> {
    let mut values = vec![Value::Inapplicable];
    let literals = match &condition.check {
        Check::Flag => return vec![Value::Flag(true), Value::Flag(false)],
        Check::Ordered(_, literal) => std::slice::from_ref(literal),
        Check::Among { values, .. } => values,
    };
    for literal in literals {
        match literal {
            Literal::Integer(number) => {
                let number = i64::from(*number);
                values.extend([number - 1, number, number + 1].map(Value::Integer));
            }
            Literal::Size(size) => {
                let around =
                    [size.bytes.saturating_sub(1), size.bytes, size.bytes.saturating_add(1)];
                values.extend(around.map(Value::Size));
            }
            Literal::Version(version) => {
                let parts = version.parts();
                let just_above = [parts, &[0, 0, 0, 1]].concat();
                let end_of_family = [parts, &[u32::MAX]].concat();
                let around = [vec![0], parts.into(), just_above, end_of_family, vec![u32::MAX]];
                values.extend(around.map(Value::Version));
            }
        }
    }
    values
}

/// Advice for a blamed version such as `sw.cuda >= 12080`, or `driver == 580` on 580.159.
fn mistyped_version(node: &Node<'_>) -> Option<String> {
    let condition = match node {
        Node::All(junction) | Node::Any(junction) => {
            return junction.operands.iter().find_map(mistyped_version);
        }
        Node::Condition(condition) => condition,
    };
    if condition.word.kind != Kind::Version || !condition.blamed.get() || condition.negated {
        return None;
    }
    let (literals, is_equality) = match &condition.check {
        Check::Ordered(_, literal) => (std::slice::from_ref(literal), false),
        Check::Among { values, inverted: false } => (values.as_slice(), true),
        _ => return None,
    };
    let name = &condition.word.spelling;
    // A device's `driver` is left out: each vendor has its own numbers, so 580 is no slip beside 6.10.
    let is_software = condition.word.is_of_machine;
    for literal in literals {
        let Literal::Version(wanted) = literal else { continue };
        for found in condition.word.all_values() {
            let Value::Version(found) = found else { continue };
            let is_run_together = matches!(wanted.parts(), [number] if *number >= RUN_TOGETHER)
                && matches!(found.as_slice(), [major, _, ..] if *major < RUN_TOGETHER);
            let mut warning = String::new();
            if is_software && is_run_together {
                warning.extend([name, " is written with dots, as in "]);
                write_version(&mut warning, found);
                return Some(warning);
            }
            if is_equality && found.starts_with(wanted.parts()) && !holds_alone(literal, found) {
                warning.extend(["`", condition.text, "` does not match "]);
                write_version(&mut warning, found);
                warning.push_str("; write ");
                write_version(&mut warning, wanted.parts());
                warning.push_str(".x for the whole family");
                return Some(warning);
            }
        }
    }
    None
}

fn holds_alone(literal: &Literal, found: &[u32]) -> bool {
    literal.order_of(&Value::Version(found.into())).is_some_and(|order| order.is_eq())
}
