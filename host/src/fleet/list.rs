//! Test lists, which have one JSON object a line.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Mistake;
use crate::input;
use crate::sandbox::requests::{MarkRequest, Test};
use crate::value::Value;

pub(super) const MAX_LIST_MIB: u64 = 512;
/// What a list gives as the `needs` of a test that has none.
const NO_REQUIREMENT: &str = "cpu or not cpu";

/// One line of a test list.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ListedTest {
    /// The test runner's id for it.
    pub id: String,
    /// Its requirement. With `cpu or not cpu` it has none, and no policy is asked about it.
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
    /// Its `hardware_test` marks, which may skip it whatever it needs.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub(super) marks: Box<[ListedMarks]>,
    /// The runners that it is written for, as a requirement. Only a plan reads this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) route: Option<Box<str>>,
    /// Why it is skipped on every machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) skip: Option<Box<str>>,
    /// A further gate of its own, whose answer on a runner is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) unseen: Option<Box<str>>,
    /// Its line in the list, from 1.
    #[serde(skip)]
    pub(super) line: usize,
}

/// The arguments of one `hardware_test`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "marks")]
pub(super) struct ListedMarks {
    /// Each platform with its resource.
    res: Vec<(String, String)>,
    cards: Cards,
    /// Whether the test is one platform's copy, and skips on every other.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    alone: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "`cards` is a number, or an object with one for each platform")]
#[schemars(inline)]
enum Cards {
    OnEvery(i64),
    ByPlatform(BTreeMap<String, i64>),
}

impl ListedMarks {
    pub fn request(&self, test: Test) -> MarkRequest {
        let mut request = MarkRequest::new(self.res.iter().cloned())
            .for_test(test)
            .option("checked", Value::Flag(true))
            .option("alone", Value::Flag(self.alone));
        match &self.cards {
            Cards::OnEvery(count) => request = request.cards(*count),
            Cards::ByPlatform(counts) => {
                for (platform, &count) in counts {
                    request = request.cards_on(platform, count);
                }
            }
        }
        request
    }
}

impl ListedTest {
    /// A test with no requirement.
    pub(super) fn ungated(id: &str) -> Self {
        Self {
            id: id.into(),
            needs: NO_REQUIREMENT.into(),
            seconds: None,
            labels: Vec::new(),
            leading: false,
            marks: Box::default(),
            route: None,
            skip: None,
            unseen: None,
            line: 0,
        }
    }

    pub(super) fn has_requirement(&self) -> bool {
        self.needs != NO_REQUIREMENT
    }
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
