//! The JSON of a request. These comments are also the descriptions in its schema.

mod agent;

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

pub use agent::FleetPlan;
#[cfg(target_os = "linux")]
pub use agent::Lease;

use crate::error::Mistake;
use crate::sandbox::requests::{MarkRequest, PlanRequest, Test};
use crate::value::Value;

/// One line of input to `hwpolicy serve`.
#[derive(Deserialize, JsonSchema)]
#[serde(
    tag = "op",
    rename_all = "snake_case",
    deny_unknown_fields,
    expecting = "an object with `op`"
)]
pub enum Request {
    /// The release, and what a caller may assume of the policies.
    About {},
    /// Supplies facts for every later request: `sw.cuda` of the machine, or `3:acme.rack` of a device.
    Set { facts: BTreeMap<String, String> },
    /// Takes supplied facts away.
    Unset { facts: Vec<String> },
    /// Says what software the session's own machine has. Any supplied fact outranks these.
    Installed { facts: BTreeMap<String, String> },
    /// Reads the machine again, and lists the visible devices.
    Probe {},
    /// Reads the configuration again. After an error, the earlier one stays in force.
    Reload {},
    /// Whether a test runs.
    Eval(Eval),
    /// Whether each of many tests runs, without findings.
    Batch { tests: Vec<Eval> },
    /// Whether each of many tests runs on another machine.
    EvalOn {
        /// A short form, a snapshot's path, or a snapshot.
        #[schemars(extend("type" = ["string", "object"]))]
        machine: Json,
        tests: Vec<Eval>,
    },
    /// For each set of device indices, whether the test may run on it alone.
    Fits { test: Eval, sets: Vec<Vec<u32>> },
    /// The visibility variables that show only the devices with these indices.
    Mask { devices: Vec<u32> },
    /// The visible devices.
    Devices(Devices),
    /// The machine's facts.
    Snapshot {},
    /// A diagnosis of each platform.
    Doctor {},
    /// What a scheme calls some names, or the visible devices.
    Name {
        /// Default: `model`.
        scheme: Option<String>,
        /// Default: the visible devices.
        names: Option<Vec<String>>,
    },
    /// The architectures that meet a requirement.
    Archs {
        /// Default: they all do.
        needs: Option<String>,
        /// Lists only those of the visible devices.
        #[serde(default)]
        local: bool,
    },
    /// A test's marks.
    Marks(Marks),
    /// Divides a device.
    Plan(Plan),
    /// Finds the tests of a fleet that run nowhere.
    FleetCheck {
        /// The path of the fleet's file.
        fleet: PathBuf,
        /// The path of a file of gaps to leave out.
        baseline: Option<PathBuf>,
    },
    /// Puts each test of a fleet on the cheapest runner that can run it.
    FleetPlan(FleetPlan),
    /// Leases devices. If it has to wait, its response comes after those of later requests.
    #[cfg(target_os = "linux")]
    Lease(Lease),
    /// Tries once more for a lease that was asked for with `poll`.
    #[cfg(target_os = "linux")]
    Poll { name: String },
    /// Frees a lease, or gives up the wait for it.
    #[cfg(target_os = "linux")]
    Release { name: String },
    /// Who holds and who awaits each device.
    #[cfg(target_os = "linux")]
    Leases {},
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "test")]
pub struct Eval {
    /// The requirement.
    needs: String,
    /// The test's id, for plugins.
    test: Option<String>,
    /// The test's labels, for plugins.
    #[serde(default)]
    labels: Vec<String>,
    /// Judges as if only the devices with these indices were visible.
    among: Option<Vec<u32>>,
    /// Counts only devices from the first visible one on.
    #[serde(default)]
    leading: bool,
    /// Judges every MIG instance and whole GPU, for a test that will be shown only those it needs.
    #[serde(default)]
    leased: bool,
    /// Adds `findings`.
    #[serde(default)]
    pub explain: bool,
}

impl From<Eval> for Test {
    fn from(eval: Eval) -> Self {
        let mut test = with_context(Self::new(eval.needs), eval.test, eval.labels);
        if let Some(devices) = eval.among {
            test = test.among(devices);
        }
        if eval.leading {
            test = test.leading();
        }
        if eval.leased {
            test = test.leased();
        }
        test
    }
}

