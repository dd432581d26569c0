//! Every test's verdict on every runner, as a table.
//!
//! A runner is a column. Tests that ask the same share a row, which is judged once.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::{panic, thread};

use itertools::Itertools;

use super::file::{Fleet, Runner};
use super::list::ListedTest;
use crate::engine::Engine;
use crate::engine::judge::batch::Batch;
use crate::engine::judge::{Judge, Verdict};
use crate::error::Error;
use crate::machine::Platform;
use crate::sandbox::answers::Outcome;
use crate::sandbox::requests::Test;
use crate::text::printable;

/// Every test's verdict on every runner. [`check`](Self::check) and [`plan`](Self::plan) read it.
pub struct Coverage<'a> {
    pub(super) fleet: &'a Fleet,
    /// For each test, its row.
    pub(super) row_of: Vec<usize>,
    /// For each row, its first test.
    pub(super) rows: Vec<&'a ListedTest>,
    /// In the order of the fleet's runners.
    pub(super) columns: Vec<Column<'a>>,
    /// Whether a plugin may judge by ids and labels, so that every test needs its own row.
    reads_context: bool,
}

/// One runner's verdicts.
pub(super) struct Column<'a> {
    pub runner: &'a Runner,
    /// It is told to [rest](Judge::rest) after each use, so that only a few runners' policies are
    /// in memory at a time.
    pub judge: Judge,
    /// One for each row.
    cells: Vec<Cell>,
    near_misses: BTreeSet<String>,
}

/// What is kept of a verdict. A million tests' reasons would not fit in memory.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub outcome: Outcome,
    /// Of the devices that meet the requirement.
    pub platform: Option<Platform>,
    /// For a skip, how much is missing. It is the largest value if the policy did not say.
    pub distance: u16,
}

impl<'a> Coverage<'a> {
    /// Judges every test on every runner. The engine's expectation does not apply to them.
    ///
    /// The runners are shared out between at most `threads` threads, which have ended when this
    /// returns. With one, all the work is done on the caller's.
    ///
    /// # Errors
    /// [`Error::Mistake`] for a runner or a requirement that is mistyped, and [`Error::Failure`] if
    /// a policy fails.
    pub fn judge(fleet: &'a Fleet, engine: &Engine, threads: NonZeroUsize) -> Result<Self, Error> {
        let reads_context = engine.reads_context();
        let mut rows = Vec::new();
        let mut row_of = Vec::with_capacity(fleet.tests.len());
        let mut row_by_question = HashMap::new();
        for test in &fleet.tests {
            let question = (if reads_context { &test.id } else { &test.needs }, test.leading);
            let row = *row_by_question.entry(question).or_insert(rows.len());
            if row == rows.len() {
                rows.push(test);
            }
            row_of.push(row);
        }
        let mut coverage = Self { fleet, row_of, rows, columns: Vec::new(), reads_context };
        coverage.columns = match threads.get() {
            1 => coverage.judge_columns(&fleet.runners, engine)?,
            threads => coverage.judge_columns_in_threads(engine, threads)?,
        };
        Ok(coverage)
    }

    /// Conditions that a runner misses so narrowly that they are probably slips, such as `80GiB`
    /// for an 80 GB card. They are sorted, and safe to print.
    pub fn near_misses(&self) -> Vec<&str> {
        let all = self.columns.iter().flat_map(|column| &column.near_misses);
        all.map(String::as_str).sorted().dedup().collect()
    }

    /// For each runner with a broken device, a line about the first one. The lines are safe to
    /// print.
    pub fn broken_runners(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for Column { runner, judge, .. } in &self.columns {
            if let Some(ailment) = judge.first_breakage(judge.visible()) {
                lines.push(format!("on runner `{}`, {ailment}", printable(&runner.name)));
            }
        }
        lines
    }

    /// Each column with its position, cheapest first. Equal costs keep the file's order.
    pub(super) fn by_cost(&self) -> Vec<(usize, &Column<'a>)> {
        let cost = |column: &Column<'_>| column.runner.cost.unwrap_or(f64::INFINITY);
        let mut columns: Vec<_> = self.columns.iter().enumerate().collect();
        columns.sort_by(|(_, a), (_, b)| cost(a).total_cmp(&cost(b)));
        columns
    }

