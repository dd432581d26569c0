//! The standard policy that gives tests their marks. Its defaults are vllm-omni's; see docs/marks.md.

mod entry;
mod outcome;
mod rules;

use hwpolicy_sdk::{Machine, Mark, MarkRequest, Marking, Policy, Problem, Settings};

use rules::Rules;

/// The `marks` policy.
pub struct Marks {
    rules: Rules,
}

impl Policy for Marks {
    fn configure(settings: &Settings) -> Result<Self, Problem> {
        Ok(Self { rules: Rules::read(settings)? })
    }
}

impl Mark for Marks {
    fn mark(&self, machine: &Machine, request: &MarkRequest) -> Option<Result<Marking, Problem>> {
        Some(marking(&self.rules, machine, request))
    }
}

fn marking(rules: &Rules, machine: &Machine, request: &MarkRequest) -> Result<Marking, Problem> {
    let entries = entry::read(rules, request)?;
    let marks = entries.iter().flat_map(|entry| entry.marks(rules)).collect();
    let (outcome, reason) = outcome::of(rules, machine, &entries);
    let marking = Marking { outcome, reason, ..Marking::new(marks) };
    // An empty request is how a test runner asks which marks it should register.
    if entries.is_empty() {
        return Ok(marking.with("known", entry::every_name(rules)));
    }
    Ok(marking.with("needs", outcome::requirement(&entries)))
}

hwpolicy_sdk::export!(Marks: mark);
