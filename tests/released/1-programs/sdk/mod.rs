//! A plugin's author at work with the SDK, natively. Each program gives rows of JSON.

mod harness;
#[path = "../plugin/src/lib.rs"]
mod plugin;
mod records;
mod traits;

use hwpolicy_sdk::{Outcome, Problem, Value};
use serde_json::{Value as Json, json};

/// Runs the program with this name.
pub fn run(program: &str) -> Result<Vec<Json>, Problem> {
    match program {
        "settings" => Ok(harness::settings()),
        "roles" => harness::roles(),
        "defaults" => harness::defaults(),
        "records" => Ok(records::all()),
        _ => Err(Problem::new(format!("there is no program `{program}`"))),
    }
}

fn value_json(value: &Value) -> Json {
    match value {
        Value::Unknown => json!("unknown"),
        Value::Inapplicable => json!("inapplicable"),
        Value::Flag(flag) => json!({"flag": flag}),
        Value::Integer(integer) => json!({"integer": integer}),
        Value::Size(bytes) => json!({"size": bytes}),
        Value::Version(parts) => json!({"version": parts}),
        Value::Text(text) => json!({"text": text}),
        Value::Texts(texts) => json!({"texts": texts}),
        Value::Indices(indices) => json!({"indices": indices}),
    }
}

fn pairs_json(pairs: &[(String, Value)]) -> Json {
    pairs.iter().map(|(key, value)| (key.clone(), value_json(value))).collect()
}

fn outcome_name(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Run => "run",
        Outcome::Skip => "skip",
        Outcome::Undecided => "undecided",
    }
}
