//! A plugin's refusals and vetoes hold in every command.

use serde_json::{Value, json};

use crate::sandbox::with_rogue;
use crate::support::{Scratch, column};

/// Devices of this name, of which the released quarantine plugin withholds the listed ones.
fn quarantined(platform: &str, name: &str, count: u32, withheld: &[u32]) -> Scratch {
    let uuid = |index: &u32| format!("GPU-{index:016x}");
    let device = |index| json!({"platform": platform, "name": name, "uuid": uuid(&index)});
    let uuids: Vec<_> = withheld.iter().map(uuid).collect();
    Scratch::new()
        .env("HWPOLICY_LOCK_DIR", "locks")
        .plugin("quarantine")
        .config(&format!("[[policy]]\npath = 'quarantine.wasm'\nsettings.uuids = {uuids:?}"))
        .machine(json!({"devices": (0..count).map(device).collect::<Vec<_>>()}))
}

fn h100s(count: u32, withheld: &[u32]) -> Scratch {
    quarantined("cuda", "NVIDIA H100 80GB HBM3", count, withheld)
}

/// Every MI300X is kept for tests labelled `big`.
fn reserved() -> Scratch {
    Scratch::new()
        .env("HWPOLICY_LOCK_DIR", "locks")
        .env("HWPOLICY_MACHINE", "2xMI300X")
        .plugin("quarantine")
        .config("[[policy]]\npath = 'quarantine.wasm'\nsettings.reserved.MI300X = 'big'")
}

fn ctest_ids(scratch: &Scratch, options: &str) -> Value {
    let file = scratch.run(&format!("export ctest {options}")).exits(0).json();
    column(file["local"][0]["gpus"].clone(), "id")
}

#[test]
fn devices_and_doctor_show_what_is_withheld() {
    let scratch = h100s(2, &[0]);
    let rows = scratch.run("devices --json").exits(0).rows();
    assert_eq!(column(rows, "withheld"), json!(["quarantine: quarantined", null]));
    scratch.run("devices").says("WITHHELD BY").says("quarantine: quarantined");
    let cuda = scratch.run("doctor --json --platform cuda").exits(0).json();
    assert_eq!(cuda["withheld"], json!({"quarantine: quarantined": [0]}));
    scratch.run("doctor").says("device 0 by quarantine: quarantined");

    let rows = reserved().run("devices --json --label big").rows();
    assert_eq!(column(rows, "withheld"), json!([null, null]));
}

#[test]
fn ctest_is_neither_told_of_a_withheld_device_nor_given_it() {
    let scratch = h100s(3, &[0]);
    assert_eq!(ctest_ids(&scratch, ""), json!(["1", "2"]));
    let shown = "ctest -- printenv CUDA_VISIBLE_DEVICES";
    assert_eq!(scratch.run(shown).exits(0).stdout, "1,2\n");
    let stale = scratch
        .env("CTEST_RESOURCE_GROUP_COUNT", "1")
        .env("CTEST_RESOURCE_GROUP_0_GPUS", "id:0,slots:100");
    assert_eq!(stale.run(shown).exits(2).says("withheld by quarantine").stdout, "");

    assert_eq!(ctest_ids(&reserved(), ""), json!([]));
    assert_eq!(ctest_ids(&reserved(), "--label big"), json!(["0", "1"]));
    reserved().run("ctest --label big -- hwpolicy eval --label big 'count == 2'").exits(0);
}

#[test]
fn a_withheld_device_is_not_divided() {
    let scratch = h100s(2, &[0]);
    for request in ["--equal 2", "--device 0 --groups 16", "--mig 3g.40gb"] {
        let refusal = scratch.run(&format!("plan --json {request}")).exits(1).says("quarantined");
        assert_eq!(refusal.json()["error"], "invalid-resource-type");
    }
    scratch.run("plan --device 1 --equal 2").exits(0);
    reserved().run("plan --equal 2").exits(1).says("labelled big");
    reserved().run("plan --equal 2 --label big").exits(0);
    reserved().run("run --share 2 --label big rocm -- printenv HSA_CU_MASK").exits(0).says("0-151");
}

#[test]
fn a_nodes_labels_count_a_device_that_is_only_reserved() {
    reserved().run("export buildkite --feature fp8").exits(0).says("hw_count=2,hw_fp8=true");
    reserved().run("export buildkite --label big").exits(2).says("only `export ctest`");
}

