//! The answers that only a session gives.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::judge::{ArchVerdict, DeviceSummary, Verdict};
use crate::error::{Error, Mistake};
use crate::machine::Fault;
use crate::sandbox::answers::Outcome;
use crate::value::Fields;

/// The verdict on one test, or the mistake in its requirement. Such a mistake is that test's alone,
/// whereas an [`Error`] beside it leaves every test without an answer.
pub type Answer = Result<Verdict, Mistake>;

/// The release, and what a caller may assume of the policies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct About {
    /// hwpolicy's version.
    pub version: &'static str,
    /// Whether a plugin may judge by a test's id and labels, or a decision log records them. If not,
    /// tests with the same requirement need to be asked about only once.
    pub reads_context: bool,
    /// Whether the machine is this one, with no short form or snapshot standing in for it.
    pub live: bool,
    /// The configuration's `packages`.
    pub packages: Vec<String>,
}

/// The visible devices, and why there may be more. Pass its texts through
/// [`printable`](crate::printable) to show them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceList {
    /// In visible order.
    pub visible: Vec<DeviceSummary>,
    /// The indices of the others, by what hides them: `VARIABLE=value`, or `--platform`.
    pub hidden: BTreeMap<String, Vec<u32>>,
    /// The drivers that are broken, and so may have devices that are not listed.
    pub faults: Vec<Fault>,
    /// What else is worth knowing.
    pub notes: Vec<String>,
}

/// What a scheme calls one name or device. It serialises as a row of `hwpolicy name`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Named {
    /// The name that was asked about, or the one that the driver gives the device.
    pub input: Option<String>,
    /// The device's index, if a device was asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<u32>,
    /// The scheme's answer.
    #[serde(flatten)]
    pub fields: Fields,
}

/// Architectures, by how they fare against one requirement. Those that fail it are left out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArchList {
    /// Those that meet it.
    pub met: Vec<ArchVerdict>,
    /// Those of which too little is known.
    pub undecided: Vec<ArchVerdict>,
    /// Whether they were asked for, as targets or as local ones, and are not the whole catalogue.
    were_asked_for: bool,
}

impl ArchList {
    pub(super) fn new(judged: Vec<ArchVerdict>, were_asked_for: bool) -> Self {
        let mut list = Self { met: Vec::new(), undecided: Vec::new(), were_asked_for };
        for arch in judged {
            match arch.verdict.outcome {
                Outcome::Run => list.met.push(arch),
                Outcome::Skip => {}
                Outcome::Undecided => list.undecided.push(arch),
            }
        }
        list
    }

    /// Whether [`met`](Self::met) can be taken for the answer. The whole catalogue always has gaps,
    /// but an architecture that was asked for must not vanish because it is undecided.
    pub fn is_settled(&self) -> bool {
        !self.were_asked_for || self.undecided.is_empty()
    }

    pub(super) fn into_met(self) -> Result<Vec<ArchVerdict>, Error> {
        match self.undecided.first() {
            Some(first) if !self.is_settled() => {
                Err(Error::Undecided(format!("{}: {}", first.arch, first.verdict.reason)))
            }
            _ => Ok(self.met),
        }
    }
}
