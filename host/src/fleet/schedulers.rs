//! A plan in each scheduler's own format. Test ids travel in list files, and never enter a command.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::file::Template;
use super::labels::{BUILDKITE_PREFIX, Labels};
use super::shards::{FleetPlan, Job};
use super::{kubernetes, list};
use crate::error::{Error, Mistake};

const MAX_GITHUB_JOBS: usize = 256;
const MAX_BUILDKITE_JOBS: usize = 500;

/// A scheduler that can take a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scheduler {
    /// The document is a matrix for GitHub Actions.
    Github,
    /// The document is a pipeline for `buildkite-agent pipeline upload`.
    Buildkite,
    /// There is a batch script for each job, and the document lists their paths.
    Slurm,
    /// The document holds Jobs and their ConfigMaps, for `kubectl create -f -`.
    Kubernetes,
}

/// A file for the caller to write.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutputFile {
    /// Where it must go.
    pub path: PathBuf,
    /// All of its content.
    pub text: String,
}

/// A plan as one scheduler takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Submission {
    /// What to give the scheduler, as one line of JSON.
    pub document: String,
    /// The files that it names, beside the plan's [test lists](FleetPlan::lists).
    pub files: Vec<OutputFile>,
    /// What the scheduler may be set up to call by another name. Safe to print.
    pub warnings: Vec<String>,
}

/// A job with all that a scheduler needs.
pub(super) struct Task<'a> {
    pub job: &'a Job<'a>,
    pub template: &'a Template,
    pub labels: Labels,
    /// The shell commands to run.
    pub script: &'a str,
    pub shell: &'a str,
    list_path: PathBuf,
}

impl FleetPlan<'_> {
    /// Each job's test list, as a file in `folder`.
    pub fn lists(&self, folder: &Path) -> impl Iterator<Item = OutputFile> {
        self.jobs
            .iter()
            .map(|job| OutputFile { path: list_path(job, folder), text: list::write(&job.tests) })
    }

    /// The plan for a scheduler, whose jobs will look for their [`lists`](Self::lists) in `folder`.
    ///
    /// # Errors
    /// [`Error::Mistake`] if the fleet's `[template]` lacks something that the scheduler needs, or
    /// the plan is empty or too large for it. [`Error::Undecided`] if a runner's driver is broken.
    pub fn submission(&self, scheduler: Scheduler, folder: &Path) -> Result<Submission, Error> {
        let template = self.template;
        let Some(command) = &template.command else {
            let cause = r#"the fleet's [template] needs a `command`, such as "pytest""#;
            return Err(Mistake::new(cause).into());
        };
        if self.jobs.is_empty() {
            let cause = "no test could be placed, and schedulers refuse an empty plan";
            return Err(Mistake::new(cause).into());
        }
        let script = template.setup.iter().chain([command]).join("\n");
        let shell = template.shell.as_deref().unwrap_or("bash");
        if shell.is_empty()
            || !shell.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.".contains(c))
        {
            return Err(Mistake::new("the template's `shell` is a program, such as \"sh\"").into());
        }
        let mut tasks = Vec::new();
        for job in &self.jobs {
            let (labels, list_path) = (labels_of(job)?, list_path(job, folder));
            tasks.push(Task { job, template, labels, script: &script, shell, list_path });
        }

        let mut files: Vec<OutputFile> = Vec::new();
        let mut warnings = Vec::new();
        let document = match scheduler {
            Scheduler::Github => {
                check_job_count(&tasks, MAX_GITHUB_JOBS)?;
                json!({"include": tasks.iter().map(github_job).collect_vec()})
            }
            Scheduler::Buildkite => {
                check_job_count(&tasks, MAX_BUILDKITE_JOBS)?;
                json!({"steps": tasks.iter().map(buildkite_step).collect_vec()})
            }
            Scheduler::Slurm => {
                files = tasks.iter().map(slurm_script).try_collect()?;
                json!({"scripts": files.iter().map(|file| file.path.to_string_lossy()).collect_vec()})
            }
            Scheduler::Kubernetes => {
                warnings = tasks.iter().filter_map(kubernetes::warning).unique().collect();
                kubernetes::document(&tasks, &self.id)?
            }
        };
        Ok(Submission { document: document.to_string(), files, warnings })
    }
}

fn list_path(job: &Job<'_>, folder: &Path) -> PathBuf {
    folder.join(format!("{}.jsonl", job.name))
}

