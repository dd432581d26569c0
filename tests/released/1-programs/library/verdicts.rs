//! Tests and their verdicts.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use hwpolicy::{
    Config, Engine, Error, Failure, Fields, Finding, Judge, LogLine, Machine, Mistake, Outcome,
    Test, Verdict,
};
use serde_json::{Value as Json, json};

use super::{Rows, with_plugin};

pub fn judged(folder: &Path) -> Rows {
    let engine = Engine::new(Config::default())?;
    let judge: Judge = engine.judge(Machine::load(&folder.join("machines/node.json"))?)?;
    let machine: &Machine = judge.machine();
    let visible: &[u32] = judge.visible();
    let hidden: BTreeMap<String, Vec<u32>> = judge.hidden();
    let mut rows = vec![json!({
        "devices": machine.devices.len(),
        "visible": visible,
        "hidden": hidden,
        "reads_context": engine.reads_context(),
    })];

    let single: [Result<Verdict, Mistake>; 6] = [
        judge.eval("H100 and linked >= 2"),
        judge.eval(String::from("rocm")),
        judge.eval(Test::new("sw.torch >= 2.4")),
        judge.eval(Test::new("H100").among([2, 3])),
        judge.eval(Test::from("L4").leading()),
        judge.explain("L4 and memory >= 20GB"),
    ];
    let batch: Vec<Result<Verdict, Mistake>> = judge.eval_all(["L4", "count >= 9"]);
    let explained: Vec<Result<Verdict, Mistake>> = judge.explain_all(vec![Test::new("cpu")]);
    for answer in single.into_iter().chain(batch).chain(explained) {
        rows.push(verdict_json(answer?));
    }
    rows.push(json!(judge.explain("L4")?));

    let more: Fields = judge.eval(Test::new("H100 and count >= 4").measured())?.more;
    rows.push(json!({"has_distance": more.get("distance").as_integer().is_some()}));

    let pair = Test::new("linked >= 2");
    let admitted: Result<Vec<u32>, Error> = judge.admitted(&pair);
    let fits: Result<Vec<bool>, Error> = judge.fits(&pair, &[vec![0, 1], vec![0, 3], vec![0]]);
    let smallest: Result<Vec<Vec<u32>>, Error> = judge.smallest_sets(&pair);
    rows.push(json!({"admitted": admitted?, "fits": fits?, "smallest": smallest?}));

    let outcomes = [Outcome::Run, Outcome::Skip, Outcome::Undecided];
    let names: [&'static str; 3] = outcomes.map(Outcome::name);
    rows.push(json!({"outcomes": names, "is_ordered": outcomes.is_sorted()}));
    Ok(rows)
}

/// What a plugin learns of a test, and what it logs.
pub fn with_context(folder: &Path) -> Rows {
    let engine = Engine::new(with_plugin(folder)?)?;
    let judge = engine.judge(Machine::load(&folder.join("machines/node.json"))?)?;
    let test = Test::new("cuda").id("test_a").label("echo").label(String::from("spare"));
    let echo = judge.eval(test.among(vec![3]).leading().measured())?;
    let mut rows = vec![json!({
        "echo": echo.reason,
        "reads_context": engine.reads_context(),
        "admitted": judge.admitted(&Test::new("cuda"))?,
    })];

    judge.eval(Test::new("cuda").label("chatty"))?;
    let logs: Vec<LogLine> = engine.clone().take_logs();
    for line in &logs {
        let (policy, message): (&String, &String) = (&line.policy, &line.message);
        let is_warning: bool = line.is_warning;
        rows.push(json!([policy, is_warning, message]));
    }
    rows.push(json!({"logs": logs, "left": engine.take_logs().len()}));
    Ok(rows)
}

fn verdict_json(verdict: Verdict) -> Json {
    // A program may rely on there being just these three.
    let outcome = match verdict.outcome {
        Outcome::Run => "run",
        Outcome::Skip => "skip",
        Outcome::Undecided => "undecided",
    };
    let reason: String = verdict.reason;
    let devices: Vec<u32> = verdict.devices;
    let policy: Arc<str> = verdict.policy;
    let failure: Option<Box<Failure>> = verdict.failure;
    let findings: Vec<Finding> = verdict.findings;
    json!({
        "outcome": outcome,
        "reason": reason,
        "devices": devices,
        "policy": *policy,
        "failed": failure.is_some(),
        "findings": findings.into_iter().map(finding_json).collect::<Json>(),
    })
}

fn finding_json(finding: Finding) -> Json {
    let condition: String = finding.condition;
    let subject: String = finding.subject;
    let devices: Vec<u32> = finding.devices;
    let found: String = finding.found;
    let holds: Option<bool> = finding.holds;
    let policy: String = finding.policy;
    let source: Option<String> = finding.source;
    json!({
        "condition": condition,
        "subject": subject,
        "devices": devices,
        "found": found,
        "holds": holds,
        "policy": policy,
        "source": source,
    })
}
