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
