//! Test marks.

use serde_json::{Value, json};

use crate::support::{Scratch, column};

fn names(scratch: &Scratch, arguments: &str) -> Value {
    column(
        scratch.run(&format!("marks --json {arguments}")).exits(0).json()["marks"].clone(),
        "name",
    )
}

#[track_caller]
fn assert_verdicts(scratch: &Scratch, cases: &[(&str, &str)]) {
    for (arguments, verdict) in cases {
        let code = if *verdict == "undecided" { 99 } else { 0 };
        let answer = scratch.run(&format!("marks --json {arguments}")).exits(code).json();
        assert_eq!(
            (&answer["verdict"], &answer["skip"]),
            (&json!(verdict), &json!(*verdict == "skip")),
            "{arguments}"
        );
    }
}

#[test]
fn the_default_marks_keep_vllm_omnis_quirks() {
    let scratch = Scratch::new().env("HWPOLICY_MACHINE", "cpu");
    for (arguments, marks) in [
        ("--res rocm=MI325 --res cuda=L4", json!(["gpu", "MI325", "rocm", "gpu", "L4", "cuda"])),
        ("--res rocm=H100 --cards -1", json!(["gpu", "H100", "cuda", "distributed_cuda"])),
        ("--res musa=S5000 --res xpu=S5000", json!(["S5000", "musa", "gpu", "S5000", "musa"])),
        (
            "--res npu=A3 --res xpu=B60 --cards npu=2",
            json!(["npu", "A3", "distributed_npu", "gpu", "B60", "xpu"]),
        ),
        ("--res npu=A9", json!(["npu"])),
    ] {
        assert_eq!(names(&scratch, arguments), marks, "{arguments}");
    }
    for (arguments, culprit) in [
        ("--res cuda=h100", "`h100`"),
        ("--res musa=H100", "`H100`"),
        ("--res cuda=A100 --res tpu=v5e", "`tpu`"),
        ("--res cuda=A100 --cards xpu=2", "`xpu`"),
        ("--res cuda=L4 --cards two", "`two`"),
    ] {
        scratch.run(&format!("marks {arguments}")).exits(2).says(culprit);
    }
}

#[test]
fn by_default_only_too_few_cuda_or_xpu_cards_skip() {
    assert_verdicts(
        &Scratch::new(),
        &[
            ("--machine L4 --res cuda=H100 --cards 2", "skip"),
            ("--machine B60 --res xpu=B60 --cards 2", "skip"),
            ("--machine 2xL4 --res cuda=H100 --cards 2", "run"),
            ("--machine cpu --res cuda=H100 --cards 2", "run"),
            ("--machine MI325X --res rocm=MI325 --cards 2", "run"),
        ],
    );
}

#[test]
fn strict_mode_checks_every_platform_and_never_the_model() {
    assert_verdicts(
        &Scratch::new().config("marks.strict = true"),
        &[
            ("--machine cpu --res cuda=H100", "skip"),
            ("--machine L4 --res cuda=H100", "run"),
            ("--machine MI325X --res rocm=MI325 --res cuda=L4 --cards 2", "skip"),
            ("--machine MI325X --res rocm=MI325 --res cuda=L4 --cards cuda=2", "run"),
            ("--machine Ascend910B3 --res npu=A2 --cards 2", "skip"),
            ("--machine S5000 --res musa=S5000 --cards 2", "skip"),
        ],
    );
}

#[test]
fn a_skip_that_depends_on_a_fault_is_undecided() {
    let devices = json!([{"platform": "cuda"}, {"platform": "cuda"}, {"platform": "xpu"}]);
    let scratch =
        Scratch::new().machine(json!({"devices": devices, "faults": [{"platform": "cuda"}]}));
    assert_verdicts(
        &scratch,
        &[
            ("--res cuda=L4 --cards 2", "run"),
            ("--res cuda=L4 --cards 4", "undecided"),
            ("--res xpu=B60 --res cuda=L4 --cards 4", "skip"),
            ("--machine 3xL4 --expect 'count == 4' --res cuda=L4 --cards 4", "undecided"),
        ],
    );
    assert_verdicts(
        &scratch.config("marks.strict = true"),
        &[("--res xpu=B60 --res cuda=L4 --cards 4", "undecided"), ("--res rocm=MI325", "skip")],
    );
}

#[test]
fn a_later_platform_is_counted_only_once_the_project_asks() {
    let marks = |table: &str, platform: &str| {
        let scratch = Scratch::new().config(&format!("[marks]\nstrict = true\n{table}"));
        scratch.run(&format!("marks --json --machine v4-8 --res {platform}=v4 --cards 8")).json()
    };
    assert_eq!(marks("platforms.tpu.resources = ['v4']", "tpu")["skip"], false);
    assert_eq!(marks("platforms.TPU.resources = ['v4']", "TPU")["skip"], false);
    assert_eq!(marks("platforms.tpu = { resources = ['v4'], skips = true }", "tpu")["skip"], true);
}

#[test]
fn a_project_adds_a_platform_and_is_told_of_slips() {
    let scratch = Scratch::new().config("[marks.platforms.tpu]\nresources = ['v5e']");
    assert_eq!(
        names(&scratch, "--machine cpu --res tpu=v5e --cards 4"),
        json!(["v5e", "tpu", "distributed_tpu"])
    );
    for (toml, hint) in [
        ("[marks]\nstirct = true", "did you mean `strict`"),
        ("[marks]\ncount_mark = 'cards_{n}'", "{count}"),
        ("[marks.platforms.CUDA]\nresources = ['B200']", "as `cuda`"),
        ("[marks.platforms.ipu]\nskips = true", "not probed"),
    ] {
        Scratch::new()
            .config(toml)
            .run("marks --machine cpu")
            .exits(2)
            .says("hwpolicy.toml:2")
            .says(hint);
    }
}
