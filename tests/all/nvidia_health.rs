//! Each state of health that NVML can report, from the fake driver to the verdict and the advice.

use serde_json::{Value, json};

use crate::drivers::{CUDA, NVML};
use crate::support::{Ran, Scratch, column, repository};

/// Eight H100s, of which GPU 1 is in this state. Reading health must never start CUDA.
fn with_state(state: &str) -> Scratch {
    Scratch::new().driver(CUDA, "").driver(NVML, &format!("{state} no-cuinit"))
}

/// Unlike other commands, `doctor` may start CUDA.
fn doctor(scratch: &Scratch, options: &str) -> Ran {
    let allow_cuda = "FAKE_CUDA=$(echo $FAKE_CUDA | sed s/no-cuinit//)";
    scratch.shell(&format!("{allow_cuda} hwpolicy doctor --platform cuda {options}"))
}

fn checkups(scratch: &Scratch, exit: i32) -> Value {
    doctor(scratch, "--json").exits(exit).json()["devices"].clone()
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
    doctor(&with_state("busy"), "").exits(0).says("3 processes");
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

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn doctor_and_an_expectation_see_that_cuda_cannot_start() {
    for (state, code, advice) in [
        ("init-stub", "gave 34", "`stubs` folder"),
        ("init-no-device", "gave 100", "not the driver's own"),
        ("init-not-ready", "gave 802", "nvidia-fabricmanager"),
        ("init-mismatch", "gave 803", "reboot"),
        ("init-unknown", "gave 999", "nvidia_uvm"),
    ] {
        let scratch = Scratch::new().driver(CUDA, "").driver(NVML, state);
        let checkups = checkups(&scratch, 99);
        assert_eq!(column(checkups.clone(), "health"), json!(vec!["broken"; 8]), "{state}");
        assert_advises(&checkups[0], advice);
        scratch.run("eval --platform cuda --expect cuda cuda").exits(99).says(code);
        scratch.run("eval --platform cuda cuda").exits(0);
    }
    let healthy = Scratch::new().driver(CUDA, "").driver(NVML, "");
    healthy.run("eval --platform cuda --expect 'count == 8' cuda").exits(0);
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn doctor_sees_that_libcuda_is_missing() {
    let load_libcuda = "python3 -c \"import ctypes; ctypes.CDLL('libcuda.so.1')\"";
    if Scratch::new().shell(load_libcuda).code == Some(0) {
        return eprintln!("not tested: this machine has a real libcuda, which cannot be hidden");
    }
    let scratch = Scratch::new().driver(NVML, "");
    assert_advises(&checkups(&scratch, 99)[0], "NVIDIA_DRIVER_CAPABILITIES");
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn doctor_probes_once() {
    for options in ["", "--expect cuda"] {
        let scratch = with_state("count-calls");
        doctor(&scratch, options).exits(0);
        let calls = std::fs::read_to_string(scratch.path("calls")).unwrap();
        assert_eq!(calls.lines().count(), 80, "{options}");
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

    // Without facts it could not tell a lost GPU from a working one.
    let report = with_state("lost").file("ask.py", script).shell("python3 ask.py").exits(0).json();
    assert_eq!(report["devices"].as_array().unwrap().len(), 7);
    assert_eq!(report["devices"][3]["links"], json!([4, 5, 6]));
    assert!(report["faults"][0].as_str().unwrap().starts_with("device 3: the GPU is lost"));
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
