//! A broken device is never a pass, a skip or somebody's lease.

mod property;

use serde_json::{Value, json};

use crate::support::{Scratch, column};

/// One device for each letter: `H` an H100, `L` an L4, and in lower case one that needs a reset.
/// A `?` is a lost device of which nothing is known.
fn snapshot(letters: &str) -> Value {
    let mut devices = Vec::new();
    for letter in letters.chars() {
        let name = if letter.eq_ignore_ascii_case(&'l') { "L4" } else { "NVIDIA H100 80GB HBM3" };
        let action = if letter.is_lowercase() { "reset" } else { "none" };
        devices.push(match letter {
            '?' => json!({"platform": "cuda", "facts": {"error": "the GPU is lost"}}),
            _ => json!({"platform": "cuda", "name": name, "facts": {"recovery_action": action}}),
        });
    }
    json!({"devices": devices})
}

fn machine(letters: &str) -> Scratch {
    Scratch::new().env("HWPOLICY_LOCK_DIR", "locks").machine(snapshot(letters))
}

#[track_caller]
fn assert_verdict(scratch: &Scratch, arguments: &str, verdict: &str) {
    let answer = scratch.run(&format!("eval --json {arguments}")).json();
    assert_eq!(answer["verdict"], verdict, "{arguments}: {answer}");
}

#[test]
fn it_counts_as_one_device_that_would_perhaps_qualify() {
    for (letters, arguments, verdict) in [
        ("HhH", "'count >= 2'", "run"),
        ("HhH", "'count >= 3'", "undecided"),
        ("HhH", "'count >= 4'", "skip"),
        ("HhH", "'total >= 3'", "undecided"),
        ("HhH", "'total >= 4'", "skip"),
        ("HhH", "'count == 2'", "undecided"),
        ("HhH", "--among 0,2 'count == 2'", "run"),
        ("HhH", "--among 0,2 'count >= 3'", "skip"),
        ("h", "cuda", "undecided"),
        ("h", "'cpu or rocm or L4'", "skip"),
        ("Hl", "'count >= 2'", "skip"),
        ("Hl", "L4", "undecided"),
        ("H?H", "'H100 and count >= 3'", "undecided"),
        ("?HL", "'L4 and count >= 2'", "undecided"),
        ("?HL", "'count >= 3'", "skip"),
        ("H?", "partitioned", "undecided"),
        ("H?", "rocm", "skip"),
    ] {
        assert_verdict(&machine(letters), arguments, verdict);
    }
}

#[test]
fn a_leading_test_is_undecided_if_it_would_reach_one() {
    for (letters, needs, verdict) in [
        ("hHH", "cuda", "undecided"),
        ("?HH", "H100", "undecided"),
        ("HhH", "cuda", "run"),
        ("HhH", "count >= 2", "undecided"),
        ("HhH", "total >= 2", "undecided"),
        ("HHh", "count >= 2", "run"),
        ("Lh", "H100", "skip"),
    ] {
        assert_verdict(&machine(letters), &format!("--leading '{needs}'"), verdict);
    }
}

#[test]
fn links_that_a_fabric_has_taken_down_are_unknown() {
    let unlinked = |facts: Value| {
        let gpu = json!({"platform": "cuda", "name": "H100", "links": []});
        let mut sick = gpu.clone();
        sick["facts"] = facts;
        Scratch::new().machine(json!({"devices": [gpu, sick]}))
    };
    assert_verdict(&unlinked(json!({"fabric": "not-started"})), "'linked >= 2'", "undecided");
    assert_verdict(&unlinked(json!({"remap_failed": true})), "'linked >= 2'", "skip");
}

#[test]
fn one_that_is_hidden_or_reserved_skips() {
    let mut hidden = snapshot("Hh");
    hidden["env"] = json!({"CUDA_VISIBLE_DEVICES": "0"});
    assert_verdict(&Scratch::new().machine(hidden), "'count >= 2'", "skip");

    let config = "[[policy]]\npath = 'quarantine.wasm'\nsettings.reserved.H100 = 'big'";
    let reserved = machine("h").plugin("quarantine").config(config);
    assert_verdict(&reserved, "cuda", "skip");
    assert_verdict(&reserved, "--label big cuda", "undecided");
}

