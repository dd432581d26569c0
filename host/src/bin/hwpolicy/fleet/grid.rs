//! Every test's verdict on every runner. Tests that ask the same share a row, which is judged once.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use hwpolicy::{Config, Engine, Error, Judge, Outcome, Platform, Test};

use super::file::{Fleet, Runner};
use crate::output;

/// Verdicts that are held at a time.
const STEP: usize = 2048;

#[derive(Clone, Copy)]
pub struct Cell {
    pub outcome: Outcome,
    /// Of the devices that meet the requirement.
    pub platform: Option<Platform>,
    /// For a skip, how much is missing.
    pub distance: u16,
}

pub struct Column {
    pub judge: Judge,
    pub cells: Vec<Cell>,
    near_misses: BTreeSet<String>,
}

pub struct Grid<'a> {
    pub fleet: &'a Fleet,
    /// For each test, its row.
    pub row_of: Vec<usize>,
    /// For each row, its first test.
    pub rows: Vec<&'a super::file::Test>,
    /// One for each runner.
    pub columns: Vec<Column>,
    reads_context: bool,
}

impl<'a> Grid<'a> {
    pub fn judge(fleet: &'a Fleet, config: &Config, engine: &Engine) -> Result<Self> {
        let reads_context = engine.reads_context();
        let (mut rows, mut known) = (Vec::new(), HashMap::new());
        let row = |test: &'a super::file::Test| {
            *known
                .entry((if reads_context { &test.id } else { &test.needs }, test.leading))
                .or_insert_with(|| {
                    rows.push(test);
                    rows.len() - 1
                })
        };
        let row_of = fleet.tests.iter().map(row).collect();
        let mut grid = Self { fleet, row_of, rows, columns: Vec::new(), reads_context };
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let columns = std::thread::scope(|scope| {
            let share = |runners: &'a [Runner]| {
                scope.spawn(|| {
                    runners
                        .iter()
                        .map(|runner| grid.column(runner, config, engine))
                        .collect::<Result<Vec<_>>>()
                })
            };
            let workers: Vec<_> =
                fleet.runners.chunks(fleet.runners.len().div_ceil(threads)).map(share).collect();
            workers
                .into_iter()
                .map(|worker| worker.join().ok().context("a thread panicked")?)
                .collect::<Result<Vec<_>>>()
        })?;
        grid.columns = columns.into_iter().flatten().collect();
        Ok(grid)
    }

    pub fn cells(&self, row: usize) -> impl Iterator<Item = Cell> {
        self.columns.iter().filter_map(move |column| column.cells.get(row).copied())
    }

    /// Reasons are written again when they are wanted, since all of them would not fit in memory.
    pub fn reason(&self, row: usize, runner: usize) -> String {
        let judged = self.rows.get(row).zip(self.columns.get(runner));
        judged
            .and_then(|(test, column)| column.judge.eval(self.test(test)).ok())
            .map(|verdict| verdict.reason)
            .unwrap_or_default()
    }

    pub fn warn_of_near_misses(&self) {
        let all: BTreeSet<_> = self.columns.iter().flat_map(|column| &column.near_misses).collect();
        all.into_iter().take(20).for_each(|miss| output::warning(miss));
    }

    fn test(&self, listed: &super::file::Test) -> Test {
        let test = Test::new(&listed.needs).measured();
        let test = if listed.leading { test.leading() } else { test };
        if self.reads_context {
            listed.labels.iter().fold(test.id(&listed.id), Test::label)
        } else {
            test
        }
    }

    fn column(&self, runner: &Runner, config: &Config, shared: &Engine) -> Result<Column> {
        let open = || {
            let own = runner
                .set
                .iter()
                .try_fold(config.clone(), |all, (key, value)| all.set(key, value))?;
            let engine = if runner.set.is_empty() { shared.clone() } else { Engine::new(own)? };
            let is_file = runner.machine.contains('/')
                || runner.machine.to_ascii_lowercase().ends_with(".json");
            let machine = match is_file {
                true => hwpolicy::Machine::load(&self.fleet.folder.join(&runner.machine))?,
                false => engine.machine(&runner.machine)?,
            };
            engine.judge_other(machine)
        };
        let judge = open().map_err(|error| match error {
            Error::Mistake(mistake) => mistake.at(&runner.place).into(),
            other => other,
        })?;
        let (mut cells, mut near_misses) = (Vec::with_capacity(self.rows.len()), BTreeSet::new());
        for tests in self.rows.chunks(STEP) {
            for (test, answer) in
                tests.iter().zip(judge.eval_all(tests.iter().map(|test| self.test(test))))
            {
                let verdict = answer.map_err(|mistake| {
                    mistake.at(format!("{}:{}", self.fleet.list.display(), test.line))
                })?;
                if let Some(failure) = verdict.failure {
                    return Err(Error::Failure(*failure).into());
                }
                let device = verdict
                    .devices
                    .first()
                    .and_then(|&index| judge.machine().devices.get(index as usize));
                let distance = verdict
                    .more
                    .get("distance")
                    .as_integer()
                    .and_then(|distance| distance.try_into().ok());
                near_misses.extend(verdict.more.get("near_miss").as_text().map(String::from));
                cells.push(Cell {
                    outcome: verdict.outcome,
                    platform: device.map(|device| device.platform),
                    distance: distance.unwrap_or(u16::MAX),
                });
            }
        }
        Ok(Column { judge, cells, near_misses })
    }
}
