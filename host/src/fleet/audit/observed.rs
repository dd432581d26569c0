//! An audit's runs side by side: one list of tests, and what each machine made of every one.
//!
//! Machines collect different tests, since parameters may depend on the hardware, and a module may be
//! skipped as a whole. The list has each test that some runner collects. A module that no runner
//! collects is listed itself. A machine that is only tried adds nothing to the list.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use indexmap::IndexMap;

use super::{Audit, AuditedRunner, Run, Sighting, State, damaged};
use crate::error::Mistake;
use crate::fleet::fates::{Cell, Fit};
use crate::fleet::file::Runner;
use crate::fleet::list::ListedTest;
use crate::machine::Machine;
use crate::sandbox::answers::Outcome;

/// What an audit saw on a fleet's runners.
#[derive(Debug)]
pub(in crate::fleet) struct Observed {
    /// In the order of the fleet's runners.
    pub runners: Vec<Seen>,
    pub tried: Vec<Seen>,
}

/// What it saw on one machine.
#[derive(Debug)]
pub(in crate::fleet) struct Seen {
    pub name: String,
    pub seconds: f64,
    pub notes: Vec<String>,
    pub counts: Counts,
    /// The tests that reach their work here, and are not in the list.
    pub unlisted: Vec<String>,
    snapshot: Machine,
    sightings: Vec<Sighting>,
    /// For each listed test, a position in `sightings`. That of an absent test is past their end.
    by_test: Vec<usize>,
}

/// Of what was collected on one machine.
#[derive(Debug, Default, serde::Serialize)]
pub(in crate::fleet) struct Counts {
    pub work: usize,
    pub skip: usize,
    pub xfail: usize,
    pub unknown: usize,
    pub modules_skipped: usize,
    pub modules_unknown: usize,
}

static ABSENT: LazyLock<Sighting> = LazyLock::new(|| Sighting {
    state: State::Absent,
    reason: "".into(),
    place: None,
    whole: false,
});

impl Observed {
    pub fn of(audit: &Audit, runners: &[Runner]) -> Result<(Vec<ListedTest>, Self), Mistake> {
        let mut audited = Vec::new();
        for runner in runners {
            audited.push(find(audit, runner)?);
        }
        let mut runs = Vec::new();
        for runner in &audited {
            runs.push(audit.run_of(runner)?);
        }
        let ids = list(&runs)?;

        let mut observed = Self { runners: Vec::new(), tried: Vec::new() };
        for (runner, run) in runners.iter().zip(runs) {
            observed.runners.push(Seen::of(&runner.name, run, &ids)?);
        }
        for runner in audit.runners.iter().filter(|runner| runner.tried) {
            observed.tried.push(Seen::of(&runner.name, audit.run_of(runner)?, &ids)?);
        }

        let marked: HashMap<&str, &ListedTest> =
            audit.listed.iter().map(|test| (test.id.as_str(), test)).collect();
        let mut tests = Vec::with_capacity(ids.len());
        for (line, id) in ids.into_iter().enumerate() {
            let test = marked.get(id).map_or_else(|| ListedTest::ungated(id), |&test| test.clone());
            tests.push(ListedTest { line, ..test });
        }
        Ok((tests, observed))
    }

    pub fn snapshot(&self, runner: usize) -> Option<&Machine> {
        Some(&self.runners.get(runner)?.snapshot)
    }

    pub fn sighting(&self, runner: usize, test: usize) -> &Sighting {
        self.runners.get(runner).map_or(&ABSENT, |seen| seen.sighting(test))
    }

    /// A runner's cell for each test.
    ///
    /// The nearest runner is the one whose reason says most. A test's own gate says more than its
    /// module's. After that it is the runner that runs the most tests, since the gates that stop
    /// others have probably let the test by there.
    pub fn cells(&self, runner: usize) -> Vec<Cell> {
        let Some(seen) = self.runners.get(runner) else { return Vec::new() };
        let rank = self.runners.iter().filter(|other| other.counts.work > seen.counts.work).count();
        let mut cells = Vec::with_capacity(seen.by_test.len());
        for test in 0..seen.by_test.len() {
            let sighting = seen.sighting(test);
            let mut cell = Cell::new(sighting.state.outcome());
            if sighting.state == State::Unknown {
                cell.fit = Fit::Perhaps;
            }
            let remoteness =
                if sighting.state == State::Absent { 2 } else { usize::from(sighting.whole) };
            cell.distance = (remoteness * self.runners.len() + rank).try_into().unwrap_or(u16::MAX);
            cells.push(cell);
        }
        cells
    }
}

