//! The verdict on a test.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Failure;
use crate::sandbox::answers::Outcome;
use crate::value::Fields;

/// Whether a test runs, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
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
    pub policy: Arc<str>,
    /// Set when the verdict is undecided because that policy broke.
    #[serde(skip)]
    pub failure: Option<Box<Failure>>,
    /// Filled by [`Judge::explain`](crate::Judge::explain).
    #[schemars(description = "Each condition beside what was found, if `explain` was set.")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// The policy's further fields.
    #[serde(skip)]
    pub more: Fields,
}

impl Verdict {
    /// For a caller to whom a broken policy is an error, and not a verdict.
    pub(crate) fn unless_failed(self) -> Result<Self, Failure> {
        match self.failure {
            Some(failure) => Err(*failure),
            None => Ok(self),
        }
    }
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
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
