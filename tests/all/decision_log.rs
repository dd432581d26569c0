//! The decision log, `replay` and `policy diff`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, as_people_save, column};

const RESERVE: &str = "[[policy]]\npath = 'quarantine.wasm'\nsettings.reserved.B200 = 'flagship'";

fn logging() -> Scratch {
    let scratch = Scratch::new().plugin("quarantine").config(RESERVE);
    let locks = scratch.path("locks");
    scratch.env("HWPOLICY_LOG", "log").env("HWPOLICY_LOCK_DIR", locks)
}

fn lines(scratch: &Scratch, log: &str) -> Vec<Value> {
    let text = fs::read_to_string(scratch.path(log)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_line_says_who_asked_what_and_which_policies_decided() {
    let scratch = logging();
    let options = "--set sw.cuda=12.8 --machine L4,B200";
    scratch.run(&format!("eval {options} --id 'a.py::b' --label flagship 'cc >= 10.0'")).exits(0);
    let [line] = &lines(&scratch, "log")[..] else { unreachable!() };
    let keys = ["id", "labels", "needs", "verdict", "devices", "live", "set"];
    assert_eq!(
        json!(keys.map(|key| &line[key])),
        json!(["a.py::b", ["flagship"], "cc >= 10.0", "run", [1], false, [["sw.cuda", "12.8"]]])
    );
    assert_eq!(line["machine"], scratch.run(&format!("snapshot {options}")).json());
    assert_eq!(line["policies"], scratch.run(&format!("config --json {options}")).json()["digest"]);
    let time = humantime::parse_rfc3339(line["time"].as_str().unwrap()).unwrap();
    let written = fs::metadata(scratch.path("log")).unwrap().modified().unwrap();
    assert!(time.duration_since(written).unwrap_or_else(|early| early.duration()).as_secs() < 600);
}

#[test]
fn every_kind_of_decision_is_one_line_that_replays() {
    let scratch = logging().file("batch", "cuda\nrocm\ncdua\n");
    let request = r#"{"op": "eval", "needs": "H100", "leading": true}"#;
    let mut expected: Vec<&str> = Vec::new();
    for (command, verdicts) in [
        ("hwpolicy eval --machine H100 --batch batch", &["run", "skip", "invalid"][..]),
        ("hwpolicy eval --machine B200 cuda", &["skip"]),
        ("hwpolicy eval --machine L4 --expect H100 cuda", &["undecided"]),
        ("hwpolicy eval --machine L4,MI300X --platform rocm cuda", &["skip"]),
        ("hwpolicy eval --machine 2xL4 --set 1:acme.burn_in=passed acme.burned_in", &["run"]),
        ("hwpolicy marks --machine H100 --res cuda=H100 --cards 2", &["skip"]),
        ("hwpolicy run --machine 4xH100 'count >= 2' -- true", &["run"]),
        ("hwpolicy run --machine L4 H100 -- true", &["skip"]),
        ("hwpolicy run --machine MI300X --share 4 'units >= 200' -- true", &["skip"]),
        (&format!("echo '{request}' | hwpolicy serve --machine L4,H100"), &["skip"]),
        ("hwpolicy archs fp8; hwpolicy export buildkite --machine L4 --feature fp8", &[]),
    ] {
        scratch.shell(command);
        expected.extend(verdicts);
        assert_eq!(column(lines(&scratch, "log"), "verdict"), json!(expected), "{command}");
    }
    let replayed = scratch.run("replay --json log").exits(0).rows();
    assert_eq!(column(replayed.clone(), "verdict"), json!(expected));
    assert!(replayed.iter().all(|row| row["agrees"] == true && row["same_policies"] == true));
    assert_eq!(lines(&scratch, "log").len(), expected.len());

    let ran = scratch.config("").run("replay log").exits(1);
    ran.says("line 4: cuda: was skip, now run").says("other policies than these");
}

#[test]
fn a_damaged_line_is_named_and_the_rest_are_replayed() {
    let mut scratch = logging();
    scratch.shell("hwpolicy eval --machine L4 cuda; hwpolicy eval --machine L4 rocm");
    let log = fs::read_to_string(scratch.path("log")).unwrap();
    for saved in as_people_save(&log) {
        scratch = scratch.file("saved", saved);
        scratch.run("replay saved").exits(0).says("2 replayed, 0 different");
    }
    let scratch = scratch.file("torn", format!("{}\n{log}", &log[..50])).file("empty", "");
    scratch.run("replay torn").exits(2).says("torn:1: ").says("2 replayed");
    scratch.run("replay empty").exits(2).says("no decision");
}

#[test]
fn concurrent_processes_never_mix_their_lines() {
    let scratch = logging().config("").file("batch", "cuda\n".repeat(300));
    let job = "hwpolicy eval --machine 64xH100 --id $n --batch batch >/dev/null";
    scratch.shell(&format!("for n in {{1..8}}; do {job} & done; wait")).exits(0);
    let lines = lines(&scratch, "log");
    for id in 1..=8 {
        assert_eq!(lines.iter().filter(|line| line["id"] == id.to_string().as_str()).count(), 300);
    }
}

#[test]
fn a_log_that_cannot_be_written_warns_once_and_changes_nothing() {
    let scratch = logging().file("batch", "rocm\n".repeat(600));
    scratch.shell("mkfifo pipe").exits(0);
    for log in ["no/such/folder", ".", "/dev/full", "pipe"] {
        let with_log = |command| scratch.shell(&format!("HWPOLICY_LOG={log} hwpolicy {command}"));
        with_log("eval --machine L4 rocm").exits(77).says("warning: cannot write the log");
        with_log("run --machine L4 cuda -- true").exits(0).says("warning: cannot write the log");
        assert_eq!(with_log("eval --machine L4 --batch batch").exits(0).stderr.lines().count(), 1);
    }
}

#[test]
fn the_sites_log_cannot_be_redirected() {
    let scratch = logging().site("log = 'sites-log'");
    scratch.run("eval --machine L4 cuda").exits(0);
    let line = lines(&scratch, "sites-log").remove(0);
    assert_eq!(line["site"], scratch.run("config --json").json()["site_digest"]);
    assert_eq!(lines(&scratch, "log"), [line]);
    scratch.shell("mkdir x; HWPOLICY_LOG=x/../sites-log hwpolicy eval --machine L4 cuda").exits(0);
    assert_eq!(lines(&scratch, "sites-log").len(), 2);
}

fn with_fleet() -> Scratch {
    let runners = ["L4", "B200"].map(|it| format!("[[runner]]\nname = '{it}'\nmachine = '{it}'\n"));
    let tests = [
        json!({"id": "small", "needs": "cuda"}),
        json!({"id": "large", "needs": "big", "labels": ["flagship"]}),
    ];
    Scratch::new()
        .plugin("quarantine")
        .file("fleet.toml", format!("tests = 'all.jsonl'\n{}", runners.concat()))
        .file("all.jsonl", tests.map(|test| format!("{test}\n")).concat())
        .file("old.toml", "define.big = 'memory >= 80GB'")
        .file("new.toml", format!("define.big = 'memory >= 20GB'\n{RESERVE}"))
}

#[test]
fn diff_lists_the_verdicts_that_would_flip() {
    let scratch = with_fleet().env("HWPOLICY_LOG", "log");
    let flips = scratch.run("policy diff --json old.toml new.toml").exits(1).rows();
    let flips: Vec<_> =
        flips.iter().map(|it| json!([it["runner"], it["id"], it["old"], it["new"]])).collect();
    assert_eq!(
        json!(flips),
        json!([["L4", "large", "skip", "run"], ["B200", "small", "run", "skip"]])
    );
    scratch.run("policy diff old.toml new.toml").exits(1).says("labelled flagship");
    scratch.run("policy diff new.toml new.toml --fleet fleet.toml").exits(0).says("No verdict");
    assert!(!scratch.path("log").exists());
    let scratch = scratch.file("none.toml", "");
    scratch
        .run("policy diff old.toml none.toml")
        .exits(2)
        .says("with none.toml")
        .says("all.jsonl:2");
}

#[test]
fn diff_can_try_a_sites_change_beneath_a_project() {
    let scratch = with_fleet()
        .config("define.big = 'memory >= 80GB'")
        .file("before.toml", "log = 'log'")
        .file("after.toml", format!("log = 'log'\n{RESERVE}"));
    let flips = scratch.run("policy diff --json --site before.toml after.toml").exits(1).rows();
    assert_eq!(column(flips, "id"), json!(["small"]));
    let installed = scratch.env("HWPOLICY_SITE_CONFIG", "after.toml");
    installed.run("policy diff after.toml old.toml").exits(2).says("give --site");
}
