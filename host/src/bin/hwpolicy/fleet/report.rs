//! A fleet's gaps for people: on a terminal, as Markdown, and as one HTML page.

use std::collections::HashMap;

use anyhow::Result;
use hwpolicy::printable;
use serde_json::json;

use super::gaps::{Baseline, Gap, Kind};
use super::grid::Grid;
use crate::output::{BAD, Output, Table};

/// Of each kind. It keeps a step summary well under GitHub's 1 MiB.
const MOST_SHOWN: usize = 100;
const HEADINGS: [&str; 3] = ["Test", "Nearest runner", "Reason"];

pub struct Report<'a> {
    pub grid: &'a Grid<'a>,
    pub gaps: &'a [Gap<'a>],
    pub baseline: Option<Baseline>,
}

impl Report<'_> {
    pub fn terminal(&self, out: &mut Output) {
        for (title, rows) in self.sections() {
            out.line(out.paint(BAD, &title));
            let mut table = Table::new(HEADINGS.map(str::to_uppercase));
            rows.into_iter().for_each(|row| table.row(row));
            table.show(out);
            out.line("");
        }
        out.line(self.summary());
    }

    pub fn markdown(&self) -> String {
        let literal = |text: &String| {
            let escape =
                |c: char| if c.is_ascii_punctuation() { format!("\\{c}") } else { c.into() };
            printable(text).chars().map(escape).collect::<String>()
        };
        let mut page = format!("## Hardware coverage\n\n{}\n", self.summary());
        for (title, rows) in self.sections() {
            page += &format!("\n### {title}\n\n| {} |\n|---|---|---|\n", HEADINGS.join(" | "));
            page.extend(
                rows.iter().map(|row| format!("| {} |\n", row.each_ref().map(literal).join(" | "))),
            );
        }
        page
    }

    /// Rows and reasons are stored once each, and the page draws only the tests that match.
    pub fn html(&self) -> Result<String> {
        let (grid, fleet) = (self.grid, self.grid.fleet);
        let (mut reasons, mut numbers) = (Vec::new(), HashMap::new());
        let mut number = |reason: String| {
            *numbers.entry(reason).or_insert_with_key(|reason| {
                reasons.push(reason.clone());
                reasons.len() - 1
            })
        };
        let mut row = |(row, test): (usize, &&super::file::Test)| {
            let cells: Vec<_> = grid
                .cells(row)
                .zip(0..)
                .map(|(cell, runner)| (cell.outcome, number(grid.reason(row, runner))))
                .collect();
            (test.needs.clone(), cells)
        };
        let rows: Vec<_> = grid.rows.iter().enumerate().map(&mut row).collect();
        let gaps: HashMap<_, _> = self.gaps.iter().map(|gap| (gap.id, gap.kind.title())).collect();
        let selected = |at: usize| fleet.selected.as_ref().and_then(|all| all.get(at));
        let tests = fleet.tests.iter().zip(&grid.row_of).enumerate();
        let tests: Vec<_> = tests
            .map(|(at, (test, row))| (&test.id, row, gaps.get(&*test.id), selected(at)))
            .collect();
        let runners: Vec<_> =
            fleet.runners.iter().map(|runner| [&runner.name, &runner.machine]).collect();
        let data = serde_json::to_string(&(
            json!({"summary": self.summary(), "runners": runners}),
            tests,
            rows,
            reasons,
        ))?;
        Ok(include_str!("report.html").replace("{data}", &data.replace('<', r"\u003c")))
    }

    fn sections(&self) -> impl Iterator<Item = (String, Vec<[String; 3]>)> {
        Kind::ALL.into_iter().filter_map(|kind| {
            let own = || self.gaps.iter().filter(|gap| gap.kind == kind);
            let count = Some(own().count()).filter(|&count| count > 0)?;
            let cut = if count > MOST_SHOWN {
                format!(", of which {MOST_SHOWN} are shown")
            } else {
                String::new()
            };
            let rows = own()
                .take(MOST_SHOWN)
                .map(|gap| [gap.id, gap.runner, &gap.reason].map(|text| format!("{text:.400}")));
            Some((format!("{}: {count}{cut}", kind.title()), rows.collect()))
        })
    }

    fn summary(&self) -> String {
        let fleet = self.grid.fleet;
        let counts = format!("Tests: {}. Runners: {}.", fleet.tests.len(), fleet.runners.len());
        match self.baseline {
            Some(Baseline { known, closed }) => format!(
                "{counts} New gaps: {}. In the baseline: {known} open, {closed} closed.",
                self.gaps.len()
            ),
            None => format!("{counts} Gaps: {}.", self.gaps.len()),
        }
    }
}
