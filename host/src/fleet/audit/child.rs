//! One run of pytest with a machine standing in.
//!
//! The two sides talk through files in a temporary folder. host/python/hwpolicy/_audit/plugin.py is
//! the other side.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::process::{self, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;

use super::run::{AuditOptions, Handover};
use super::{AuditedJob, Sighting};
use crate::engine::config::LOG_VARIABLE;
use crate::fleet::list::ListedTest;
use crate::machine::Machine;
use crate::sys;
use crate::text::{printable, shortened};

const PLUGIN: &str = "hwpolicy._audit.plugin";
/// How long pytest has to end by itself, once it has a result or has hung.
const GRACE: Duration = Duration::from_secs(10);
/// How much of pytest's output a failure shows.
const LAST_LINES: usize = 25;
const LAST_BYTES: u64 = 64 << 10;

/// A machine to audit.
pub(super) struct StandIn {
    /// That of its first runner.
    pub name: String,
    pub snapshot: Machine,
    pub facts: BTreeMap<String, String>,
    /// If so, its devices' names are not the driver's own.
    pub is_short_form: bool,
}

/// How far the audit of one machine has come. Its texts are safe to print.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct AuditProgress {
    /// The runner's name.
    #[serde(skip)]
    pub machine: String,
    /// The file or the test that pytest is at.
    pub at: String,
    /// How many tests have been tried. While pytest collects, it counts files.
    pub done: usize,
    /// How many tests there are. `None` while pytest collects.
    pub total: Option<usize>,
    /// Whether this is the machine's last report.
    #[serde(skip)]
    pub is_finished: bool,
}

/// A run of the suite that gave no result. Its texts are safe to print.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("on {machine}, {cause}")]
#[non_exhaustive]
pub struct SuiteFailure {
    /// The runner's name.
    pub machine: String,
    /// What went wrong.
    pub cause: String,
    /// The end of the command's output.
    pub last_lines: Vec<String>,
}

/// The plugin's result.
#[derive(Deserialize)]
pub(super) struct Finished {
    #[serde(skip)]
    pub seconds: f64,
    pub notes: Vec<String>,
    pub sightings: Vec<Sighting>,
    pub tests: Vec<(String, usize)>,
    pub listed: Vec<ListedTest>,
    /// For each job that has arguments, positions in `tests`.
    selected: Vec<Vec<usize>>,
}

impl Finished {
    pub fn selected_by(&self, job: usize) -> impl Iterator<Item = &str> {
        let positions = self.selected.get(job).into_iter().flatten();
        positions.filter_map(|&position| self.tests.get(position)).map(|(id, _)| id.as_str())
    }
}

/// Dropping it kills the command.
pub(super) struct Child {
    pub progress: AuditProgress,
    process: process::Child,
    folder: TempDir,
    patience: Duration,
    started: Instant,
    /// When `progress` last changed.
    moved: Instant,
}

impl Child {
    pub fn start(
        stand_in: &StandIn,
        options: &AuditOptions,
        handover: &Handover,
        jobs: &[AuditedJob],
    ) -> Result<Self, SuiteFailure> {
        let machine = shortened(&stand_in.name, 100);
        match spawn(stand_in, options, handover, jobs) {
            Ok((process, folder)) => Ok(Self {
                progress: AuditProgress { machine, ..AuditProgress::default() },
                process,
                folder,
                patience: options.patience,
                started: Instant::now(),
                moved: Instant::now(),
            }),
            Err(error) => {
                let program = options.command.first().cloned().unwrap_or_default();
                let cause = format!("`{}` cannot be started: {error}", program.display());
                Err(SuiteFailure {
                    machine,
                    cause: printable(&cause).into(),
                    last_lines: Vec::new(),
                })
            }
        }
    }

    /// The result, once there is one.
    pub fn poll(&mut self) -> Result<Option<Finished>, SuiteFailure> {
        let status = self.process.try_wait().map_err(|error| self.failure(&error.to_string()))?;
        self.read_progress();
        let result_path = self.folder.path().join("result.json");
        let has_result = result_path.exists();
        // A thread that a test left running may keep pytest from ending.
        let allowed = if has_result { GRACE } else { self.patience.saturating_add(GRACE) };
        if status.is_none() && self.moved.elapsed() < allowed {
            return Ok(None);
        }
        if !has_result {
            return Err(self.failure(&self.why_no_result(status)));
        }
        let read =
            fs::read(result_path).and_then(|json| Ok(serde_json::from_slice::<Finished>(&json)?));
        let mut finished =
            read.map_err(|error| self.failure(&format!("the result cannot be read: {error}")))?;
        if finished.tests.is_empty() {
            return Err(self.failure("pytest collected no test"));
        }
        finished.seconds = (self.started.elapsed().as_secs_f64() * 10.0).round() / 10.0;
        self.progress.is_finished = true;
        Ok(Some(finished))
    }

