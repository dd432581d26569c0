//! `hwpolicy fleet`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::Exit;
use crate::fleet::file::Fleet;
use crate::fleet::gaps::{self, Baseline, Gap, Lists};
use crate::fleet::grid::Grid;
use crate::fleet::report::Report;
use crate::fleet::schedulers::{self, Scheduler};
use crate::fleet::shards::{self, Plan};
use crate::output::{self, Output, Table, write_file};
use crate::setup::Setup;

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
    shards: std::num::NonZeroUsize,
    /// Make enough jobs that they average at most this long
    #[arg(long, value_name = "SECONDS", value_parser = crate::args::seconds)]
    max_seconds: Option<Duration>,
    /// Write the plan for a scheduler
    #[arg(long, ignore_case = true)]
    format: Option<Scheduler>,
    /// Write each job's test list to this folder [default with --format: hwpolicy-plan]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(command: &Command, setup: &Setup<'_>, out: &mut Output) -> Result<Exit> {
    let (Command::Check(CheckArgs { fleet, .. }) | Command::Plan(PlanArgs { fleet, .. })) = command;
    let fleet = Fleet::read(fleet)?;
    let grid = Grid::judge(&fleet, &setup.config()?, setup.engine()?)?;
    grid.warn_of_near_misses();
    match command {
        Command::Check(args) => check(args, &grid, out),
        Command::Plan(args) => plan(args, &grid, out),
    }
}

fn check(args: &CheckArgs, grid: &Grid<'_>, out: &mut Output) -> Result<Exit> {
    #[derive(Serialize)]
    struct Answer<'a> {
        #[serde(flatten)]
        lists: Lists<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        baseline: Option<Baseline>,
        gaps: &'a [Gap<'a>],
    }
    let mut gaps = gaps::find(grid);
    if let Some(path) = args.baseline.as_ref().filter(|_| args.update_baseline) {
        write_file(path, &(serde_json::to_string_pretty(&gaps::lists(&gaps))? + "\n"))?;
    }
    let baseline =
        args.baseline.as_ref().map(|path| gaps::subtract(&mut gaps, path)).transpose()?;
    let report = Report { grid, gaps: &gaps, baseline };
    args.markdown.iter().try_for_each(|path| write_file(path, &report.markdown()))?;
    args.html.iter().try_for_each(|path| write_file(path, &report.html()?))?;
    if out.is_json {
        out.json(&Answer { lists: gaps::lists(&gaps), baseline, gaps: &gaps })
    } else {
        report.terminal(out)
    }
    Ok(if gaps.is_empty() { Exit::Success } else { Exit::No })
}

fn plan(args: &PlanArgs, grid: &Grid<'_>, out: &mut Output) -> Result<Exit> {
    let without = args
        .without
        .iter()
        .map(|name| grid.fleet.runner(name).map_err(|mistake| mistake.at("--without")));
    let options = shards::Options {
        without: without.collect::<Result<_, _>>()?,
        per_platform: args.per_platform,
        shards: args.shards.get(),
        max_seconds: args.max_seconds.map(|most| most.as_secs_f64()),
    };
    let plan = shards::plan(grid, &options);
    if !plan.unplaced.is_empty() {
        output::warning(&format!("tests that no runner here can run: {}", plan.unplaced.len()));
    }
    let folder = args.out.clone().or(args.format.map(|_| "hwpolicy-plan".into()));
    folder.iter().try_for_each(|folder| schedulers::write_lists(&plan, folder))?;
    match args.format.zip(folder) {
        Some((scheduler, folder)) => {
            out.json(&schedulers::render(scheduler, grid, &plan, &folder)?)
        }
        None => show(grid.fleet, &plan, out),
    }
    Ok(Exit::Success)
}

fn show(fleet: &Fleet, plan: &Plan<'_>, out: &mut Output) {
    let (mut rows, mut table) =
        (Vec::new(), Table::new(["JOB", "RUNNER", "TESTS", "SECONDS", "COST"]));
    for (job, runner) in
        plan.jobs.iter().filter_map(|job| Some((job, fleet.runners.get(job.runner)?)))
    {
        let cost = runner.cost.map(|hourly| hourly * job.seconds / 3600.0);
        let ids: Vec<_> = job.tests.iter().map(|test| test.id.as_str()).collect();
        rows.push(json!({"runner": runner.name, "name": job.name, "seconds": job.seconds, "cost": cost, "tests": ids}));
        table.row([
            &job.name,
            &runner.name,
            &ids.len().to_string(),
            &format!("{:.0}", job.seconds),
            &cost.map_or("-".into(), |cost| format!("{cost:.2}")),
        ]);
    }
    if out.is_json {
        return out.json(&json!({"jobs": rows, "unplaced": plan.unplaced, "lost": plan.lost}));
    }
    table.show(out);
    plan.lost.iter().for_each(|id| out.line(format_args!("lost: {}", hwpolicy::printable(id))));
}
