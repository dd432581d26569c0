//! What planned jobs ask of their scheduler.

use std::fs;

use serde_json::{Value, json};

use crate::support::Scratch;

/// One runner, with one test that needs any of its devices. `more` is TOML for the runner's entry,
/// and then, after a `|`, for the top of the file.
fn fleet(machine: &str, more: &str) -> Scratch {
    let head = "tests = 'all.jsonl'\ntemplate.image = 'i'\ntemplate.command = 'true'";
    let (runner, template) = more.split_once('|').unwrap_or((more, ""));
    let toml =
        format!("{head}\n{template}\n[[runner]]\nname = 'r'\nmachine = '{machine}'\n{runner}");
    Scratch::new().file("fleet.toml", toml).file("all.jsonl", r#"{"id": "t", "needs": "not cpu"}"#)
}

fn pod(scratch: &Scratch) -> Value {
    let mut plan = scratch.run("fleet plan fleet.toml --format kubernetes").exits(0).json();
    plan["items"][1]["spec"]["template"]["spec"].take()
}

fn batch_script(scratch: &Scratch) -> String {
    scratch.run("fleet plan fleet.toml --format slurm").exits(0);
    fs::read_to_string(scratch.path("hwpolicy-plan/r-1.sbatch")).unwrap()
}

#[test]
fn a_job_asks_for_its_runners_own_resource_and_cards() {
    for (machine, limits, cards) in [
        ("2xB60", json!({"gpu.intel.com/xe": 2}), 2),
        ("A770", json!({"gpu.intel.com/i915": 1}), 1),
        ("2xFlex 170", json!({"gpu.intel.com/i915": 2}), 2),
        ("2xMax 1100", json!({"gpu.intel.com/i915": 2}), 2),
        ("8xMax 1550", json!({"gpu.intel.com/i915": 4}), 4),
        ("Ascend310P3", json!({"huawei.com/Ascend310P": 1}), 1),
        ("2xatlas-a5", json!({"huawei.com/npu": 2}), 2),
        ("8xatlas-a2", json!({"huawei.com/Ascend910": 8}), 8),
        ("8xGaudi2", json!({"habana.ai/gaudi": 8}), 8),
        ("v3-8", json!({"google.com/tpu": 4}), 4),
        ("2xL4,H100", json!({"nvidia.com/gpu": 3}), 3),
        ("L4,MI300X", json!({"nvidia.com/gpu": 1, "amd.com/gpu": 1}), 2),
        ("H100,H100 MIG 1g.10gb", json!({"nvidia.com/gpu": 1, "nvidia.com/mig-1g.10gb": 1}), 2),
    ] {
        let scratch = fleet(machine, "");
        assert_eq!(pod(&scratch)["containers"][0]["resources"]["limits"], limits, "{machine}");
        assert!(batch_script(&scratch).contains(&format!("--gres=gpu:{cards}\n")), "{machine}");
        let export = format!("export slurm --machine '{machine}' --node n --files /dev/x");
        scratch.run(&export).says(&format!("Gres=gpu:{cards} "));
    }
    let sliced = fleet("2xH100 MIG 3g.40gb", "");
    sliced.run("fleet plan fleet.toml --format kubernetes").says("\"nvidia.com/mig-3g.40gb\"");

    let tile = |card: u32| json!({"platform": "xpu", "pci_address": format!("0000:0{card}:00.0")});
    let tiles = Scratch::new().machine(json!({"devices": [tile(1), tile(1), tile(2), tile(2)]}));
    tiles.run("export slurm --node n").says("Gres=gpu:2 ");
}

#[test]
fn a_job_for_unlike_devices_asks_for_that_mix_which_no_other_node_offers() {
    let scratch = fleet("2xL4,H100", "");
    assert!(batch_script(&scratch).contains("--constraint=2xl4.1xh100\n"));
    let features =
        |machine| scratch.run(&format!("export slurm --node n --machine {machine}")).stdout;
    assert!(features("2xL4,H100").contains("Features=cuda,2xl4.1xh100\n"));
    assert!(!features("H100,2xL4").contains("2xl4.1xh100"));

    let long = fleet(&["L4,H100"; 12].join(","), "");
    let selector = pod(&long)["nodeSelector"].take();
    assert!(
        selector.as_object().unwrap().values().all(|value| value.as_str().unwrap().len() <= 63)
    );
}

#[test]
fn each_kubernetes_plan_has_names_of_its_own() {
    let scratch = fleet("L4", "");
    let name = |options: &str| {
        let plan =
            scratch.run(&format!("fleet plan fleet.toml --format kubernetes {options}")).json();
        let volume = &plan["items"][1]["spec"]["template"]["spec"]["volumes"][0];
        assert_eq!(volume["configMap"]["name"], plan["items"][0]["metadata"]["name"]);
        plan["items"][1]["metadata"]["name"].clone()
    };
    assert_ne!(name(""), name(""));
    assert_eq!(name("--plan-id build-7"), "hwpolicy-r-1-build-7");
    assert_eq!(name("--plan-id ''"), "hwpolicy-r-1");
    scratch.run("fleet plan fleet.toml --format kubernetes --plan-id 'A b'").exits(2);
}

#[test]
fn a_job_gets_cpus_memory_and_one_shell() {
    let container = "template.container = { resources.limits.memory = '64Gi', \
                     volumeMounts = [{ name = 'shm', mountPath = '/dev/shm' }] }";
    let scratch = fleet("L4", &format!("cpus = 8|{container}"));
    let container = pod(&scratch)["containers"][0].take();
    assert_eq!(
        container["resources"],
        json!({"limits": {"memory": "64Gi", "nvidia.com/gpu": 1}, "requests": {"cpu": 8}})
    );
    assert_eq!(container["volumeMounts"][1]["mountPath"], "/dev/shm");
    assert_eq!(container["command"][0], "bash");
    let script = batch_script(&scratch);
    assert!(script.starts_with("#!/bin/bash\n") && script.contains("--cpus-per-task=8\n"));

    assert!(batch_script(&fleet("L4", "")).contains("#SBATCH --exclusive\n"));
    let script = batch_script(&fleet("L4", "|template.slurm = ['-c 4']\ntemplate.shell = 'sh'"));
    assert!(script.starts_with("#!/bin/sh\n") && !script.contains("--exclusive"));
}

#[test]
fn a_plan_replaces_the_last_one_and_nothing_else() {
    let tests = ["a", "b", "c"].map(|id| format!("{}\n", json!({"id": id, "needs": "L4"})));
    let scratch = fleet("L4", "").file("all.jsonl", tests.concat()).file("out/own-1.jsonl", "");
    scratch.run("fleet plan fleet.toml --format slurm --out out --shards 3").exits(0);
    scratch.run("fleet plan fleet.toml --format slurm --out out").exits(0);
    assert_eq!(scratch.shell("ls out").stdout, "own-1.jsonl\nr-1.jsonl\nr-1.sbatch\n");
}
