//! From the generated types of the WIT to our own, and in [`to_wit`] the other way.

pub mod to_wit;

use itertools::Itertools;

use super::answers::{
    About, Decision, Layout, LayoutGroup, Marks, More, Observation, Outcome, Problem, Reply,
};
use super::{Role, wit};
use crate::value::{Fields, Value};

pub fn value(value: wit::Value) -> Value {
    match value {
        wit::Value::Unknown | wit::Value::Inapplicable => Value::Null,
        wit::Value::Flag(flag) => Value::Flag(flag),
        wit::Value::Integer(integer) => Value::Integer(integer),
        wit::Value::Size(bytes) => Value::Integer(bytes.try_into().unwrap_or(i64::MAX)),
        wit::Value::Version(parts) => Value::Text(parts.iter().join(".")),
        wit::Value::Text(text) => Value::Text(text),
        wit::Value::Texts(texts) => Value::Texts(texts),
        wit::Value::Indices(indices) => Value::Integers(indices),
    }
}

pub fn fields(pairs: wit::Pairs) -> Fields {
    Fields::new(pairs.into_iter().map(|(key, given)| (key, value(given))).collect())
}

/// An answer from which a policy may abstain. `convert` is for the answer itself.
pub fn reply<W, T>(
    reply: Option<Result<W, wit::Problem>>,
    convert: impl FnOnce(W) -> T,
) -> Option<Reply<T>> {
    match reply? {
        Ok(answer) => Some(Ok(convert(answer))),
        Err(refusal) => Some(Err(problem(refusal))),
    }
}

/// One such answer for each item of a batch.
pub fn replies<W, T>(
    replies: Vec<Option<Result<W, wit::Problem>>>,
    convert: impl Fn(W) -> T,
) -> Vec<Option<Reply<T>>> {
    replies.into_iter().map(|answer| reply(answer, &convert)).collect()
}

pub fn problem(problem: wit::Problem) -> Problem {
    let wit::Problem { code, message, span, more } = problem;
    Problem { code, message, span, more: More(more) }
}

pub fn decision(verdict: wit::Verdict) -> Decision {
    Decision {
        outcome: outcome(verdict.outcome),
        reason: verdict.reason,
        devices: verdict.devices,
        observations: verdict.findings.into_iter().map(observation).collect(),
        more: More(verdict.more),
    }
}

pub fn marks(marking: wit::mark::Marking) -> Marks {
    Marks {
        marks: marking.marks.into_iter().map(|mark| (mark.name, fields(mark.kwargs))).collect(),
        outcome: outcome(marking.outcome),
        reason: marking.reason,
        more: fields(marking.more),
    }
}

pub fn layout(layout: wit::plan::Layout) -> Layout {
    Layout {
        unit: layout.unit,
        total: layout.total,
        groups: layout.groups.into_iter().map(layout_group).collect(),
        exact: layout.exact,
        warnings: layout.warnings,
        more: fields(layout.more),
    }
}

fn layout_group(group: wit::plan::Group) -> LayoutGroup {
    let wit::plan::Group { size, ranges, env, more } = group;
    LayoutGroup { size, ranges, env, more: fields(more) }
}

fn observation(finding: wit::Finding) -> Observation {
    let wit::Finding { condition, word, subjects, found, holds, more } = finding;
    Observation { condition, word, subjects, found, holds, more: More(more) }
}

fn outcome(outcome: wit::Outcome) -> Outcome {
    match outcome {
        wit::Outcome::Run => Outcome::Run,
        wit::Outcome::Skip => Outcome::Skip,
        wit::Outcome::Undecided => Outcome::Undecided,
    }
}

pub fn about(about: wit::plugin::About) -> About {
    let (mut roles, mut words) = (None, Vec::new());
    for (key, value) in about.more {
        match (key.strip_prefix("word."), value) {
            (Some(setting), wit::Value::Text(word)) => words.push((setting.into(), word)),
            (None, wit::Value::Texts(names)) if key == "roles" => {
                roles = Some(names.iter().filter_map(|name| Role::named(name)).collect());
            }
            _ => {}
        }
    }
    About { name: about.name, version: about.version, handles: about.handles, roles, words }
}
