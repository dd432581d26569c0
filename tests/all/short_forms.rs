//! Counts, instance types and links in short forms.

use hwpolicy::Outcome::{Run, Skip, Undecided};
use hwpolicy::{Machine, Outcome};

use crate::support::{Scratch, engine};

#[track_caller]
fn assert_verdicts(cases: &[(&str, &str, Outcome)]) {
    let engine = engine();
    for &(machine, needs, outcome) in cases {
        let judge = engine.judge(engine.machine(machine).unwrap()).unwrap();
        let verdict = judge.eval(needs).unwrap();
        assert_eq!(verdict.outcome, outcome, "{machine}: {needs}: {}", verdict.reason);
    }
}

#[test]
fn a_count_after_the_name_means_what_one_before_it_does() {
    let engine = engine();
    for name in ["H100", "A100-80GB", "L40S", "MI300X", "RTX 3080 Ti", "gfx942:xnack-", "TPU v4"] {
        let expected = engine.machine(&format!("4x{name}")).unwrap();
        assert_eq!(expected.devices.len(), 4);
        for form in [
            "{}:4",
            "{} x4",
            "{} X 4",
            "{}*4",
            "{} ×4",
            "{} (x4)",
            "{}=4",
            "4*{}",
            "gpu:{}:4",
            "GPU:{}:4(S:0,1)",
        ] {
            let typed = form.replace("{}", name);
            assert_eq!(engine.machine(&typed).unwrap(), expected, "{typed}");
        }
    }
}

#[test]
fn an_x_or_a_number_of_the_name_is_no_count() {
    assert_verdicts(&[
        ("H100x8", "H100 and total == 8", Run),
        ("H100X8", "H100 and total == 8", Run),
        ("A100x8", "A100 and total == 8", Run),
        ("MI300Xx8", "MI300X and total == 8", Run),
        ("Tegra X2", "tx2 and total == 1", Run),
        ("2xTegra X1", "tx1 and total == 2", Run),
        ("MTT X300", "x300 and total == 1", Run),
        ("MX150", "mx150 and total == 1", Run),
        ("7900 XTX 24GB", "total == 1", Run),
        ("a100_80", "total == 1 and memory >= 80GB", Run),
        ("910B4-1", "910b and total == 1", Run),
    ]);
}

#[test]
fn no_number_is_dropped_in_silence() {
    for (typed, hint) in [
        ("H100 8", "`h100:8` for a count"),
        ("nvidia-h100-8", "`h100:8` for a count"),
        ("MI250X 8", "`mi250x:8` for a count"),
        ("H100 2x", "`h100:2` for a count"),
        ("H100 x8 SXM", "`h100:8` for a count"),
        ("gfx942 8", "`gfx942:8` for a count"),
        ("910B3 8", "unclear"),
        ("h100-47", "`h100-47GB` for a size"),
        ("NVIDIA RTX 4090-2", "`rtx-4090:2` for a count"),
        ("MI250X4", "`MI250` or `MI250X`"),
        ("TPU v5e 2x4", "JAX's devices on one host"),
        ("2xH100:4", "two counts"),
        ("A100 PCIe x16", "the slot's width"),
        ("H100:0", "starts at 1"),
        ("H100:99999999999999999999", "at most 1024"),
    ] {
        Scratch::new().run(&format!("devices --machine '{typed}'")).exits(2).says(hint);
    }
    Scratch::new().run("eval --machine 'GB200 NVL72' 'total == 1'").exits(0).says("`nvl72`");
    for understood in ["NVIDIA H100 80GB HBM3", "A100-SXM4-40GB", "H20-3e", "A100-PG509-200"] {
        let ran = Scratch::new().run(&format!("eval --machine '{understood}' cuda")).exits(0);
        assert_eq!(ran.stderr, "");
    }
}

#[test]
fn an_instance_type_is_a_whole_machine() {
    assert_verdicts(&[
        ("p5.48xlarge", "H100 and sxm and linked == 8 and x86_64 and ram >= 2TB", Run),
        ("ML.P4DE.24XLARGE", "A100 and count == 8 and memory >= 80GB", Run),
        ("g5g.xlarge", "T4G and aarch64", Run),
        ("g6.12xlarge", "L4 and count == 4 and linked == 1", Run),
        ("g6f.large", "memory >= 8GB", Skip),
        ("a4x-highgpu-4g", "GB200 and linked == 4 and aarch64", Run),
        ("Standard_ND96isr_MI300X_v5", "MI300X and count == 8", Run),
        ("nc24ads_a100_v4", "A100 and pcie and total == 1", Run),
        ("v3-8", "tpu-v3 and count == 8", Run),
        ("tpu-v4-8", "tpu-v4 and count == 4", Run),
        // Its eight V100s are not all linked.
        ("p3.16xlarge", "linked >= 8", Undecided),
    ]);
    for (typed, hint) in [
        ("2xp5.48xlarge", "stands alone"),
        ("p5.48xlarge,L4", "stands alone"),
        ("p5.48xlarg", "did you mean `p5.48xlarge`"),
        ("t4g.small", "not a known"),
        ("m5.large", "not a known"),
        ("m1.tiny", "not a known"),
        ("v48", "not a known"),
    ] {
        Scratch::new().run(&format!("devices --machine {typed}")).exits(2).says(hint);
    }
}

#[test]
fn links_are_known_where_the_board_settles_them() {
    assert_verdicts(&[
        ("8xH100", "linked == 8", Run),
        ("H100,L4,H100", "H100 and linked == 2", Run),
        ("4xMI300X", "linked == 4", Run),
        ("2xL40S", "linked >= 2", Skip),
        ("2xRTX 4090", "linked >= 2", Skip),
        // A bridge may or may not be fitted, and no board holds sixteen.
        ("2xH100 PCIe", "linked >= 2", Undecided),
        ("H100,H100 NVL", "linked >= 2", Undecided),
        ("16xH100", "linked >= 16", Undecided),
        ("2xsm_90", "linked >= 2", Undecided),
    ]);
}

#[test]
fn a_short_form_keeps_its_meaning_as_a_snapshot() {
    let engine = engine();
    for (typed, needs) in [("2xH200", "sxm and linked == 2"), ("g6f.large", "memory < 4GB")] {
        let json = serde_json::to_string(&engine.machine(typed).unwrap()).unwrap();
        let judge = engine.judge(Machine::from_json(&json).unwrap()).unwrap();
        assert_eq!(judge.eval(needs).unwrap().outcome, Run, "{typed}");
    }
}
