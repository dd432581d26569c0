//! The one line that says what was needed and what was found.

use hwpolicy_sdk::Value;

use super::blame::{self, is_blamed};
use super::{write_condition, write_number, write_sold_size, write_value};
use crate::evaluate::{Branch, Evaluation};
use crate::lexicon::Kind;
use crate::syntax::{Condition, Node};
use crate::truth::Truth;
use crate::view::{DeviceGroup, GroupKind};

/// Once a reason is this long, the rest of what was needed becomes an ellipsis.
const NEEDS_END: usize = 400;
/// Once it is this long, the rest of what was found becomes an ellipsis.
const FOUND_END: usize = 800;
/// A reason gives the values of at most this many words.
const MAX_FACTS: usize = 8;
/// A device is compared with only this many earlier descriptions, since no more would be shown.
const MAX_DESCRIPTIONS: usize = 16;

/// The reason for a run on `count` devices of the group.
pub fn met(group: &DeviceGroup, count: usize) -> String {
    if group.kind == GroupKind::Cpu {
        return "met with no accelerator".into();
    }
    let mut reason = String::with_capacity(32);
    reason.push_str("met by ");
    write_number(&mut reason, count);
    reason.extend([" ", &group.label]);
    reason
}

/// The reason for a verdict that is false or unknown: `needs count >= 4; found 2 H100`.
pub fn unmet(evaluation: &Evaluation<'_>, verdict: Truth) -> String {
    let tree = &evaluation.requirement.tree;
    let view = evaluation.view;
    blame::assign(evaluation, verdict);
    let facts = blamed_facts(tree);

    let mut reason = String::with_capacity(160);
    reason.push_str("needs ");
    write_blamed(&mut reason, tree, false);
    if facts.iter().any(|fact| !fact.word.is_of_machine) {
        reason.push_str("; found ");
        write_found(&mut reason, evaluation, &facts);
        reason.push_str(&view.left_out);
    }
    if facts.iter().any(|fact| fact.is_count()) {
        reason.push_str(why_counted_apart(evaluation));
    }
    for fact in &facts {
        if fact.word.is_of_machine
            && let Some(group) = view.groups.first()
        {
            write_machine_fact(&mut reason, fact, group);
        }
    }
    if verdict == Truth::Unknown {
        reason.push_str(&view.troubles);
    }
    reason
}

/// The first blamed condition on each word. These are the words whose values the reason gives.
fn blamed_facts<'a>(tree: &'a Node<'a>) -> Vec<&'a Condition<'a>> {
    let mut facts = Vec::with_capacity(4);
    add_blamed_facts(tree, &mut facts);
    facts
}

fn add_blamed_facts<'a>(node: &'a Node<'a>, facts: &mut Vec<&'a Condition<'a>>) {
    match node {
        Node::All(junction) | Node::Any(junction) => {
            for operand in &junction.operands {
                add_blamed_facts(operand, facts);
            }
        }
        Node::Condition(condition) => {
            if condition.blamed.get()
                && facts.len() < MAX_FACTS
                && !facts.iter().any(|fact| fact.has_word_of(condition))
            {
                facts.push(condition);
            }
        }
    }
}

/// Writes the requirement with only its blamed conditions. `is_operand` says that the node stands
/// beside others, so that an `and` or an `or` in it needs parentheses.
fn write_blamed(out: &mut String, node: &Node<'_>, is_operand: bool) {
    let (junction, joiner) = match node {
        Node::All(junction) => (junction, " and "),
        Node::Any(junction) => (junction, " or "),
        Node::Condition(condition) => return write_condition(out, condition),
    };
    let blamed = junction.operands.iter().filter(|operand| is_blamed(operand));
    let has_several = blamed.clone().nth(1).is_some();
    let has_parentheses = has_several && is_operand;
    if has_parentheses {
        out.push('(');
    }
    for (position, operand) in blamed.enumerate() {
        if position > 0 {
            out.push_str(joiner);
        }
        if out.len() > NEEDS_END {
            out.push('…');
            break;
        }
        write_blamed(out, operand, has_several || is_operand);
    }
    if has_parentheses {
        out.push(')');
    }
}