    /// The file may be missing or half written. The next poll then reads it.
    fn read_progress(&mut self) {
        let Ok(json) = fs::read(self.folder.path().join("progress.json")) else { return };
        let Ok(read) = serde_json::from_slice::<AuditProgress>(&json) else { return };
        let machine = self.progress.machine.clone();
        let progress = AuditProgress { machine, at: printable(&read.at).into(), ..read };
        if progress != self.progress {
            (self.progress, self.moved) = (progress, Instant::now());
        }
    }

    fn why_no_result(&self, status: Option<ExitStatus>) -> String {
        let at = &self.progress.at;
        // The plugin's own watchdog ends a pytest that hangs, and shows where it is.
        let has_hung = self.moved.elapsed() >= self.patience;
        match status {
            Some(status) if at.is_empty() => format!(
                "the command ended ({status}) without loading the audit's plugin; \
                 it must run pytest in a Python that has this release's hwpolicy wheel"
            ),
            Some(status) if !has_hung => format!("pytest ended ({status}) at {at}"),
            _ => format!(
                "pytest hung at {} for over {} s; --timeout sets that limit",
                if at.is_empty() { "its start" } else { at },
                self.patience.as_secs_f64()
            ),
        }
    }

    fn failure(&self, cause: &str) -> SuiteFailure {
        let output = end_of_output(&self.folder).unwrap_or_default();
        let lines: Vec<&str> = output.lines().filter(|line| is_worth_showing(line)).collect();
        let last = lines.iter().skip(lines.len().saturating_sub(LAST_LINES));
        SuiteFailure {
            machine: self.progress.machine.clone(),
            cause: printable(cause).into(),
            last_lines: last.map(|line| shortened(line, 400)).collect(),
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn spawn(
    stand_in: &StandIn,
    options: &AuditOptions,
    handover: &Handover,
    jobs: &[AuditedJob],
) -> io::Result<(process::Child, TempDir)> {
    let folder = TempDir::with_prefix("hwpolicy-audit-")?;
    let with_args = jobs.iter().filter(|job| job.args.is_some());
    let request = json!({
        "options": handover.options,
        "is_short_form": stand_in.is_short_form,
        "marks_only": options.marks_only,
        "seconds": options.test_time.as_secs_f64(),
        "patience": options.patience.as_secs_f64(),
        "jobs": with_args.map(|job| json!({"name": job.name, "args": job.args})).collect::<Vec<_>>(),
    });
    fs::write(folder.path().join("request.json"), request.to_string())?;
    let snapshot = folder.path().join("machine.json");
    fs::write(&snapshot, serde_json::to_vec(&stand_in.snapshot)?)?;
    let output = File::create(folder.path().join("output"))?;

    let mut facts = handover.facts.clone();
    facts.extend(stand_in.facts.iter().map(|(key, value)| format!("{key}={value}")));
    let facts = shlex::try_join(facts.iter().map(String::as_str)).map_err(io::Error::other)?;

    let (program, arguments) = options.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
    // These are about the computer that the audit runs on.
    for variable in stand_in.snapshot.recorded_env().keys() {
        command.env_remove(variable);
    }
    command.env_remove("HWPOLICY_EXPECT").env_remove("HWPOLICY_TESTS");
    // The verdicts of machines that only stand in are not for the caller's log.
    command.envs(handover.variables.iter().cloned()).env_remove(LOG_VARIABLE);
    command.env("HWPOLICY_AUDIT", folder.path()).env("HWPOLICY_MACHINE", snapshot);
    command.env("HWPOLICY_SET", after_inherited("HWPOLICY_SET", " ", &facts));
    command.env("PYTEST_PLUGINS", after_inherited("PYTEST_PLUGINS", ",", PLUGIN));
    // A test that takes a lease must not hold up real jobs, nor another machine's audit.
    command.env("HWPOLICY_LOCK_DIR", folder.path().join("leases"));
    command.env("PYTHONUNBUFFERED", "1");
    Ok((command.spawn()?, folder))
}

/// A variable's value with ours added to it.
fn after_inherited(variable: &str, separator: &str, ours: &str) -> String {
    match sys::variable(variable) {
        Some(inherited) => format!("{}{separator}{ours}", inherited.display()),
        None => ours.into(),
    }
}

/// After a crash or a hang, Python lists the stack with the innermost frame first. So pytest's own
/// frames would push the telling ones out of the last lines.
fn is_worth_showing(line: &str) -> bool {
    let is_listed_frame = line.starts_with("  File ") && !line.contains(", in ");
    let is_pytests =
        ["/_pytest/", "/pluggy/", "/_audit/", "<frozen "].iter().any(|part| line.contains(part));
    !(line.trim().is_empty() || (is_listed_frame && is_pytests))
}

fn end_of_output(folder: &TempDir) -> io::Result<String> {
    let mut file = File::open(folder.path().join("output"))?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LAST_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(LAST_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
