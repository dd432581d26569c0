//! `hwpolicy fleet`.

mod folder;
pub mod report;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use hwpolicy::fleet::{Coverage, Fleet, FleetPlan, PlanOptions, Scheduler};
use hwpolicy::printable;

use crate::common::seconds;
use crate::exit::Exit;
use crate::output::{self, Output, Table};
use crate::setup::Setup;

/// Each reserves about 170 MB of address space, mostly glibc's, and `ulimit -v` may allow only 1 GiB.
const MAX_THREADS: NonZeroUsize = NonZeroUsize::new(4).unwrap();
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
    /// The fleet's TOML file, or an audit that was saved as JSON
    fleet: PathBuf,
    #[command(flatten)]
    report: report::Args,
}

#[derive(clap::Args)]
pub struct PlanArgs {
    /// The fleet's TOML file, or an audit that was saved as JSON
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
    /// End the names of the Kubernetes objects with this [default: a random one]
    #[arg(long, value_name = "ID")]
    plan_id: Option<String>,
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
    let coverage = coverage(&fleet, setup)?;
    match command {
        Command::Check(args) => report::give(&args.report, &coverage, out),
        Command::Plan(args) => plan(args, &coverage, out),
    }
}

pub fn threads() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN).min(MAX_THREADS)
}

/// Judges the fleet, and warns of what looks wrong in it.
pub fn coverage<'f>(fleet: &'f Fleet, setup: &Setup) -> Result<Coverage<'f>> {
    let coverage = setup.session()?.coverage(fleet, threads())?;
    for warning in coverage.warnings() {
        output::warning(&warning);
    }
    Ok(coverage)
}

fn plan(args: &PlanArgs, coverage: &Coverage<'_>, out: &mut Output) -> Result<Exit> {
    let mut options = PlanOptions::default();
    options.without = args.without.clone();
    options.per_platform = args.per_platform;
    options.shards = args.shards;
    options.max_duration = args.max_seconds;
    options.id = args.plan_id.clone();
    let plan = coverage.plan(&options)?;
    let folder = args.out.clone().unwrap_or(DEFAULT_FOLDER.into());
    let submission =
        args.format.map(|format| plan.submission(format.into(), &folder)).transpose()?;
    for warning in plan.warnings() {
        output::warning(&warning);
    }

    if args.out.is_some() || submission.is_some() {
        let scripts = submission.iter().flat_map(|submission| submission.files.clone());
        folder::replace_plan(&folder, plan.lists(&folder).chain(scripts))?;
    }
    if let Some(submission) = submission {
        for warning in &submission.warnings {
            output::warning(warning);
        }
        out.line(&submission.document);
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
