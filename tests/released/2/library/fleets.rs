//! A fleet's gaps, plans and labels, and an audit.

use std::ffi::OsString;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hwpolicy::fleet::{
    Audit, AuditError, AuditOptions, AuditProgress, Baseline, Coverage, Fleet, FleetPlan, Flip,
    Gap, GapKind, Job, ListedTest, Node, OutputFile, PlanOptions, Report, Scheduler, Submission,
    SuiteFailure,
};
use hwpolicy::{Config, Engine, Error, Mistake, Outcome, Session};
use serde_json::{Value, json};

use super::{Rows, session_of};

const ONE: NonZeroUsize = NonZeroUsize::MIN;

fn shown(gap: &Gap<'_>) -> Value {
    let kind = match gap.kind {
        GapKind::Nowhere => "nowhere",
        GapKind::Unselected => "unselected",
        GapKind::AlwaysSkipped => "always skipped",
        GapKind::Undecided => "undecided",
        _ => "something new",
    };
    let reason: &Arc<str> = &gap.reason;
    let row: (&str, &str, Option<&str>, &Vec<&str>) =
        (gap.id, gap.runner, gap.place, &gap.unlocked_by);
    json!([kind, row, !reason.is_empty()])
}

pub fn gaps(folder: &Path) -> Rows {
    let fleet: Result<Fleet, Mistake> = Fleet::read(&folder.join("fleet/fleet.toml"));
    let fleet = fleet?;
    let coverage: Coverage<'_> = session_of(Config::default(), "cpu")?.coverage(&fleet, ONE)?;
    let _: (&[String], Vec<String>, Vec<&str>) =
        (fleet.warnings(), coverage.warnings(), coverage.near_misses());
    let mut report: Report<'_> = coverage.check();
    let mut rows: Vec<Value> = report.gaps().iter().map(shown).collect();
    rows.push(serde_json::from_str(&report.to_baseline())?);

    let subtracted: Result<(), Mistake> =
        report.subtract_baseline(&folder.join("fleet/baseline.json"));
    subtracted?;
    let baseline: Option<Baseline> = report.baseline();
    let counts: Option<[usize; 2]> = baseline.map(|baseline| [baseline.known, baseline.closed]);
    let texts: [String; 3] = [report.summary(), report.markdown(), report.html()];
    rows.push(json!([counts, report.gaps().len(), texts.map(|text| !text.is_empty())]));
    Ok(rows)
}

pub fn plan(folder: &Path) -> Rows {
    let fleet = Fleet::read(&folder.join("fleet/fleet.toml"))?;
    let coverage = Coverage::judge(&fleet, &Engine::new(Config::default())?, ONE)?;
    let mut options = PlanOptions::default();
    options.without = vec![String::from("gpu-h100")];
    options.per_platform = true;
    options.shards = ONE;
    options.max_duration = Some(Duration::from_secs(600));
    options.id = Some(String::from("nightly"));
    let plan: Result<FleetPlan<'_>, Mistake> = coverage.plan(&options);
    let plan = plan?;
    let _: Vec<String> = plan.warnings();
    let lists: [&Vec<&str>; 3] = [&plan.unplaced, &plan.lost, &plan.unsure];
    let job: &Job<'_> = &plan.jobs[0];
    let row: (&str, &String, f64, Option<f64>) = (job.runner, &job.name, job.seconds, job.cost);
    let test: &ListedTest = job.tests[0];
    let listed: (&String, &String, Option<f64>, &Vec<String>, bool) =
        (&test.id, &test.needs, test.seconds, &test.labels, test.leading);
    let mut rows = vec![json!([lists, row, listed])];

    for OutputFile { path, text, .. } in plan.lists(Path::new("out")) {
        let (path, text): (PathBuf, String) = (path, text);
        rows.push(json!([path, text.lines().count()]));
    }
    use Scheduler::{Buildkite, Github, Kubernetes, Slurm};
    for scheduler in [Github, Buildkite, Slurm, Kubernetes] {
        let Submission { document, files, warnings, .. } =
            plan.submission(scheduler, Path::new("out"))?;
        let (document, files, _): (String, Vec<OutputFile>, Vec<String>) =
            (document, files, warnings);
        let paths: Vec<_> = files.iter().map(|file| &file.path).collect();
        rows.push(json!([serde_json::from_str::<Value>(&document)?.is_object(), paths]));
    }
    Ok(rows)
}

