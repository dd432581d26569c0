//! Each vendor's reading of its variables, on four devices.

use serde_json::{Value, json};

use crate::support::{engine, judge};

#[test]
fn each_runtime_has_its_own_edges() {
    let engine = engine();
    let cases: &[(&str, Value, &[u32])] = &[
        ("cuda", json!({"CUDA_VISIBLE_DEVICES": ""}), &[]),
        ("cuda", json!({"CUDA_VISIBLE_DEVICES": "2, 0,9,1"}), &[2, 0]),
        ("cuda", json!({"CUDA_VISIBLE_DEVICES": "1,1"}), &[]),
        ("cuda", json!({"CUDA_VISIBLE_DEVICES": "GPU-a3,GPU-a,0"}), &[3]),
        ("cuda", json!({"ROCR_VISIBLE_DEVICES": "0"}), &[0, 1, 2, 3]),
        ("rocm", json!({"ROCR_VISIBLE_DEVICES": "0x1,1,2"}), &[1]),
        ("rocm", json!({"HIP_VISIBLE_DEVICES": "1,1,2, 3"}), &[1, 2]),
        ("rocm", json!({"ROCR_VISIBLE_DEVICES": "3,2", "HIP_VISIBLE_DEVICES": "1"}), &[2]),
        ("rocm", json!({"ROCR_VISIBLE_DEVICES": "2", "CUDA_VISIBLE_DEVICES": "2"}), &[]),
        ("rocm", json!({"HIP_VISIBLE_DEVICES": "0", "CUDA_VISIBLE_DEVICES": "2"}), &[0]),
        ("xpu", json!({"ZE_AFFINITY_MASK": ""}), &[0, 1, 2, 3]),
        ("xpu", json!({"ZE_AFFINITY_MASK": "3,9,1"}), &[1, 3]),
        ("xpu", json!({"ONEAPI_DEVICE_SELECTOR": "LEVEL_ZERO:3,9,1"}), &[1, 3]),
        ("xpu", json!({"ONEAPI_DEVICE_SELECTOR": "*:gpu;!level_zero:0"}), &[1, 2, 3]),
        ("xpu", json!({"ONEAPI_DEVICE_SELECTOR": "!opencl:*"}), &[0, 1, 2, 3]),
        ("xpu", json!({"ONEAPI_DEVICE_SELECTOR": "opencl:gpu;level_zero:cpu"}), &[]),
        ("xpu", json!({"ONEAPI_DEVICE_SELECTOR": ""}), &[0, 1, 2, 3]),
        ("xpu", json!({"ONEAPI_DEVICE_SELECTOR": "level_zero:1", "ZE_AFFINITY_MASK": "2,3"}), &[3]),
        ("npu", json!({"ASCEND_RT_VISIBLE_DEVICES": "1,3"}), &[1, 3]),
        ("npu", json!({"ASCEND_RT_VISIBLE_DEVICES": "3,1"}), &[]),
        ("musa", json!({"MUSA_VISIBLE_DEVICES": "3,1"}), &[3, 1]),
    ];
    for (platform, env, visible) in cases {
        let devices = (0..4).map(|at| json!({"platform": platform, "uuid": format!("GPU-a{at}")}));
        let judge = judge(&engine, json!({"devices": devices.collect::<Value>(), "env": env}));
        assert_eq!(judge.visible(), *visible, "{platform} with {env}");
    }
}

#[test]
fn a_selector_counts_cards_or_tiles_as_the_driver_lists_them() {
    let tile = |at| json!({"platform": "xpu", "pci_address": format!("0000:0{}:00.0", at / 2)});
    let devices: Value = (0..4).map(tile).collect();
    let cases: &[(&str, &str, &[u32])] = &[
        ("FLAT", "level_zero:1", &[1]),
        ("FLAT", "level_zero:1.0", &[]),
        ("COMPOSITE", "level_zero:1", &[2, 3]),
        ("COMPOSITE", "level_zero:*.1", &[1, 3]),
    ];
    for (hierarchy, selector, visible) in cases {
        let env =
            json!({"ZE_FLAT_DEVICE_HIERARCHY": hierarchy, "ONEAPI_DEVICE_SELECTOR": selector});
        assert_eq!(
            judge(&engine(), json!({"devices": devices, "env": env})).visible(),
            *visible,
            "{env}"
        );
    }
}

#[test]
fn a_selector_that_sycl_fails_on_is_no_skip() {
    for selector in ["0", "level_zero:", "level-zero:0", "level_zero:gpu0"] {
        let env = json!({"ONEAPI_DEVICE_SELECTOR": selector});
        let judge = judge(&engine(), json!({"devices": [{"platform": "xpu"}], "env": env}));
        let verdict = judge.eval("xpu").unwrap();
        assert_eq!(verdict.outcome, hwpolicy::Outcome::Undecided);
        assert!(verdict.reason.contains("ONEAPI_DEVICE_SELECTOR"), "{verdict:?}");
    }
}
