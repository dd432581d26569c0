//! Puts requests to each surface, and reads its answers into one shape.

use std::fs;

use hwpolicy::{Mistake, Verdict};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::generate::Request;
use crate::support::{BINARY, Ran, Scratch, repository};
use crate::tools;

/// It is read from an object with these keys, or from a list of these three values.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Answer {
    pub verdict: String,
    pub reason: String,
    devices: Vec<u32>,
}

impl From<Result<Verdict, Mistake>> for Answer {
    fn from(answer: Result<Verdict, Mistake>) -> Self {
        match answer {
            Ok(Verdict { outcome, reason, devices, .. }) => {
                Self { verdict: outcome.name().into(), reason, devices }
            }
            Err(mistake) => {
                Self { verdict: "invalid".into(), reason: mistake.to_string(), devices: Vec::new() }
            }
        }
    }
}

impl Answer {
    /// Without the column, or the file and line, with which a mistake's reason may start.
    pub fn unplaced(mut self) -> Self {
        let is_placed =
            ["column ", "needs.txt:"].iter().any(|start| self.reason.starts_with(start));
        if self.verdict == "invalid" && is_placed {
            self.reason = self.reason.split_once(": ").unwrap().1.into();
        }
        self
    }
}

fn read(json: Value) -> Answer {
    serde_json::from_value(json).unwrap()
}

/// One `hwpolicy eval`, with `--batch` if there are several requests. They share their context.
pub fn command_line(project: &Scratch, requests: &[&Request]) -> Vec<Answer> {
    let mut eval = project.command(BINARY);
    eval.args(["eval", "--json"]);
    let context = &requests[0].context;
    for label in &context.labels {
        eval.args(["--label", label]);
    }
    if context.leading {
        eval.arg("--leading");
    }
    if let Some(devices) = &context.among {
        eval.args(["--among", &devices.iter().join(",")]);
    }
    if let [only] = requests {
        eval.arg(&only.needs);
    } else {
        let lines = requests.iter().map(|request| &request.needs).join("\n");
        fs::write(project.path("needs.txt"), lines).unwrap();
        eval.args(["--batch", "needs.txt"]);
    }
    Ran::of(&mut eval).rows().into_iter().map(read).collect()
}

/// One process of `program`, which reads the JSON of `serve`. A batch of one is an `eval`.
pub fn json_lines(project: &Scratch, program: &str, batches: &[&[Request]]) -> Vec<Answer> {
    let mut lines = Vec::new();
    for batch in batches {
        lines.push(if let [only] = batch {
            let mut eval = json!(only);
            eval["op"] = json!("eval");
            eval
        } else {
            json!({"op": "batch", "tests": batch})
        });
    }
    let mut answers = Vec::new();
    for mut response in piped(project, program, &lines.iter().join("\n")).rows() {
        match response["result"].take() {
            Value::Array(rows) => answers.extend(rows.into_iter().map(read)),
            row => answers.push(read(row)),
        }
    }
    answers
}

/// Builds tests/c/requests.c against the installed library, as `./requests`.
pub fn build_c_program(project: &Scratch) {
    let prefix = tools::path("prefix");
    let mut cc = project.command("cc");
    cc.arg(repository().join("tests/c/requests.c")).args(["-o", "requests", "-lhwpolicy"]);
    cc.arg("-I").arg(prefix.join("include")).arg("-L").arg(prefix.join("lib"));
    Ran::of(cc.arg(format!("-Wl,-rpath,{}/lib", prefix.display()))).exits(0);
}

/// `hwpolicy_eval`, which takes no labels and no `among`.
pub fn c_function(project: &Scratch, requests: &[&Request]) -> Vec<Answer> {
    let line =
        |request: &&Request| format!("{}{}", u8::from(request.context.leading), request.needs);
    let mut answers = Vec::new();
    for line in piped(project, "./requests", &requests.iter().map(line).join("\n")).stdout.lines() {
        let (status, devices, reason) = line.splitn(3, ' ').collect_tuple().unwrap();
        let verdict = match status {
            "0" => "run",
            "77" => "skip",
            "99" => "undecided",
            "2" => "invalid",
            other => other,
        };
        let devices = serde_json::from_str(devices).unwrap();
        answers.push(Answer { verdict: verdict.into(), reason: reason.into(), devices });
    }
    answers
}

/// One pytest run, with a marked test for each request. A mark has no `among`.
pub fn pytest(project: &Scratch, requests: &[&Request]) -> Vec<Answer> {
    fs::write(project.path("requests.json"), json!(requests).to_string()).unwrap();
    fs::write(project.path("test_it.py"), include_str!("pytest_suite.py")).unwrap();
    fs::write(project.path("answers.jsonl"), "").unwrap();
    let python = tools::path("venv/bin/python");
    Ran::of(project.command(python.to_str().unwrap()).arg("test_it.py")).exits(0);
    let answers = fs::read_to_string(project.path("answers.jsonl")).unwrap();
    answers.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn piped(project: &Scratch, program: &str, input: &str) -> Ran {
    fs::write(project.path("input"), input).unwrap();
    project.shell(&format!("{program} <input")).exits(0)
}
