//! Puts each test on the cheapest runner that can run it, in shards of like duration.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::time::Duration;

use serde::{Serialize, Serializer};

use super::coverage::{Column, Coverage};
use super::fates::Fit;
use super::file::Template;
use super::labels::word;
use super::list::ListedTest;
use crate::error::Mistake;

const SECONDS_AN_HOUR: f64 = 3600.0;
/// With a job's name, it must fit the 63 characters that Kubernetes allows.
const MAX_ID_CHARS: usize = 16;

/// How to plan. The default makes one job for each runner that gets a test.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlanOptions {
    /// The names of runners to leave out, as if they were retired.
    pub without: Vec<String>,
    /// Runs each test once on every platform that can, and not just once.
    pub per_platform: bool,
    /// The least number of jobs for each runner, if it has that many tests.
    pub shards: NonZeroUsize,
    /// Makes enough jobs that they average at most this long.
    pub max_duration: Option<Duration>,
    /// Ends the names of the plan's Kubernetes objects, so that they differ from any earlier plan's.
    /// Up to 16 lower-case letters, digits and `-`. Default: a random one.
    pub id: Option<String>,
}

impl Default for PlanOptions {
    fn default() -> Self {
        Self {
            without: Vec::new(),
            per_platform: false,
            shards: NonZeroUsize::MIN,
            max_duration: None,
            id: None,
        }
    }
}

/// Where each test runs. It serialises as the JSON of `hwpolicy fleet plan`.
#[derive(Serialize)]
#[non_exhaustive]
pub struct FleetPlan<'a> {
    /// In the order of the fleet's runners.
    pub jobs: Vec<Job<'a>>,
    /// The ids of the tests that no job has.
    pub unplaced: Vec<&'a str>,
    /// Those of them that a runner which was left out could have run.
    pub lost: Vec<&'a str>,
    /// The ids of the tests that are placed although a gate of their own may skip them there.
    pub unsure: Vec<&'a str>,
    #[serde(skip)]
    pub(super) id: String,
    #[serde(skip)]
    pub(super) template: &'a Template,
}

/// Some tests to run together on one runner.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Job<'a> {
    /// The runner's name.
    pub runner: &'a str,
    /// Unique, and plain enough for a file or any scheduler.
    pub name: String,
    /// How long its tests take together. One with no duration counts as the fleet's median.
    pub seconds: f64,
    /// At the runner's cost for an hour, if it has one.
    pub cost: Option<f64>,
    /// In the order of the test list. They serialise as their ids.
    #[serde(serialize_with = "as_ids")]
    pub tests: Vec<&'a ListedTest>,
    #[serde(skip)]
    pub(super) column: &'a Column<'a>,
}

fn as_ids<S: Serializer>(tests: &[&ListedTest], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(tests.iter().map(|test| &test.id))
}

#[derive(Clone, Default)]
struct Shard<'a> {
    tests: Vec<&'a ListedTest>,
    seconds: f64,
}

/// How full a shard is. The lightest one sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Load {
    /// Floats have no total order, but the bits of those from 0 up are in the numbers' order.
    seconds_as_bits: u64,
    test_count: usize,
    /// The shard's place in its list.
    position: usize,
}

impl Load {
    fn of(shard: &Shard<'_>, position: usize) -> Self {
        Self { seconds_as_bits: shard.seconds.to_bits(), test_count: shard.tests.len(), position }
    }
}