pub fn flips(folder: &Path) -> Rows {
    let fleet = Fleet::read(&folder.join("fleet/words.toml"))?;
    let old = Engine::new(Config::default().define("big", "memory >= 40GB"))?;
    let new = Engine::new(Config::default().define("big", "memory >= 80GB"))?;
    let (old, new) = (Coverage::judge(&fleet, &old, ONE)?, Coverage::judge(&fleet, &new, ONE)?);
    let flips: Result<Vec<Flip<'_>>, Mistake> = new.flips_since(&old);
    let Flip { id, needs, runner, old, new, reason, .. } = flips?.remove(0);
    let row: ([&str; 3], [Outcome; 2], Arc<str>) = ([id, needs, runner], [old, new], reason);
    Ok(vec![json!([row.0, row.1, !row.2.is_empty()])])
}

pub fn node() -> Rows {
    let session = session_of(Config::default(), "2xH100")?;
    let node: Node = session.node(&[String::from("fp8")])?;
    let plain: Result<Node, Error> = Node::of(&*session.judge()?, &[]);
    let slurm: Result<String, Mistake> = node.slurm_lines("gpu1", Some("/dev/nvidia[0-1]"));
    let slurm = slurm?;
    let settings: Vec<&str> = slurm.lines().filter(|line| !line.starts_with('#')).collect();
    let [tags, features]: [String; 2] = [node.buildkite_tags(), plain?.nfd_features()];
    Ok(vec![json!([node.is_mixed(), tags]), json!(features), json!(settings)])
}

pub fn saved_audit(folder: &Path) -> Rows {
    let _: fn(&Session) -> Result<Audit, AuditError> = run_audit;
    let audit: Audit = serde_json::from_slice(&fs::read(folder.join("audit/audit.json"))?)?;
    let fleet: Result<Fleet, Mistake> = Fleet::of_audit(&audit);
    let fleet = fleet?;
    let coverage = session_of(Config::default(), "cpu")?.coverage(&fleet, ONE)?;
    Ok(coverage.check().gaps().iter().map(shown).collect())
}

/// It would run pytest, so it only has to compile.
fn run_audit(session: &Session) -> Result<Audit, AuditError> {
    let mut options = AuditOptions::default();
    options.command = vec![OsString::from("pytest")];
    options.fleet = Some(PathBuf::from("fleet.toml"));
    (options.runners, options.tried) = (vec![String::from("L4")], vec![String::from("B200")]);
    options.marks_only = true;
    (options.test_time, options.patience) = (Duration::from_secs(2), Duration::from_secs(300));
    options.at_once = ONE;
    let on_progress = |machines: &[AuditProgress]| {
        let AuditProgress { machine, at, done, total, is_finished, .. } = machines[0].clone();
        let _: (String, String, usize, Option<usize>, bool) =
            (machine, at, done, total, is_finished);
    };
    match session.audit(&options, on_progress) {
        Err(AuditError::Setup(error)) => Err(AuditError::from(Error::clone(&error))),
        Err(AuditError::Suite(failure)) => {
            let SuiteFailure { machine, cause, last_lines, .. } = failure.clone();
            let _: (String, String, Vec<String>) = (machine, cause, last_lines);
            let _: fn(Mistake) -> AuditError = AuditError::from;
            Err(AuditError::from(failure))
        }
        other => other,
    }
}
