//! Test lists, which have one JSON object a line.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Mistake;
use crate::input;

const MAX_LIST_MIB: u64 = 512;

/// One line of a test list.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ListedTest {
    /// The test runner's id for it.
    pub id: String,
    /// Its requirement.
    pub needs: String,
    /// How long it takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub seconds: Option<f64>,
    /// For plugins: its pytest marks or the like.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// Whether it uses devices from the first visible one on, whichever qualify.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leading: bool,
    /// Its line in the list, from 1.
    #[serde(skip)]
    pub(super) line: usize,
}

/// The list of every test. One that is listed twice with the same needs is kept once.
pub(super) fn read_tests(path: &Path) -> Result<Vec<ListedTest>, Mistake> {
    let mut tests = read_lines(path, |test, line| ListedTest { line, ..test })?;
    if tests.is_empty() {
        return Err(Mistake::new(format!(
            "{} lists no test; `pytest --collect-only --hw-manifest FILE` writes a list",
            path.display()
        )));
    }
    let mut first_with_id: HashMap<&str, &ListedTest> = HashMap::with_capacity(tests.len());
    let mut repeated_lines = Vec::new();
    for test in &tests {
        let refuse =
            |cause: &str| Mistake::new(cause).at(format!("{}:{}", path.display(), test.line));
        if !is_amount(test.seconds) {
            return Err(refuse("`seconds` must be a number from 0 up"));
        }
        match first_with_id.entry(&test.id) {
            Entry::Vacant(slot) => {
                slot.insert(test);
            }
            Entry::Occupied(first) if first.get().needs == test.needs => {
                repeated_lines.push(test.line);
            }
            Entry::Occupied(first) => {
                return Err(refuse(&format!(
                    "this id has other needs on line {}",
                    first.get().line
                )));
            }
        }
    }
    tests.retain(|test| repeated_lines.binary_search(&test.line).is_err());
    Ok(tests)
}

/// The list of a job's tests, which need only have ids.
pub(super) fn read_ids(path: &Path) -> Result<Vec<String>, Mistake> {
    #[derive(Deserialize)]
    struct Selected {
        id: String,
    }
    read_lines(path, |selected: Selected, _| selected.id)
}

/// The text of a list.
pub(super) fn write(tests: &[&ListedTest]) -> String {
    let mut text = String::new();
    for test in tests {
        // Only a map whose keys are not text can fail to become JSON, and a test holds no map.
        text += &serde_json::to_string(test).unwrap_or_default();
        text.push('\n');
    }
    text
}

/// Whether a cost or a duration is either not given or a number from 0 up.
pub(super) fn is_amount(number: Option<f64>) -> bool {
    number.is_none_or(|number| number.is_finite() && number >= 0.0)
}

/// Parses each line that is not blank, and gives it to `keep` with its number.
fn read_lines<Row: DeserializeOwned, T>(
    path: &Path,
    keep: impl Fn(Row, usize) -> T,
) -> Result<Vec<T>, Mistake> {
    let mut kept = Vec::new();
    for (number, line) in (1..).zip(input::read_text(path, MAX_LIST_MIB)?.lines()) {
        if line.trim().is_empty() {
            continue;
        }
        match serde_json::from_str(line) {
            Ok(row) => kept.push(keep(row, number)),
            Err(error) => {
                let cause = error.to_string().replace(" at line 1 ", " at ");
                let message = format!(r#"expected one {{"id": …, "needs": …}} a line: {cause}"#);
                return Err(Mistake::new(message).at(format!("{}:{number}", path.display())));
            }
        }
    }
    Ok(kept)
}
