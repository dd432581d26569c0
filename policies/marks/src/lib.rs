//! The standard policy that gives tests their marks. Its defaults are vllm-omni's; see docs/marks.md.

mod entry;
mod outcome;
mod rules;

use hwpolicy_sdk::{Machine, Mark, MarkRequest, Marking, Policy, Problem, Settings};

use rules::Rules;

/// The `marks` policy.
pub struct Marks(Rules);

impl Policy for Marks {
    fn configure(settings: &Settings) -> Result<Self, Problem> {
        Rules::read(settings).map(Self)
    }
}

impl Mark for Marks {
    fn mark(&self, machine: &Machine, request: &MarkRequest) -> Option<Result<Marking, Problem>> {
        let rules = &self.0;
        Some(entry::read(rules, request).map(|entries| {
            let marks = entries.iter().flat_map(|entry| entry.marks(rules)).collect();
            let (outcome, reason) = outcome::of(rules, machine, &entries);
            let marking = Marking { outcome, reason, ..Marking::new(marks) };
            match entries.is_empty() {
                true => marking.with("known", entry::every_name(rules)),
                false => marking.with("needs", outcome::requirement(&entries)),
            }
        }))
    }
}

hwpolicy_sdk::export!(Marks: mark);
