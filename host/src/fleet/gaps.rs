//! The tests that never run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize, Serializer};

use super::audit::{Seen, State};
use super::coverage::{Cause, Column, Coverage};
use super::fates::Fit;
use crate::error::Mistake;
use crate::input;
use crate::sandbox::answers::Outcome;

const MAX_BASELINE_MIB: u64 = 512;

/// Why a test never runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GapKind {
    /// Every runner would skip it.
    Nowhere,
    /// Some runner can run it, and no job selects it.
    Unselected,
    /// Some runner can run it, and only jobs on other runners select it.
    AlwaysSkipped,
    /// No runner is known to run it, though one might.
    Undecided,
}

impl GapKind {
    pub(super) const ALL: [Self; 4] =
        [Self::Nowhere, Self::Unselected, Self::AlwaysSkipped, Self::Undecided];

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Nowhere => "No runner can run",
            Self::Unselected => "No job selects",
            Self::AlwaysSkipped => "Selected only where it is skipped",
            Self::Undecided => "No runner is known to run",
        }
    }
}

/// A test that never runs. Pass its texts through [`printable`](crate::printable) to show them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Gap<'a> {
    /// Why not.
    pub kind: GapKind,
    /// The test's id.
    pub id: &'a str,
    /// The cheapest runner that can run it, or else the one that comes nearest.
    pub runner: &'a str,
    /// What it needs and what was found. Tests with the same requirement share it.
    pub reason: Arc<str>,
    /// The file and line of the gate, if an audit found it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<&'a str>,
    /// For a test that runs nowhere, the tried machines on which it would.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unlocked_by: Vec<&'a str>,
}

/// How a baseline compares with today's gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Baseline {
    /// How many of its gaps are still there.
    pub known: usize,
    /// How many are gone.
    pub closed: usize,
}

/// A fleet's gaps. It serialises as the JSON of `hwpolicy fleet check`.
pub struct Report<'a> {
    pub(super) coverage: &'a Coverage<'a>,
    gaps: Vec<Gap<'a>>,
    baseline: Option<Baseline>,
}

/// Each kind's ids, which is also the form of a baseline file.
type Lists<Id> = BTreeMap<GapKind, Vec<Id>>;

/// The cell whose reason explains a gap: on the runner where a job selects the test in vain, or else
/// on the best one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Blamed {
    runner: usize,
    row: usize,
    is_selected_there: bool,
}

impl<'a> Coverage<'a> {
    /// Finds the tests that never run.
    pub fn check(&'a self) -> Report<'a> {
        let best_by_row = self.best_columns();
        let mut found = Vec::new();
        for (position, (test, &row)) in self.fleet.tests.iter().zip(&self.row_of).enumerate() {
            // A fleet has at least one runner, so every row has a best one.
            let Some(&Some(best)) = best_by_row.get(row) else { continue };
            let selected_on = self.fleet.selected_on(position);
            let Some(kind) = self.gap_kind(row, best, selected_on) else { continue };
            let blamed = match (kind, selected_on) {
                (GapKind::AlwaysSkipped, Some(&[runner, ..])) => {
                    Blamed { runner, row, is_selected_there: true }
                }
                _ => Blamed { runner: best.position, row, is_selected_there: false },
            };
            found.push((test, kind, best, blamed));
        }

        let causes = self.causes_of(found.iter().map(|&(_, _, _, blamed)| blamed));
        let mut gaps = Vec::with_capacity(found.len());
        for (test, kind, best, blamed) in found {
            let mut cause = causes.get(&blamed).cloned().unwrap_or_default();
            let mut unlocked_by = Vec::new();
            if kind == GapKind::Nowhere {
                unlocked_by = self.unlocking(blamed.row);
                if unlocked_by.is_empty() {
                    cause = self.later_gate(blamed, &cause).unwrap_or(cause);
                }
            }
            let Cause { reason, place } = cause;
            gaps.push(Gap {
                kind,
                id: &test.id,
                runner: &best.runner.name,
                reason,
                place,
                unlocked_by,
            });
        }
        Report { coverage: self, gaps, baseline: None }
    }

    /// The machines that an audit tried. There are none without an audit.
    pub(super) fn tried(&self) -> &'a [Seen] {
        self.fleet.observed.as_ref().map_or(&[], |observed| &observed.tried)
    }

