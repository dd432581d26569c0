//! A plan as Kubernetes Jobs, each with its test list in a ConfigMap.

use serde_json::{Map, Value, json};

use super::labels::KUBERNETES_PREFIX;
use super::list;
use super::schedulers::{Task, merge};
use crate::error::Mistake;

/// A ConfigMap holds at most 1 MiB, its own keys included.
const MAX_LIST_BYTES: usize = 1_000_000;

/// The ConfigMaps come first, so that no Job starts without its list.
pub fn document(tasks: &[Task<'_>]) -> Result<Value, Mistake> {
    let mut items = Vec::new();
    for task in tasks {
        items.push(config_map(task)?);
    }
    for task in tasks {
        items.push(job(task)?);
    }
    Ok(json!({"apiVersion": "v1", "kind": "List", "items": items}))
}

fn config_map(task: &Task<'_>) -> Result<Value, Mistake> {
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
        "metadata": metadata(task),
        "data": {"tests.jsonl": list},
    }))
}

fn job(task: &Task<'_>) -> Result<Value, Mistake> {
    let mut pod = task.template.kubernetes.clone();
    let mut selector = Map::new();
    if let Some((key, value)) = task.labels.wanted() {
        selector.insert(format!("{KUBERNETES_PREFIX}{key}"), value.into());
    }
    merge(&mut pod, "nodeSelector", selector);
    prepend(&mut pod, "containers", container(task)?);
    prepend(&mut pod, "volumes", json!({"name": "hwpolicy", "configMap": {"name": name(task)}}));
    pod.insert("restartPolicy".into(), "Never".into());
    Ok(json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata(task),
        "spec": {"backoffLimit": 0, "template": {"spec": pod}},
    }))
}

fn container(task: &Task<'_>) -> Result<Value, Mistake> {
    let Some(image) = &task.template.image else {
        return Err(Mistake::new("Kubernetes needs an `image` in the fleet's [template]"));
    };
    let usual_resource = task.labels.scheduler_names().map(|names| names.kubernetes_resource);
    let mut limits = Map::new();
    if let Some(resource) = task.job.column.runner.resource.as_deref().or(usual_resource) {
        limits.insert(resource.into(), task.labels.count.into());
    }
    Ok(json!({
        "name": "tests",
        "image": image,
        // Kubernetes would fill in `$(NAME)` itself.
        "command": ["sh", "-ec", task.script.replace('$', "$$")],
        "env": [{"name": "HWPOLICY_TESTS", "value": "/hwpolicy/tests.jsonl"}],
        "volumeMounts": [{"name": "hwpolicy", "mountPath": "/hwpolicy"}],
        "resources": {"limits": limits},
    }))
}

/// Of the Job, and of its ConfigMap.
fn name(task: &Task<'_>) -> String {
    format!("hwpolicy-{}", task.job.name)
}

fn metadata(task: &Task<'_>) -> Value {
    json!({"name": name(task), "labels": {"app.kubernetes.io/managed-by": "hwpolicy"}})
}

/// Puts our item before those of a list in the template.
fn prepend(pod: &mut Map<String, Value>, key: &str, ours: Value) {
    let mut items = pod.get(key).and_then(Value::as_array).cloned().unwrap_or_default();
    items.insert(0, ours);
    pod.insert(key.into(), items.into());
}
