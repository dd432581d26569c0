//! `hwpolicy fleet`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use hwpolicy::fleet::{Coverage, Fleet, FleetPlan, PlanOptions, Report, Scheduler};
use hwpolicy::printable;

use crate::common::seconds;
use crate::exit::Exit;
use crate::output::{self, BAD, Output, Table, write_file};
use crate::setup::Setup;

/// Each reserves about 170 MB of address space, mostly glibc's, and `ulimit -v` may allow only 1 GiB.
const MAX_THREADS: NonZeroUsize = NonZeroUsize::new(4).unwrap();
const MOST_NEAR_MISSES: usize = 20;
const DEFAULT_FOLDER: &str = "hwpolicy-plan";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find the tests that run nowhere
    #[command(after_help = "Example: hwpolicy fleet check fleet.toml --baseline gaps.json")]
    Check(CheckArgs),
    /// Put each test on the cheapest runner that can run it
    #[command(after_help = "Example: hwpolicy fleet plan fleet.toml --shards 4 --format github")]
    Plan(PlanArgs),
}

#[derive(clap::Args)]
pub struct CheckArgs {
    /// The fleet's TOML file
    fleet: PathBuf,
    /// Fail only for gaps that this file lacks
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write today's gaps to the baseline first
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    /// Also write the report as Markdown, as for a step summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Also write a page with every test's verdict on every runner
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct PlanArgs {
    /// The fleet's TOML file
    fleet: PathBuf,
    /// Plan as if this runner were retired, and list what is lost
    #[arg(long, value_name = "RUNNER")]
    without: Vec<String>,
    /// Run each test once on every platform that can
    #[arg(long)]
    per_platform: bool,
    /// Jobs for each runner
    #[arg(long, value_name = "N", default_value = "1")]
    shards: NonZeroUsize,
    /// Make enough jobs that they average at most this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    max_seconds: Option<Duration>,
    /// Write the plan for a scheduler
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Write each job's test list to this folder [default with --format: hwpolicy-plan]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A matrix for GitHub Actions
    Github,
    /// A pipeline for `buildkite-agent pipeline upload`
    Buildkite,
    /// A batch script for each job, in the --out folder
    Slurm,
    /// Jobs and their ConfigMaps, for `kubectl create -f -`
    Kubernetes,
}

impl From<Format> for Scheduler {
    fn from(format: Format) -> Self {
        match format {
            Format::Github => Self::Github,
            Format::Buildkite => Self::Buildkite,
            Format::Slurm => Self::Slurm,
            Format::Kubernetes => Self::Kubernetes,
        }
    }
}

pub fn run(command: &Command, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let (Command::Check(CheckArgs { fleet, .. }) | Command::Plan(PlanArgs { fleet, .. })) = command;
    let fleet = Fleet::read(fleet)?;
    for warning in fleet.warnings() {
        output::warning(warning);
    }
    let threads =
        std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN).min(MAX_THREADS);
    let coverage = setup.session()?.coverage(&fleet, threads)?;
    for line in coverage.broken_runners() {
        output::warning(&line);
    }
    for near_miss in coverage.near_misses().into_iter().take(MOST_NEAR_MISSES) {
        output::warning(near_miss);
    }
    match command {
        Command::Check(args) => check(args, &coverage, out),
        Command::Plan(args) => plan(args, &coverage, out),
    }
}

fn check(args: &CheckArgs, coverage: &Coverage<'_>, out: &mut Output) -> Result<Exit> {
    let mut report = coverage.check();
    if let Some(path) = &args.baseline {
        if args.update_baseline {
            write_file(path, &report.to_baseline())?;
        }
        report.subtract_baseline(path)?;
    }
    if let Some(path) = &args.markdown {
        write_file(path, &report.markdown())?;
    }
    if let Some(path) = &args.html {
        write_file(path, &report.html())?;
    }
    if out.is_json {
        out.json(&report);
    } else {
        show_report(&report, out);
    }
    Ok(if report.gaps().is_empty() { Exit::Success } else { Exit::No })
}

fn show_report(report: &Report<'_>, out: &mut Output) {
    for section in report.sections() {
        out.line(out.paint(BAD, &section.title));
        let mut table = Table::new(section.headings.iter().map(|heading| heading.to_uppercase()));
        for row in section.rows {
            table.row(row);
        }
        table.show(out);
        out.line("");
    }
    out.line(report.summary());
}

fn plan(args: &PlanArgs, coverage: &Coverage<'_>, out: &mut Output) -> Result<Exit> {
    let mut options = PlanOptions::default();
    options.without = args.without.clone();
    options.per_platform = args.per_platform;
    options.shards = args.shards;
    options.max_duration = args.max_seconds;
    let plan = coverage.plan(&options).map_err(|mistake| mistake.at("--without"))?;
    if !plan.unplaced.is_empty() {
        output::warning(&format!("tests that no runner here can run: {}", plan.unplaced.len()));
    }

    let folder = args.out.clone().unwrap_or(DEFAULT_FOLDER.into());
    if args.out.is_some() || args.format.is_some() {
        for list in plan.lists(&folder) {
            write_file(&list.path, &list.text)?;
        }
    }
    if let Some(format) = args.format {
        let submission = plan.submission(format.into(), &folder)?;
        for file in &submission.files {
            write_file(&file.path, &file.text)?;
        }
        out.json(&submission.document);
    } else if out.is_json {
        out.json(&plan);
    } else {
        show_plan(&plan, out);
    }
    Ok(Exit::Success)
}

fn show_plan(plan: &FleetPlan<'_>, out: &mut Output) {
    let mut table = Table::new(["JOB", "RUNNER", "TESTS", "SECONDS", "COST"]);
    for job in &plan.jobs {
        let (tests, seconds) = (job.tests.len().to_string(), format!("{:.0}", job.seconds));
        let cost = job.cost.map_or("-".into(), |cost| format!("{cost:.2}"));
        table.row([&job.name, job.runner, &tests, &seconds, &cost]);
    }
    table.show(out);
    for id in &plan.lost {
        out.line(format_args!("lost: {}", printable(id)));
    }
}
