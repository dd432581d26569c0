//! The standard policy that gives tests their marks. Its defaults are vllm-omni's; see docs/marks.md.

mod entry;
mod outcome;
mod requirement;
mod rules;
mod tags;

use hwpolicy_sdk::{Machine, Mark, MarkRequest, Marking, Policy, Problem, Settings, Value};
use itertools::Itertools;

use rules::{Preset, Rules};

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
    let tagged_rules;
    let rules = match request.option("markers") {
        Value::Texts(markers) if rules.preset == Preset::Cards => {
            tagged_rules = tags::applied(rules, markers);
            &tagged_rules
        }
        _ => rules,
    };
    let entries = entry::read(rules, request)?;
    if rules.preset == Preset::Cards && !entries.iter().map(|entry| entry.cards).all_equal() {
        if request.has_flag("may_split") {
            return Ok(Marking::new(Vec::new()).with("split", true));
        }
        return Err(Problem::new(
            "one item cannot have card counts that differ by platform; \
             use `hardware_test`, which makes an item for each, or mark each platform by itself",
        ));
    }

    let marks = entries.iter().flat_map(|entry| entry.marks(rules)).collect();
    let (outcome, reason) = outcome::of(rules, machine, &entries, request.has_flag("alone"));
    let mut marking = Marking { outcome, reason, ..Marking::new(marks) };
    // An empty request is how a test runner asks which marks it should register.
    if entries.is_empty() {
        return Ok(marking.with("known", entry::every_name(rules)));
    }
    marking = marking.with("needs", requirement::of_platforms(&entries));
    if request.has_flag("routed") {
        marking = marking.with("route", requirement::of_resources(rules, machine, &entries));
    }
    Ok(marking)
}

hwpolicy_sdk::export!(Marks: mark);
