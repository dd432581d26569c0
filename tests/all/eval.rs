//! Verdicts, their reasons and their exit codes.

use hwpolicy::Outcome::{self, Run, Skip, Undecided};
use serde_json::{Value, json};

use crate::support::{Scratch, as_people_save, column, engine, judge};

#[track_caller]
fn assert_verdicts(snapshot: Value, cases: &[(&str, Outcome, &[u32])]) {
    let judge = judge(&engine(), snapshot);
    for &(needs, outcome, devices) in cases {
        let verdict = judge.eval(needs).unwrap();
        assert_eq!(
            (verdict.outcome, &*verdict.devices),
            (outcome, devices),
            "{needs}: {verdict:?}"
        );
    }
}

fn h100() -> Value {
    json!({"platform": "cuda", "name": "NVIDIA H100 80GB HBM3"})
}

#[test]
fn only_alike_devices_count_together() {
    assert_verdicts(
        json!({"devices": [{"platform": "cuda", "name": "NVIDIA L4"}, h100(), h100()]}),
        &[
            ("count >= 2", Run, &[1, 2]),
            ("count >= 3", Skip, &[]),
            ("total == 3", Run, &[0]),
            ("H100", Run, &[1, 2]),
            ("not H100", Run, &[0]),
            ("memory >= 80GB", Run, &[1, 2]),
            ("memory >= 80GiB", Skip, &[]),
            ("(L4 and count >= 2) or (hopper and count >= 2)", Run, &[1, 2]),
            ("cpu", Skip, &[]),
        ],
    );
}

#[test]
fn what_does_not_apply_is_false_and_what_is_not_known_is_undecided() {
    assert_verdicts(
        json!({"devices": [{"platform": "rocm", "arch": "gfx942:sramecc+:xnack-"}]}),
        &[
            ("cc >= 9.0", Skip, &[]),
            ("cc < 9.0", Skip, &[]),
            ("cc != 9.0", Run, &[0]),
            ("fp8_fnuz and HasMFMA_fp8 and not wgmma", Run, &[0]),
            ("MI300X", Undecided, &[]),
            ("MI210", Skip, &[]),
            ("memory >= 1GB", Undecided, &[]),
            ("memory >= 1GB or cdna3", Run, &[0]),
            ("memory >= 1GB and rdna", Skip, &[]),
            ("sw.rocm >= 6.4", Undecided, &[]),
        ],
    );
}

#[test]
fn a_fault_is_never_a_skip_for_what_it_may_hide() {
    let faults = json!([{"platform": "cuda", "message": "GPU 1 is lost"}]);
    assert_verdicts(
        json!({"devices": [h100()], "faults": faults}),
        &[
            ("H100", Run, &[0]),
            ("count >= 2", Undecided, &[]),
            ("L4", Undecided, &[]),
            ("rocm", Skip, &[]),
        ],
    );
    assert_verdicts(
        json!({"devices": [], "faults": faults}),
        &[("cpu", Undecided, &[]), ("cuda", Undecided, &[])],
    );
}

#[test]
fn linked_is_the_largest_set_in_which_every_two_are_linked() {
    let ring =
        (0..4).map(|at| json!({"platform": "cuda", "arch": "sm_90", "links": [(at + 1) % 4]}));
    assert_verdicts(
        json!({"devices": ring.collect::<Value>()}),
        &[("linked == 2", Run, &[0, 1, 2, 3]), ("linked >= 3", Skip, &[])],
    );
    assert_verdicts(json!({"devices": [h100(), h100()]}), &[("linked >= 2", Undecided, &[])]);
}

#[test]
fn slices_never_pair_and_an_integrated_gpu_yields() {
    let slice = json!({"platform": "cuda", "arch": "sm_90", "partition": "3g.40gb"});
    let apu = json!({"platform": "rocm", "arch": "gfx1103", "integrated": true});
    assert_verdicts(
        json!({"devices": [slice, slice, apu]}),
        &[("count >= 2", Skip, &[]), ("partitioned", Run, &[0]), ("rocm", Skip, &[])],
    );
    assert_verdicts(json!({"devices": [apu]}), &[("rocm and integrated", Run, &[0])]);
}

#[test]
fn each_verdict_has_its_exit_code() {
    for (needs, verdict, code) in [
        ("cuda", "run", 0),
        ("rocm", "skip", 77),
        ("driver >= 550", "undecided", 99),
        ("cdua", "invalid", 2),
    ] {
        let ran = Scratch::new().run(&format!("eval --json --machine H100 '{needs}'")).exits(code);
        assert_eq!(ran.json()["verdict"], verdict);
    }
}

#[test]
fn a_reason_counts_hidden_devices() {
    Scratch::new()
        .machine(json!({"devices": vec![h100(); 8], "env": {"CUDA_VISIBLE_DEVICES": "3,1"}}))
        .run("eval 'count >= 4'")
        .exits(77)
        .says("needs count >= 4; found 2 H100 (6 more hidden by CUDA_VISIBLE_DEVICES)");
}

