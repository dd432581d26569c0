//! Where a board's MIG profiles and partition modes come from.

use serde_json::{Value, json};

use crate::drivers::NVML;
use crate::support::{Scratch, column};

/// The `all-balanced` layout of NVIDIA's mig-parted, with the PCI ids that it gives each for.
const BALANCED: &[(&str, &str)] = &[
    ("2941", "1g.23gb,1g.23gb,2g.47gb,3g.93gb"),
    ("31c2", "1g.35gb,1g.35gb,2g.70gb,3g.139gb"),
    ("2bb5", "1g.24gb,1g.24gb,2g.48gb"),
    ("2901", "1g.23gb,1g.23gb,2g.45gb,3g.90gb"),
    ("3182", "1g.34gb,1g.34gb,2g.67gb,3g.135gb"),
    ("2348", "1g.18gb,1g.18gb,2g.36gb,3g.72gb"),
    ("2335 233b", "1g.18gb,1g.18gb,2g.35gb,3g.71gb"),
    ("2321 233a", "1g.12gb,1g.12gb,2g.24gb,3g.47gb"),
    ("2330 2331 2322 2324 20b2 20b5 20f3 20f5", "1g.10gb,1g.10gb,2g.20gb,3g.40gb"),
    ("20b0 20b1 20f1 20f6", "1g.5gb,1g.5gb,2g.10gb,3g.20gb"),
    ("20b7", "1g.6gb,1g.6gb,2g.12gb"),
    ("2342 233d 20b6 2329", "1g.12gb,1g.12gb,2g.24gb,3g.48gb"),
];

fn with_device(device: Value) -> Scratch {
    Scratch::new().machine(json!({"devices": [device]}))
}

#[test]
fn mig_parteds_balanced_layout_fills_each_of_its_boards() {
    for (ids, layout) in BALANCED {
        for id in ids.split(' ') {
            let scratch = with_device(json!({"platform": "cuda", "pci_id": format!("10de:{id}")}));
            let plan = scratch.run(&format!("plan --json --mig {layout}")).exits(0).json();
            assert_eq!(plan["remainder"], 0, "{id}");
        }
    }
}

#[test]
fn recorded_profiles_outrank_the_catalogue() {
    let h100 = |profiles: &str| {
        with_device(
            json!({"platform": "cuda", "name": "H100", "facts": {"mig_profiles": profiles}}),
        )
    };
    let scratch =
        h100("2g.22gb id=31 sms=40 size=2 starts=0,2; 1g.11gb id=30 sms=20 size=1 starts=3");
    let plan = scratch.run("plan --json --mig 2g.22gb,1g.11gb").exits(0).json();
    assert_eq!(column(plan["groups"].clone(), "sms"), json!([40, 20]));
    assert_eq!(plan["commands"][1], "sudo nvidia-smi mig -i 0 -cgi 31:0,30:3 -C");
    scratch.run("plan --mig 1g.10gb").exits(1).says("profiles are 1g.11gb, 2g.22gb");

    for damaged in
        ["1g.11gb", "1g.11gb id=30 sms=20 size=2 starts=7", "x id=1 sms=1 size=0 starts=0"]
    {
        h100(damaged).run("plan --mig 1g.11gb").exits(2).says("facts.mig_profiles");
    }
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_live_gpu_lists_its_own_profiles_or_none() {
    let modes = |behaviour| {
        let scratch = Scratch::new().driver(NVML, behaviour);
        scratch.run("plan --json --platform cuda --modes").exits(0).json()["modes"].clone()
    };
    assert_eq!(modes("profiles"), json!(["1g.11gb", "2g.22gb", "3g.33gb"]));
    assert_eq!(modes("mig profiles"), modes("profiles"));
    assert_eq!(modes("")[0], "1g.10gb");
    assert_eq!(modes("profiles half-listed"), modes(""));

    let probed = Scratch::new().driver(NVML, "profiles").probed("cuda");
    let fact = probed["devices"][7]["facts"]["mig_profiles"].as_str().unwrap();
    assert!(fact.ends_with("; 3g.33gb id=32 sms=60 size=3 starts=0,3"), "{fact}");
}

#[test]
fn amds_modes_follow_the_board_and_what_its_driver_offers() {
    let plan = |device: Value, option: &str| {
        with_device(device).run(&format!("plan --json {option}")).exits(0).json()
    };
    let named = |name: &str| json!({"platform": "rocm", "name": name});
    assert_eq!(plan(named("MI308X"), "--mode CPX")["groups"].as_array().unwrap().len(), 4);
    assert_eq!(plan(named("MI355X"), "--mode CPX/NPS1")["groups"].as_array().unwrap().len(), 8);

    let offered =
        json!({"platform": "rocm", "name": "MI300X", "facts": {"memory_modes": "NPS1, NPS4"}});
    let modes = ["SPX/NPS1", "DPX/NPS1", "QPX/NPS1", "QPX/NPS4", "CPX/NPS1", "CPX/NPS4"];
    assert_eq!(plan(offered, "--modes")["modes"], json!(modes));

    let virtual_function = json!({"platform": "rocm", "pci_id": "1002:74b5"});
    for without_switch in [named("MI300A"), virtual_function] {
        let commands = plan(without_switch, "--mode CPX")["commands"].clone();
        assert_eq!(commands, json!(["sudo amd-smi set --gpu 0 --compute-partition CPX"]));
    }
}