/// Writes `2 H100 with cc 9.0, 1 L4 with cc 8.9`.
fn write_found(out: &mut String, evaluation: &Evaluation<'_>, facts: &[&Condition<'_>]) {
    // Each distinct description, and how many devices have it.
    let mut found: Vec<(String, usize)> = Vec::new();
    let mut broken_so_far = Vec::new();
    for group in evaluation.view.device_groups() {
        let stands_for = if evaluation.varies { 1 } else { group.members.len() };
        for &subject in group.members.iter().step_by(stands_for) {
            // A broken device may be in several groups.
            if evaluation.hardware.is_broken(subject) {
                if broken_so_far.contains(&subject) {
                    continue;
                }
                broken_so_far.push(subject);
            }
            let description = describe(evaluation, facts, group, subject);
            let mut earlier = found.iter_mut().take(MAX_DESCRIPTIONS);
            match earlier.find(|(known, _)| *known == description) {
                Some((_, count)) => *count += stands_for,
                None => found.push((description, stands_for)),
            }
        }
    }
    if found.is_empty() {
        out.push_str("no accelerator");
    }
    for (position, (description, count)) in found.iter().enumerate() {
        if position > 0 {
            out.push_str(", ");
        }
        if out.len() > FOUND_END {
            out.push('…');
            break;
        }
        write_number(out, *count);
        out.extend([" ", description]);
    }
}

/// A device's label and its values for the facts: `H100 with cc 9.0 and memory 85.5GB`.
fn describe(
    evaluation: &Evaluation<'_>,
    facts: &[&Condition<'_>],
    group: &DeviceGroup,
    subject: u32,
) -> String {
    let mut text = String::with_capacity(64);
    if let Some(subject) = evaluation.hardware.subject(subject) {
        if subject.broken.is_some() {
            text.push_str("broken ");
        }
        text.push_str(&subject.label);
    }
    let mut joiner = " with ";
    for fact in facts {
        if !is_worth_telling(fact, subject) {
            continue;
        }
        text.extend([joiner, &fact.word.spelling, " "]);
        joiner = " and ";
        if fact.word.kind == Kind::Linked {
            let whole_group = evaluation.matches(&Branch::default(), group);
            text.push_str(&evaluation.count(fact, &whole_group).to_string());
        } else {
            write_value(&mut text, fact, group, subject);
            write_sold_size(&mut text, fact, subject);
        }
    }
    text
}

/// The count stands before the label, the machine's facts get clauses of their own, and
/// "H100 with rocm no" would tell nobody anything.
fn is_worth_telling(fact: &Condition<'_>, subject: u32) -> bool {
    let is_obvious = matches!(fact.word.value(subject), Value::Flag(_) | Value::Inapplicable);
    fact.word.kind != Kind::Count && !fact.word.is_of_machine && !is_obvious
}

/// A clause for a machine that may seem to have enough devices, when they are in several groups.
fn why_counted_apart(evaluation: &Evaluation<'_>) -> &'static str {
    let view = evaluation.view;
    let has_working_member = |group: &&DeviceGroup| {
        group.members.iter().any(|&member| !evaluation.hardware.is_broken(member))
    };
    if view.device_groups().filter(|group| group.is_mig).count() > 1 {
        "; MIG instances never count together"
    } else if view.device_groups().filter(has_working_member).count() > 1 {
        "; only alike devices count together"
    } else {
        ""
    }
}

fn write_machine_fact(out: &mut String, fact: &Condition<'_>, group: &DeviceGroup) {
    // Every subject has the same value.
    let any_subject = 0;
    let name = fact.word.spelling.as_str();
    match fact.word.value(any_subject) {
        Value::Unknown => {
            let placeholder = match fact.word.kind {
                Kind::Flag => "true",
                Kind::Size => "SIZE",
                Kind::Version | Kind::MajorMinor => "VERSION",
                _ => "NUMBER",
            };
            out.extend(["; ", name, " was not supplied (--set ", name, "=", placeholder, ")"]);
        }
        Value::Flag(true) => out.extend(["; this machine is ", name]),
        Value::Flag(false) => out.extend(["; this machine is not ", name]),
        Value::Inapplicable => out.extend(["; this machine has no ", name]),
        _ => {
            out.extend(["; ", name, " is "]);
            write_value(out, fact, group, any_subject);
        }
    }
}
