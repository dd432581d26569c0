//! The JSON of a response. These comments are also the descriptions in its schema.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value as Json};

use super::answers::{About, Answer};
use crate::engine::judge::{ArchVerdict, DeviceSummary, Diagnosis, Marking, Plan, Verdict};
use crate::error::Error;
use crate::machine::Machine;
use crate::sandbox::LogLine;
use crate::value::Fields;

/// One line of output from `hwpolicy serve`.
#[derive(Serialize, JsonSchema)]
pub struct Response {
    /// The request's, if it had one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Json>,
    #[serde(flatten)]
    pub body: Body,
    /// What policies have logged since the last response.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub logs: Vec<LogLine>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Body {
    Result(Success),
    Error(Error),
}

/// The result of the request's operation.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Success {
    #[schemars(title = "about")]
    About(About),
    #[schemars(title = "set")]
    Set(Empty),
    #[schemars(title = "unset")]
    Unset(Empty),
    #[schemars(title = "installed")]
    Installed(Empty),
    #[schemars(title = "probe")]
    Probe(Vec<DeviceSummary>),
    #[schemars(title = "reload")]
    Reload(Empty),
    #[schemars(title = "eval")]
    Eval(Judged),
    #[schemars(title = "batch")]
    Batch(Vec<Judged>),
    #[schemars(title = "eval_on")]
    EvalOn(Vec<Judged>),
    #[schemars(title = "fits")]
    Fits(Vec<bool>),
    #[schemars(title = "mask")]
    Mask(BTreeMap<String, String>),
    #[schemars(title = "devices")]
    Devices(Vec<DeviceSummary>),
    #[schemars(title = "snapshot")]
    Snapshot(Arc<Machine>),
    #[schemars(title = "doctor")]
    Doctor(Vec<Diagnosis>),
    #[schemars(title = "name")]
    Name(Vec<Fields>),
    #[schemars(title = "archs")]
    Archs(Vec<MetArch>),
    #[schemars(title = "marks")]
    Marks(Marking),
    #[schemars(title = "plan")]
    Plan(Plan),
    #[schemars(title = "fleet_check")]
    FleetCheck(OfFleet),
    #[schemars(title = "fleet_plan")]
    FleetPlan(OfFleet),
    #[cfg(target_os = "linux")]
    #[schemars(title = "lease")]
    Lease(super::LeaseStatus),
    #[cfg(target_os = "linux")]
    #[schemars(title = "poll")]
    Poll(super::LeaseStatus),
    #[cfg(target_os = "linux")]
    #[schemars(title = "release")]
    Release {
        /// False if there was no lease of that name.
        released: bool,
    },
    #[cfg(target_os = "linux")]
    #[schemars(title = "leases")]
    Leases(Vec<crate::lease::Occupancy>),
}

/// The JSON of `hwpolicy fleet check` or `hwpolicy fleet plan`, and the command's warnings.
#[derive(Serialize, JsonSchema)]
pub struct OfFleet {
    #[serde(flatten)]
    answer: Map<String, Json>,
    warnings: Vec<String>,
}

impl OfFleet {
    pub fn new(answer: &impl Serialize, warnings: Vec<String>) -> Self {
        match serde_json::to_value(answer) {
            Ok(Json::Object(answer)) => Self { answer, warnings },
            // Both answers are objects.
            _ => Self { answer: Map::new(), warnings },
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline, deny_unknown_fields)]
pub struct Empty {}

/// The verdict on one test, which is `invalid` if its requirement is mistyped.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Judged {
    Valid(Verdict),
    Invalid { verdict: Invalid, reason: String, devices: [u32; 0] },
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Invalid {
    Invalid,
}

impl From<Answer> for Judged {
    fn from(answer: Answer) -> Self {
        match answer {
            Ok(verdict) => Self::Valid(verdict),
            Err(mistake) => Self::Invalid {
                verdict: Invalid::Invalid,
                reason: mistake.to_string(),
                devices: [],
            },
        }
    }
}

/// An architecture that meets the requirement.
#[derive(Serialize, JsonSchema)]
pub struct MetArch {
    arch: String,
    /// Every numeric fact that is known of it. Sizes are in bytes.
    numbers: Fields,
}

impl From<ArchVerdict> for MetArch {
    fn from(met: ArchVerdict) -> Self {
        Self { arch: met.arch, numbers: met.numbers }
    }
}
