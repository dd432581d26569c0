//! Names as other projects give them, and the tuning key.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::support::{Scratch, column, engine, judge};

fn names(scheme: &str, inputs: &[&str]) -> Value {
    let named = judge(&engine(), json!({"devices": []})).name(scheme, inputs).unwrap();
    column(serde_json::to_value(named).unwrap(), "name")
}

#[test]
fn helion_cuts_only_the_endings_that_it_lists() {
    assert_eq!(
        names(
            "helion",
            &["NVIDIA A100-SXM4-80GB", "NVIDIA GH200 480GB", " NVIDIA H100 PCIe", "A/É\t"]
        ),
        json!(["nvidia_a100", "nvidia_gh200_480gb", "_nvidia_h100_pcie", "a/é\t"])
    );
    Scratch::new().run("name --scheme helion ' '").exits(2).says("empty");
}

#[test]
fn the_later_schemes_differ_where_their_projects_changed() {
    assert_eq!(
        names("helion-0.35", &["NVIDIA  H100 - PCIe", "A/B"]),
        json!(["nvidia_h100", "a_b"])
    );
    let kinds = ["NVIDIA Tesla T4", "xTesla T4", "NVIDIA VR200"];
    assert_eq!(names("jax-0.11", &kinds), json!(["T4", null, null]));

    let of = |scheme: &str, machine: &str| {
        Scratch::new().run(&format!("name --json --scheme {scheme} --machine '{machine}'")).json()
    };
    assert_eq!(of("jax-0.11", "NVIDIA L40S")["cc"], 89);
    assert_eq!(of("jax-0.12", "NVIDIA H200")["arch_name"], "9.0a");
    assert_eq!(of("jax-0.12", "NVIDIA L40S")["core_count"], 142);
}

#[test]
fn jax_matches_a_whole_word_at_the_start() {
    assert_eq!(
        names(
            "jax",
            &[
                "NVIDIA A10 X",
                "NVIDIA A10G",
                "NVIDIA A100-PCIE",
                "NVIDIA L4_",
                "nvidia h100",
                " Tesla T4"
            ]
        ),
        json!(["A10", null, "A100", null, null, null])
    );
    Scratch::new().run("name --scheme jax-version H10O").exits(2).says("did you mean `H100`");
}

#[test]
fn an_amd_device_is_named_as_those_projects_see_it() {
    let device = json!({"platform": "rocm", "name": "AMD Radeon Graphics", "pci_id": "1002:74b5", "arch": "gfx942:xnack-"});
    let scratch = Scratch::new().machine(json!({"devices": [device]}));
    assert_eq!(scratch.run("name --json --scheme helion").json()["name"], "amd_instinct_mi300x");
    let info = scratch.run("name --json --scheme jax").json();
    assert_eq!(
        [&info["name"], &info["cc"], &info["arch"]],
        [&Value::Null, &json!(0), &json!("gfx942:xnack-")]
    );
}

#[test]
fn the_key_is_one_for_each_part() {
    let parts: &[&[&str]] = &[
        &[
            "NVIDIA H100 80GB HBM3",
            "NVIDIA_H100_80GB_HBM3",
            "h100-sxm5",
            "nvidia-h100-80gb",
            "H100",
            "GH100 [H100 SXM5 80GB]",
        ],
        &["NVIDIA H100 PCIe", "NVIDIA-H100-PCIe-SHARED"],
        &["NVIDIA H100 NVL"],
        &[
            "NVIDIA H100 80GB HBM3 MIG 1g.10gb",
            "NVIDIA-H100-80GB-HBM3-MIG-1g.10gb",
            "H100 MIG 1g.10gb+me",
        ],
        &["NVIDIA H100 80GB HBM3 MIG 3g.40gb"],
        &["NVIDIA A100 80GB PCIe", "A100-PCIE-80GB"],
        &["NVIDIA A100-SXM4-80GB", "nvidia-a100-80gb"],
        &["NVIDIA A100-SXM4-40GB"],
        &["NVIDIA A10"],
        &["NVIDIA A10-24Q"],
        &["AMD Instinct MI300X", "AMD_Instinct_MI300X_VF", "AMD Instinct MI300X OAM"],
        &["Ascend910B3", "910B3"],
        &["Ascend910B4"],
        &["../../Board X\n", "board_x"],
    ];
    let mut seen = HashSet::new();
    for spellings in parts {
        let keys = names("key", spellings);
        let key = keys[0].as_str().unwrap().to_owned();
        assert_eq!(keys, json!(vec![&key; spellings.len()]), "{spellings:?}");
        assert!(
            key.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
                && !key.contains(".."),
            "{key}"
        );
        assert!(seen.insert(key), "{spellings:?}");
    }
}

#[test]
fn a_devices_key_uses_all_that_was_probed() {
    let devices = json!([
        {"platform": "cuda", "name": "NVIDIA Graphics Device", "pci_id": "10de:2331"},
        {"platform": "rocm", "pci_id": "1002:74a1", "partition": "CPX"},
        {"platform": "rocm", "name": "AMD Radeon Graphics", "arch": "gfx1151", "units": 40},
    ]);
    let rows =
        Scratch::new().machine(json!({"devices": devices})).run("name --json --scheme key").rows();
    assert_eq!(
        column(rows, "name"),
        json!(["nvidia-h100-pcie-80gb", "amd-mi300x-cpx", "amd-gfx1151-40u"])
    );
}
