//! A plan in each scheduler's own format. Test ids travel in list files, and never enter a command.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::file::{Runner, Template};
use super::grid::Grid;
use super::shards::{Job, Plan};
use crate::labels::{KUBERNETES_PREFIX, Labels};
use crate::output::write_file;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Scheduler {
    /// A matrix for GitHub Actions
    Github,
    /// A pipeline for `buildkite-agent pipeline upload`
    Buildkite,
    /// A batch script for each job, in the --out folder
    Slurm,
    /// Jobs and their ConfigMaps, for `kubectl create -f -`
    Kubernetes,
}

/// A job with all that a scheduler needs.
struct Task<'a> {
    job: &'a Job<'a>,
    runner: &'a Runner,
    labels: Labels,
    list: String,
    script: String,
}

pub fn write_lists(plan: &Plan<'_>, folder: &Path) -> Result<()> {
    plan.jobs
        .iter()
        .try_for_each(|job| write_file(&folder.join(format!("{}.jsonl", job.name)), &list(job)?))
}

pub fn render<'a>(
    scheduler: Scheduler,
    grid: &Grid<'_>,
    plan: &'a Plan<'a>,
    folder: &Path,
) -> Result<Value> {
    let template = &grid.fleet.template;
    let command = template
        .command
        .as_ref()
        .context("the fleet's [template] needs a `command`, such as \"pytest\"")?;
    let script =
        template.setup.iter().chain([command]).map(String::as_str).collect::<Vec<_>>().join("\n");
    let task = |job: &'a Job<'a>| {
        let Job { runner, name, .. } = job;
        let (runner, column) = grid
            .fleet
            .runners
            .get(*runner)
            .zip(grid.columns.get(*runner))
            .context("a job has no runner")?;
        let labels =
            Labels::of(&column.judge).with_context(|| format!("the runner `{}`", runner.name))?;
        Ok(Task {
            job,
            runner,
            labels,
            list: folder.join(format!("{name}.jsonl")).to_string_lossy().into(),
            script: script.clone(),
        })
    };
    let tasks = plan.jobs.iter().map(task).collect::<Result<Vec<_>>>()?;
    let each = |one: fn(&Task<'_>, &Template) -> Result<Value>| {
        tasks.iter().map(|task| one(task, template)).collect::<Result<Vec<_>>>()
    };
    let at_most = |most: usize| {
        ensure!(
            tasks.len() <= most,
            "the plan has {} jobs, and this scheduler takes {most}; use fewer shards",
            tasks.len()
        );
        Ok(())
    };
    ensure!(!tasks.is_empty(), "no test could be placed, and schedulers refuse an empty plan");
    Ok(match scheduler {
        Scheduler::Github => at_most(256).and(each(github)).map(|jobs| json!({"include": jobs}))?,
        Scheduler::Buildkite => {
            at_most(500).and(each(buildkite)).map(|steps| json!({"steps": steps}))?
        }
        Scheduler::Slurm => json!({"scripts": each(slurm)?}),
        Scheduler::Kubernetes => {
            json!({"apiVersion": "v1", "kind": "List", "items": ([each(config_map)?, each(kubernetes)?].concat())})
        }
    })
}

fn github(task: &Task<'_>, template: &Template) -> Result<Value> {
    Ok(
        json!({"name": task.job.name, "runner": task.runner.name, "tests": task.list, "image": template.image.as_deref().unwrap_or_default(), "script": task.script}),
    )
}

fn buildkite(task: &Task<'_>, template: &Template) -> Result<Value> {
    // The upload would fill in variables from its own environment.
    let literal = |text: &str| text.replace('$', "$$");
    let mut step = template.buildkite.clone();
    let mut agents = Map::from_iter(
        task.labels.wanted().map(|(key, value)| (format!("hw_{key}"), value.into())),
    );
    agents.insert("hw_count".into(), task.labels.count.to_string().into());
    merge(&mut step, "agents", agents);
    merge(
        &mut step,
        "env",
        Map::from_iter([("HWPOLICY_TESTS".into(), literal(&task.list).into())]),
    );
    let download = r#"buildkite-agent artifact download "$HWPOLICY_TESTS" ."#;
    step.insert("command".into(), literal(&format!("{download}\n{}", task.script)).into());
    step.extend(["label", "key"].map(|key| (key.into(), task.job.name.clone().into())));
    step.extend(template.image.as_deref().map(|image| ("image".into(), literal(image).into())));
    Ok(step.into())
}