    /// The names of those on which the row's test reaches its work.
    fn unlocking(&self, row: usize) -> Vec<&'a str> {
        let unlocking = self.tried().iter().filter(|seen| seen.sighting(row).state == State::Work);
        unlocking.map(|seen| seen.name.as_str()).collect()
    }

    /// The other gate that stops a test on a tried machine which runs more tests than the runner
    /// does. Without it, a report would blame the hardware for a test that no hardware lets run.
    fn later_gate(&self, blamed: Blamed, on_runner: &Cause<'_>) -> Option<Cause<'a>> {
        let runner = self.fleet.observed.as_ref()?.runners.get(blamed.runner)?;
        let tried = self.tried().iter().max_by_key(|seen| seen.counts.work)?;
        let cause = tried.sighting(blamed.row).cause();
        if tried.counts.work <= runner.counts.work || cause.place.is_none() || cause == *on_runner {
            return None;
        }
        Some(Cause { reason: format!("even on {}: {}", tried.name, cause.reason).into(), ..cause })
    }

    /// Each cell's cause. They are judged a runner at a time.
    fn causes_of(&self, cells: impl Iterator<Item = Blamed>) -> HashMap<Blamed, Cause<'a>> {
        let mut causes = HashMap::new();
        for (runner, cells) in cells.unique().into_group_map_by(|cell| cell.runner) {
            let Some(column) = self.columns.get(runner) else { continue };
            let rows: Vec<usize> = cells.iter().map(|cell| cell.row).collect();
            for (cell, mut cause) in cells.into_iter().zip(self.causes(column, &rows)) {
                if cell.is_selected_there {
                    let (name, reason) = (&column.runner.name, &cause.reason);
                    cause.reason = format!("on {name}, where it is selected: {reason}").into();
                }
                causes.insert(cell, cause);
            }
        }
        causes
    }

    /// For each row, the cheapest runner that can run it, or else the one that comes nearest. A runner
    /// that the test is written for comes before any other.
    fn best_columns(&self) -> Vec<Option<&Column<'a>>> {
        let by_cost = self.by_cost();
        let mut best = Vec::with_capacity(self.rows.len());
        for row in 0..self.rows.len() {
            let running = by_cost.iter().filter(|column| column.runs(row));
            best.push(match running.min_by_key(|column| column.cell(row).fit != Fit::Yes) {
                Some(&cheapest) => Some(cheapest),
                None => self.nearest_column(row),
            });
        }
        best
    }

    /// A runner that might run it is nearer than one that skips it. Of runners that lack equally
    /// much, the one with more devices is probably the nearer.
    fn nearest_column(&self, row: usize) -> Option<&Column<'a>> {
        self.columns.iter().min_by_key(|column| {
            let cell = column.cell(row);
            (cell.outcome == Outcome::Skip, cell.distance, Reverse(column.judge.visible().len()))
        })
    }

    /// `None` if the test does run.
    fn gap_kind(
        &self,
        row: usize,
        best: &Column<'_>,
        selected_on: Option<&[usize]>,
    ) -> Option<GapKind> {
        let runs_on = |&runner: &usize| self.columns.get(runner).is_some_and(|on| on.runs(row));
        match (best.cell(row).outcome, selected_on) {
            (Outcome::Skip, _) => Some(GapKind::Nowhere),
            (Outcome::Undecided, _) => Some(GapKind::Undecided),
            (Outcome::Run, Some([])) => Some(GapKind::Unselected),
            (Outcome::Run, Some(runners)) if !runners.iter().any(runs_on) => {
                Some(GapKind::AlwaysSkipped)
            }
            (Outcome::Run, _) => None,
        }
    }
}

impl<'a> Report<'a> {
    /// In the order of the test list.
    pub fn gaps(&self) -> &[Gap<'a>] {
        &self.gaps
    }

    /// `None` until [`subtract_baseline`](Self::subtract_baseline) is called.
    pub fn baseline(&self) -> Option<Baseline> {
        self.baseline
    }

    /// The text of a baseline file that accepts these gaps.
    pub fn to_baseline(&self) -> String {
        format!("{:#}\n", serde_json::json!(self.lists()))
    }

    /// Leaves only the gaps that a baseline file lacks.
    ///
    /// # Errors
    /// If the file cannot be read or is no baseline.
    pub fn subtract_baseline(&mut self, path: &Path) -> Result<(), Mistake> {
        let text = input::read_text(path, MAX_BASELINE_MIB)?;
        let lists: Lists<String> = serde_json::from_str(&text).map_err(|error| {
            let path = path.display();
            Mistake::new(format!("{path} is not a baseline; --update-baseline writes one: {error}"))
        })?;
        let mut accepted = HashSet::new();
        for (&kind, ids) in &lists {
            accepted.extend(ids.iter().map(|id| (kind, id.as_str())));
        }
        let before = self.gaps.len();
        self.gaps.retain(|gap| !accepted.contains(&(gap.kind, gap.id)));
        let known = before - self.gaps.len();
        self.baseline = Some(Baseline { known, closed: accepted.len() - known });
        Ok(())
    }

    pub(super) fn gaps_of(&self, kind: GapKind) -> impl Iterator<Item = &Gap<'a>> {
        self.gaps.iter().filter(move |gap| gap.kind == kind)
    }

    fn lists(&self) -> Lists<&'a str> {
        let mut lists = Lists::new();
        for kind in GapKind::ALL {
            lists.insert(kind, self.gaps_of(kind).map(|gap| gap.id).collect());
        }
        lists
    }
}

impl Serialize for Report<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Json<'a> {
            #[serde(flatten)]
            lists: Lists<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            baseline: Option<Baseline>,
            gaps: &'a [Gap<'a>],
            #[serde(flatten)]
            audit: Option<serde_json::Value>,
        }
        Json {
            lists: self.lists(),
            baseline: self.baseline,
            gaps: &self.gaps,
            audit: self.audit_json(),
        }
        .serialize(serializer)
    }
}
