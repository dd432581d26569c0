//! What an audit saw of a pytest suite on each machine. docs/audit.md describes the saved form.

mod child;
mod observed;
mod run;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};

pub use child::{AuditProgress, SuiteFailure};
pub(super) use observed::{Observed, Seen};
pub(crate) use run::Handover;
pub use run::{AuditError, AuditOptions};

use super::coverage::Cause;
use super::file::{Layout, Runner};
use super::list::{ListedTest, MAX_LIST_MIB};
use crate::engine::config::Config;
use crate::error::Mistake;
use crate::input;
use crate::machine::Machine;

const FORMAT: u32 = 1;

/// The result of [`Session::audit`](crate::Session::audit). It serialises as a saved audit, and
/// [`Fleet::of_audit`](super::Fleet::of_audit) reports on it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Audit {
    format: u32,
    /// For the reader of the file. Nothing runs it.
    command: Vec<String>,
    runners: Vec<AuditedRunner>,
    /// One for each distinct machine.
    runs: Vec<Run>,
    pub(super) jobs: Vec<AuditedJob>,
    /// The tests that have hwpolicy's own marks.
    listed: Vec<ListedTest>,
}

#[derive(Debug, Serialize, Deserialize)]
struct AuditedRunner {
    name: String,
    /// As it was typed.
    machine: String,
    cost: Option<f64>,
    /// Whether it is only tried, and no part of the fleet.
    tried: bool,
    /// Its position in [`Audit::runs`].
    run: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct AuditedJob {
    pub name: String,
    pub runner: String,
    /// `None` for a job that has a list.
    args: Option<Vec<String>>,
    pub tests: Vec<String>,
}

/// One run of the suite.
#[derive(Debug, Serialize, Deserialize)]
struct Run {
    #[serde(deserialize_with = "read_snapshot")]
    snapshot: Machine,
    /// The runner's own, such as `sw.cuda`.
    facts: BTreeMap<String, String>,
    seconds: f64,
    /// What it could not see.
    notes: Vec<String>,
    /// Each distinct one.
    sightings: Vec<Sighting>,
    /// Each id, with a position in `sightings`.
    tests: Vec<(String, usize)>,
}

/// What was seen of a test on one machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sighting {
    pub state: State,
    reason: Arc<str>,
    /// The gate's file and line.
    place: Option<String>,
    /// Whether the id is of a module or a class that was not collected, and stands for all its tests.
    whole: bool,
}

/// They are in the order in which a module takes the best of its tests'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum State {
    /// No gate stopped it. That does not say that it would pass.
    Work,
    Unknown,
    /// It calls `pytest.xfail` before its work, or has that mark with `run=False`.
    Xfail,
    Skip,
    /// It is not collected on this machine.
    Absent,
}

impl Sighting {
    pub fn cause(&self) -> Cause<'_> {
        let reason = match self.state {
            State::Work => "it reaches its work".into(),
            State::Absent => "it is not collected on this machine".into(),
            State::Xfail => {
                format!("it is not run, as an expected failure: {}", self.reason).into()
            }
            _ if self.reason.is_empty() => "no reason is given".into(),
            _ => self.reason.clone(),
        };
        Cause { reason, place: self.place.as_deref() }
    }
}

impl Audit {
    pub(super) fn read(path: &Path) -> Result<Self, Mistake> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let text = input::read_text(path, MAX_LIST_MIB)?;
        let mistake = |error: serde_json::Error| {
            let cause =
                format!("this is not an audit; `hwpolicy audit --save` writes one: {error}");
            Mistake::new(cause).at(path.display())
        };
        let Head { format } = serde_json::from_str(&text).map_err(mistake)?;
        if format != FORMAT {
            let cause = format!("this audit has format {format}, and this release reads {FORMAT}");
            return Err(Mistake::new(cause).at(path.display()));
        }
        serde_json::from_str(&text).map_err(mistake)
    }

    /// Its runners, as a fleet file would give them.
    pub(super) fn layout(&self) -> Result<Layout, Mistake> {
        let mut layout = Layout::default();
        for runner in self.runners.iter().filter(|runner| !runner.tried) {
            let run = self.run_of(runner)?;
            let mut config = Config::default();
            for (key, value) in &run.facts {
                config = config.set(key, value)?;
            }
            let place = format!("the audit's runner `{}`", runner.name);
            let mut entry = Runner::new(&runner.name, &runner.machine, &place);
            entry.cost = runner.cost;
            entry.facts = config.supplied;
            entry.snapshot = Some(run.snapshot.clone());
            layout.add(entry)?;
        }
        if layout.runners.is_empty() {
            return Err(Mistake::new("the audit has no runner"));
        }
        Ok(layout)
    }

    /// The ids that a job with these arguments selects. One that was renamed is still found.
    pub(super) fn selected_by(&self, name: &str, args: &[String]) -> Option<&[String]> {
        let alike = self.jobs.iter().filter(|job| job.args.as_deref() == Some(args));
        Some(&alike.max_by_key(|job| job.name == name)?.tests)
    }

    fn run_of(&self, runner: &AuditedRunner) -> Result<&Run, Mistake> {
        self.runs.get(runner.run).ok_or_else(damaged)
    }
}

fn read_snapshot<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Machine, D::Error> {
    let json = serde_json::Value::deserialize(deserializer)?;
    Machine::from_json(&json.to_string()).map_err(serde::de::Error::custom)
}

fn damaged() -> Mistake {
    Mistake::new("the audit is damaged: a position in it points at nothing")
}
