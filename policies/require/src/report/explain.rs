//! Each condition beside the value that was found, for `--explain`.

use hwpolicy_sdk::Finding;

use super::{write_condition, write_value};
use crate::evaluate::{Trial, condition_holds, tallies};
use crate::scene::{Group, Role};
use crate::syntax::Condition;
use crate::truth::Truth;

/// Nobody reads more rows than this.
const MAX_FINDINGS: usize = 512;

pub fn findings(trial: &Trial<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for group in &trial.scene.groups {
        trial.tree.each_condition(&mut |condition| {
            if findings.len() < MAX_FINDINGS {
                findings.extend(of_condition(trial, condition, group));
            }
        });
    }
    findings
}

/// One finding for each distinct value in the group.
fn of_condition(trial: &Trial<'_>, condition: &Condition<'_>, group: &Group) -> Vec<Finding> {
    let mut text = String::new();
    write_condition(&mut text, condition);
    let mut findings: Vec<Finding> = Vec::new();
    let mut add = |subjects: &[u32], found: String, truth: Truth| match findings
        .iter_mut()
        .find(|own| own.found == found && own.holds == truth.known())
    {
        Some(_) if condition.is_tally() => {}
        Some(finding) => finding.subjects.extend(subjects),
        None => findings.push(Finding::new(
            text.clone(),
            &condition.word.spelling,
            subjects.into(),
            found,
            truth.known(),
        )),
    };
    if condition.is_tally() {
        let holds_it = |branch: &&Vec<_>| tallies(branch).any(|own| std::ptr::eq(own, condition));
        for pick in trial.branches.iter().filter(holds_it).map(|branch| trial.pick(branch, group)) {
            if pick.possible.is_empty() && group.role != Role::Cpu {
                add(&group.members, "none qualifies".into(), Truth::False);
            } else {
                let (range, truth) = trial.tally(condition, &pick);
                add(
                    if pick.possible.is_empty() { &group.members } else { &pick.possible },
                    range.to_string(),
                    truth,
                );
            }
        }
    } else {
        for &subject in &group.members {
            let mut found = String::new();
            write_value(&mut found, condition, group, subject);
            add(&[subject], found, condition_holds(condition, group, subject));
        }
    }
    findings
}
