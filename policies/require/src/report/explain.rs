//! Each condition beside the value that was found, for `--explain`.

use hwpolicy_sdk::Finding;

use super::{write_condition, write_value};
use crate::evaluate::{Evaluation, Matches, condition_holds};
use crate::syntax::Condition;
use crate::truth::Truth;
use crate::view::{DeviceGroup, GroupKind};

/// Nobody reads more rows than this.
const MAX_FINDINGS: usize = 512;

pub fn findings(evaluation: &Evaluation<'_>) -> Vec<Finding> {
    let conditions = evaluation.requirement.tree.conditions();
    let mut findings = of_broken_devices(evaluation);
    for group in &evaluation.view.groups {
        let matches: Vec<_> =
            evaluation.branches.iter().map(|branch| evaluation.matches(branch, group)).collect();
        for condition in &conditions {
            if findings.len() >= MAX_FINDINGS {
                return findings;
            }
            if condition.is_count() {
                findings.extend(of_count_condition(evaluation, condition, group, &matches));
            } else {
                findings.extend(of_filter(condition, group));
            }
        }
    }
    findings
}

/// It is unknown whether such a device would do.
fn of_broken_devices(evaluation: &Evaluation<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for &device in evaluation.view.broken.iter().take(MAX_FINDINGS) {
        let subject = evaluation.hardware.subject(device);
        let reason = subject.and_then(|subject| subject.broken.clone()).unwrap_or_default();
        findings.push(Finding::new("not broken".into(), "broken", vec![device], reason, None));
    }
    findings
}

/// One finding for each distinct value in the group, with the subjects that have it.
fn of_filter(condition: &Condition<'_>, group: &DeviceGroup) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for &subject in &group.members {
        let mut found = String::new();
        write_value(&mut found, condition, group, subject);
        let truth = condition_holds(condition, group, subject);
        match findings.iter_mut().find(|finding| says(finding, &found, truth)) {
            Some(finding) => finding.subjects.push(subject),
            None => findings.push(finding(condition, &[subject], found, truth)),
        }
    }
    findings
}

/// One finding for each distinct count. Each branch that has the condition counts a set of its own.
fn of_count_condition(
    evaluation: &Evaluation<'_>,
    condition: &Condition<'_>,
    group: &DeviceGroup,
    matches_by_branch: &[Matches<'_>],
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (branch, matches) in evaluation.branches.iter().zip(matches_by_branch) {
        if !branch.count_conditions().any(|other| std::ptr::eq(other, condition)) {
            continue;
        }
        let has_none = matches.possible.is_empty();
        let (found, truth) = if has_none && group.kind != GroupKind::Cpu {
            ("none qualifies".into(), Truth::False)
        } else {
            let count = evaluation.count(condition, matches);
            (count.to_string(), condition.holds_for_count(count))
        };
        if !findings.iter().any(|finding| says(finding, &found, truth)) {
            let subjects: &[u32] = if has_none { &group.members } else { &matches.possible };
            findings.push(finding(condition, subjects, found, truth));
        }
    }
    findings
}

fn says(finding: &Finding, found: &str, truth: Truth) -> bool {
    finding.found == found && finding.holds == truth.known()
}

fn finding(condition: &Condition<'_>, subjects: &[u32], found: String, truth: Truth) -> Finding {
    let mut text = String::new();
    write_condition(&mut text, condition);
    Finding::new(text, &condition.word.spelling, subjects.into(), found, truth.known())
}