fn slurm(task: &Task<'_>, template: &Template) -> Result<Value> {
    let mut options = vec![format!("--job-name={}", task.job.name)];
    if let Some((_, feature)) = task.labels.wanted() {
        options.extend([
            format!("--constraint={feature}"),
            format!("--gres=gpu:{}", task.labels.count),
        ]);
    }
    ensure!(
        !template.slurm.concat().contains('\n'),
        "each option in the template's `slurm` is one line"
    );
    let header: String =
        options.iter().chain(&template.slurm).map(|option| format!("#SBATCH {option}\n")).collect();
    let list = std::path::absolute(&task.list)?;
    let quoted = shlex::try_quote(&list.to_string_lossy())?.into_owned();
    let path = Path::new(&task.list).with_extension("sbatch");
    write_file(
        &path,
        &format!("#!/bin/bash\n{header}set -e\nexport HWPOLICY_TESTS={quoted}\n{}\n", task.script),
    )?;
    Ok(path.to_string_lossy().into())
}

fn config_map(task: &Task<'_>, _: &Template) -> Result<Value> {
    let list = list(task.job)?;
    ensure!(
        list.len() < 1_000_000,
        "the list of `{}` is past a ConfigMap's 1 MiB; use more shards",
        task.job.name
    );
    Ok(
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata(task), "data": {"tests.jsonl": list}}),
    )
}

fn kubernetes(task: &Task<'_>, template: &Template) -> Result<Value> {
    let image =
        template.image.as_ref().context("Kubernetes needs an `image` in the fleet's [template]")?;
    let resource = match task.labels.platform() {
        "cuda" => Some("nvidia.com/gpu"),
        "rocm" => Some("amd.com/gpu"),
        "xpu" => Some("gpu.intel.com/xe"),
        "npu" => Some("huawei.com/Ascend910"),
        "musa" => Some("mthreads.com/gpu"),
        _ => None,
    };
    let resource = task.runner.resource.as_deref().or(resource);
    let container = json!({
        "name": "tests",
        "image": image,
        // Kubernetes would fill in `$(NAME)` itself.
        "command": ["sh", "-ec", task.script.replace('$', "$$")],
        "env": [{"name": "HWPOLICY_TESTS", "value": "/hwpolicy/tests.jsonl"}],
        "volumeMounts": [{"name": "hwpolicy", "mountPath": "/hwpolicy"}],
        "resources": {"limits": Map::from_iter(resource.map(|name| (name.into(), task.labels.count.into())))},
    });
    let metadata = metadata(task);
    let mut pod = template.kubernetes.clone();
    let selector = task
        .labels
        .wanted()
        .map(|(key, value)| (format!("{KUBERNETES_PREFIX}{key}"), value.into()));
    merge(&mut pod, "nodeSelector", Map::from_iter(selector));
    for (key, own) in [
        ("containers", container),
        ("volumes", json!({"name": "hwpolicy", "configMap": {"name": metadata.get("name")}})),
    ] {
        let given = pod.get(key).and_then(Value::as_array).cloned().unwrap_or_default();
        pod.insert(key.into(), [vec![own], given].concat().into());
    }
    pod.insert("restartPolicy".into(), "Never".into());
    Ok(
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"backoffLimit": 0, "template": {"spec": pod}}}),
    )
}

fn metadata(task: &Task<'_>) -> Value {
    json!({"name": format!("hwpolicy-{}", task.job.name), "labels": {"app.kubernetes.io/managed-by": "hwpolicy"}})
}

/// Adds our entries to a table of the template's.
fn merge(object: &mut Map<String, Value>, key: &str, ours: Map<String, Value>) {
    let mut table = object.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
    table.extend(ours);
    object.insert(key.into(), table.into());
}

fn list(job: &Job<'_>) -> Result<String> {
    job.tests.iter().map(|test| Ok(serde_json::to_string(test)? + "\n")).collect()
}