#[test]
fn a_reason_names_the_devices_and_what_is_wrong() {
    let answer = machine("Hhh?").run("eval --json 'count >= 2'").json();
    let reason = "needs count >= 2; found 1 H100, 2 broken H100, 1 broken cuda device; \
                  devices 1, 2 are broken: the driver asks for a reset; \
                  device 3 is broken: the GPU is lost";
    assert_eq!(answer["reason"], reason);
    machine("Hh").run("eval cuda").exits(0).says("warning: device 1 is broken");
    machine(&format!("H{}", "h".repeat(20))).run("eval cuda").exits(0).says("and 4 more");
    let rows = machine("Hh").run("devices --json").exits(0).rows();
    assert_eq!(column(rows, "broken"), json!([null, "the driver asks for a reset"]));
}

#[test]
fn it_is_never_leased() {
    let shown = |needs| format!("run '{needs}' -- printenv CUDA_VISIBLE_DEVICES");
    assert_eq!(machine("hHhH").run(&shown("cuda")).exits(0).stdout, "1\n");
    assert_eq!(machine("hHhH").run(&shown("total >= 2")).exits(0).stdout, "1,3\n");
    machine("hHhH").run(&shown("count >= 3")).exits(99).says("asks for a reset");
    machine("h").run(&shown("cpu or cuda")).exits(99);

    let hold = machine("hH").run("leases --hold=test").exits(0).json();
    assert_eq!(column(hold["devices"].clone(), "index"), json!([1]));
    machine("hh").run("leases --hold=test").exits(99).says("no device works");
}

#[test]
fn it_is_never_planned_on() {
    machine("hH").run("plan --equal 2").exits(99).says("device 0 is broken");
    machine("hH").run("plan --equal 2 --device 1").exits(0);
    assert_eq!(machine("hH").run("archs --local").exits(0).stdout, "sm_90\n");
}

#[test]
fn it_is_never_exported_nor_handed_out_by_ctest() {
    let scratch = machine("hHH");
    scratch.run("export buildkite --feature fp8").exits(0).says("hw_count=2,hw_fp8=true");
    scratch.run("export slurm").exits(2).says("--files");
    scratch.run("export slurm --files /dev/nvidia[1-2]").says("gpu:2").says("no broken device");
    let file = scratch.run("export ctest").exits(0).json();
    assert_eq!(column(file["local"][0]["gpus"].clone(), "id"), json!(["1", "2"]));

    let shown = "ctest -- printenv CUDA_VISIBLE_DEVICES";
    assert_eq!(scratch.run(shown).exits(0).stdout, "1,2\n");
    let stale = scratch
        .env("CTEST_RESOURCE_GROUP_COUNT", "1")
        .env("CTEST_RESOURCE_GROUP_0_GPUS", "id:0,slots:100");
    assert_eq!(stale.run(shown).exits(99).says("device 0 is broken").stdout, "");

    for command in ["export nfd", "export ctest", shown] {
        assert_eq!(machine("hh").run(command).exits(99).says("no device works").stdout, "");
    }
}

#[test]
fn a_marked_test_runs_only_if_the_others_suffice() {
    for (letters, request, verdict) in [
        ("h", "cuda=H100", "undecided"),
        ("hH", "cuda=H100", "run"),
        ("hH", "cuda=H100 --leading", "undecided"),
        ("hH", "cuda=H100 --cards 2", "undecided"),
        ("hH", "cuda=H100 --cards 3", "skip"),
        ("h", "rocm=MI325", "undecided"),
    ] {
        let marking = machine(letters).run(&format!("marks --json --res {request}")).json();
        assert_eq!(marking["verdict"], verdict, "{letters} {request}: {marking}");
    }
}

#[test]
fn a_fleet_names_a_runner_that_has_one() {
    let scratch = machine("Hh")
        .file(
            "fleet.toml",
            "tests = 'all.jsonl'\n[[runner]]\nname = 'big'\nmachine = 'machine.json'",
        )
        .file("all.jsonl", r#"{"id": "pair", "needs": "count >= 2"}"#);
    let ran = scratch.run("fleet check --json fleet.toml").exits(1);
    assert_eq!(
        ran.says("on runner `big`, device 1 is broken").json()["undecided"],
        json!(["pair"])
    );
}