/// Each request lists these two fields itself, since serde cannot refuse unknown fields beside a
/// flattened struct.
fn with_context(mut test: Test, id: Option<String>, labels: Vec<String>) -> Test {
    if let Some(id) = id {
        test = test.id(id);
    }
    for label in labels {
        test = test.label(label);
    }
    test
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Devices {
    /// The test's id, for plugins.
    test: Option<String>,
    /// The test's labels, for plugins.
    #[serde(default)]
    labels: Vec<String>,
}

impl From<Devices> for Test {
    fn from(devices: Devices) -> Self {
        with_context(Self::default(), devices.test, devices.labels)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Marks {
    /// Each platform with its resource. They are pairs because their order is that of the marks, and
    /// many languages sort an object's keys.
    #[serde(default)]
    res: Vec<(String, String)>,
    /// The card count of every platform, or an object with one for each. Default: 1.
    #[serde(default)]
    #[schemars(extend("type" = ["integer", "object", "null"]))]
    #[schemars(extend("additionalProperties" = {"type": "integer"}))]
    cards: Json,
    /// The test's id, for plugins.
    test: Option<String>,
    /// The test's labels, for plugins.
    #[serde(default)]
    labels: Vec<String>,
    /// As for `eval`. It matters only where a device is withheld or broken.
    #[serde(default)]
    leading: bool,
    /// The lines of pytest's `markers`, whose tags may list the resources and counts.
    #[serde(default)]
    markers: Vec<String>,
    /// The caller can make one item for each platform. If that is needed, the answer has `split`.
    #[serde(default)]
    may_split: bool,
    /// This is one of those items, which skips on every other platform.
    #[serde(default)]
    alone: bool,
    /// Adds `route`: the runners that the test is written for, as a requirement.
    #[serde(default)]
    routed: bool,
}

impl TryFrom<Marks> for MarkRequest {
    type Error = Mistake;

    fn try_from(marks: Marks) -> Result<Self, Mistake> {
        let mut test = with_context(Test::default(), marks.test, marks.labels);
        if marks.leading {
            test = test.leading();
        }
        let mut request = Self::new(marks.res).for_test(test);
        if !marks.markers.is_empty() {
            request = request.option("markers", Value::Texts(marks.markers));
        }
        let flags =
            [("may_split", marks.may_split), ("alone", marks.alone), ("routed", marks.routed)];
        for (key, is_set) in flags {
            if is_set {
                request = request.option(key, Value::Flag(true));
            }
        }
        match marks.cards {
            Json::Null => {}
            Json::Object(by_platform) => {
                for (platform, cards) in by_platform {
                    request = request.cards_on(platform, card_count(&cards)?);
                }
            }
            cards => request = request.cards(card_count(&cards)?),
        }
        Ok(request)
    }
}

fn card_count(json: &Json) -> Result<i64, Mistake> {
    json.as_i64()
        .ok_or_else(|| Mistake::new(format!("the card count {json} is not a whole number")))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// `groups`, `min-count`, `equal`, `mig`, `modes` or a plugin's own.
    kind: String,
    /// As on the command line, as numbers or texts.
    #[serde(default)]
    items: Vec<Json>,
    /// The device's index. Default: the first visible one.
    device: Option<u32>,
    /// Such as `max-groups`.
    #[serde(default)]
    options: Map<String, Json>,
    /// The test's id, for plugins.
    test: Option<String>,
    /// The test's labels, for plugins.
    #[serde(default)]
    labels: Vec<String>,
}

impl From<Plan> for PlanRequest {
    fn from(plan: Plan) -> Self {
        let test = with_context(Test::default(), plan.test, plan.labels);
        let mut request = Self::new(&plan.kind, plan.items.iter().map(as_typed)).for_test(test);
        if let Some(index) = plan.device {
            request = request.device(index);
        }
        for (key, value) in &plan.options {
            request = request.option(key, as_typed(value));
        }
        request
    }
}

/// A value as it would be typed on the command line, where a text has no quotes.
fn as_typed(json: &Json) -> String {
    match json {
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}
