//! The variables that a lease gives its command.

use serde_json::{Value, json};

use crate::run::on;
use crate::support::Scratch;

/// The masks that `run OPTIONS` sets, for a job that came with the variables `env`.
fn masks(devices: &Value, env: &str, options: &str) -> String {
    let listed =
        "grep -E '_VISIBLE_|AFFINITY|SELECTOR' | sed 's/_VISIBLE_DEVICES//' | sort | xargs";
    let script = format!("set -o pipefail; {env} hwpolicy run {options} -- env | {listed}");
    on("").machine(json!({"devices": devices})).shell(&script).exits(0).stdout.trim().into()
}

fn four(platform: &str, name: &str) -> Value {
    let device = |at| json!({"platform": platform, "name": name, "uuid": format!("GPU-{at}"), "links": [at ^ 2]});
    (0..4).map(device).collect()
}

#[test]
fn nvidia_gets_numbers_wherever_they_are_exact() {
    let alike = four("cuda", "H100");
    let with = |at: usize, key: &str, value: Value| {
        let mut devices = alike.clone();
        devices[at][key] = value;
        devices
    };
    let unlike = with(0, "name", json!("L4"));
    let lost = with(1, "facts", json!({"error": "GPU is lost"}));
    let mut mig = with(3, "parent", json!("GPU-3"));
    (mig[3]["uuid"], mig[3]["partition"]) = (json!("MIG-3"), json!("1g.10gb"));

    for (devices, env, options, expected) in [
        (&alike, "", "'linked >= 2'", "0,2"),
        (&alike, "", "'count >= 4 or sm_90'", "0"),
        (&alike, "CUDA_VISIBLE_DEVICES=3,0", "cuda", "3"),
        (&alike, "CUDA_VISIBLE_DEVICES=GPU-3,GPU-0", "'count >= 2'", "GPU-3,GPU-0"),
        (&alike, "", "--mask-style strict cuda", "GPU-0"),
        (&alike, "HWPOLICY_MASK_STYLE=Strict CUDA_VISIBLE_DEVICES=2", "cuda", "GPU-2"),
        (&unlike, "", "H100", "GPU-1"),
        (&unlike, "CUDA_VISIBLE_DEVICES=0,2", "H100", "2"),
        (&lost, "", "cuda", "0"),
        (&lost, "", "'count >= 2'", "GPU-0,GPU-2"),
        (&mig, "", "partitioned", "MIG-3"),
        (&mig, "", "'not partitioned'", "GPU-0"),
    ] {
        assert_eq!(masks(devices, env, options), format!("CUDA={expected}"), "{env} {options}");
    }
    let by_address = json!({"devices": unlike, "env": {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}});
    let ran = on("").machine(by_address).run("run H100 -- printenv CUDA_VISIBLE_DEVICES");
    assert_eq!(ran.stdout, "1\n");
    on("L4").env("HWPOLICY_MASK_STYLE", "strikt").run("run cuda -- true").exits(2).says("`strict`");
}

#[test]
fn amd_gets_the_variables_that_the_job_came_with() {
    let devices = four("rocm", "MI300X");
    for (env, expected) in [
        ("", "HIP=0,1"),
        ("HIP_VISIBLE_DEVICES=3,2,1", "HIP=3,2"),
        ("ROCR_VISIBLE_DEVICES=3,2,1", "ROCR=3,2"),
        ("CUDA_VISIBLE_DEVICES=3,2,1", "CUDA=3,2"),
        ("ROCR_VISIBLE_DEVICES=GPU-3,GPU-2,GPU-1", "ROCR=GPU-3,GPU-2"),
        ("HIP_VISIBLE_DEVICES=3,2,1 CUDA_VISIBLE_DEVICES=3,2,1", "CUDA=3,2 HIP=3,2"),
        ("ROCR_VISIBLE_DEVICES=3,2,1 HIP_VISIBLE_DEVICES=1,2", "HIP=0,1 ROCR=2,1"),
        ("ROCR_VISIBLE_DEVICES=3,2,1 CUDA_VISIBLE_DEVICES=1,2", "CUDA=0,1 ROCR=2,1"),
        ("HWPOLICY_MASK_STYLE=strict HIP_VISIBLE_DEVICES=3,2,1", "HIP=0,1 ROCR=3,2"),
        (
            "HWPOLICY_MASK_STYLE=strict ROCR_VISIBLE_DEVICES=3,2,1 CUDA_VISIBLE_DEVICES=1,2",
            "CUDA=0,1 HIP=0,1 ROCR=2,1",
        ),
    ] {
        assert_eq!(masks(&devices, env, "'count >= 2'"), expected, "{env}");
    }
}

