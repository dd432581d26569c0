//! Runs a suite once for each distinct machine, several at a time.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};

use super::child::{AuditProgress, Child, Finished, StandIn, SuiteFailure};
use super::{Audit, AuditedJob, AuditedRunner, FORMAT, Run};
use crate::engine::{Engine, is_snapshot_path};
use crate::error::{Error, Mistake};
use crate::fleet::file::{KnownJob, Layout, Runner, Selection};
use crate::fleet::list;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// What to audit, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AuditOptions {
    /// The program and its arguments, such as `pytest tests`.
    pub command: Vec<OsString>,
    /// A fleet file, whose runners and jobs are used.
    pub fleet: Option<PathBuf>,
    /// Further runners, each a short form or a snapshot's path.
    pub runners: Vec<String>,
    /// Machines that the fleet lacks, to learn what they would unlock.
    pub tried: Vec<String>,
    /// Runs no fixture and no test's body.
    pub marks_only: bool,
    /// A test that has run this long is taken to have reached its work. Default: 2 seconds.
    pub test_time: Duration,
    /// A suite that spends this long on one file or test has hung. Default: 5 minutes.
    pub patience: Duration,
    /// How many machines to audit at a time. Default: 1.
    pub at_once: NonZeroUsize,
}

impl Default for AuditOptions {
    fn default() -> Self {
        Self {
            command: Vec::new(),
            fleet: None,
            runners: Vec::new(),
            tried: Vec::new(),
            marks_only: false,
            test_time: Duration::from_secs(2),
            patience: Duration::from_secs(300),
            at_once: NonZeroUsize::MIN,
        }
    }
}

