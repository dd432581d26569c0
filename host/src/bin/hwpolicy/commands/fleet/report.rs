//! The report on gaps, which `fleet check` and `audit` both give.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use hwpolicy::fleet::{Coverage, Report, Section};

use crate::exit::Exit;
use crate::output::{BAD, Output, Table, write_file};

/// With their headings, this many groups of gaps fit one screen.
const MOST_ROWS: usize = 15;
/// These stand around our part of a Markdown file.
const MARKDOWN_START: &str = "<!-- hwpolicy report -->\n";
const MARKDOWN_END: &str = "<!-- end of hwpolicy report -->\n";

#[derive(clap::Args)]
#[group(id = "report")]
pub struct Args {
    /// Fail only for gaps that this file lacks
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write today's gaps to the baseline first
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    /// Also add the report to a Markdown file, such as a step summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Also write a page with the gaps, and every test on every runner
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Show every group of gaps, and not just one screen of them
    #[arg(long)]
    all: bool,
}

impl Args {
    /// Refuses a baseline that is not there, for a command that would take minutes to reach it.
    pub fn check_baseline(&self) -> Result<()> {
        if let Some(path) = &self.baseline
            && !self.update_baseline
        {
            fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(())
    }
}

pub fn give(args: &Args, coverage: &Coverage<'_>, out: &mut Output) -> Result<Exit> {
    let mut report = coverage.check();
    if let Some(path) = &args.baseline {
        if args.update_baseline {
            write_file(path, &report.to_baseline())?;
        }
        report.subtract_baseline(path)?;
    }
    if let Some(path) = &args.markdown {
        add_markdown(path, &report.markdown())?;
    }
    if let Some(path) = &args.html {
        write_file(path, &report.html())?;
    }
    if out.is_json {
        out.json(&report);
    } else {
        show(&report, if args.all { usize::MAX } else { MOST_ROWS }, out);
    }
    Ok(if report.gaps().is_empty() { Exit::Success } else { Exit::No })
}

/// Keeps what else the file holds. An earlier report is replaced, except in a step summary, where it
/// can only be another fleet's.
fn add_markdown(path: &Path, report: &str) -> Result<()> {
    let mut text = String::new();
    if path.is_file() {
        text =
            fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    }
    let ours = format!("{MARKDOWN_START}\n{report}\n{MARKDOWN_END}");
    let is_step_summary = env::var_os("GITHUB_STEP_SUMMARY").is_some_and(|summary| path == summary);
    if !is_step_summary
        && let Some((before, rest)) = text.split_once(MARKDOWN_START.trim_end())
        && let Some((_, after)) = rest.split_once(MARKDOWN_END.trim_end())
    {
        return write_file(path, &format!("{before}{}{after}", ours.trim_end()));
    }
    let separator = if text.is_empty() { "" } else { "\n\n" };
    write_file(path, &format!("{text}{separator}{ours}"))
}

fn show(report: &Report<'_>, most_rows: usize, out: &mut Output) {
    if let Some(machines) = report.machines() {
        show_table(machines, out);
    }
    for section in report.sections_within(most_rows) {
        out.line(out.paint(BAD, &section.title));
        show_table(section, out);
    }
    for note in report.notes() {
        out.line(note);
    }
    out.line(report.summary());
}

fn show_table(section: Section, out: &mut Output) {
    let mut table = Table::new(section.headings.iter().map(|heading| heading.to_uppercase()));
    for row in section.rows {
        table.row(row);
    }
    table.show(out);
    out.line("");
}
