//! A fleet's gaps for people: grouped by reason and file, as tables and as Markdown.

mod audit;
mod html;

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;

use super::gaps::{Baseline, Gap, GapKind, Report};
use crate::text::shortened;

/// It keeps a step summary well under GitHub's 1 MiB.
const MOST_MARKDOWN_ROWS: usize = 400;
const MOST_CELL_CHARS: usize = 200;

/// A table for people. Its texts are safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// What it is about. For gaps, the kind, and how many there are in all.
    pub title: String,
    /// The heading of each column.
    pub headings: &'static [&'static str],
    /// A cell for each heading.
    pub rows: Vec<Vec<String>>,
}

/// Gaps that one table shows.
struct Part<'g> {
    title: String,
    /// Those that share a file and a gate. The largest comes first.
    groups: Vec<Vec<&'g Gap<'g>>>,
    /// How many of them there is room for.
    shown: usize,
}

impl Report<'_> {
    /// One line with the numbers of tests, runners and gaps.
    pub fn summary(&self) -> String {
        let fleet = self.coverage.fleet;
        let sizes =
            format!("Tests: {}. Runners: {}.", fleet.tests.len(), fleet.layout.runners.len());
        let gaps = self.gaps().len();
        match self.baseline() {
            Some(Baseline { known, closed }) => {
                format!("{sizes} New gaps: {gaps}. In the baseline: {known} open, {closed} closed.")
            }
            None => format!("{sizes} Gaps: {gaps}."),
        }
    }

    /// A table for each kind of gap that there is, with at most 400 rows in all.
    pub(crate) fn sections(&self) -> Vec<Section> {
        self.sections_within(MOST_MARKDOWN_ROWS)
    }

    /// The same with at most `rows` rows, which the tables share evenly. A row is a group of gaps
    /// with one file and one reason. The gaps that some machine would close come first.
    pub fn sections_within(&self, mut rows: usize) -> Vec<Section> {
        let mut parts = self.parts();
        while rows > 0 && parts.iter().any(Part::has_more) {
            for part in parts.iter_mut().filter(|part| part.has_more()).take(rows) {
                part.shown += 1;
                rows -= 1;
            }
        }
        parts.iter().map(Part::section).collect()
    }

    /// The summary and the sections, as for a step summary on GitHub.
    pub fn markdown(&self) -> String {
        let mut page = format!("## Hardware coverage\n\n{}\n", self.summary());
        for Section { title, headings, rows } in self.machines().into_iter().chain(self.sections())
        {
            page += &format!("\n### {}\n\n| {} |\n", escaped(&title), headings.join(" | "));
            page += &format!("|{}\n", "---|".repeat(headings.len()));
            for row in rows {
                page += &format!("| {} |\n", row.iter().map(|cell| escaped(cell)).join(" | "));
            }
        }
        for note in self.notes() {
            page += &format!("\n{}\n", escaped(&note));
        }
        page
    }

    fn parts(&self) -> Vec<Part<'_>> {
        let (unlocked, locked): (Vec<_>, Vec<_>) =
            self.gaps_of(GapKind::Nowhere).partition(|gap| !gap.unlocked_by.is_empty());
        let mut parts = Vec::new();
        for (machines, gaps) in grouped(unlocked, |gap| &gap.unlocked_by) {
            let title =
                format!("{}, and {} would", GapKind::Nowhere.title(), machines.join(" or "));
            parts.push(Part::new(&title, gaps));
        }
        for kind in [GapKind::Unselected, GapKind::AlwaysSkipped] {
            parts.push(Part::new(kind.title(), self.gaps_of(kind).collect()));
        }
        let has_tried = !self.coverage.tried().is_empty();
        let nor_tried = if has_tried { ", and no tried machine is known to" } else { "" };
        parts.push(Part::new(&format!("{}{nor_tried}", GapKind::Nowhere.title()), locked));
        let undecided = self.gaps_of(GapKind::Undecided).collect();
        parts.push(Part::new(GapKind::Undecided.title(), undecided));
        parts.retain(Part::has_more);
        parts
    }
}

impl<'g> Part<'g> {
    fn new(title: &str, gaps: Vec<&'g Gap<'g>>) -> Self {
        let title = format!("{}: {}", shortened(title, MOST_CELL_CHARS), gaps.len());
        // One gate may word its reason anew for each parameter.
        let by_gate = grouped(gaps, |gap| (file_of(gap.id), gap.place.unwrap_or(&gap.reason)));
        let groups = by_gate.into_values().sorted_by_key(|group| Reverse(group.len())).collect();
        Self { title, groups, shown: 0 }
    }

    fn has_more(&self) -> bool {
        self.shown < self.groups.len()
    }

    fn section(&self) -> Section {
        let (shown, rest) = self.groups.split_at(self.shown);
        let mut rows: Vec<Vec<String>> = shown.iter().filter_map(|group| row(group)).collect();
        if !rest.is_empty() {
            let count: usize = rest.iter().map(Vec::len).sum();
            let others = format!("in {}", counted(rest.len(), "more group"));
            rows.push(vec![
                count.to_string(),
                others,
                String::new(),
                "(--all, --html and --json show them)".into(),
            ]);
        }
        let headings = &["Tests", "Where", "Nearest runner", "Reason"];
        Section { title: self.title.clone(), headings, rows }
    }
}

fn row(group: &[&Gap<'_>]) -> Option<Vec<String>> {
    let first = group.first()?;
    let file = file_of(first.id);
    let place = match first.place {
        Some(place) if place.starts_with(file) => place.to_owned(),
        Some(place) => format!("{file}, by {place}"),
        None if group.len() == 1 => first.id.to_owned(),
        None => file.to_owned(),
    };
    let mut reason = shortened(&first.reason, MOST_CELL_CHARS);
    if group.iter().any(|gap| gap.reason != first.reason) {
        reason += " (and the like)";
    }
    let [place, runner] = [&place, first.runner].map(|text| shortened(text, MOST_CELL_CHARS));
    Some(vec![group.len().to_string(), place, runner, reason])
}

/// The groups are in the order of their first gaps.
fn grouped<'g, Key: std::hash::Hash + Eq>(
    gaps: Vec<&'g Gap<'g>>,
    key_of: impl Fn(&'g Gap<'g>) -> Key,
) -> IndexMap<Key, Vec<&'g Gap<'g>>> {
    let mut groups: IndexMap<Key, Vec<_>> = IndexMap::new();
    for gap in gaps {
        groups.entry(key_of(gap)).or_default().push(gap);
    }
    groups
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The start of a pytest id. Any other id is its own file.
fn file_of(id: &str) -> &str {
    id.split_once("::").map_or(id, |(file, _)| file)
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
