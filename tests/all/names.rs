//! Identifying devices.

use serde_json::json;

use crate::support::{Scratch, column, engine, judge};

#[test]
fn a_name_is_read_by_its_parts() {
    let judge = judge(&engine(), json!({"devices": []}));
    for (name, model, arch) in [
        ("NVIDIA A100-SXM4-80GB MIG 3g.40gb", Some("a100"), Some("sm_80")),
        ("NVIDIA RTX A1000", Some("rtx-a1000"), Some("sm_86")),
        ("NVIDIA A10G", Some("a10g"), Some("sm_86")),
        ("GRID A100X-1-5C", Some("a100"), Some("sm_80")),
        ("NVIDIA-L40S-SHARED", Some("l40s"), Some("sm_89")),
        ("nvidia-h100-mega-80gb", Some("h100"), Some("sm_90")),
        ("RTX4070TiSUPER", Some("rtx-4070-ti-super"), Some("sm_89")),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", Some("rtx-4090-laptop"), Some("sm_89")),
        ("Quadro RTX 6000", Some("rtx-6000"), Some("sm_75")),
        ("NVIDIA RTX 6000 Ada Generation", Some("rtx-6000-ada"), Some("sm_89")),
        (
            "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition",
            Some("rtx-pro-6000"),
            Some("sm_120"),
        ),
        ("AMD_Instinct_MI300X_VF", Some("mi300x"), Some("gfx942")),
        ("Aldebaran/MI200 [Instinct MI250X/MI250]", None, Some("gfx90a")),
        ("Intel(R) Graphics [0xe211]", Some("b60"), None),
        ("Ascend910B3", Some("910b"), None),
        ("MTT S5000", Some("s5000"), Some("mp_31")),
        ("rtx_6000_pro", Some("rtx-pro-6000"), Some("sm_120")),
        ("rtx6000pro", Some("rtx-pro-6000"), Some("sm_120")),
        ("pro6000", Some("rtx-pro-6000"), Some("sm_120")),
        ("rtx_ada_6000", Some("rtx-6000-ada"), Some("sm_89")),
        ("ampere_a100", Some("a100"), Some("sm_80")),
        ("Ada Lovelace L40", Some("l40"), Some("sm_89")),
        ("hopper_a100", None, None),
        ("GRID RTX6000P-24Q", Some("rtx-6000"), Some("sm_75")),
        ("NVIDIAH10080GBHBM3", Some("h100"), Some("sm_90")),
        ("NVIDIA GH200 480GB", Some("gh200"), Some("sm_90")),
        ("NVIDIA GeForce RTX 4090 [ZLUDA]", Some("rtx-4090"), Some("sm_89")),
        ("Atlas 800I A2", Some("910b"), None),
        ("Ascend910B", None, None),
        ("A2", None, None),
        ("NVIDIA H1000", None, None),
        ("NVIDIA Graphics Device", None, None),
        ("Intel Arc A100", None, None),
    ] {
        let named = judge.name("model", &[name]).unwrap().remove(0);
        assert_eq!(
            (named.get("model").as_text(), named.get("arch").as_text()),
            (model, arch),
            "{name}"
        );
    }
}

#[test]
fn the_catalogue_fills_in_only_what_is_certain() {
    let rows = Scratch::new().run("devices --json --machine A100,A100-80GB,H100,sm_90").rows();
    assert_eq!(column(&*rows, "memory_mib"), json!([null, 81920, 81559, null]));
    assert_eq!(column(rows, "model"), json!(["a100", "a100", "h100", null]));
}

#[test]
fn a_probed_value_and_a_pci_id_outrank_a_name() {
    let devices = json!([
        {"platform": "rocm", "name": "AMD Instinct MI300X", "pci_id": "1002:74A2"},
        {"platform": "cuda", "name": "NVIDIA GeForce RTX 4090", "memory_mib": 49140},
        {"platform": "rocm", "pci_id": "1002:744c", "pci_revision": "cc"},
        {"platform": "rocm", "pci_id": "1002:744c"},
    ]);
    let rows = Scratch::new().machine(json!({"devices": devices})).run("devices --json").rows();
    assert_eq!(column(&*rows, "model"), json!(["mi308x", "rtx-4090", "rx-7900-xt", null]));
    assert_eq!(rows[1]["memory_mib"], 49140);
}
