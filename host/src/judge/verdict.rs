//! A test, and the verdict on it.

use std::sync::Arc;

use serde::Serialize;

use crate::sandbox::wit;
use crate::{Failure, Fields};

/// A requirement, and what plugins may want to know of the test that has it.
#[derive(Clone, Debug)]
pub struct Test(pub(super) wit::Test);

impl Test {
    /// A test with no id or labels.
    pub fn new(needs: impl Into<String>) -> Self {
        Self(wit::Test { needs: needs.into(), context: None })
    }

    /// Sets the test runner's id for it.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        context(&mut self.0).id = id.into();
        self
    }

    /// Adds a label, such as a pytest mark.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        context(&mut self.0).labels.push(label.into());
        self
    }

    /// Judges it as if, of the visible devices, only these were.
    pub fn among(mut self, devices: impl Into<Vec<u32>>) -> Self {
        context(&mut self.0).among = Some(devices.into());
        self
    }

    /// Counts only each platform's devices from the first visible one on, with no gap. Those are
    /// what a test uses unless it is told otherwise.
    pub fn leading(mut self) -> Self {
        context(&mut self.0).more.push(("leading".into(), wit::Value::Flag(true)));
        self
    }

    /// Asks for a skip's `distance` from a run and any `near_miss`, in [`Verdict::more`].
    pub fn measured(mut self) -> Self {
        context(&mut self.0).more.push(("measured".into(), wit::Value::Flag(true)));
        self
    }
}

pub(super) fn context(test: &mut wit::Test) -> &mut wit::TestContext {
    test.context.get_or_insert_with(|| wit::TestContext {
        id: String::new(),
        labels: Vec::new(),
        among: None,
        withheld: Vec::new(),
        more: Vec::new(),
    })
}

impl From<&str> for Test {
    fn from(needs: &str) -> Self {
        Self::new(needs)
    }
}

impl From<String> for Test {
    fn from(needs: String) -> Self {
        Self::new(needs)
    }
}

/// From loosest to tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The machine meets the requirement.
    Run,
    /// The machine is known not to meet it.
    Skip,
    /// A fact is unknown, a driver is broken or a policy failed. Treat it as an error.
    Undecided,
}

impl Outcome {
    /// Its word in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Skip => "skip",
            Self::Undecided => "undecided",
        }
    }

    pub(super) fn from_wit(outcome: wit::Outcome) -> Self {
        match outcome {
            wit::Outcome::Run => Self::Run,
            wit::Outcome::Skip => Self::Skip,
            wit::Outcome::Undecided => Self::Undecided,
        }
    }
}

/// Whether a test runs, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// Run, skip or undecided.
    #[serde(rename = "verdict")]
    pub outcome: Outcome,
    /// What was needed and what was found. One line, safe to print.
    pub reason: String,
    /// The devices that meet the requirement, in visible order. Empty unless the outcome is run.
    pub devices: Vec<u32>,
    /// The policy that had the last word.
    #[serde(serialize_with = "as_text")]
    pub policy: Arc<str>,
    /// Set when the verdict is undecided because that policy broke.
    #[serde(skip)]
    pub failure: Option<Box<Failure>>,
    /// Filled by [`Judge::explain`](crate::Judge::explain).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// The policy's further fields.
    #[serde(skip)]
    pub more: Fields,
}

fn as_text<S: serde::Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(text)
}

/// A broken policy leaves a test undecided.
impl From<Failure> for Verdict {
    fn from(failure: Failure) -> Self {
        Self {
            outcome: Outcome::Undecided,
            reason: failure.to_string(),
            devices: Vec::new(),
            policy: failure.policy().into(),
            failure: Some(Box::new(failure)),
            findings: Vec::new(),
            more: Fields::default(),
        }
    }
}

/// One condition beside what was found. Its texts are safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// As typed, with any `not` moved onto it.
    pub condition: String,
    /// What it was judged on, as in `devices 0-3`, `cpu` or `cuda fault`.
    pub subject: String,
    /// The real devices among those.
    pub devices: Vec<u32>,
    /// The value.
    pub found: String,
    /// `None` is unknown.
    pub holds: Option<bool>,
    /// The policy that supplied the value.
    pub policy: String,
    /// Where that policy got it, as in `machine` or `catalogue`, if it said.
    pub source: Option<String>,
}