/// Why an audit has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AuditError {
    /// A runner, a file or a policy is at fault. This is found before any command is run.
    #[error(transparent)]
    Setup(#[from] Error),
    /// The suite crashed, hung or had no tests.
    #[error(transparent)]
    Suite(#[from] SuiteFailure),
}

impl From<Mistake> for AuditError {
    fn from(mistake: Mistake) -> Self {
        Self::Setup(mistake.into())
    }
}

/// What the suite needs, to open a session like the one that audits it.
pub(crate) struct Handover {
    pub variables: Vec<(&'static str, OsString)>,
    /// Facts as `KEY=VALUE`. A runner's own outrank them.
    pub facts: Vec<String>,
    /// The options that no variable can give.
    pub options: Vec<String>,
}

impl Audit {
    pub(crate) fn run(
        engine: &Engine,
        options: &AuditOptions,
        handover: &Handover,
        on_progress: impl FnMut(&[AuditProgress]),
    ) -> Result<Self, AuditError> {
        // An audit stops a slow test with an alarm signal, which Windows lacks.
        if cfg!(windows) {
            return Err(Mistake::new("an audit needs Linux or macOS; on Windows, use WSL").into());
        }
        let layout = match &options.fleet {
            Some(path) => Layout::read(path)?,
            None => Layout::default(),
        };
        let (runners, stand_ins) = machines(engine, &layout, options)?;
        let mut jobs = Vec::new();
        for job in &layout.jobs {
            jobs.push(unapplied(job, &layout)?);
        }

        let finished = run_all(&stand_ins, options, handover, &jobs, on_progress)?;
        let with_args = jobs.iter_mut().zip(&layout.jobs).filter(|(job, _)| job.args.is_some());
        for (number, (job, known)) in with_args.enumerate() {
            let own_run = runners.get(known.runner).and_then(|runner| finished.get(runner.run));
            let of_runners = runners.iter().filter(|runner| !runner.tried);
            job.tests =
                selected(number, own_run, of_runners.filter_map(|runner| finished.get(runner.run)));
        }

        let mut listed = IndexMap::new();
        let mut runs = Vec::new();
        for (stand_in, run) in stand_ins.into_iter().zip(finished) {
            listed.extend(run.listed.into_iter().map(|test| (test.id.clone(), test)));
            let Finished { seconds, notes, sightings, tests, .. } = run;
            let StandIn { snapshot, facts, .. } = stand_in;
            runs.push(Run { snapshot, facts, seconds, notes, sightings, tests });
        }
        let command = options.command.iter().map(|word| word.to_string_lossy().into()).collect();
        Ok(Self {
            format: FORMAT,
            command,
            runners,
            runs,
            jobs,
            listed: listed.into_values().collect(),
        })
    }
}

/// Every runner and tried machine, and the distinct machines among them.
fn machines(
    engine: &Engine,
    layout: &Layout,
    options: &AuditOptions,
) -> Result<(Vec<AuditedRunner>, Vec<StandIn>), Error> {
    // A path on the command line does not start at the fleet file's folder.
    let command_line = Layout::default();
    let mut wanted = Vec::new();
    for runner in &layout.runners {
        wanted.push((runner.clone(), layout, false));
    }
    for (machines, tried) in [(&options.runners, false), (&options.tried, true)] {
        let option = if tried { "--try" } else { "--runner" };
        for machine in machines.iter().collect::<IndexSet<_>>() {
            wanted.push((Runner::new(machine, machine, option), &command_line, tried));
        }
    }
    if wanted.iter().all(|&(_, _, tried)| tried) {
        return Err(Mistake::new("an audit needs a runner; give --runner or --fleet").into());
    }

    let mut runners: Vec<AuditedRunner> = Vec::new();
    let mut stand_ins: Vec<StandIn> = Vec::new();
    for (runner, layout, tried) in wanted {
        if runners.iter().any(|earlier| earlier.name == runner.name) {
            let cause = format!("`{}` is a runner already", runner.name);
            return Err(Mistake::new(cause).at(&runner.place).into());
        }
        let judge = layout.judge_of(&runner, engine)?;
        judge.check_settings()?;
        let (snapshot, facts) = (judge.machine().clone(), runner.fact_texts());
        let same =
            stand_ins.iter().position(|known| known.snapshot == snapshot && known.facts == facts);
        let run = same.unwrap_or(stand_ins.len());
        if same.is_none() {
            let is_short_form = !is_snapshot_path(&runner.machine);
            stand_ins.push(StandIn { name: runner.name.clone(), snapshot, facts, is_short_form });
        }
        let Runner { name, machine, cost, .. } = runner;
        runners.push(AuditedRunner { name, machine, cost, tried, run });
    }
    Ok((runners, stand_ins))
}

/// A job with its list read, or with no tests yet if it has arguments.
fn unapplied(job: &KnownJob, layout: &Layout) -> Result<AuditedJob, Mistake> {
    let (args, tests) = match &job.selection {
        Selection::List(path) => (None, list::read_ids(path)?),
        Selection::Arguments(args) => (Some(args.clone()), Vec::new()),
    };
    let runner = layout.runners.get(job.runner).map(|runner| runner.name.clone());
    Ok(AuditedJob { name: job.name.clone(), runner: runner.unwrap_or_default(), args, tests })
}

/// The results are in the order of `stand_ins`. After one failure, the other children are killed.
fn run_all(
    stand_ins: &[StandIn],
    options: &AuditOptions,
    handover: &Handover,
    jobs: &[AuditedJob],
    mut on_progress: impl FnMut(&[AuditProgress]),
) -> Result<Vec<Finished>, SuiteFailure> {
    let mut waiting = stand_ins.iter().enumerate();
    let mut running: Vec<(usize, Child)> = Vec::new();
    let mut finished = BTreeMap::new();
    while finished.len() < stand_ins.len() {
        for (position, stand_in) in waiting.by_ref().take(options.at_once.get() - running.len()) {
            running.push((position, Child::start(stand_in, options, handover, jobs)?));
        }
        std::thread::sleep(POLL_INTERVAL);
        let mut progress = Vec::new();
        for (position, child) in &mut running {
            if let Some(result) = child.poll()? {
                finished.insert(*position, result);
            }
            progress.push(child.progress.clone());
        }
        on_progress(&progress);
        running.retain(|(position, _)| !finished.contains_key(position));
    }
    Ok(finished.into_values().collect())
}

/// The ids that the job with this number selects.
///
/// Its own runner's answer counts, since a conftest may mark tests by the hardware. A test that is not
/// collected there is selected if the job's arguments pick it on another runner.
fn selected<'a>(
    job: usize,
    own_run: Option<&'a Finished>,
    runs: impl Iterator<Item = &'a Finished>,
) -> Vec<String> {
    let Some(own_run) = own_run else { return Vec::new() };
    let collected: HashSet<&str> = own_run.tests.iter().map(|(id, _)| id.as_str()).collect();
    let mut ids: IndexSet<&str> = own_run.selected_by(job).collect();
    for run in runs {
        ids.extend(run.selected_by(job).filter(|id| !collected.contains(id)));
    }
    ids.into_iter().map(String::from).collect()
}