fn labels_of(job: &Job<'_>) -> Result<Labels, Error> {
    let runner = format!("the runner `{}`", job.runner);
    let labels = Labels::of(&job.column.judge);
    job.column.judge.rest();
    labels.map_err(|error| match error {
        Error::Undecided(cause) => Error::Undecided(format!("{runner}: {cause}")),
        other => other.at(runner),
    })
}

fn check_job_count(tasks: &[Task<'_>], most: usize) -> Result<(), Mistake> {
    if tasks.len() > most {
        return Err(Mistake::new(format!(
            "the plan has {} jobs, and this scheduler takes {most}; use fewer shards",
            tasks.len()
        )));
    }
    Ok(())
}

fn github_job(task: &Task<'_>) -> Value {
    json!({
        "name": task.job.name,
        "runner": task.job.runner,
        "tests": task.list_path.to_string_lossy(),
        "image": task.template.image.as_deref().unwrap_or_default(),
        "script": task.script,
    })
}

fn buildkite_step(task: &Task<'_>) -> Value {
    // The upload would fill in variables from its own environment.
    let literal = |text: &str| Value::from(text.replace('$', "$$"));
    let mut step = task.template.buildkite.clone();

    let mut agents = Map::new();
    if let Some((key, value)) = task.labels.wanted() {
        agents.insert(format!("{BUILDKITE_PREFIX}{key}"), value.into());
    }
    agents.insert(format!("{BUILDKITE_PREFIX}count"), task.labels.count().to_string().into());
    merge(&mut step, "agents", agents);
    let list = literal(&task.list_path.to_string_lossy());
    merge(&mut step, "env", Map::from_iter([("HWPOLICY_TESTS".into(), list)]));

    let download = r#"buildkite-agent artifact download "$HWPOLICY_TESTS" ."#;
    step.insert("command".into(), literal(&format!("{download}\n{}", task.script)));
    step.insert("label".into(), task.job.name.clone().into());
    step.insert("key".into(), task.job.name.clone().into());
    if let Some(image) = &task.template.image {
        step.insert("image".into(), literal(image));
    }
    step.into()
}

fn slurm_script(task: &Task<'_>) -> Result<OutputFile, Mistake> {
    let mut options = vec![format!("--job-name={}", task.job.name)];
    if let Some((_, feature)) = task.labels.wanted() {
        options.push(format!("--constraint={feature}"));
        options.push(format!("--gres=gpu:{}", task.labels.card_count()));
    }
    options.extend(slurm_cpus(task));
    if task.template.slurm.iter().any(|option| option.contains('\n')) {
        return Err(Mistake::new("each option in the template's `slurm` is one line"));
    }
    // A shell that is given by its whole path replaces `/bin`.
    let mut text = format!("#!{}\n", Path::new("/bin").join(task.shell).display());
    for option in options.iter().chain(&task.template.slurm) {
        text += &format!("#SBATCH {option}\n");
    }
    let list = absolute_and_quoted(&task.list_path)
        .map_err(|error| Mistake::new(error.to_string()).at(task.list_path.display()))?;
    text += &format!("set -e\nexport HWPOLICY_TESTS={list}\n{}\n", task.script);
    Ok(OutputFile { path: task.list_path.with_extension("sbatch"), text })
}

/// By default Slurm gives a job one CPU. One that takes all of a runner's devices takes its CPUs too.
fn slurm_cpus(task: &Task<'_>) -> Option<String> {
    if let Some(cpus) = task.job.column.runner.cpus {
        return Some(format!("--cpus-per-task={cpus}"));
    }
    let of_cpus = ["-c", "--cpus-per-", "--mincpus", "--exclusive", "--oversubscribe"];
    let mut words = task.template.slurm.iter().flat_map(|option| option.split_whitespace());
    let template_asks = words.any(|word| of_cpus.iter().any(|start| word.starts_with(start)));
    if template_asks || task.labels.count() == 0 { None } else { Some("--exclusive".into()) }
}

/// A path as a shell in any working folder can take it.
fn absolute_and_quoted(path: &Path) -> Result<String, Box<dyn std::error::Error>> {
    Ok(shlex::try_quote(&std::path::absolute(path)?.to_string_lossy())?.into_owned())
}

/// Adds our entries to a table of the template's.
pub(super) fn merge(object: &mut Map<String, Value>, key: &str, ours: Map<String, Value>) {
    let mut table = object.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
    table.extend(ours);
    object.insert(key.into(), table.into());
}