#[test]
fn an_architecture_is_local_while_any_device_of_it_is_admitted() {
    assert_eq!(h100s(2, &[0]).run("archs --local").exits(0).stdout, "sm_90\n");
    assert_eq!(h100s(2, &[0, 1]).run("archs --local").stdout, "");
}

#[test]
fn marks_agree_with_their_own_needs_where_a_device_is_withheld() {
    let amd = |count, withheld| quarantined("rocm", "AMD Instinct MI325X", count, withheld);
    for (scratch, request, option, verdict) in [
        (h100s(2, &[0]), "cuda=H100 --cards 2", "", "skip"),
        (h100s(2, &[0]), "cuda=H100", "", "run"),
        (h100s(2, &[0]), "cuda=H100", "--leading", "skip"),
        (h100s(1, &[0]), "cuda=H100", "", "skip"),
        (h100s(4, &[1]), "cuda=H100 --cards 2", "", "run"),
        (h100s(4, &[1]), "cuda=H100 --cards 2", "--leading", "skip"),
        (h100s(4, &[2]), "cuda=H100 --cards 2", "--leading", "run"),
        (amd(2, &[1]), "rocm=MI325 --cards 2", "", "skip"),
        (reserved(), "rocm=MI325 --cards 2", "", "skip"),
        (reserved(), "rocm=MI325 --cards 2", "--label big", "run"),
    ] {
        let marking = scratch.run(&format!("marks --json --res {request} {option}")).json();
        let needs = marking["needs"].as_str().unwrap();
        let judged = scratch.run(&format!("eval --json {option} '{needs}'")).json();
        let verdicts = [&marking["verdict"], &judged["verdict"]];
        assert_eq!(verdicts, [verdict, verdict], "{request} {option}: {marking}");
        assert!(verdict == "run" || marking["reason"].as_str().unwrap().contains("quarantine"));
    }
    // A test for another platform runs here, unless it could then reach a withheld device.
    let foreign = "marks --json --res rocm=MI325";
    assert_eq!(h100s(1, &[]).run(foreign).json()["verdict"], "run");
    assert_eq!(h100s(1, &[0]).run(foreign).json()["verdict"], "skip");
}

#[test]
fn a_refusal_holds_for_a_released_plugins_marks() {
    let scratch = h100s(2, &[0]).plugin("pools");
    let config = std::fs::read_to_string(scratch.path("hwpolicy.toml")).unwrap();
    let pools = "[[policy]]\npath = 'pools.wasm'\nsettings.pools.H100 = 'big'";
    let scratch = scratch.config(&format!("{config}\n{pools}"));
    for (options, verdict) in [("", "run"), ("--cards 2", "skip"), ("--leading", "skip")] {
        let ran = scratch.run(&format!("marks --json --res cuda=H100 {options}")).says("pool_big");
        assert_eq!(ran.json()["verdict"], verdict, "{options}");
    }
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn a_veto_or_a_failure_reaches_a_marked_test() {
    let scratch = with_rogue().config("[[policy]]\npath = 'rogue.wasm'");
    // Marks let a test run on the CPU and with too few AMD cards, where its `needs` would skip.
    for machine in ["2xMI325X", "MI325X", "cpu"] {
        let marks = format!("marks --json --machine {machine} --res rocm=MI325 --cards 2");
        assert_eq!(scratch.run(&marks).exits(0).json()["verdict"], "run");
        let vetoed = scratch.run(&format!("{marks} --label veto")).exits(0).json();
        assert_eq!((&vetoed["skip"], &vetoed["reason"]), (&json!(true), &json!("vetoed")));
        for vice in ["panic", "withhold-ghost", "needs-owner"] {
            let failed = scratch.run(&format!("{marks} --label {vice}")).exits(99).json();
            assert_eq!(failed["verdict"], "undecided");
            assert_eq!(failed["marks"], vetoed["marks"]);
        }
    }
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn no_device_is_handed_out_past_a_plugin_that_fails() {
    let scratch = with_rogue()
        .env("HWPOLICY_MACHINE", "H100")
        .config("[[policy]]\npath = 'rogue.wasm'\nsettings.when.count = 'withhold-ghost'");
    for command in ["devices", "export ctest", "ctest -- echo started", "plan --equal 2"] {
        assert_eq!(scratch.run(command).exits(99).says("policy `rogue` failed").stdout, "");
    }
    scratch.run("doctor").says("it is unknown which devices are withheld");
}
