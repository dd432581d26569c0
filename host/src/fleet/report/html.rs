//! A fleet's gaps as one self-contained page. page.js draws it from the data that this embeds.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::json;

use crate::fleet::coverage::Cause;
use crate::fleet::gaps::{GapKind, Report};
use crate::sandbox::answers::Outcome;

/// Tests that fare alike share a row.
#[derive(Serialize)]
struct Row<'a> {
    needs: Option<&'a str>,
    /// For each runner and then each tried machine, the outcome and the position of its cause.
    cells: Vec<(Outcome, usize)>,
}

#[derive(Serialize)]
struct PageTest<'a> {
    id: &'a str,
    row: usize,
    /// The positions of the runners whose jobs select it. `None` if the fleet has no jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    selected: Option<&'a [usize]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gap: Option<PageGap<'a>>,
}

#[derive(Serialize)]
struct PageGap<'a> {
    kind: GapKind,
    runner: &'a str,
    cause: usize,
    unlocked_by: &'a [&'a str],
}

impl Report<'_> {
    /// One self-contained page: the gaps by kind, reason and file, and every test on every runner.
    pub fn html(&self) -> String {
        let mut causes = IndexSet::new();
        let rows = self.page_rows(&mut causes);
        let tests = self.page_tests(&mut causes);
        let mut machines = Vec::new();
        for runner in &self.coverage.fleet.layout.runners {
            machines.push(json!({"name": runner.name, "machine": runner.machine}));
        }
        for seen in self.coverage.tried() {
            machines.push(json!({"name": seen.name, "tried": true}));
        }
        let head = json!({
            "summary": self.summary(),
            "notes": self.notes(),
            "kinds": GapKind::ALL.map(|kind| json!({"kind": kind, "title": kind.title()})),
            "machines": machines,
        });
        let causes: Vec<_> = causes.iter().map(|cause| (&cause.reason, cause.place)).collect();
        // Only a map whose keys are not text can fail to become JSON, and this holds none.
        let data = serde_json::to_string(&(head, tests, rows, causes)).unwrap_or_default();
        include_str!("page.html")
            .replace("{style}", include_str!("page.css"))
            .replace("{script}", include_str!("page.js"))
            .replace("{data}", &data.replace('<', r"\u003c"))
    }

    fn page_rows<'r>(&'r self, causes: &mut IndexSet<Cause<'r>>) -> Vec<Row<'r>> {
        let coverage = self.coverage;
        let mut rows = Vec::new();
        for test in &coverage.rows {
            let needs = if test.has_requirement() { Some(test.needs.as_str()) } else { None };
            rows.push(Row { needs, cells: Vec::new() });
        }
        let positions: Vec<usize> = (0..rows.len()).collect();
        for column in &coverage.columns {
            for ((position, row), cause) in
                rows.iter_mut().enumerate().zip(coverage.causes(column, &positions))
            {
                row.cells.push((column.cell(position).outcome, causes.insert_full(cause).0));
            }
        }
        for seen in coverage.tried() {
            for (position, row) in rows.iter_mut().enumerate() {
                let sighting = seen.sighting(position);
                row.cells.push((sighting.state.outcome(), causes.insert_full(sighting.cause()).0));
            }
        }
        rows
    }

    fn page_tests<'r>(&'r self, causes: &mut IndexSet<Cause<'r>>) -> Vec<PageTest<'r>> {
        let mut gaps = HashMap::new();
        for gap in self.gaps() {
            let (cause, _) =
                causes.insert_full(Cause { reason: gap.reason.clone(), place: gap.place });
            let (kind, runner, unlocked_by) = (gap.kind, gap.runner, gap.unlocked_by.as_slice());
            gaps.insert(gap.id, PageGap { kind, runner, cause, unlocked_by });
        }
        let fleet = self.coverage.fleet;
        let mut tests = Vec::new();
        for (position, (test, &row)) in fleet.tests.iter().zip(&self.coverage.row_of).enumerate() {
            let (selected, gap) = (fleet.selected_on(position), gaps.remove(test.id.as_str()));
            tests.push(PageTest { id: &test.id, row, selected, gap });
        }
        tests
    }
}
