//! A partition plan as a picture: one bar, and a letter for each group.

use anstyle::AnsiColor::{Blue, Cyan, Green, Magenta, Red, Yellow};
use anstyle::Style;
use hwpolicy::{Group, Plan, Value, printable};
use itertools::Itertools;

use super::{Cell, FAINT, Output, Table};

/// The most characters in the bar, unless it has more runs than that.
const WIDTH: u64 = 64;
/// The fields of a group that are too long for a table. `--json` has them.
const UNSHOWN: &[&str] = &["mask", "hip_mask", "start", "size"];

pub fn show(plan: &Plan, out: &mut Output) {
    // A list of modes divides nothing, so there is nothing to draw.
    if plan.more.get("modes") == &Value::Null {
        let estimate = if plan.exact { "" } else { " (an estimate)" };
        out.line(format_args!("Device {}, {} {}{estimate}", plan.device, plan.total, plan.unit));
        out.line(format_args!("[{}]", bar(plan, out)));
        table(plan).show(out);
    }
    for (key, value) in plan.more.iter() {
        match value {
            Value::Texts(lines) => {
                out.line(format_args!("{}:", printable(key)));
                for line in lines {
                    out.line(format_args!("  {}", printable(line)));
                }
            }
            value => out.line(printable(&format!("{key}: {value}"))),
        }
    }
    out.flush();
    for warning in &plan.warnings {
        super::warning(warning);
    }
}

/// How a group, or the units that no group has, is drawn.
#[derive(Clone, Copy)]
struct Symbol {
    style: Style,
    character: char,
}

impl Symbol {
    const UNUSED: Self = Self { style: FAINT, character: '.' };

    /// Letters and colours repeat once they are used up.
    fn of_group(position: usize) -> Self {
        let colour = [Cyan, Yellow, Green, Magenta, Blue, Red].into_iter().cycle().nth(position);
        let letter = ('A'..='Z').chain('a'..='z').cycle().nth(position);
        Self {
            style: Style::new().fg_color(colour.map(Into::into)),
            character: letter.unwrap_or('?'),
        }
    }

    fn cell(self) -> Cell {
        Cell::styled(self.style, self.character.to_string())
    }
}

/// Neighbouring units that belong to one group. Runs sort by where they start.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    start: u32,
    size: u32,
    /// The group's position in the plan.
    group: usize,
}

/// The runs of all groups, in order. Groups that only the driver can place are put side by side.
fn runs(plan: &Plan) -> Vec<Run> {
    let mut runs = Vec::new();
    let mut units_before = 0;
    for (position, group) in plan.groups.iter().enumerate() {
        if group.ranges.is_empty() {
            runs.push(Run { start: units_before, size: group.units, group: position });
        }
        for &(start, size) in &group.ranges {
            runs.push(Run { start, size, group: position });
        }
        units_before += group.units;
    }
    runs.sort_unstable();
    runs
}

fn bar(plan: &Plan, out: &Output) -> String {
    let mut bar = String::new();
    let mut draw = |symbol: Symbol, from: u32, to: u32| {
        if from < to {
            // Every run gets one character at least.
            let length = (column_of(to, plan.total) - column_of(from, plan.total)).max(1);
            bar += &out.paint(symbol.style, &symbol.character.to_string().repeat(length as usize));
        }
    };
    let mut drawn_until = 0;
    for Run { start, size, group } in runs(plan) {
        draw(Symbol::UNUSED, drawn_until, start);
        draw(Symbol::of_group(group), start, start + size);
        drawn_until = start + size;
    }
    draw(Symbol::UNUSED, drawn_until, plan.total);
    bar
}

/// The column of the bar at which a unit starts, to the nearest.
fn column_of(unit: u32, total: u32) -> u64 {
    let total = u64::from(total.max(1));
    // With few units, the bar is narrowed so that each gets the same number of columns.
    let width = if total <= WIDTH { WIDTH - WIDTH % total } else { WIDTH };
    (u64::from(unit) * width + total / 2) / total
}

fn table(plan: &Plan) -> Table {
    let is_placed = plan.groups.iter().any(|group| !group.ranges.is_empty());
    let has_env = plan.groups.iter().any(|group| !group.env.is_empty());
    let mut keys = Vec::new();
    if let Some(first) = plan.groups.first() {
        keys = first.more.iter().map(|(key, _)| key).collect();
        keys.retain(|key| !UNSHOWN.contains(key));
    }

    let mut headings = vec!["group", &plan.unit];
    if is_placed {
        headings.push("place");
    }
    headings.extend(&keys);
    if has_env {
        headings.push("environment");
    }
    let mut table = Table::new(headings.into_iter().map(str::to_uppercase));

    for (position, group) in plan.groups.iter().enumerate() {
        let mut row = vec![Symbol::of_group(position).cell(), Cell::plain(group.units.to_string())];
        if is_placed {
            row.push(Cell::plain(group.ranges.iter().copied().map(range_text).join(",")));
        }
        for key in &keys {
            row.push(Cell::plain(group.more.get(key).to_string()));
        }
        row.push(Cell::plain(assignments(group)));
        table.styled_row(row);
    }
    if plan.remainder > 0 {
        table.styled_row(vec![
            Symbol::UNUSED.cell(),
            Cell::styled(FAINT, plan.remainder.to_string()),
        ]);
    }
    table
}

/// `4-7` for four units from 4 on.
fn range_text((start, size): (u32, u32)) -> String {
    if size <= 1 { start.to_string() } else { format!("{start}-{}", start + size - 1) }
}

/// A group's variables, as they would stand before a shell command.
fn assignments(group: &Group) -> String {
    let mut assignments = Vec::new();
    for (variable, value) in &group.env {
        assignments.push(format!("{variable}={}", shlex::try_quote(value).unwrap_or_default()));
    }
    assignments.join(" ")
}