#[test]
fn the_readers_environment_does_not_change_a_short_form() {
    Scratch::new().env("CUDA_VISIBLE_DEVICES", "").run("eval --machine 2xL4 'count == 2'").exits(0);
}

#[test]
fn a_runner_that_is_not_as_expected_decides_nothing() {
    let scratch = Scratch::new().env("HWPOLICY_EXPECT", "count >= 8");
    scratch.run("eval --machine 7xH100 rocm").exits(99).says("found 7 H100");
    scratch.run("eval --machine 8xH100 rocm").exits(77);
    scratch.run("archs hopper").exits(0).says("sm_90");
}

#[test]
fn platform_leaves_out_other_devices_and_faults() {
    let scratch =
        Scratch::new().machine(json!({"devices": [h100()], "faults": [{"platform": "xpu"}]}));
    scratch.run("eval 'not cuda'").exits(99);
    scratch.run("eval --platform cuda 'not cuda'").exits(77);
    scratch.run("eval --platform rocm cpu").exits(0);
}

#[test]
fn a_batch_reads_the_same_however_it_was_saved() {
    let batch = "# gates\ncuda\n  CC >= 9.0 AND Count >= 4\nsw.cuda >= 12\n";
    for text in as_people_save(batch) {
        let ran = Scratch::new().file("all", text).run("eval --json --machine H100 --batch all");
        assert_eq!(column(ran.exits(99).rows(), "verdict"), json!(["run", "skip", "undecided"]));
    }
}

#[test]
fn a_mistake_in_a_batch_costs_no_other_line() {
    let scratch = Scratch::new().file("all", "sw.x > 1\n\ncdua\ncuda\n");
    let rows = scratch.shell("hwpolicy eval --json --machine H100 --batch - <all").exits(2).rows();
    assert_eq!(column(&*rows, "verdict"), json!(["undecided", "invalid", "run"]));
    assert_eq!(column(rows, "line"), json!([1, 3, 4]));
}

#[test]
fn a_long_batch_keeps_each_answer_with_its_line() {
    let batch: String = (1..=9001).map(|at| format!("cuda and units >= {}\n", at % 263)).collect();
    let ran = Scratch::new().file("all", batch).run("eval --json --machine H100 --batch all");
    let rows = ran.exits(0).rows();
    let expected: Vec<_> =
        (1..=9001).map(|at| if at % 263 <= 132 { "run" } else { "skip" }).collect();
    assert_eq!(column(&*rows, "verdict"), json!(expected));
    assert_eq!(column(rows, "line"), json!(Vec::from_iter(1..=9001)));
}

#[test]
fn the_nearest_configuration_reads_the_same_however_it_was_saved() {
    let toml = "[tool.hwpolicy.define]\nBig-GPU = 'memory >= 80GB and sw.cuda > 12.9'\n\
                [tool.hwpolicy.set]\nsw.cuda = 12.10\n";
    for text in as_people_save(toml) {
        let scratch = Scratch::new().file("pyproject.toml", text).file("tests/empty", "");
        scratch.shell("cd tests; hwpolicy eval --machine H100 big_gpu").exits(0);
        scratch.run("eval --machine H100 --set sw.cuda=12.4 big_gpu").exits(77).says("is 12.4");
    }
}

