//! A fleet's gaps for people: as tables, as Markdown, and as one HTML page.

use std::collections::HashMap;

use indexmap::IndexSet;
use itertools::{Itertools, izip};
use serde_json::json;

use super::gaps::{Baseline, GapKind, Report};
use crate::text::shortened;

/// Of each kind. It keeps a step summary well under GitHub's 1 MiB.
const MOST_SHOWN: usize = 100;

/// The first 100 gaps of one kind, as a table. Its texts are safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// The kind, and how many there are in all.
    pub title: String,
    /// The heading of each column.
    pub headings: &'static [&'static str],
    /// A cell for each heading.
    pub rows: Vec<Vec<String>>,
}

impl Report<'_> {
    /// One line with the numbers of tests, runners and gaps.
    pub fn summary(&self) -> String {
        let fleet = self.coverage.fleet;
        let sizes = format!("Tests: {}. Runners: {}.", fleet.tests.len(), fleet.runners.len());
        let gaps = self.gaps().len();
        match self.baseline() {
            Some(Baseline { known, closed }) => {
                format!("{sizes} New gaps: {gaps}. In the baseline: {known} open, {closed} closed.")
            }
            None => format!("{sizes} Gaps: {gaps}."),
        }
    }

    /// A table for each kind of gap that there is.
    pub fn sections(&self) -> Vec<Section> {
        let mut sections = Vec::new();
        for kind in GapKind::ALL {
            let count = self.gaps_of(kind).count();
            if count == 0 {
                continue;
            }
            let mut title = format!("{}: {count}", kind.title());
            if count > MOST_SHOWN {
                title += &format!(", of which {MOST_SHOWN} are shown");
            }
            let mut rows = Vec::new();
            for gap in self.gaps_of(kind).take(MOST_SHOWN) {
                rows.push(
                    [gap.id, gap.runner, &gap.reason].map(|text| shortened(text, 400)).into(),
                );
            }
            sections.push(Section { title, headings: &["Test", "Nearest runner", "Reason"], rows });
        }
        sections
    }

    /// The summary and the sections, as for a step summary on GitHub.
    pub fn markdown(&self) -> String {
        let mut page = format!("## Hardware coverage\n\n{}\n", self.summary());
        for Section { title, headings, rows } in self.sections() {
            page += &format!("\n### {title}\n\n| {} |\n", headings.join(" | "));
            page += &format!("|{}\n", "---|".repeat(headings.len()));
            for row in rows {
                page += &format!("| {} |\n", row.iter().map(|cell| escaped(cell)).join(" | "));
            }
        }
        page
    }

    /// One self-contained page with every test's verdict and reason on every runner.
    pub fn html(&self) -> String {
        // Each row and each reason is stored once, and the page draws only the tests that match.
        let (coverage, fleet) = (self.coverage, self.coverage.fleet);
        let mut reasons = IndexSet::new();
        let mut rows: Vec<_> = coverage.rows.iter().map(|test| (&test.needs, Vec::new())).collect();
        let every_row: Vec<usize> = (0..rows.len()).collect();
        for column in &coverage.columns {
            let in_column = coverage.reasons(column, &every_row);
            for (row, (_, cells), reason) in izip!(0.., &mut rows, in_column) {
                let (reason, _) = reasons.insert_full(reason);
                cells.push((column.cell(row).outcome, reason));
            }
        }
        let titles: HashMap<_, _> =
            self.gaps().iter().map(|gap| (gap.id, gap.kind.title())).collect();
        let mut tests = Vec::new();
        for (position, (test, row)) in fleet.tests.iter().zip(&coverage.row_of).enumerate() {
            tests.push((&test.id, row, titles.get(test.id.as_str()), fleet.selected_on(position)));
        }
        let runners: Vec<_> =
            fleet.runners.iter().map(|runner| [&runner.name, &runner.machine]).collect();
        let head = json!({"summary": self.summary(), "runners": runners});
        let reasons: Vec<_> = reasons.into_iter().collect();
        // Only a map whose keys are not text can fail to become JSON, and this holds none.
        let data = serde_json::to_string(&(head, tests, rows, reasons)).unwrap_or_default();
        include_str!("report.html").replace("{data}", &data.replace('<', r"\u003c"))
    }
}

/// Text that Markdown shows as it is.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if c.is_ascii_punctuation() {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
