//! The tests that never run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use hwpolicy::Outcome;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize};

use super::grid::Grid;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Nowhere,
    Unselected,
    AlwaysSkipped,
    Undecided,
}

impl Kind {
    pub const ALL: [Self; 4] =
        [Self::Nowhere, Self::Unselected, Self::AlwaysSkipped, Self::Undecided];

    pub fn title(self) -> &'static str {
        match self {
            Self::Nowhere => "No runner can run",
            Self::Unselected => "No job selects",
            Self::AlwaysSkipped => "Selected only where it is skipped",
            Self::Undecided => "No runner is known to run",
        }
    }
}

pub struct Gap<'a> {
    pub id: &'a str,
    pub kind: Kind,
    /// The nearest runner, or the cheapest that can run it.
    pub runner: &'a str,
    pub reason: Rc<str>,
}

/// Each kind's ids, which is also the form of a baseline.
pub type Lists<T> = BTreeMap<Kind, Vec<T>>;

pub fn find<'a>(grid: &Grid<'a>) -> Vec<Gap<'a>> {
    let fleet = grid.fleet;
    let cheapest_first = super::shards::by_cost(fleet);
    let cell = |row: usize, runner: usize| {
        grid.columns.get(runner).and_then(|column| column.cells.get(row).copied())
    };
    let runs = |row, runner| cell(row, runner).is_some_and(|cell| cell.outcome == Outcome::Run);
    // Of runners that lack equally much, the larger is probably the nearer.
    let nearest = |row| {
        let ranks = grid.cells(row).zip(&grid.columns).map(|(cell, column)| {
            (cell.outcome == Outcome::Skip, cell.distance, Reverse(column.judge.visible().len()))
        });
        ranks.zip(0..).min().map_or(0, |(_, runner)| runner)
    };
    let best: Vec<usize> = (0..grid.rows.len())
        .map(|row| {
            cheapest_first
                .iter()
                .copied()
                .find(|&runner| runs(row, runner))
                .unwrap_or_else(|| nearest(row))
        })
        .collect();

    let mut reasons = HashMap::<_, Rc<str>>::new();
    let gap = |(at, (test, &row)): (usize, (&'a super::file::Test, &usize))| {
        let runner = *best.get(row)?;
        let jobs = fleet.selected.as_ref().and_then(|selected| selected.get(at));
        let (kind, asked) = match (cell(row, runner)?.outcome, jobs) {
            (Outcome::Skip, _) => (Kind::Nowhere, runner),
            (Outcome::Undecided, _) => (Kind::Undecided, runner),
            (_, Some(jobs)) if jobs.is_empty() => (Kind::Unselected, runner),
            (_, Some(jobs)) if !jobs.iter().any(|&job| runs(row, job)) => {
                (Kind::AlwaysSkipped, *jobs.first()?)
            }
            _ => return None,
        };
        let reason = reasons.entry((row, asked)).or_insert_with(|| {
            let elsewhere = fleet.runners.get(asked).filter(|_| asked != runner);
            let prefix =
                elsewhere.map(|other| format!("on {}, where it is selected, it ", other.name));
            (prefix.unwrap_or_default() + &grid.reason(row, asked)).into()
        });
        Some(Gap {
            id: &test.id,
            kind,
            runner: &fleet.runners.get(runner)?.name,
            reason: reason.clone(),
        })
    };
    fleet.tests.iter().zip(&grid.row_of).enumerate().filter_map(gap).collect()
}

pub fn lists<'a>(gaps: &[Gap<'a>]) -> Lists<&'a str> {
    Kind::ALL
        .into_iter()
        .map(|kind| (kind, gaps.iter().filter(|gap| gap.kind == kind).map(|gap| gap.id).collect()))
        .collect()
}

/// How a baseline compares with today's gaps.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Baseline {
    pub known: usize,
    pub closed: usize,
}

/// Leaves only the gaps that the baseline lacks.
pub fn subtract(gaps: &mut Vec<Gap<'_>>, path: &Path) -> Result<Baseline> {
    let lists: Lists<String> = serde_json::from_str(&hwpolicy::read_text(path, 512)?)
        .with_context(|| {
            format!("{} is not a baseline; --update-baseline writes one", path.display())
        })?;
    let accepted: HashSet<_> =
        lists.iter().flat_map(|(kind, ids)| ids.iter().map(|id| (*kind, id.as_str()))).collect();
    let before = gaps.len();
    gaps.retain(|gap| !accepted.contains(&(gap.kind, gap.id)));
    let known = before - gaps.len();
    Ok(Baseline { known, closed: accepted.len() - known })
}

impl Serialize for Gap<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(4))?;
        map.serialize_entry("kind", &self.kind)?;
        let texts = [("id", self.id), ("runner", self.runner), ("reason", &self.reason)];
        texts.iter().try_for_each(|(key, text)| map.serialize_entry(key, text))?;
        map.end()
    }
}
