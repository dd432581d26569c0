//! Finds the conditions that made a verdict false or unknown, so that a reason names only those.

use crate::evaluate::{Branch, Evaluation, filter_holds};
use crate::syntax::Node;
use crate::truth::Truth;
use crate::view::{DeviceGroup, GroupKind};

/// Sets `blamed` on at least one condition. `verdict` is false or unknown.
pub fn assign(evaluation: &Evaluation<'_>, verdict: Truth) {
    for branch in &evaluation.branches {
        for group in &evaluation.view.groups {
            // If the verdict is a skip, the fault is of a platform that the test does not want. It
            // says nothing about what this machine lacks.
            if verdict == Truth::False && group.kind == GroupKind::Fault {
                continue;
            }
            blame_branch(evaluation, branch, group, verdict);
        }
    }
    let tree = &evaluation.requirement.tree;
    if !is_blamed(tree) {
        // Every condition holds, and only a fault or a broken device stands in the way. The reason
        // then names them all.
        for condition in tree.conditions() {
            condition.blamed.set(true);
        }
    }
}

/// Whether the node is or holds a blamed condition.
pub fn is_blamed(node: &Node<'_>) -> bool {
    match node {
        Node::All(junction) | Node::Any(junction) => junction.operands.iter().any(is_blamed),
        Node::Condition(condition) => condition.blamed.get(),
    }
}

fn blame_branch(
    evaluation: &Evaluation<'_>,
    branch: &Branch<'_>,
    group: &DeviceGroup,
    verdict: Truth,
) {
    let matches = evaluation.matches(branch, group);
    // A branch that is plainly false here is not why the verdict is unknown.
    if verdict == Truth::Unknown && evaluation.branch_holds(branch, &matches) != Truth::Unknown {
        return;
    }
    if matches.certain.len() < group.members.len() {
        let distinct = if evaluation.varies { group.members.len() } else { 1 };
        for &subject in group.members.iter().take(distinct) {
            if branch.filters_hold(group, subject) == verdict {
                for filter in branch.filters() {
                    blame_filter(filter, group, subject, verdict);
                }
            }
        }
    }
    // Where no device passes the filters, there is nothing to count, and the filters alone are at fault.
    if !matches.possible.is_empty() || group.kind == GroupKind::Cpu {
        for condition in branch.count_conditions() {
            if condition.holds_for_count(evaluation.count(condition, &matches)) == verdict {
                condition.blamed.set(true);
            }
        }
    }
}

/// Follows the parts of a filter that have the verdict's truth, down to their conditions.
fn blame_filter(filter: &Node<'_>, group: &DeviceGroup, subject: u32, verdict: Truth) {
    if filter_holds(filter, group, subject) != verdict {
        return;
    }
    match filter {
        Node::All(junction) | Node::Any(junction) => {
            for operand in &junction.operands {
                blame_filter(operand, group, subject, verdict);
            }
        }
        Node::Condition(condition) => condition.blamed.set(true),
    }
}