#[test]
fn a_cu_mask_counts_what_rocr_leaves() {
    for (variable, gpu) in [("HIP_VISIBLE_DEVICES", 1), ("ROCR_VISIBLE_DEVICES", 0)] {
        let ran =
            on("2xMI300X").env(variable, "1").run("run --share 2 rocm -- printenv HSA_CU_MASK");
        assert_eq!(ran.stdout, format!("{gpu}:0-151\n"));
    }
}

#[test]
fn other_platforms_are_masked_and_hidden() {
    let tile = |card| json!({"platform": "xpu", "pci_address": format!("0000:0{card}:00.0")});
    let plain = |platform| json!(vec![json!({"platform": platform}); 3]);
    let mixed = json!([{"platform": "cuda"}, {"platform": "rocm"}, tile(1)]);
    let composite = "ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE ZE_AFFINITY_MASK=1";
    for (devices, env, needs, expected) in [
        (mixed.clone(), "", "rocm", "CUDA= HIP=0 ZE_AFFINITY_MASK=1"),
        (mixed.clone(), "", "--mask-style strict rocm", "CUDA= HIP=0 ROCR=0 ZE_AFFINITY_MASK=1"),
        // HIP would read the empty CUDA variable, so only both of AMD's will do.
        (mixed, "ROCR_VISIBLE_DEVICES=0", "rocm", "CUDA= HIP=0 ROCR=0 ZE_AFFINITY_MASK=1"),
        (json!([tile(1), tile(1), tile(2), tile(2)]), composite, "xpu", "ZE_AFFINITY_MASK=1.0"),
        (
            plain("xpu"),
            "ONEAPI_DEVICE_SELECTOR=level_zero:1,2",
            "xpu",
            "ONEAPI_DEVICE_SELECTOR=level_zero:0 ZE_AFFINITY_MASK=1",
        ),
        (
            plain("xpu"),
            "ONEAPI_DEVICE_SELECTOR=level_zero:gpu",
            "xpu",
            "ONEAPI_DEVICE_SELECTOR=level_zero:gpu ZE_AFFINITY_MASK=0",
        ),
        (plain("npu"), "ASCEND_RT_VISIBLE_DEVICES=1,2", "'count >= 2'", "ASCEND_RT=1,2"),
        (plain("musa"), "MUSA_VISIBLE_DEVICES=2,0", "musa", "MUSA=2"),
    ] {
        assert_eq!(masks(&devices, env, needs), expected, "{env}");
    }
}

#[test]
fn a_snapshot_is_narrowed_to_the_callers_mask_and_keeps_its_own() {
    let recorded = json!({"devices": four("cuda", "H100"), "env": {"CUDA_VISIBLE_DEVICES": "1,2"}});
    let with = |mask: &str| on("").machine(recorded.clone()).env("CUDA_VISIBLE_DEVICES", mask);
    assert_eq!(with("3,2").run("run cuda -- printenv CUDA_VISIBLE_DEVICES").stdout, "2\n");
    with("3,2").run("run 'count >= 2' -- true").exits(77).says("hidden by CUDA_VISIBLE_DEVICES");
    with("2").run("run --expect 'count == 2' cuda -- true").exits(0);
    with("2").run("run --expect 'count == 1' cuda -- true").exits(99);

    let described: Scratch = on("4xL4").env("CUDA_VISIBLE_DEVICES", "GPU-1234");
    described.run("run cuda -- true").exits(2).says("names devices by UUID");
}
