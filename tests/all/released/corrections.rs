//! tests/corrections.toml: the recorded results that were wrong, and what they are now.

use std::fs;

use serde::Deserialize;
use serde_json::{Value, json};

use super::recording::Recording;
use crate::support::repository;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CorrectionsFile {
    #[serde(default)]
    correction: Vec<Correction>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Correction {
    /// A file under tests/released.
    pub recording: String,
    /// The name of a case in it.
    pub case: String,
    /// A JSON pointer into the case's result.
    at: String,
    /// The right value, as JSON.
    now: String,
    /// Whether the right value is a text that only starts so, and differs from run to run.
    #[serde(default)]
    is_prefix: bool,
    /// Why the recorded value was wrong.
    reason: String,
}

pub fn all() -> Vec<Correction> {
    let text = fs::read_to_string(repository().join("tests/corrections.toml")).unwrap();
    toml::from_str::<CorrectionsFile>(&text).unwrap().correction
}

impl Correction {
    /// Puts the right value in place of the recorded one. `today` is the result that it will meet.
    pub fn apply(&self, result: &mut Value, today: &Value) -> Result<(), String> {
        let complaint = |cause: &str| format!("the correction at `{}` {cause}", self.at);
        if self.reason.trim().is_empty() {
            return Err(complaint("gives no reason"));
        }
        let right: Value = serde_json::from_str(&self.now)
            .map_err(|error| complaint(&format!("has a `now` that is not JSON: {error}")))?;
        let recorded = result.pointer_mut(&self.at).ok_or(complaint("points at nothing"))?;
        if *recorded == right {
            return Err(complaint("changes nothing"));
        }
        *recorded = match (today.pointer(&self.at), &right) {
            (Some(Value::String(text)), Value::String(start))
                if self.is_prefix && text.starts_with(start) =>
            {
                text.as_str().into()
            }
            _ => right,
        };
        Ok(())
    }
}

#[test]
fn each_one_names_a_recorded_case() {
    for Correction { recording, case, .. } in all() {
        assert!(Recording::read(&recording).has_case(&case), "{recording} has no case `{case}`");
    }
}

#[test]
fn one_changes_a_single_value_and_needs_a_reason() {
    let recorded = json!({"exit": 0, "stdout": [{"verdict": "run", "devices": [0]}]});
    let corrected = |at: &str, now: &str, reason: &str| {
        let (recording, case) = (String::new(), String::new());
        let correction = Correction {
            recording,
            case,
            at: at.into(),
            now: now.into(),
            is_prefix: false,
            reason: reason.into(),
        };
        let mut result = recorded.clone();
        correction.apply(&mut result, &recorded).map(|()| result)
    };
    assert_eq!(
        corrected("/stdout/0/devices", "[1]", "device 0 is broken"),
        Ok(json!({"exit": 0, "stdout": [{"verdict": "run", "devices": [1]}]}))
    );
    for (at, now, reason, complaint) in [
        ("/exit", "99", " ", "gives no reason"),
        ("/exit", "0", "why", "changes nothing"),
        ("/stdout/1", "0", "why", "points at nothing"),
        ("/stdout/0/verdict", "skip", "why", "not JSON"),
    ] {
        assert!(corrected(at, now, reason).unwrap_err().contains(complaint), "{complaint}");
    }
}
