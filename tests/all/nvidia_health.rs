//! Each state of health that NVML can report, from the fake driver to the verdict and the advice.

use serde_json::{Value, json};

use crate::drivers::{CUDA, NVML};
use crate::support::{Scratch, column, repository};

/// Eight H100s, of which GPU 1 is in this state. Reading health must never start CUDA.
fn with_state(state: &str) -> Scratch {
    Scratch::new().driver(CUDA, "").driver(NVML, &format!("{state} no-cuinit"))
}

fn checkups(scratch: &Scratch, exit: i32) -> Value {
    scratch.run("doctor --json --platform cuda").exits(exit).json()["devices"].clone()
}

#[track_caller]
fn assert_advises(checkup: &Value, advice: &str) {
    let remedy = checkup["ailments"][0]["remedy"].as_str().unwrap_or_default();
    assert!(remedy.contains(advice), "{checkup}");
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_sick_gpu_is_broken_and_keeps_its_number() {
    let reset = "--id=GPU-00000001-0000-0000-0000-000000000000 --gpu-reset";
    for (state, reason, advice) in [
        ("ask-reset", "asks for a reset", reset),
        ("wedged", "asks for a reset", reset),
        ("ask-reboot", "asks for a reboot", "reboot the machine"),
        ("ask-drain", "drained", "let the jobs on it end"),
        ("ask-p2p", "drained", "let the jobs on it end"),
        ("ask-newer", "`number 9`", "manual"),
        ("remap-failed", "failed to remap", "replaced"),
        ("fabric-waiting", "not started to join", "nvidia-fabricmanager"),
        ("fabric-joining", "still joining", "nvidia-fabricmanager"),
        ("fabric-failed", "fabric failed", "nvidia-fabricmanager"),
        ("fabric-joining older", "still joining", "nvidia-fabricmanager"),
        ("prohibited", "prohibited", "--compute-mode=DEFAULT"),
        ("fell-off", "the GPU is lost", "dmesg"),
    ] {
        let scratch = with_state(state);
        let others = scratch.run("eval --json --platform cuda 'count >= 7'").exits(0).json();
        assert_eq!(others["devices"], json!([0, 2, 3, 4, 5, 6, 7]), "{state}");
        scratch.run("eval --platform cuda 'count >= 8'").exits(99).says(reason);
        scratch.run("eval --platform cuda 'count >= 9'").exits(77);
        let checkups = checkups(&scratch, 99);
        assert_eq!([&checkups[0]["health"], &checkups[1]["health"]], ["working", "broken"]);
        assert_advises(&checkups[1], advice);
    }
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn contained_memory_errors_are_a_warning() {
    for (state, reason, advice) in [
        ("remap-pending", "remap of bad memory is pending", "--gpu-reset"),
        ("remap-pending turing", "remap of bad memory is pending", "--gpu-reset"),
        ("ecc", "2 uncorrected ECC errors", "diagnostics"),
    ] {
        let scratch = with_state(state);
        scratch.run("eval --platform cuda 'count == 8'").exits(0).says(reason);
        let checkups = checkups(&scratch, 0);
        assert_eq!(checkups[1]["health"], "warning", "{state}");
        assert_advises(&checkups[1], advice);
    }
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn other_states_are_facts_that_break_nothing() {
    for (state, key, fact) in [
        ("exclusive", "compute_mode", json!("exclusive")),
        ("busy", "processes", json!(3)),
        ("throttled", "throttle_reasons", json!(8)),
        ("throttled older", "throttle_reasons", json!(8)),
        ("narrow", "pcie_width", json!(4)),
        ("vgpu", "virtualization", json!("vgpu")),
        ("older", "recovery_action", Value::Null),
        ("turing", "fabric", Value::Null),
    ] {
        let scratch = with_state(state);
        scratch.run("eval --platform cuda 'count == 8'").exits(0);
        let checkup = &checkups(&scratch, 0)[1];
        assert_eq!((&checkup["facts"][key], &checkup["health"]), (&fact, &json!("working")));
    }
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_busy_or_exclusive_gpu_has_its_words() {
    let chosen = |state, needs| {
        let ran = with_state(state).run(&format!("eval --json --platform cuda '{needs}'"));
        ran.exits(0).json()["devices"].clone()
    };
    assert_eq!(chosen("exclusive", "exclusive"), json!([1]));
    assert_eq!(chosen("busy", "not idle"), json!([1]));
    assert_eq!(chosen("neighbour", "idle"), json!([0, 2, 3, 4, 5, 6, 7]));
    assert_eq!(chosen("mig busy", "idle"), json!([1]));
    with_state("busy").run("doctor --platform cuda").exits(0).says("3 processes");
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_query_that_fails_leaves_its_fact_unknown() {
    for state in ["unsupported", "refused", "unexplained"] {
        let scratch = with_state(state);
        scratch.run("eval --platform cuda 'count == 8'").exits(0);
        scratch.run("eval --platform cuda idle").exits(99);
        assert_eq!(column(checkups(&scratch, 0), "health"), json!(vec!["unknown"; 8]), "{state}");
    }
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn every_instance_of_a_sick_gpu_is_broken() {
    let checkups = checkups(&with_state("mig ask-reset"), 99);
    assert_eq!(column(checkups.clone(), "health"), json!(["broken", "broken"]));
    assert_advises(&checkups[1], "--id=GPU-00000000-");
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn health_takes_at_most_a_dozen_calls_a_gpu() {
    for state in ["count-calls", "count-calls older", "count-calls turing"] {
        let scratch = with_state(state);
        scratch.probed("cuda");
        let calls = std::fs::read_to_string(scratch.path("calls")).unwrap();
        let of_first_gpu = calls.lines().filter(|gpu| *gpu == "0").count();
        assert_eq!((of_first_gpu, calls.lines().count()), (10, 80), "{state}");
    }
}

/// An embedder's library may be older than the `hwpolicy` that it finds on the path.
#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_child_gives_facts_only_to_a_library_that_asks() {
    let script = "import socket, subprocess, sys
ours, theirs = socket.socketpair()
subprocess.run(['hwpolicy', '--probe-child-1', 'cuda', '.', *sys.argv[1:]], stdin=theirs, check=True)
print(ours.makefile().readline())";
    let scratch = with_state("").file("ask.py", script);
    let first_device = |more| {
        scratch.shell(&format!("python3 ask.py {more}")).exits(0).json()["devices"][0].clone()
    };
    assert_eq!(first_device("facts")["facts"]["fabric"], "completed");
    assert!(first_device("").as_object().is_some_and(|device| !device.contains_key("facts")));
}

/// The script's other checks need a real GPU, so this calls just these two.
#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn the_hardware_check_tells_when_a_fact_differs_from_nvidia_smi() {
    let script = "import hardware
hardware.the_machines_facts_match_the_driver_and_the_system()
hardware.each_gpus_facts_match_nvidia_smi()";
    let check = |state| {
        with_state(state)
            .file("check.py", script)
            .file("proc/meminfo", "MemTotal: 1024 kB")
            .first_on_path(&repository().join("tests/drivers"))
            .env("PYTHONPATH", repository().join("tests"))
            .shell("python3 -B check.py hwpolicy")
    };
    check("").exits(0);
    check("remap-pending narrow").exits(1).says("pcie_width of 1 is 16, not 4; remap_pending of 1");
}