    /// Judges some cells of a column again, since their reasons were not kept.
    pub(super) fn reasons(&self, column: &Column<'_>, rows: &[usize]) -> Vec<String> {
        let tests = rows.iter().filter_map(|&row| self.rows.get(row));
        let questions = tests.map(|test| self.question(test));
        let mut reasons = Vec::with_capacity(rows.len());
        for answer in Batch::new(&column.judge, questions, false) {
            reasons.push(match answer {
                Ok(verdict) => verdict.reason,
                Err(mistake) => mistake.to_string(),
            });
        }
        column.judge.rest();
        reasons
    }

    fn question(&self, listed: &ListedTest) -> Test {
        let mut test = Test::new(&listed.needs).measured();
        if listed.leading {
            test = test.leading();
        }
        if self.reads_context {
            test = test.id(&listed.id);
            for label in &listed.labels {
                test = test.label(label);
            }
        }
        test
    }

    fn judge_columns_in_threads(
        &self,
        engine: &Engine,
        threads: usize,
    ) -> Result<Vec<Column<'a>>, Error> {
        let runners = &self.fleet.runners;
        thread::scope(|scope| {
            let mut workers = Vec::new();
            for share in runners.chunks(runners.len().div_ceil(threads)) {
                workers.push(scope.spawn(move || self.judge_columns(share, engine)));
            }
            let mut columns = Vec::new();
            for worker in workers {
                match worker.join() {
                    Ok(judged) => columns.extend(judged?),
                    Err(payload) => panic::resume_unwind(payload),
                }
            }
            Ok(columns)
        })
    }

    fn judge_columns(
        &self,
        runners: &'a [Runner],
        engine: &Engine,
    ) -> Result<Vec<Column<'a>>, Error> {
        runners.iter().map(|runner| self.judge_column(runner, engine)).collect()
    }

    fn judge_column(&self, runner: &'a Runner, engine: &Engine) -> Result<Column<'a>, Error> {
        let judge = self.judge_of(runner, engine).map_err(|error| error.at(&runner.place))?;
        let mut cells = Vec::with_capacity(self.rows.len());
        let mut near_misses = BTreeSet::new();
        let questions = self.rows.iter().map(|test| self.question(test));
        for (test, answer) in self.rows.iter().zip(Batch::new(&judge, questions, false)) {
            let place = format_args!("{}:{}", self.fleet.list_path.display(), test.line);
            let verdict = answer.map_err(|mistake| mistake.at(place))?.unless_failed()?;
            if let Some(near_miss) = verdict.more.get("near_miss").as_text() {
                near_misses.insert(printable(near_miss).into_owned());
            }
            if let Some(warning) = verdict.more.get("warning").as_text() {
                near_misses.insert(printable(&format!("{place}: {warning}")).into_owned());
            }
            cells.push(Cell::of(&verdict, &judge));
        }
        judge.rest();
        Ok(Column { runner, judge, cells, near_misses })
    }

    fn judge_of(&self, runner: &Runner, shared: &Engine) -> Result<Judge, Error> {
        let engine = shared.with_supplied(shared.config().supplied.clone().with(&runner.facts));
        engine.judge_other(engine.machine_in(&self.fleet.folder, &runner.machine)?)
    }
}

impl Column<'_> {
    /// A row that the table lacks counts as undecided.
    pub fn cell(&self, row: usize) -> Cell {
        let unknown = Cell { outcome: Outcome::Undecided, platform: None, distance: u16::MAX };
        self.cells.get(row).copied().unwrap_or(unknown)
    }

    pub fn runs(&self, row: usize) -> bool {
        self.cell(row).outcome == Outcome::Run
    }
}

impl Cell {
    fn of(verdict: &Verdict, judge: &Judge) -> Self {
        let mut cell = Self { outcome: verdict.outcome, platform: None, distance: u16::MAX };
        if let Some(&index) = verdict.devices.first()
            && let Some(device) = judge.machine().devices.get(index as usize)
        {
            cell.platform = Some(device.platform);
        }
        if let Some(distance) = verdict.more.get("distance").as_integer() {
            cell.distance = u16::try_from(distance).unwrap_or(u16::MAX);
        }
        cell
    }
}
