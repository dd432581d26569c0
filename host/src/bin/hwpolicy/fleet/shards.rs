//! Puts each test on the cheapest runner that can run it, in shards of like duration.

use std::collections::HashSet;

use hwpolicy::Outcome;

use super::file::{Fleet, Test};
use super::grid::Grid;

pub struct Options {
    pub without: Vec<usize>,
    pub per_platform: bool,
    pub shards: usize,
    pub max_seconds: Option<f64>,
}

pub struct Job<'a> {
    /// Unique, and plain enough for a file or any scheduler.
    pub name: String,
    pub runner: usize,
    pub tests: Vec<&'a Test>,
    pub seconds: f64,
}

#[derive(Default)]
pub struct Plan<'a> {
    pub jobs: Vec<Job<'a>>,
    pub unplaced: Vec<&'a str>,
    /// Those of them that a runner which was left out could have run.
    pub lost: Vec<&'a str>,
}

/// Equal costs keep the file's order.
pub fn by_cost(fleet: &Fleet) -> Vec<usize> {
    let mut costs: Vec<_> =
        fleet.runners.iter().map(|runner| runner.cost.unwrap_or(f64::INFINITY)).zip(0..).collect();
    costs.sort_by(|a, b| a.0.total_cmp(&b.0));
    costs.into_iter().map(|(_, runner)| runner).collect()
}

pub fn plan<'a>(grid: &Grid<'a>, options: &Options) -> Plan<'a> {
    let fleet = grid.fleet;
    let mut order = by_cost(fleet);
    order.retain(|runner| !options.without.contains(runner));
    let choose = |row| {
        let mut platforms = HashSet::new();
        let is_chosen = |&runner: &usize| {
            let cell = grid.columns.get(runner).and_then(|column| column.cells.get(row));
            cell.is_some_and(|cell: &super::grid::Cell| {
                cell.outcome == Outcome::Run
                    && platforms.insert(cell.platform.filter(|_| options.per_platform))
            })
        };
        order.iter().copied().filter(is_chosen).collect::<Vec<_>>()
    };
    let chosen: Vec<_> = (0..grid.rows.len()).map(choose).collect();

    let (mut plan, mut queues) = (Plan::default(), vec![Vec::new(); fleet.runners.len()]);
    for (test, &row) in fleet.tests.iter().zip(&grid.row_of) {
        let runners = chosen.get(row).map_or(&[][..], Vec::as_slice);
        runners.iter().for_each(|&runner| {
            queues.get_mut(runner).into_iter().for_each(|queue| queue.push(test))
        });
        if runners.is_empty() {
            plan.unplaced.push(&test.id);
            plan.lost.extend(
                grid.cells(row).any(|cell| cell.outcome == Outcome::Run).then_some(&*test.id),
            );
        }
    }
    let mut known: Vec<_> = fleet.tests.iter().filter_map(|test| test.seconds).collect();
    known.sort_by(f64::total_cmp);
    let usual = known.get(known.len() / 2).copied().unwrap_or(1.0);
    for (runner, (queue, own)) in queues.into_iter().zip(&fleet.runners).enumerate() {
        let stem = crate::labels::word(&own.name.to_ascii_lowercase().replace(['.', '_'], "-"), 30);
        for (tests, seconds) in balance(queue, options, |test| test.seconds.unwrap_or(usual)) {
            let name =
                format!("{}-{}", if stem.is_empty() { "job" } else { &stem }, plan.jobs.len() + 1);
            plan.jobs.push(Job { name, runner, tests, seconds });
        }
    }
    plan
}

/// The longest test goes to the lightest shard, and so on. Each shard keeps the list's order.
fn balance<'a>(
    mut tests: Vec<&'a Test>,
    options: &Options,
    seconds: impl Fn(&Test) -> f64,
) -> Vec<(Vec<&'a Test>, f64)> {
    let total: f64 = tests.iter().map(|test| seconds(test)).sum();
    let count = options
        .shards
        .max(options.max_seconds.map_or(1, |most| (total / most).ceil() as usize))
        .min(tests.len());
    let mut shards = vec![(Vec::new(), 0.0); count];
    // The bits of numbers from 0 up are in the numbers' order.
    let mut lightest: std::collections::BTreeSet<_> = (0..count).map(|at| (0, 0, at)).collect();
    tests.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
    for test in tests {
        let Some((at, (own, load))) =
            lightest.pop_first().and_then(|(.., at)| Some((at, shards.get_mut(at)?)))
        else {
            break;
        };
        own.push(test);
        *load += seconds(test);
        lightest.insert((load.to_bits(), own.len(), at));
    }
    shards.iter_mut().for_each(|(own, _)| own.sort_by_key(|test| test.line));
    shards
}
