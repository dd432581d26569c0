//! Verdicts follow what CUDA lists under MIG, and leases reach every instance.

use serde_json::{Value, json};

use crate::support::{Scratch, column};

/// A whole A100, and an A30 with a small GPU instance and a large one of two compute instances.
fn snapshot(driver: Option<&str>) -> Value {
    let instance = |number: u32, ids: &str, memory_mib: u32| {
        json!({"platform": "cuda", "name": "NVIDIA A30", "uuid": format!("MIG-{number}"),
            "parent": "GPU-b", "partition": "MIG", "instance": ids, "memory_mib": memory_mib})
    };
    let whole = json!({"platform": "cuda", "name": "NVIDIA A100 80GB PCIe", "uuid": "GPU-a"});
    let devices =
        [whole, instance(1, "1/0", 6000), instance(2, "2/0", 12000), instance(3, "2/1", 12000)];
    match driver {
        Some(version) => json!({"devices": devices, "driver": {"cuda": version}}),
        None => json!({"devices": devices}),
    }
}

fn machine(driver: Option<&str>) -> Scratch {
    Scratch::new().env("HWPOLICY_LOCK_DIR", "locks").machine(snapshot(driver))
}

const DRIVERS: [Option<&str>; 3] = [Some("565.57.01"), Some("570.86.15"), None];

#[test]
fn what_cuda_lists_depends_on_the_driver() {
    for (request, verdicts) in [
        ("eval cuda", ["run", "run", "run"]),
        ("eval A100", ["skip", "run", "undecided"]),
        ("eval 'A30 and memory >= 10GB'", ["skip", "run", "undecided"]),
        ("eval 'total == 1'", ["run", "skip", "undecided"]),
        ("eval 'total == 3'", ["skip", "run", "undecided"]),
        ("eval 'total == 4 or count >= 2'", ["skip", "skip", "skip"]),
        ("eval --among 0 A100", ["run", "run", "run"]),
        ("eval --among 3 'memory >= 10GB'", ["run", "run", "run"]),
        ("marks --res cuda=H100 --cards 2", ["skip", "run", "undecided"]),
        ("marks --res cuda=H100 --cards 4", ["skip", "skip", "skip"]),
    ] {
        for (driver, verdict) in DRIVERS.into_iter().zip(verdicts) {
            let answer = machine(driver).run(&format!("{request} --json")).json();
            assert_eq!(answer["verdict"], verdict, "{request} on {driver:?}: {answer}");
        }
    }
    machine(DRIVERS[0]).run("eval A100").says("3 more that CUDA does not list under MIG");
    machine(None).run("eval A100").says("depends on NVIDIA's driver");
}

#[test]
fn every_instance_and_whole_gpu_is_listed_and_can_be_leased() {
    for driver in DRIVERS {
        let scratch = machine(driver);
        assert_eq!(column(scratch.run("devices --json").rows(), "index"), json!([0, 1, 2, 3]));
        for (needs, shown) in [("A100", "GPU-a\n"), ("A30 and memory >= 10GB", "MIG-2\n")] {
            let ran = scratch.run(&format!("run '{needs}' -- printenv CUDA_VISIBLE_DEVICES"));
            assert_eq!(ran.exits(0).stdout, shown);
        }
    }
    machine(DRIVERS[0]).run("run 'total >= 2' -- true").exits(77).says("under MIG");
}

#[test]
fn a_broken_gpu_that_only_a_lease_would_reach_leaves_the_lease_undecided() {
    let mut snapshot = snapshot(DRIVERS[0]);
    snapshot["devices"][0]["facts"] = json!({"remap_failed": true});
    Scratch::new().machine(snapshot).run("run A100 -- true").exits(99).says("failed to remap");
}
