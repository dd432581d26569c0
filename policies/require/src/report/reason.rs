//! The one line that says what was needed and what was found.

use hwpolicy_sdk::Value;

use super::{write_condition, write_number, write_value};
use crate::evaluate::{Branch, Trial, filtered, filters, holds, tallies};
use crate::lexicon::Kind;
use crate::scene::{Group, Role};
use crate::syntax::{Condition, Node};
use crate::truth::Truth;

/// Past this length, the rest of a list becomes an ellipsis.
const ENOUGH: usize = 400;

pub fn met(group: &Group, count: usize) -> String {
    if group.role == Role::Cpu {
        return "met with no accelerator".into();
    }
    let mut reason = String::with_capacity(32);
    reason.push_str("met by ");
    write_number(&mut reason, count);
    reason.extend([" ", &group.label]);
    reason
}

/// Names only the conditions that made the verdict false or unknown.
pub fn unmet(trial: &Trial<'_>, verdict: Truth) -> String {
    // In a skip, a fault is another platform's, and says nothing of what this machine lacks.
    let matters = |group: &&Group| verdict != Truth::False || group.role != Role::Fault;
    for branch in &trial.branches {
        let groups = trial.scene.groups.iter().filter(matters);
        groups.for_each(|group| blame(trial, branch, group, verdict));
    }
    if !is_blamed(trial.tree) {
        // Every condition holds, and only a fault stands in the way.
        trial.tree.each_condition(&mut |condition| condition.blamed.set(true));
    }
    let mut facts: Vec<&Condition<'_>> = Vec::with_capacity(4);
    trial.tree.each_condition(&mut |condition| {
        let same = |other: &&Condition<'_>| other.word.spelling == condition.word.spelling;
        if condition.blamed.get() && facts.len() < 8 && !facts.iter().any(same) {
            facts.push(condition);
        }
    });

    let mut reason = String::with_capacity(160);
    reason.push_str("needs ");
    write_blamed(&mut reason, trial.tree, false);
    if !facts.iter().all(|fact| fact.word.is_software) {
        reason.push_str("; found ");
        write_found(&mut reason, trial, &facts);
        reason.push_str(&trial.scene.left_out);
    }
    if facts.iter().any(|fact| fact.is_tally()) {
        reason.push_str(why_apart(&trial.scene.groups));
    }
    if let Some(group) = trial.scene.groups.first() {
        facts
            .iter()
            .filter(|fact| fact.word.is_software)
            .for_each(|fact| write_software(&mut reason, fact, group));
    }
    if verdict == Truth::Unknown {
        reason.push_str(&trial.scene.faults);
    }
    reason
}

fn blame(trial: &Trial<'_>, branch: &Branch<'_>, group: &Group, verdict: Truth) {
    let pick = trial.pick(branch, group);
    if verdict == Truth::Unknown && trial.truth(branch, &pick) != verdict {
        return;
    }
    for &subject in group.members.iter().take(if trial.varies { usize::MAX } else { 1 }) {
        if pick.sure.len() < group.members.len() && filtered(branch, group, subject) == verdict {
            filters(branch).for_each(|filter| blame_filter(filter, group, subject, verdict));
        }
    }
    if !pick.possible.is_empty() || group.role == Role::Cpu {
        let at_fault = tallies(branch).filter(|tally| trial.tally(tally, &pick).1 == verdict);
        at_fault.for_each(|tally| tally.blamed.set(true));
    }
}

fn blame_filter(node: &Node<'_>, group: &Group, subject: u32, verdict: Truth) {
    match node {
        _ if holds(node, group, subject) != verdict => {}
        Node::All(junction) | Node::Any(junction) => {
            junction
                .operands
                .iter()
                .for_each(|operand| blame_filter(operand, group, subject, verdict));
        }
        Node::Condition(condition) => condition.blamed.set(true),
    }
}

fn is_blamed(node: &Node<'_>) -> bool {
    match node {
        Node::All(junction) | Node::Any(junction) => junction.operands.iter().any(is_blamed),
        Node::Condition(condition) => condition.blamed.get(),
    }
}

/// Writes the requirement with only its blamed conditions.
fn write_blamed(out: &mut String, node: &Node<'_>, is_operand: bool) {
    let (junction, joiner) = match node {
        Node::All(junction) => (junction, " and "),
        Node::Any(junction) => (junction, " or "),
        Node::Condition(condition) => return write_condition(out, condition),
    };
    let blamed = || junction.operands.iter().filter(|operand| is_blamed(operand));
    let several = blamed().nth(1).is_some();
    let (open, close) = if several && is_operand { ("(", ")") } else { ("", "") };
    out.push_str(open);
    for (at, operand) in blamed().enumerate() {
        out.push_str(if at == 0 { "" } else { joiner });
        if out.len() > ENOUGH {
            out.push('…');
            break;
        }
        write_blamed(out, operand, several || is_operand);
    }
    out.push_str(close);
}

/// Writes `2 H100 with cc 9.0, 1 L4 with cc 8.9`.
fn write_found(out: &mut String, trial: &Trial<'_>, facts: &[&Condition<'_>]) {
    let mut kinds: Vec<(String, usize)> = Vec::new();
    for group in trial.scene.groups.iter().filter(|group| group.role == Role::Devices) {
        let step = if trial.varies { 1 } else { group.members.len() };
        for &subject in group.members.iter().step_by(step) {
            let kind = describe(trial, facts, group, subject);
            match kinds.iter_mut().take(16).find(|(own, _)| *own == kind) {
                Some((_, count)) => *count += step,
                None => kinds.push((kind, step)),
            }
        }
    }
    if kinds.is_empty() {
        out.push_str("no accelerator");
    }
    for (at, (kind, count)) in kinds.iter().enumerate() {
        out.push_str(if at == 0 { "" } else { ", " });
        if out.len() > 2 * ENOUGH {
            return out.push('…');
        }
        write_number(out, *count);
        out.extend([" ", kind]);
    }
}

/// A device's label, and the facts that it does not already tell.
fn describe(trial: &Trial<'_>, facts: &[&Condition<'_>], group: &Group, subject: u32) -> String {
    let mut text = String::with_capacity(64);
    text.push_str(&group.label);
    let telling = facts.iter().filter(|fact| match (fact.word.kind, fact.word.value(subject)) {
        (Kind::Count, _) | (_, Value::Flag(_) | Value::Inapplicable) => false,
        _ => !fact.word.is_software,
    });
    for (at, fact) in telling.enumerate() {
        text.extend([if at == 0 { " with " } else { " and " }, &fact.word.spelling, " "]);
        if fact.word.kind == Kind::Linked {
            text.push_str(&trial.tally(fact, &trial.pick(&Vec::new(), group)).0.to_string());
        } else {
            write_value(&mut text, fact, group, subject);
        }
    }
    text
}

fn why_apart(groups: &[Group]) -> &'static str {
    let real = || groups.iter().filter(|group| group.role == Role::Devices);
    if real().filter(|group| group.is_mig).nth(1).is_some() {
        "; MIG instances never count together"
    } else if real().nth(1).is_some() {
        "; only alike devices count together"
    } else {
        ""
    }
}

fn write_software(out: &mut String, fact: &Condition<'_>, group: &Group) {
    let name = fact.word.spelling.as_str();
    if fact.word.value(0) == &Value::Unknown {
        out.extend(["; ", name, " was not supplied (--set ", name, "=VERSION)"]);
    } else {
        out.extend(["; ", name, " is "]);
        write_value(out, fact, group, 0);
    }
}
