//! From our own types to the generated ones of the WIT.

use crate::sandbox::answers::{Decision, Observation, Outcome, Problem, Reply};
use crate::sandbox::requests::{
    Context, MarkRequest, NameInput, Pairs, PlanRequest, PlanTarget, Subject, Test,
};
use crate::sandbox::wit;
use crate::value::Value;

pub fn pairs(pairs: Pairs) -> wit::Pairs {
    pairs.into_iter().map(|(key, given)| (key, value(given))).collect()
}

/// Each of these keys whose flag is true. A policy takes a missing one for false.
pub fn flags(flags: &[(&str, bool)]) -> wit::Pairs {
    let mut pairs = Vec::new();
    for &(key, is_set) in flags {
        if is_set {
            pairs.push((key.into(), wit::Value::Flag(true)));
        }
    }
    pairs
}

pub fn subject(subject: Subject) -> wit::Subject {
    let (kind, platform, facts) = match subject {
        Subject::Device { platform, facts } => ("device", platform, facts),
        Subject::Fault { platform, message } => {
            ("fault", platform, vec![("message".into(), Value::Text(message))])
        }
        Subject::Cpu => ("cpu", "cpu", Vec::new()),
    };
    wit::Subject { kind: kind.into(), platform: platform.into(), probed: pairs(facts) }
}

/// Lends tests to `call`, and leaves them as they were. Each requirement is moved there and back,
/// since a copy of each would add about 1% to a batch's work.
pub fn with_tests<T>(tests: &mut [Test], call: impl FnOnce(&[wit::Test]) -> T) -> T {
    let mut lent = Vec::with_capacity(tests.len());
    for test in tests.iter_mut() {
        let needs = std::mem::take(&mut test.needs);
        lent.push(wit::Test { needs, context: test.context.as_deref().map(context) });
    }
    let answer = call(&lent);
    for (test, lent) in tests.iter_mut().zip(lent) {
        test.needs = lent.needs;
    }
    answer
}

/// An earlier policy's answer, as a later one is shown it.
pub fn answer(answer: &Reply<Decision>) -> wit::Answer {
    match answer {
        Ok(decision) => Ok(verdict(decision)),
        Err(refusal) => Err(problem(refusal)),
    }
}

pub fn name_input(input: &NameInput<'_>) -> wit::name::Input {
    match *input {
        NameInput::Text(text) => wit::name::Input::Text(text.into()),
        NameInput::Device(index) => wit::name::Input::Device(index),
    }
}

pub fn mark_request(request: &MarkRequest) -> wit::mark::MarkRequest {
    let MarkRequest { resources, cards, options, .. } = request.clone();
    wit::mark::MarkRequest { resources, cards, more: pairs(options) }
}

pub fn plan_request(request: &PlanRequest, target: PlanTarget) -> wit::plan::PlanRequest {
    let mut options = Vec::new();
    if let Some(ordinal) = target.ordinal {
        options.push(("ordinal".into(), wit::Value::Integer(ordinal.into())));
    }
    for (key, text) in &request.options {
        options.push((key.clone(), wit::Value::Text(text.clone())));
    }
    wit::plan::PlanRequest {
        kind: request.kind.clone(),
        device: target.index,
        items: request.items.clone(),
        options,
    }
}

fn value(value: Value) -> wit::Value {
    match value {
        Value::Null => wit::Value::Unknown,
        Value::Flag(flag) => wit::Value::Flag(flag),
        Value::Integer(integer) => wit::Value::Integer(integer),
        Value::Text(text) => wit::Value::Text(text),
        Value::Texts(texts) => wit::Value::Texts(texts),
        Value::Integers(integers) => wit::Value::Indices(integers),
    }
}

fn context(context: &Context) -> wit::TestContext {
    let mut withheld = Vec::new();
    for refusal in &context.withheld {
        withheld.push(wit::Withheld { device: refusal.device, reason: refusal.to_string() });
    }
    wit::TestContext {
        id: context.id.clone(),
        labels: context.labels.clone(),
        among: context.among.clone(),
        withheld,
        more: flags(&[
            ("leading", context.is_leading),
            ("leased", context.is_leased),
            ("measured", context.is_measured),
        ]),
    }
}

fn verdict(decision: &Decision) -> wit::Verdict {
    wit::Verdict {
        outcome: match decision.outcome {
            Outcome::Run => wit::Outcome::Run,
            Outcome::Skip => wit::Outcome::Skip,
            Outcome::Undecided => wit::Outcome::Undecided,
        },
        reason: decision.reason.clone(),
        devices: decision.devices.clone(),
        findings: decision.observations.iter().map(finding).collect(),
        more: decision.more.0.clone(),
    }
}

fn finding(observation: &Observation) -> wit::Finding {
    wit::Finding {
        condition: observation.condition.clone(),
        word: observation.word.clone(),
        subjects: observation.subjects.clone(),
        found: observation.found.clone(),
        holds: observation.holds,
        more: observation.more.0.clone(),
    }
}

fn problem(problem: &Problem) -> wit::Problem {
    wit::Problem {
        code: problem.code.clone(),
        message: problem.message.clone(),
        span: problem.span,
        more: problem.more.0.clone(),
    }
}
