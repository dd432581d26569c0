//! A plan as Kubernetes Jobs, each with its test list in a ConfigMap.

use serde_json::{Map, Value, json};

use super::labels::KUBERNETES_PREFIX;
use super::list;
use super::schedulers::{Task, merge};
use crate::error::Mistake;
use crate::text::printable;

/// A ConfigMap holds at most 1 MiB, its own keys included.
const MAX_LIST_BYTES: usize = 1_000_000;

/// The ConfigMaps come first, so that no Job starts without its list.
pub fn document(tasks: &[Task<'_>], plan_id: &str) -> Result<Value, Mistake> {
    let mut items = Vec::new();
    for task in tasks {
        items.push(config_map(task, plan_id)?);
    }
    for task in tasks {
        items.push(job(task, plan_id)?);
    }
    Ok(json!({"apiVersion": "v1", "kind": "List", "items": items}))
}

/// For a runner whose devices the cluster may know by another name than the one that is asked for.
pub fn warning(task: &Task<'_>) -> Option<String> {
    if task.job.column.runner.resource.is_some() {
        return None;
    }
    let other = task.labels.other_kubernetes_resource()?;
    let runner = printable(task.job.runner);
    Some(format!(
        "if the device plugin's MIG strategy is `mixed`, give the runner `{runner}` resource = \"{other}\""
    ))
}

fn config_map(task: &Task<'_>, plan_id: &str) -> Result<Value, Mistake> {
    let list = list::write(&task.job.tests);
    if list.len() >= MAX_LIST_BYTES {
        return Err(Mistake::new(format!(
            "the list of `{}` is past a ConfigMap's 1 MiB; use more shards",
            task.job.name
        )));
    }
    Ok(json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": metadata(task, plan_id),
        "data": {"tests.jsonl": list},
    }))
}

fn job(task: &Task<'_>, plan_id: &str) -> Result<Value, Mistake> {
    let mut pod = task.template.kubernetes.clone();
    let mut selector = Map::new();
    if let Some((key, value)) = task.labels.wanted() {
        selector.insert(format!("{KUBERNETES_PREFIX}{key}"), value.into());
    }
    merge(&mut pod, "nodeSelector", selector);
    prepend(&mut pod, "containers", container(task)?);
    prepend(
        &mut pod,
        "volumes",
        json!({"name": "hwpolicy", "configMap": {"name": name(task, plan_id)}}),
    );
    pod.insert("restartPolicy".into(), "Never".into());
    Ok(json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata(task, plan_id),
        "spec": {"backoffLimit": 0, "template": {"spec": pod}},
    }))
}

fn container(task: &Task<'_>) -> Result<Value, Mistake> {
    let Some(image) = &task.template.image else {
        return Err(Mistake::new("Kubernetes needs an `image` in the fleet's [template]"));
    };
    let mut limits = Map::new();
    match &task.job.column.runner.resource {
        Some(resource) => {
            limits.insert(resource.clone(), task.labels.card_count().into());
        }
        None => {
            for (resource, count) in task.labels.kubernetes_resources() {
                if resource.is_empty() {
                    return Err(Mistake::new(format!(
                        "give the runner `{}` a `resource`, which is what Kubernetes calls its devices",
                        task.job.runner
                    )));
                }
                limits.insert(resource, count.into());
            }
        }
    }
    let mut container = task.template.container.clone();
    let mut resources =
        container.get("resources").and_then(Value::as_object).cloned().unwrap_or_default();
    merge(&mut resources, "limits", limits);
    if let Some(cpus) = task.job.column.runner.cpus {
        merge(&mut resources, "requests", Map::from_iter([("cpu".into(), cpus.get().into())]));
    }
    container.insert("name".into(), "tests".into());
    container.insert("image".into(), image.clone().into());
    // Kubernetes would fill in `$(NAME)` itself.
    container.insert("command".into(), json!([task.shell, "-ec", task.script.replace('$', "$$")]));
    prepend(
        &mut container,
        "env",
        json!({"name": "HWPOLICY_TESTS", "value": "/hwpolicy/tests.jsonl"}),
    );
    prepend(&mut container, "volumeMounts", json!({"name": "hwpolicy", "mountPath": "/hwpolicy"}));
    container.insert("resources".into(), resources.into());
    Ok(container.into())
}

/// Of the Job, and of its ConfigMap.
fn name(task: &Task<'_>, plan_id: &str) -> String {
    let separator = if plan_id.is_empty() { "" } else { "-" };
    format!("hwpolicy-{}{separator}{plan_id}", task.job.name)
}

fn metadata(task: &Task<'_>, plan_id: &str) -> Value {
    let labels = json!({"app.kubernetes.io/managed-by": "hwpolicy", "hwpolicy/plan": plan_id});
    json!({"name": name(task, plan_id), "labels": labels})
}

/// Puts our item before those of a list in the template.
fn prepend(object: &mut Map<String, Value>, key: &str, ours: Value) {
    let mut items = object.get(key).and_then(Value::as_array).cloned().unwrap_or_default();
    items.insert(0, ours);
    object.insert(key.into(), items.into());
}