impl<'a> Coverage<'a> {
    /// Puts each test on the cheapest runner that can run it. It ignores the fleet's own jobs.
    ///
    /// # Errors
    /// If a runner to leave out is not in the fleet, or the id is not a plain one.
    pub fn plan(&'a self, options: &PlanOptions) -> Result<FleetPlan<'a>, Mistake> {
        let fleet = self.fleet;
        let runners_by_row = self.choose_runners(options)?;
        let mut plan = FleetPlan {
            jobs: Vec::new(),
            unplaced: Vec::new(),
            lost: Vec::new(),
            unsure: Vec::new(),
            id: plan_id(options)?,
            template: &fleet.layout.template,
        };
        let mut tests_by_runner = vec![Vec::new(); self.columns.len()];
        for (test, &row) in fleet.tests.iter().zip(&self.row_of) {
            let runners = runners_by_row.get(row).map(Vec::as_slice).unwrap_or_default();
            for &runner in runners {
                if let Some(tests) = tests_by_runner.get_mut(runner) {
                    tests.push(test);
                }
            }
            if runners.is_empty() {
                plan.unplaced.push(&test.id);
                if self.columns.iter().any(|column| column.cell(row).fit != Fit::No) {
                    plan.lost.push(&test.id);
                }
                continue;
            }
            let mut chosen = runners.iter().filter_map(|&runner| self.columns.get(runner));
            if !chosen.any(|column| column.runs(row)) {
                plan.unsure.push(&test.id);
            }
        }
        let usual_seconds = median_seconds(&fleet.tests);
        for (column, tests) in self.columns.iter().zip(tests_by_runner) {
            for Shard { tests, seconds } in balance(tests, options, usual_seconds) {
                let runner = column.runner;
                let name = job_name(&runner.name, plan.jobs.len() + 1);
                let cost = runner.cost.map(|hourly| hourly * seconds / SECONDS_AN_HOUR);
                plan.jobs.push(Job { runner: &runner.name, name, seconds, cost, tests, column });
            }
        }
        Ok(plan)
    }

    /// For each row, the position of the cheapest runner that runs it, or of each platform's. A
    /// runner that only might run it is the last resort.
    fn choose_runners(&self, options: &PlanOptions) -> Result<Vec<Vec<usize>>, Mistake> {
        let mut candidates = self.by_cost();
        for name in &options.without {
            let retired =
                self.fleet.layout.runner(name).map_err(|mistake| mistake.at("--without"))?;
            candidates.retain(|column| column.position != retired);
        }
        let mut runners_by_row = Vec::with_capacity(self.rows.len());
        for row in 0..self.rows.len() {
            let mut runners = Vec::new();
            let mut covered = HashSet::new();
            for fit in [Fit::Yes, Fit::Perhaps] {
                for column in &candidates {
                    let cell = column.cell(row);
                    let platform = if options.per_platform { cell.platform } else { None };
                    if cell.fit == fit && covered.insert(platform) {
                        runners.push(column.position);
                    }
                }
            }
            runners_by_row.push(runners);
        }
        Ok(runners_by_row)
    }
}

impl FleetPlan<'_> {
    /// How many tests are unplaced, and how many are unsure, if any are.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.unplaced.is_empty() {
            let count = self.unplaced.len();
            warnings.push(format!("tests that no runner here can run, or is meant for: {count}"));
        }
        if !self.unsure.is_empty() {
            let count = self.unsure.len();
            warnings.push(format!(
                "tests that a gate of their own may skip where they are placed: {count}"
            ));
        }
        warnings
    }
}

fn plan_id(options: &PlanOptions) -> Result<String, Mistake> {
    let Some(id) = &options.id else {
        // The standard library seeds each of its hashers at random.
        return Ok(format!("{:08x}", RandomState::new().hash_one(()) as u32));
    };
    if *id != word(&id.to_ascii_lowercase().replace(['.', '_'], "-"), MAX_ID_CHARS) {
        let cause =
            format!("an id has at most {MAX_ID_CHARS} lower-case letters, digits and inner `-`");
        return Err(Mistake::new(cause).at("--plan-id"));
    }
    Ok(id.clone())
}

/// One second if no test has a duration.
fn median_seconds(tests: &[ListedTest]) -> f64 {
    let mut known: Vec<f64> = tests.iter().filter_map(|test| test.seconds).collect();
    known.sort_by(f64::total_cmp);
    known.get(known.len() / 2).copied().unwrap_or(1.0)
}

fn job_name(runner: &str, number: usize) -> String {
    match word(&runner.to_ascii_lowercase().replace(['.', '_'], "-"), 30).as_str() {
        "" => format!("job-{number}"),
        stem => format!("{stem}-{number}"),
    }
}

/// The longest test goes to the lightest shard, and so on. Each shard keeps the list's order.
fn balance<'a>(
    mut tests: Vec<&'a ListedTest>,
    options: &PlanOptions,
    usual_seconds: f64,
) -> Vec<Shard<'a>> {
    let seconds = |test: &ListedTest| test.seconds.unwrap_or(usual_seconds);
    let mut count = options.shards.get();
    if let Some(most) = options.max_duration {
        let total: f64 = tests.iter().map(|test| seconds(test)).sum();
        count = count.max((total / most.as_secs_f64()).ceil() as usize);
    }
    let mut shards = vec![Shard::default(); count.min(tests.len())];
    let mut by_load = BTreeSet::new();
    for (position, shard) in shards.iter().enumerate() {
        by_load.insert(Load::of(shard, position));
    }
    tests.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
    for test in tests {
        if let Some(Load { position: lightest, .. }) = by_load.pop_first()
            && let Some(shard) = shards.get_mut(lightest)
        {
            shard.tests.push(test);
            shard.seconds += seconds(test);
            by_load.insert(Load::of(shard, lightest));
        }
    }
    for shard in &mut shards {
        shard.tests.sort_by_key(|test| test.line);
    }
    shards
}
