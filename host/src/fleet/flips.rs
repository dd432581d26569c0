//! The verdicts that differ between two configurations, over one fleet.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::coverage::Coverage;
use crate::error::Mistake;
use crate::sandbox::answers::Outcome;

/// One test's verdict on one runner, before and after a change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Flip<'a> {
    /// The test's.
    pub id: &'a str,
    /// Its requirement.
    pub needs: &'a str,
    /// The runner's name.
    pub runner: &'a str,
    /// The verdict before.
    pub old: Outcome,
    /// The verdict after.
    pub new: Outcome,
    /// For the verdict after. Safe to print.
    pub reason: Arc<str>,
}

impl<'a> Coverage<'a> {
    /// Every verdict here that differs from the one in `old`, runner by runner.
    ///
    /// # Errors
    /// If the two are not of the same [`Fleet`](super::Fleet), or that is a saved audit, whose
    /// verdicts were observed and cannot be judged again.
    pub fn flips_since(&self, old: &Coverage<'_>) -> Result<Vec<Flip<'a>>, Mistake> {
        if !std::ptr::eq(self.fleet, old.fleet) {
            return Err(Mistake::new("only verdicts on the same fleet can be compared"));
        }
        if self.fleet.observed.is_some() {
            return Err(Mistake::new(
                "a saved audit cannot be judged again; give a fleet file with a list of tests",
            ));
        }
        let mut flips = Vec::new();
        for (old_column, column) in old.columns.iter().zip(&self.columns) {
            let mut changed = Vec::new();
            for (test, &old_row, &row) in
                itertools::izip!(&self.fleet.tests, &old.row_of, &self.row_of)
            {
                let before = old_column.cell(old_row).outcome;
                if before != column.cell(row).outcome {
                    changed.push((test, before, row));
                }
            }
            let rows: Vec<usize> = changed.iter().map(|&(_, _, row)| row).unique().collect();
            let causes: HashMap<_, _> = rows.iter().zip(self.causes(column, &rows)).collect();
            for (test, before, row) in changed {
                flips.push(Flip {
                    id: &test.id,
                    needs: &test.needs,
                    runner: &column.runner.name,
                    old: before,
                    new: column.cell(row).outcome,
                    reason: causes.get(&row).cloned().unwrap_or_default().reason,
                });
            }
        }
        Ok(flips)
    }
}