impl State {
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Work => Outcome::Run,
            Self::Unknown => Outcome::Undecided,
            Self::Xfail | Self::Skip | Self::Absent => Outcome::Skip,
        }
    }
}

impl Seen {
    fn of(name: &str, run: &Run, ids: &[&str]) -> Result<Self, Mistake> {
        let listed: HashSet<&str> = ids.iter().copied().collect();
        let mut counts = Counts::default();
        let mut unlisted = Vec::new();
        let mut own: HashMap<&str, usize> = HashMap::new();
        // For each module or class, the best that became of a test in it.
        let mut best_within: HashMap<&str, (State, usize)> = HashMap::new();
        for (id, position) in &run.tests {
            let sighting = run.sightings.get(*position).ok_or_else(damaged)?;
            counts.add(sighting);
            own.insert(id, *position);
            for container in containers(id) {
                let best = best_within.entry(container).or_insert((sighting.state, *position));
                *best = (*best).min((sighting.state, *position));
            }
            if sighting.state == State::Work && !listed.contains(id.as_str()) {
                unlisted.push(id.clone());
            }
        }

        let mut by_test = Vec::with_capacity(ids.len());
        for &id in ids {
            let around = || containers(id).find_map(|container| own.get(container));
            let within = || best_within.get(id).map(|(_, position)| position);
            let position = own.get(id).or_else(around).or_else(within);
            by_test.push(position.copied().unwrap_or(run.sightings.len()));
        }
        Ok(Self {
            name: name.into(),
            seconds: run.seconds,
            notes: run.notes.clone(),
            counts,
            unlisted,
            snapshot: run.snapshot.clone(),
            sightings: run.sightings.clone(),
            by_test,
        })
    }

    pub fn sighting(&self, test: usize) -> &Sighting {
        let position = self.by_test.get(test);
        position.and_then(|&position| self.sightings.get(position)).unwrap_or(&ABSENT)
    }
}

impl Counts {
    fn add(&mut self, sighting: &Sighting) {
        let count = match (sighting.state, sighting.whole) {
            (State::Unknown, true) => &mut self.modules_unknown,
            (_, true) => &mut self.modules_skipped,
            (State::Work, _) => &mut self.work,
            (State::Unknown, _) => &mut self.unknown,
            (State::Xfail, _) => &mut self.xfail,
            (State::Skip | State::Absent, _) => &mut self.skip,
        };
        *count += 1;
    }
}

/// The audit's entry for a runner, which may have been renamed, or been only tried.
fn find<'a>(audit: &'a Audit, runner: &Runner) -> Result<&'a AuditedRunner, Mistake> {
    let facts = runner.fact_texts();
    for audited in &audit.runners {
        if audited.machine == runner.machine && audit.run_of(audited)?.facts == facts {
            return Ok(audited);
        }
    }
    let cause =
        format!("`{}` was not audited with these facts; run the audit again", runner.machine);
    Err(Mistake::new(cause).at(&runner.place))
}

/// The ids of the tests and modules to report on, in the order that they were met.
fn list<'a>(runs: &[&'a Run]) -> Result<Vec<&'a str>, Mistake> {
    let mut is_whole_by_id = IndexMap::new();
    let mut opened = HashSet::new();
    for run in runs {
        for (id, position) in &run.tests {
            is_whole_by_id
                .insert(id.as_str(), run.sightings.get(*position).ok_or_else(damaged)?.whole);
            opened.extend(containers(id));
        }
    }
    is_whole_by_id.retain(|id, is_whole| !(*is_whole && opened.contains(id)));
    Ok(is_whole_by_id.into_keys().collect())
}

/// The ids of the classes, the module and the folders around a test, from the inside out.
fn containers(id: &str) -> impl Iterator<Item = &str> {
    let ends = id.rmatch_indices("::").chain(id.rmatch_indices('/'));
    // pytest's releases differ in what they call the root folder.
    let roots = [".", ""].into_iter().filter(move |root| *root != id);
    ends.filter_map(|(end, _)| id.get(..end)).chain(roots)
}
