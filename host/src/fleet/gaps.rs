//! The tests that never run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::coverage::{Column, Coverage};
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

impl<'a> Coverage<'a> {
    /// Finds the tests that never run.
    pub fn check(&'a self) -> Report<'a> {
        let best_by_row = self.best_columns();
        let mut reasons: HashMap<(usize, Option<usize>), Arc<str>> = HashMap::new();
        let mut gaps = Vec::new();
        for (position, (test, &row)) in self.fleet.tests.iter().zip(&self.row_of).enumerate() {
            // A fleet has at least one runner, so every row has a best one.
            let Some(&Some(best)) = best_by_row.get(row) else { continue };
            let selected_on = self.fleet.selected_on(position);
            let Some(kind) = self.gap_kind(row, best, selected_on) else { continue };
            let skipped_on = match (kind, selected_on) {
                (GapKind::AlwaysSkipped, Some(runners)) => runners.first().copied(),
                _ => None,
            };
            let reason = reasons
                .entry((row, skipped_on))
                .or_insert_with(|| self.gap_reason(row, best, skipped_on).into());
            gaps.push(Gap {
                kind,
                id: &test.id,
                runner: &best.runner.name,
                reason: reason.clone(),
            });
        }
        Report { coverage: self, gaps, baseline: None }
    }

    /// For each row, the cheapest runner that can run it, or else the one that comes nearest.
    fn best_columns(&self) -> Vec<Option<&Column<'a>>> {
        let by_cost = self.by_cost();
        let mut best = Vec::with_capacity(self.rows.len());
        for row in 0..self.rows.len() {
            best.push(match by_cost.iter().find(|(_, column)| column.runs(row)) {
                Some(&(_, cheapest)) => Some(cheapest),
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

    /// The reason on the runner where a job selects the test in vain, or else on the best one.
    fn gap_reason(&self, row: usize, best: &Column<'_>, skipped_on: Option<usize>) -> String {
        match skipped_on.and_then(|runner| self.columns.get(runner)) {
            Some(column) => {
                let reason = self.reason(row, column);
                format!("on {}, where it is selected, it {reason}", column.runner.name)
            }
            None => self.reason(row, best),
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
        }
        Json { lists: self.lists(), baseline: self.baseline, gaps: &self.gaps }
            .serialize(serializer)
    }
}
