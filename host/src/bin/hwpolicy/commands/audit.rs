//! `hwpolicy audit`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hwpolicy::fleet::{AuditError, AuditOptions, AuditProgress, Fleet};
use itertools::Itertools;

use super::fleet::{self, report};
use crate::common::seconds;
use crate::exit::Exit;
use crate::output::{self, Output, write_file};
use crate::setup::Setup;

/// A suite that imports torch takes about half a gigabyte for each machine.
const MOST_AT_ONCE: NonZeroUsize = NonZeroUsize::new(8).unwrap();
/// How often a log, as opposed to a terminal, hears of each machine.
const LOG_INTERVAL: Duration = Duration::from_secs(15);
/// A line that wraps cannot be written over.
const PROGRESS_COLUMNS: usize = 78;

#[derive(clap::Args)]
pub struct Args {
    /// A machine that CI has: a snapshot file, `cpu`, or a list such as 4xH100
    #[arg(long, value_name = "M", required_unless_present = "fleet")]
    runner: Vec<String>,
    /// Take the runners and jobs from a fleet file
    #[arg(long, value_name = "FILE")]
    fleet: Option<PathBuf>,
    /// A machine that CI lacks, to learn what it would unlock
    #[arg(long = "try", value_name = "M")]
    tried: Vec<String>,
    /// Run no fixture and no test's body; see only marks, decorators and modules
    #[arg(long)]
    marks_only: bool,
    /// Take a test that has run this long to have reached its work
    #[arg(long, value_name = "SECONDS", value_parser = limit, default_value = "2")]
    test_seconds: Duration,
    /// Take a suite that spends this long on one file or test to have hung
    #[arg(long, value_name = "SECONDS", value_parser = limit, default_value = "300")]
    timeout: Duration,
    /// Audit this many machines at a time [default: one a core, up to 8]
    #[arg(long, value_name = "N")]
    at_once: Option<NonZeroUsize>,
    /// Save the audit, for `fleet check` and `fleet plan`
    #[arg(long, value_name = "FILE.json")]
    save: Option<PathBuf>,
    #[command(flatten)]
    report: report::Args,
    /// The command that runs the suite, such as `pytest tests`
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

fn limit(text: &str) -> Result<Duration, &'static str> {
    let limit = seconds(text)?;
    let allowed = Duration::from_millis(10)..=Duration::from_secs(86_400);
    if allowed.contains(&limit) { Ok(limit) } else { Err("it must be from 0.01 to 86400") }
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    ensure!(
        setup.options.machine.is_none(),
        "--machine: an audit's machines are given with --runner"
    );
    args.report.check_baseline()?;
    let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let mut options = AuditOptions::default();
    options.command = args.command.clone();
    options.fleet = args.fleet.clone();
    options.runners = args.runner.clone();
    options.tried = args.tried.clone();
    options.marks_only = args.marks_only;
    options.test_time = args.test_seconds;
    options.patience = args.timeout;
    options.at_once = args.at_once.unwrap_or(cores.min(MOST_AT_ONCE));

    let mut meter = Meter { is_terminal: io::stderr().is_terminal(), logged_at: HashMap::new() };
    let audited = setup.session()?.audit(&options, |progress| meter.show(progress));
    meter.clear();
    let audit = match audited {
        Ok(audit) => audit,
        // The exit code depends on the inner error's type.
        Err(AuditError::Setup(error)) => return Err(error.into()),
        Err(AuditError::Suite(failure)) => {
            output::error_with_lines(&failure.to_string(), &failure.last_lines);
            return Ok(Exit::BadInput);
        }
        Err(other) => return Err(other.into()),
    };
    if let Some(path) = &args.save {
        write_file(path, &(serde_json::to_string(&audit)? + "\n"))?;
    }
    let fleet = Fleet::of_audit(&audit)?;
    report::give(&args.report, &fleet::coverage(&fleet, setup)?, out)
}

/// Shows progress on standard error: one line that changes on a terminal, and else a few lines.
struct Meter {
    is_terminal: bool,
    logged_at: HashMap<String, Instant>,
}

impl Meter {
    fn show(&mut self, machines: &[AuditProgress]) {
        if self.is_terminal {
            let line = machines.iter().map(describe).join("; ");
            write!(io::stderr(), "\r{line:PROGRESS_COLUMNS$.PROGRESS_COLUMNS$}").ok();
            return;
        }
        for progress in machines {
            let logged_at = self.logged_at.get(&progress.machine);
            if progress.is_finished || logged_at.is_none_or(|at| at.elapsed() > LOG_INTERVAL) {
                output::note(&describe(progress));
                self.logged_at.insert(progress.machine.clone(), Instant::now());
            }
        }
    }

    fn clear(&self) {
        if self.is_terminal {
            write!(io::stderr(), "\r{:PROGRESS_COLUMNS$}\r", "").ok();
        }
    }
}

fn describe(progress: &AuditProgress) -> String {
    let AuditProgress { machine, done, .. } = progress;
    match progress.total {
        _ if progress.is_finished => format!("{machine}: done"),
        Some(total) => format!("{machine}: {done} of {total} tests"),
        None if *done == 0 => format!("{machine}: starting"),
        None => format!("{machine}: collecting file {done}"),
    }
}
