//! What the catalogue concludes from a name, a PCI id and the probed figures, and where it stops.

use hwpolicy::Outcome;
use hwpolicy::Outcome::{Run, Skip, Undecided};
use serde_json::{Value, json};

use crate::support::{Scratch, engine, judge};

/// Each case is a machine's one device, a requirement and its verdict.
#[track_caller]
fn assert_verdicts(cases: &[(&Value, &str, Outcome)]) {
    let engine = engine();
    for &(device, needs, outcome) in cases {
        let verdict = judge(&engine, json!({"devices": [device]})).eval(needs).unwrap();
        assert_eq!(verdict.outcome, outcome, "{device}: {needs}: {}", verdict.reason);
    }
}

fn named(platform: &str, name: &str) -> Value {
    json!({"platform": platform, "name": name})
}

fn with(device: &Value, keys: Value) -> Value {
    let mut device = device.clone();
    device.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    device
}

#[test]
fn a_range_settles_what_all_of_it_agrees_on() {
    let (a100, rtx_3080) = (named("cuda", "A100"), named("cuda", "RTX 3080"));
    assert_verdicts(&[
        (&a100, "memory >= 40GB", Run),
        (&a100, "memory >= 60GB", Undecided),
        (&a100, "not memory >= 60GB", Undecided),
        (&a100, "memory > 90GB", Skip),
        (&a100, "memory < 90GB", Run),
        (&with(&a100, json!({"memory_mib": 40960})), "memory >= 60GB", Skip),
        (&rtx_3080, "units >= 68", Run),
        (&rtx_3080, "units == 68", Undecided),
        (&rtx_3080, "units != 80", Run),
        (&named("cuda", "Tesla P40"), "memory >= 24GB and memory < 26GB", Run),
        // The size may be that of all the machine's GPUs.
        (&named("cuda", "A100 320GB"), "memory >= 100GB", Undecided),
    ]);
    Scratch::new().run("eval --machine A100 'memory >= 60GB'").says("memory 42.9GB to 85.8GB");
}

#[test]
fn alike_devices_each_have_their_own_range() {
    let devices = [named("cuda", "NVIDIA A10-4Q"), named("cuda", "NVIDIA A10-24Q")];
    let verdict = judge(&engine(), json!({"devices": devices})).eval("memory >= 8GB").unwrap();
    assert_eq!((verdict.outcome, verdict.devices), (Run, vec![1]));
}

#[test]
fn a_share_never_has_its_boards_figures() {
    let mig = named("cuda", "NVIDIA A100-SXM4-40GB MIG 3g.20gb");
    let on_mig = named("cuda", "GRID A100D-1-20C");
    assert_verdicts(&[
        (&mig, "partitioned and memory >= 16GB and units == 42", Run),
        (&mig, "memory >= 30GB", Skip),
        (&on_mig, "partitioned and pcie and memory < 22GB", Run),
        (&named("cuda", "GRID A100D-20C"), "partitioned", Skip),
        (&named("cuda", "NVIDIA A10G-4"), "memory >= 8GB", Skip),
        (&named("cuda", "GRID T4-2B4"), "memory >= 8GB", Skip),
        (&named("cuda", "h100-47"), "memory >= 80GB", Undecided),
        (&named("rocm", "MI300X CPX"), "partitioned and units == 38", Run),
        (&with(&named("rocm", "MI300X"), json!({"units": 76})), "partitioned and MI300X", Run),
        (&with(&named("rocm", "MI300X"), json!({"units": 304})), "partitioned", Skip),
    ]);
}

#[test]
fn a_pci_id_outranks_a_name_until_the_figures_contradict_it() {
    let l20s_id =
        json!({"platform": "cuda", "pci_id": "10de:26ba", "name": "NVIDIA Graphics Device"});
    let mi308x = json!({"platform": "rocm", "pci_id": "1002:74a1", "name": "AMD Instinct MI308X"});
    let modified = json!({"platform": "cuda", "pci_id": "10de:2684", "name": "RTX 4090"});
    assert_verdicts(&[
        (&l20s_id, "L20", Run),
        (&with(&l20s_id, json!({"arch": "sm_90"})), "L20", Skip),
        (&with(&l20s_id, json!({"memory_mib": 81559})), "L20", Undecided),
        (&with(&l20s_id, json!({"units": 132})), "L20", Undecided),
        (&with(&l20s_id, json!({"name": "NVIDIA L20Y"})), "hopper and not L20", Run),
        (&with(&l20s_id, json!({"name": "NVIDIA L20X", "arch": "sm_89"})), "cc == 9.0", Run),
        (&mi308x, "MI300X", Run),
        (&with(&mi308x, json!({"units": 80})), "MI308X", Run),
        (&with(&modified, json!({"memory_mib": 49140})), "rtx-4090", Run),
        (
            &json!({"platform": "rocm", "pci_id": "1002:74a0", "arch": "gfx940"}),
            "MI300A and mfma",
            Run,
        ),
        // A virtual function may be any share of its board.
        (&json!({"platform": "rocm", "pci_id": "1002:73ae", "memory_mib": 8176}), "V620", Run),
        (
            &json!({"platform": "cuda", "pci_id": "10de:25a2", "name": "RTX 3050 Ti Laptop GPU"}),
            "rtx-3050-ti-laptop",
            Run,
        ),
    ]);
}

