//! A partition plan as a picture: one bar, and a letter for each group.

use anstyle::AnsiColor::{Blue, Cyan, Green, Magenta, Red, Yellow};
use anstyle::Style;
use hwpolicy::{Plan, Value, printable};

use super::{FAINT, Output, Table};

const WIDTH: u64 = 64;
/// Too long for a table. `--json` has them.
const UNSHOWN: &[&str] = &["mask", "hip_mask", "start", "size"];

pub fn show(plan: &Plan, out: &mut Output) {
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
                lines.iter().for_each(|line| out.line(format_args!("  {}", printable(line))));
            }
            value => out.line(printable(&format!("{key}: {value}"))),
        }
    }
    out.flush();
    plan.warnings.iter().for_each(|warning| super::warning(warning));
}

fn letter(group: usize) -> (Style, String) {
    let colour = [Cyan, Yellow, Green, Magenta, Blue, Red].into_iter().cycle().nth(group % 6);
    let letter = ('A'..='Z').chain('a'..='z').skip(group % 52).take(1).collect();
    (Style::new().fg_color(colour.map(Into::into)), letter)
}

/// Every run gets a cell at least. Groups with no place are drawn in order.
fn bar(plan: &Plan, out: &Output) -> String {
    let (mut runs, mut next) = (Vec::new(), 0);
    for (at, group) in plan.groups.iter().enumerate() {
        let unplaced = group.ranges.is_empty().then_some((next, group.units));
        runs.extend(group.ranges.iter().copied().chain(unplaced).map(|run| (run, at)));
        next += group.units;
    }
    runs.sort_unstable();
    let total = u64::from(plan.total.max(1));
    let width = if total <= WIDTH { WIDTH - WIDTH % total } else { WIDTH };
    let cell = |unit: u32| (u64::from(unit) * width + total / 2) / total;
    let draw = |(style, mark): (Style, String), from: u32, to: u32| match from < to {
        true => out.paint(style, &mark.repeat((cell(to) - cell(from)).max(1) as usize)),
        false => String::new(),
    };
    let (mut bar, mut free) = (String::new(), 0);
    for ((start, size), group) in runs {
        bar += &draw((FAINT, ".".into()), free, start);
        free = start + size;
        bar += &draw(letter(group), start, free);
    }
    bar + &draw((FAINT, ".".into()), free, plan.total)
}

fn table(plan: &Plan) -> Table {
    let first = plan.groups.first();
    let keys = first.iter().flat_map(|group| group.more.iter()).map(|(key, _)| key);
    let keys: Vec<_> = keys.filter(|key| !UNSHOWN.contains(key)).collect();
    let is_placed = plan.groups.iter().any(|group| !group.ranges.is_empty());
    let has_env = plan.groups.iter().any(|group| !group.env.is_empty());
    let headings = ["group", &plan.unit].into_iter().chain(is_placed.then_some("place"));
    let headings = headings.chain(keys.iter().copied()).chain(has_env.then_some("environment"));
    let mut table = Table::new(headings.map(str::to_uppercase));
    for (at, group) in plan.groups.iter().enumerate() {
        let place = group.ranges.iter().map(|(start, size)| match size {
            0 | 1 => start.to_string(),
            _ => format!("{start}-{}", start + size - 1),
        });
        let env = group.env.iter().map(|(variable, value)| {
            format!("{variable}={}", shlex::try_quote(value).unwrap_or_default())
        });
        let cells = [group.units.to_string()]
            .into_iter()
            .chain(is_placed.then(|| place.collect::<Vec<_>>().join(",")))
            .chain(keys.iter().map(|key| group.more.get(key).to_string()))
            .chain([env.collect::<Vec<_>>().join(" ")]);
        table.styled_row([letter(at)].into_iter().chain(cells.map(|cell| (Style::new(), cell))));
    }
    if plan.remainder > 0 {
        table.styled_row([(FAINT, ".".into()), (FAINT, plan.remainder.to_string())]);
    }
    table
}
