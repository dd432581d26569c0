//! A file of cases, each with the result that a release gave.

use std::collections::HashSet;
use std::fs;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::compare::Leeway;
use super::corrections;
use crate::support::Ran;

#[derive(Deserialize, Serialize)]
pub struct Recording {
    /// Its path under tests/released.
    #[serde(skip)]
    name: String,
    #[serde(rename = "case")]
    cases: Vec<Case>,
}

#[derive(Deserialize, Serialize)]
struct Case {
    name: String,
    /// A shell script, or the name of a program in Rust.
    run: String,
    #[serde(flatten)]
    leeway: Leeway,
    /// `None` until the case is recorded.
    exit: Option<i32>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    stdout: String,
}

impl Recording {
    pub fn read(name: &str) -> Self {
        let text = fs::read_to_string(super::path(name));
        assert!(text.is_ok(), "tests/released/{name}: {text:?}");
        let recording = Self { name: name.into(), ..toml::from_str(&text.unwrap()).unwrap() };
        let names: HashSet<_> = recording.cases.iter().map(|case| &case.name).collect();
        assert_eq!(names.len(), recording.cases.len(), "two cases in {name} have one name");
        recording
    }

    pub fn has_case(&self, name: &str) -> bool {
        self.cases.iter().any(|case| case.name == name)
    }

    /// Gives each case's `run` to `perform`, and fails with every result that breaks the release.
    pub fn replay(mut self, perform: impl Fn(&str) -> Ran) {
        if std::env::var_os("RECORD").is_some() {
            self.record_new_cases(&perform);
        }
        let mut report = String::new();
        for case in &self.cases {
            let ran = perform(&case.run);
            let today = result(ran.code, &ran.stdout);
            let breaks = match self.expected(case, &today) {
                Ok(expected) => case.leeway.breaks(&expected, &today),
                Err(complaint) => vec![complaint],
            };
            if !breaks.is_empty() {
                report += &format!("\ncase `{}`:\n  {}\n", case.name, breaks.join("\n  "));
                report += &format!("stdout:\n{}stderr:\n{}", ran.stdout, ran.stderr);
            }
        }
        assert!(report.is_empty(), "{} (see docs/compatibility.md){report}", self.name);
    }

    /// The recorded result, with its corrections.
    fn expected(&self, case: &Case, today: &Value) -> Result<Value, String> {
        let exit = case.exit.ok_or("it has no result yet; RECORD=1 records one")?;
        let mut expected = result(Some(exit), &case.stdout);
        for correction in corrections::all() {
            if correction.recording == self.name && correction.case == case.name {
                correction.apply(&mut expected, today)?;
            }
        }
        Ok(expected)
    }

    /// Fills in the cases that have no result. A recorded result is never replaced.
    fn record_new_cases(&mut self, perform: impl Fn(&str) -> Ran) {
        if self.cases.iter().all(|case| case.exit.is_some()) {
            return;
        }
        for case in &mut self.cases {
            if case.exit.is_none() {
                let ran = perform(&case.run);
                (case.exit, case.stdout) = (ran.code, ran.stdout);
            }
        }
        fs::write(super::path(&self.name), toml::to_string(self).unwrap()).unwrap();
    }
}

/// A result as one JSON value. A line of output that is not JSON stands as a string.
fn result(exit: Option<i32>, stdout: &str) -> Value {
    let mut rows = Vec::new();
    for line in stdout.lines() {
        rows.push(serde_json::from_str(line).unwrap_or(Value::from(line)));
    }
    json!({"exit": exit, "stdout": rows})
}