#[test]
fn figures_settle_a_model_that_an_id_leaves_open() {
    let id = |pci_id: &str, keys| with(&json!({"platform": "rocm", "pci_id": pci_id}), keys);
    assert_verdicts(&[
        (&id("1002:740c", json!({})), "MI250", Undecided),
        (&id("1002:740c", json!({"units": 104})), "MI250", Run),
        (&id("1002:740c", json!({"units": 110})), "MI250X", Run),
        (&id("1002:744c", json!({"units": 84})), "rx-7900-xt", Run),
        (&id("1002:744c", json!({"units": 85})), "rx-7900-xt", Undecided),
        (&id("1002:66a1", json!({"pci_revision": "02", "units": 64})), "MI60", Run),
    ]);
}

#[test]
fn an_id_or_a_name_with_no_model_still_gives_the_architecture() {
    assert_verdicts(&[
        (&json!({"platform": "cuda", "pci_id": "10de:2343"}), "sm_90", Run),
        (&json!({"platform": "rocm", "pci_id": "1002:15bf"}), "gfx1103 and integrated", Run),
        (&json!({"platform": "rocm", "pci_id": "1002:7487"}), "gfx1102", Run),
        (&named("rocm", "AMD Radeon Graphics (gfx1100)"), "gfx1100", Run),
        (&named("rocm", "Advanced Micro Devices, Inc. [AMD/ATI] Phoenix1"), "gfx1103", Run),
        // These only look like newer parts.
        (&named("rocm", "AMD Radeon Vega 10 Graphics"), "gfx900", Undecided),
        (&named("rocm", "AMD Radeon 7800M Series"), "gfx1101", Undecided),
        (&named("cuda", "GK107 [GeForce GT 1030]"), "pascal", Undecided),
    ]);
}

#[test]
fn a_name_that_is_cut_short_may_be_any_that_starts_so() {
    let rtx_4090 = named("cuda", "NVIDIA GeForce RTX 4090 ...");
    assert_verdicts(&[
        (&rtx_4090, "sm_89", Run),
        (&rtx_4090, "rtx-4090", Undecided),
        (&with(&rtx_4090, json!({"memory_mib": 16376})), "rtx-4090-laptop", Run),
        (&named("cuda", "NVIDIA RTX 6000 ..."), "turing", Undecided),
        (&named("cuda", "NVIDIA RTX 6000 Ada Gene…"), "rtx-6000-ada", Run),
        (&named("cuda", "GeForce RTX 208..."), "sm_75", Run),
        (&named("cuda", "NVIDIA A100 80G..."), "A100 and memory >= 80GB and not partitioned", Run),
        (&named("cuda", "NVIDIA A100-SXM4-4..."), "A100 and sxm", Run),
        (&named("cuda", "NVIDIA L40S-4..."), "memory >= 40GB", Undecided),
        (&named("cuda", "NVIDIA A10..."), "A10", Undecided),
    ]);
}

#[test]
fn a_form_comes_from_the_board_or_else_the_name() {
    assert_verdicts(&[
        (&named("cuda", "NVIDIA H100 80GB HBM3"), "sxm and not pcie", Run),
        (&named("cuda", "NVIDIA H100 NVL"), "pcie and not sxm", Run),
        (&named("cuda", "NVIDIA H100"), "sxm", Undecided),
        (&named("cuda", "H100-NVLINK"), "pcie", Undecided),
        (&named("cuda", "NVIDIA L4"), "pcie", Run),
        (&named("cuda", "NVIDIA GH200 480GB"), "sxm or pcie", Skip),
        (&named("cuda", "NVIDIA Z900 SXM9"), "sxm", Run),
        (&named("rocm", "MI300X"), "sxm or pcie", Skip),
        (&named("cuda", "NVIDIA GB10"), "integrated", Run),
        (&with(&named("cuda", "NVIDIA GB10"), json!({"integrated": false})), "integrated", Skip),
    ]);
}

#[test]
fn features_are_known_beyond_nvidia_and_amd() {
    assert_verdicts(&[
        (&named("npu", "Ascend910B3"), "bf16 and not fp8", Run),
        (&named("npu", "Ascend310P3"), "bf16", Skip),
        (&named("npu", "Ascend950DT_9582"), "fp8 and fp4", Run),
        (&named("npu", "Atlas 200I DK A2"), "bf16", Undecided),
        (&named("hpu", "HL-225B"), "gaudi2 and memory < 110GB", Run),
        (&named("mps", "Apple M3 Max 128GB"), "memory >= 128GB", Run),
        (&named("hpu", "GAUDI"), "bf16 and not fp8", Run),
        (&named("hpu", "HL-325L"), "gaudi3 and fp8", Run),
        (&named("hpu", "GAUDI2"), "tf32", Undecided),
        (&named("tpu", "TPU v5"), "tpu-v5p and sparsecore and tpu_generation == 5", Run),
        (&named("tpu", "TPU7x"), "fp8_ocp and not tpu_int8", Run),
        (&named("tpu", "TPU v3"), "bf16", Undecided),
        (&named("cuda", "H100"), "tpu_generation >= 2 or sparsecore", Skip),
        (&named("mps", "Apple M3 Max"), "fp8", Undecided),
        (&json!({"platform": "rocm", "arch": "gfx1250"}), "v_fmac_f16 and HasPRNG", Run),
    ]);
}

#[test]
fn a_reason_says_when_memory_just_misses_the_size_on_the_box() {
    let t4 = json!({"devices": [{"platform": "cuda", "name": "Tesla T4", "memory_mib": 15079}]});
    let judge = judge(&engine(), t4);
    let reason = |needs| judge.eval(needs).unwrap().reason;
    assert!(reason("memory >= 16GB").ends_with("15.8GB (sold as 16GB)"));
    assert!(reason("memory >= 16GiB").ends_with("(sold as 16GB)"));
    assert!(reason("memory >= 24GB").ends_with("15.8GB"));
    assert!(reason("memory < 8GB").ends_with("15.8GB"));
}