#[test]
fn a_snapshot_reads_the_same_however_it_was_saved() {
    let clean = Scratch::new().run("snapshot --machine 2xA100-80GB,gfx950:xnack+").exits(0).stdout;
    for text in as_people_save(&clean).into_iter().chain([clean.replace("cuda", "CUDA")]) {
        let again = Scratch::new().file("m.json", text).run("snapshot --machine m.json");
        assert_eq!(again.exits(0).stdout, clean);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = Scratch::new().file("all", "cuda\n".repeat(20_000));
    let ran = scratch.shell("set -o pipefail; hwpolicy eval --machine H100 --batch all | head -1");
    assert_eq!(ran.exits(0).stderr, "");
}

#[test]
fn a_devices_name_cannot_steer_a_terminal() {
    let device = json!({"platform": "cuda", "name": "X\u{1b}[2J\n::error::x"});
    let scratch = Scratch::new().machine(json!({"devices": [device]}));
    for command in ["devices", "eval rocm", "name", "eval --explain rocm"] {
        let ran = scratch.run(command).says(r"X\u{1b}[2J\n");
        assert!(!ran.stdout.contains('\u{1b}') && !ran.stdout.contains("\n::"), "{ran:?}");
    }
}

#[test]
fn a_version_counts_by_its_release_numbers_on_both_sides() {
    let eval = |found: &str, needs: &str| {
        Scratch::new().run(&format!("eval --machine cpu --set sw.x={found} '{needs}'"))
    };
    for (version, release) in [
        ("2.10.0.dev20260101+cu128", "2.10"),
        ("2.8.0a0+34c6371d24.nv25.08", "2.8"),
        ("6.4.43482-0f2d60242", "6.4.43482"),
        ("3.0.0RC1", "3"),
        ("1.2.post3", "1.2"),
        ("1.0.0-beta.2", "1.0"),
        ("v0.4.35", "0.4.35"),
        ("3.3.0+git96316ce5", "3.3"),
    ] {
        eval(version, &format!("sw.x == {release}")).exits(0);
        eval(release, &format!("sw.x == {version} and not sw.x > {version}")).exits(0);
    }
    for slip in ["12.8x", "12.o", "12.1-12.4", "new", "dev1"] {
        eval(slip, "cpu").exits(2).says("not a version");
        eval("12", &format!("sw.x >= {slip}")).exits(2).says("expected a version");
    }
    eval("1", "cc >= 9.0a").exits(2);
    for (needs, code) in [("sw.x >= 0", 77), ("sw.x < 9", 77), ("sw.x != 1", 0), ("sw.y < 9", 99)] {
        eval("Absent", needs).exits(code);
    }
}

#[test]
fn a_slip_that_would_skip_for_ever_gets_a_warning_and_an_honest_skip_none() {
    let device = json!({"platform": "cuda", "name": "NVIDIA H100 80GB HBM3"});
    let scratch = Scratch::new()
        .machine(json!({"devices": [device], "driver": {"cuda": "580.159"}}))
        .config("set.sw = { cuda = 12.8, torch = '2.9.1', cudnn = 90100 }");
    let eval = |needs: &str| scratch.run(&format!("eval --json '{needs}'")).exits(77);
    for (needs, warning) in [
        ("H100 and A100", "both `H100` and `A100`"),
        ("H100 and rocm", "no machine"),
        ("cpu and count >= 1 and cuda", "no machine"),
        ("gfx942 and cc >= 9.0", "no machine"),
        ("sm_80 and sm_90", "no machine"),
        ("A100 and cc >= 9.0", "no machine"),
        ("hopper and (A100 or L4)", "no machine"),
        ("H100 and not cuda", "no machine"),
        ("fp8 and not fp8", "no machine"),
        ("cc >= 10.0 and cc < 9.0", "no machine"),
        ("count > 4 and count < 5", "no machine"),
        ("sw.cuda >= 12080", "with dots, as in 12.8"),
        ("driver == 580", "write 580.x"),
        ("sw.torch in [2.8, 2.9]", "write 2.9.x"),
    ] {
        let ran = eval(needs);
        assert!(ran.stderr.contains(warning) && ran.stdout.contains(warning), "{needs}: {ran:?}");
    }
    for needs in [
        "A100 and ampere and cc == 8.0",
        "MI325 and MI325X and gfx942",
        "(H100 and A100) or L4",
        "rocm and cc != 9.0",
        "not cc >= 9.0 and not cc < 9.0",
        "cc > 10.0 and cc < 10.1",
        "cc == 10.x and cc > 10.0",
        "count > 4 and count < 6",
        "sw.cudnn >= 90200",
        "sw.torch == 2.8",
        "driver >= 590",
    ] {
        let ran = eval(needs);
        assert!(ran.stderr.is_empty() && !ran.stdout.contains("warning"), "{needs}: {ran:?}");
    }
}

#[test]
fn a_batch_has_its_warnings_in_the_reasons_alone() {
    let scratch = Scratch::new().file("lines", format!("cuda\n{}", "H100 and A100\n".repeat(50)));
    let ran = scratch.run("eval --json --machine H100 --batch lines").exits(0);
    assert_eq!(ran.stdout.matches("warning: no machine").count(), 50);
    assert_eq!(ran.stderr, "");
}

#[test]
fn another_tools_idiom_is_answered_with_ours() {
    for (typed, advice) in [
        ("H100:8", "`H100 and count >= 8`"),
        ("fp8 and 8xH100", "`H100 and count >= 8`"),
        ("A100-80GB", "`A100 and memory >= 80GB`"),
        ("(RTX 4090 or L4)", "`RTX-4090`"),
        ("NVIDIA H100", "`H100`"),
        ("torch >= 2.4", "`sw.torch >= 2.4`"),
        ("cuda >= 12.8 and fp8", "`sw.cuda >= 12.8`"),
        (">=sm_80", "`cc >= 8.0`"),
        ("cc >= sm100", "`cc >= 10.0`"),
        ("8.0 <= cc < 9.0", "`cc >= 8.0 and cc < 9.0`"),
        ("MI300", "`gfx942`"),
        ("mig", "`partitioned`"),
        ("“cuda”", "curly quote"),
        ("memroy >= 2", "`memory`"),
    ] {
        Scratch::new().run(&format!("eval --machine cpu '{typed}'")).exits(2).says(advice);
    }
}
