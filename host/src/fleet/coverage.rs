//! Every test's verdict on every runner, as a table.
//!
//! A runner is a column. Tests that ask the same share a row, which is judged once.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::{panic, thread};

use itertools::Itertools;

use super::audit::Observed;
use super::fates::{Cell, Questions};
use super::file::Runner;
use super::list::ListedTest;
use super::suite::Fleet;
use crate::engine::Engine;
use crate::engine::judge::Judge;
use crate::error::Error;
use crate::sandbox::answers::Outcome;
use crate::text::printable;

/// More of these would bury the other warnings.
const MOST_NEAR_MISSES: usize = 20;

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
    /// The runner's position in the fleet.
    pub position: usize,
    pub runner: &'a Runner,
    /// It is told to [rest](Judge::rest) after each use, so that only a few runners' policies are
    /// in memory at a time.
    pub judge: Judge,
    /// One for each row.
    cells: Vec<Cell>,
    near_misses: BTreeSet<String>,
}

/// Why a test fares as it does on a runner.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Cause<'a> {
    pub reason: Arc<str>,
    /// The gate's file and line, which only an audit knows.
    pub place: Option<&'a str>,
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
        // An audit sees each test by itself, and a plugin may judge by its id.
        let has_row_per_test = reads_context || fleet.observed.is_some();
        for test in &fleet.tests {
            let gates = (&test.marks, &test.route, &test.skip, &test.unseen);
            let subject = if has_row_per_test { &test.id } else { &test.needs };
            let question = (subject, test.leading, gates);
            let row = *row_by_question.entry(question).or_insert(rows.len());
            if row == rows.len() {
                rows.push(test);
            }
            row_of.push(row);
        }
        let mut coverage = Self { fleet, row_of, rows, columns: Vec::new(), reads_context };
        let runners: Vec<_> = fleet.layout.runners.iter().enumerate().collect();
        coverage.columns = match threads.get() {
            1 => coverage.judge_columns(&runners, engine)?,
            threads => coverage.judge_columns_in_threads(&runners, engine, threads)?,
        };
        Ok(coverage)
    }

    /// All that looks wrong and changes no answer: the [fleet's](Fleet::warnings), the broken and
    /// changed runners, and the first near misses. They are safe to print.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.fleet.warnings().to_vec();
        warnings.extend(self.broken_runners());
        for Column { position, runner, judge, .. } in &self.columns {
            if let Some(observed) = &self.fleet.observed
                && observed.snapshot(*position) != Some(judge.machine())
            {
                let name = printable(&runner.name);
                warnings.push(format!("the runner `{name}` has changed since it was audited"));
            }
        }
        warnings.extend(self.near_misses().into_iter().take(MOST_NEAR_MISSES).map(String::from));
        warnings
    }

    /// Conditions that a runner misses so narrowly that they are probably slips, such as `80GiB`
    /// for an 80 GB card. They are sorted, and safe to print.
    pub fn near_misses(&self) -> Vec<&str> {
        let all = self.columns.iter().flat_map(|column| &column.near_misses);
        all.map(String::as_str).sorted().dedup().collect()
    }

    /// For each runner with a broken device, a line about the first one. The lines are safe to
    /// print.
    pub(crate) fn broken_runners(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for Column { runner, judge, .. } in &self.columns {
            if let Some(ailment) = judge.first_breakage(judge.visible()) {
                lines.push(format!("on runner `{}`, {ailment}", printable(&runner.name)));
            }
        }
        lines
    }

    /// The columns, cheapest first. Equal costs keep the file's order.
    pub(super) fn by_cost(&self) -> Vec<&Column<'a>> {
        let cost = |column: &Column<'_>| column.runner.cost.unwrap_or(f64::INFINITY);
        self.columns.iter().sorted_by(|a, b| cost(a).total_cmp(&cost(b))).collect()
    }

    /// The causes of some cells of a column. Unless an audit saw them, they are judged again.
    pub(super) fn causes(&self, column: &Column<'_>, rows: &[usize]) -> Vec<Cause<'a>> {
        if let Some(observed) = &self.fleet.observed {
            return rows
                .iter()
                .map(|&row| observed.sighting(column.position, row).cause())
                .collect();
        }
        let tests: Vec<_> = rows.iter().filter_map(|&row| self.rows.get(row).copied()).collect();
        let mut causes = Vec::with_capacity(rows.len());
        for fate in self.questions(&column.judge).fates(&tests) {
            let reason = match fate {
                Ok(fate) => fate.reason,
                Err(error) => error.to_string(),
            };
            causes.push(Cause { reason: reason.into(), place: None });
        }
        column.judge.rest();
        causes
    }

    fn questions<'j>(&self, judge: &'j Judge) -> Questions<'j> {
        Questions { judge, reads_context: self.reads_context }
    }

    fn judge_columns_in_threads(
        &self,
        runners: &[(usize, &'a Runner)],
        engine: &Engine,
        threads: usize,
    ) -> Result<Vec<Column<'a>>, Error> {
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

    /// Each runner comes with its position.
    fn judge_columns(
        &self,
        runners: &[(usize, &'a Runner)],
        engine: &Engine,
    ) -> Result<Vec<Column<'a>>, Error> {
        let mut columns = Vec::new();
        for &(position, runner) in runners {
            let judge = self.fleet.layout.judge_of(runner, engine)?;
            let mut near_misses = BTreeSet::new();
            let cells = match &self.fleet.observed {
                Some(observed) => self.observed_cells(observed, position, &judge)?,
                None => self.judged_cells(&judge, &mut near_misses)?,
            };
            judge.rest();
            columns.push(Column { position, runner, judge, cells, near_misses });
        }
        Ok(columns)
    }

    fn judged_cells(
        &self,
        judge: &Judge,
        near_misses: &mut BTreeSet<String>,
    ) -> Result<Vec<Cell>, Error> {
        let mut cells = Vec::with_capacity(self.rows.len());
        for (test, fate) in self.rows.iter().zip(self.questions(judge).fates(&self.rows)) {
            let place = format_args!("{}:{}", self.fleet.list_path.display(), test.line);
            let fate = fate.map_err(|error| error.at(place))?;
            if let Some(near_miss) = fate.near_miss {
                near_misses.insert(printable(&near_miss).into_owned());
            }
            if let Some(warning) = fate.warning {
                near_misses.insert(printable(&format!("{place}: {warning}")).into_owned());
            }
            cells.push(fate.cell);
        }
        Ok(cells)
    }

    fn observed_cells(
        &self,
        observed: &Observed,
        runner: usize,
        judge: &Judge,
    ) -> Result<Vec<Cell>, Error> {
        let questions = self.questions(judge);
        let platform = questions.platform_of(judge.visible());
        let mut cells = observed.cells(runner);
        for (test, cell) in self.rows.iter().zip(&mut cells) {
            cell.platform = platform;
            questions.apply_route(test, cell).map_err(|error| error.at(&test.id))?;
        }
        Ok(cells)
    }
}

impl Column<'_> {
    /// A row that the table lacks counts as undecided.
    pub fn cell(&self, row: usize) -> Cell {
        self.cells.get(row).copied().unwrap_or(Cell::new(Outcome::Undecided))
    }

    pub fn runs(&self, row: usize) -> bool {
        self.cell(row).outcome == Outcome::Run
    }
}
