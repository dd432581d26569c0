//! Refuses a requirement that would take too long to judge on this machine.
//!
//! Conditions, branches and devices each have a limit, but the work is their product.

use hwpolicy_sdk::Problem;

use crate::evaluate::{Branch, Evaluation};
use crate::lexicon::Kind;

const MAX_COMPARISONS: u64 = 10_000_000;

pub fn check(evaluation: &Evaluation<'_>) -> Result<(), Problem> {
    let Evaluation { requirement, view, branches, .. } = evaluation;
    // Unless alike devices differ in some word that is read, one of them speaks for its group.
    let differing = if evaluation.varies { view.order.len() as u64 } else { 0 };
    let subjects = differing.max(view.groups.len() as u64);
    let pairs = differing * differing / 2;

    // A value takes at least a byte to write, so nearly every requirement passes here.
    if branches.len() as u64 * (requirement.bytes as u64 * subjects + pairs) <= MAX_COMPARISONS {
        return Ok(());
    }
    let mut comparisons = 0;
    for branch in branches {
        comparisons += value_count(branch) * subjects;
        // Each branch may pick other devices, whose links must then be searched.
        if branch.count_conditions().any(|condition| condition.word.kind == Kind::Linked) {
            comparisons += pairs;
        }
    }
    if comparisons > MAX_COMPARISONS {
        return Err(Problem::new(format!(
            "the requirement takes {comparisons} comparisons on this machine's {subjects} different \
             devices, and the limit is {MAX_COMPARISONS}; use fewer `or`s around `count` and `linked`"
        )));
    }
    Ok(())
}

fn value_count(branch: &Branch<'_>) -> u64 {
    let in_filters = branch.filters().flat_map(|filter| filter.conditions());
    let conditions = in_filters.chain(branch.count_conditions());
    conditions.map(|condition| condition.check.value_count() as u64).sum()
}
