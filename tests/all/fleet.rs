//! `hwpolicy fleet` and `export`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, as_people_save, column};

const FLEET: &str = r#"tests = "all.jsonl"
[[runner]]
name = "h100"
machine = "8xH100"
cost = 30
[[runner]]
name = "l4"
machine = "4xL4"
cost = 3.2
set = { "sw.cuda" = "12.8" }
[[runner]]
name = "amd"
machine = "amd.json"
"#;
const JOB: &str = "[[job]]\nname = 'nightly'\nrunner = 'l4'\ntests = 'nightly.jsonl'\n";

fn list(tests: &[(&str, &str)]) -> String {
    tests.iter().map(|(id, needs)| format!("{}\n", json!({"id": id, "needs": needs}))).collect()
}

fn fleet(toml: &str, tests: &str) -> Scratch {
    let amd = json!({"format": 1, "devices": [{"platform": "rocm", "arch": "gfx942"}]});
    Scratch::new()
        .file("ci/fleet.toml", toml)
        .file("ci/all.jsonl", tests)
        .file("ci/amd.json", amd.to_string())
        .env("HWPOLICY_EXPECT", "musa")
}

const TESTS: &[(&str, &str)] = &[
    ("fine", "fp8 and sw.cuda >= 12"),
    ("huge", "cuda and count >= 16"),
    ("forgotten", "fp8"),
    ("misrouted", "hopper"),
    ("doubtful", "MI300X"),
    ("boxed", "cuda and memory >= 80GiB"),
];

#[test]
fn each_gap_has_its_kind_and_nearest_runner() {
    let nightly = "{\"id\": \"fine\"}\n{\"id\": \"misrouted\"}\n{\"id\": \"gone\"}\n";
    for (toml, tests) in
        as_people_save(&[FLEET, JOB].concat()).into_iter().zip(as_people_save(&list(TESTS)))
    {
        let ran = fleet(&toml, &tests)
            .file("ci/nightly.jsonl", nightly)
            .run("fleet check --json ci/fleet.toml");
        let mut answer = ran.exits(1).says("just misses the H100").says("such as gone").json();
        let gaps = answer.as_object_mut().unwrap().remove("gaps").unwrap();
        assert_eq!(
            answer,
            json!({"nowhere": ["huge", "boxed"], "unselected": ["forgotten"], "always_skipped": ["misrouted"], "undecided": ["doubtful"]})
        );
        assert_eq!(column(gaps.clone(), "runner"), json!(["h100", "l4", "h100", "amd", "h100"]));
        assert_eq!(gaps[0]["reason"], "needs count >= 16; found 8 H100");
    }
    fleet(FLEET, &list(&TESTS[2..4])).run("fleet check ci/fleet.toml").exits(0);
}

#[test]
fn only_gaps_that_the_baseline_lacks_fail() {
    let check = "fleet check --json ci/fleet.toml --baseline gaps.json";
    let scratch = fleet(FLEET, &list(&TESTS[..5]));
    scratch.run(check).exits(2).says("gaps.json");
    scratch.run(&format!("{check} --update-baseline")).exits(0);
    let answer = scratch.file("ci/all.jsonl", list(&TESTS[2..])).run(check).exits(1).json();
    assert_eq!(
        (&answer["nowhere"], &answer["baseline"]),
        (&json!(["boxed"]), &json!({"known": 1, "closed": 1}))
    );
}

#[test]
fn a_plan_takes_the_cheapest_runner_or_one_of_each_platform() {
    let scratch = fleet(FLEET, &list(&TESTS[..4]));
    let plan = |options| {
        scratch.run(&format!("fleet plan --json ci/fleet.toml {options}")).exits(0).json()
    };
    let tests = |plan: &Value| column(plan["jobs"].clone(), "tests");
    assert_eq!(
        (tests(&plan("")), &plan("")["unplaced"]),
        (json!([["misrouted"], ["fine", "forgotten"]]), &json!(["huge"]))
    );
    assert_eq!(tests(&plan("--per-platform"))[2], json!(["forgotten"]));
    let without = plan("--without l4");
    assert_eq!(
        (tests(&without), &without["lost"]),
        (json!([["forgotten", "misrouted"]]), &json!(["fine"]))
    );
}

#[test]
fn shards_are_balanced_by_duration() {
    let timed = [10, 60, 20, 30].iter().map(|seconds| {
        format!("{}\n", json!({"id": seconds.to_string(), "needs": "L4", "seconds": seconds}))
    });
    let scratch = fleet(FLEET, &timed.collect::<String>());
    for options in ["--shards 2", "--max-seconds 60"] {
        let plan = scratch.run(&format!("fleet plan --json ci/fleet.toml {options}")).json();
        assert_eq!(column(plan["jobs"].clone(), "tests"), json!([["60"], ["10", "20", "30"]]));
    }
}

#[test]
fn a_slip_names_its_file_and_line() {
    for (toml, tests, hint) in [
        (FLEET.into(), list(&[("a", "cuda"), ("b", "fp9")]), "all.jsonl:2: unknown word `fp9`"),
        (
            FLEET.into(),
            list(&[("a", "cuda"), ("a", "rocm")]),
            "all.jsonl:2: this id has other needs on line 1",
        ),
        (FLEET.into(), "\n{\"id\": \"a\"}".into(), "all.jsonl:2"),
        (FLEET.into(), String::new(), "lists no test"),
        (FLEET.replace("cost = 30", "cots = 30"), list(TESTS), "fleet.toml:5: unknown key `cots`"),
        (FLEET.replace("4xL4", "4xL44"), list(TESTS), "fleet.toml:6"),
        (FLEET.replace("\"l4\"", "\"h100\""), list(TESTS), "a name of its own"),
        ([FLEET, &JOB.replace("l4", "t4")].concat(), list(TESTS), "no runner `t4`"),
    ] {
        fleet(&toml, &tests).run("fleet check ci/fleet.toml").exits(2).says(hint);
    }
}

#[test]
fn hostile_ids_stay_text_in_every_output() {
    let id = "::error::\"'$(x) ${HOME}\n</script><script>|[a](b)";
    let toml = format!("{FLEET}[template]\nimage = 'i'\ncommand = 'echo $HOME'");
    let scratch = fleet(&toml, &list(&[(id, "L4"), (&format!("{id}!"), "musa")]));
    let ran = scratch.run("fleet check ci/fleet.toml --markdown out.md --html out.html").exits(1);
    assert!(ran.stdout.lines().all(|line| !line.starts_with("::") && !line.starts_with("</")));
    let read = |name| fs::read_to_string(scratch.path(name)).unwrap();
    assert_eq!(read("out.html").matches("</script>").count(), 2);
    assert!(read("out.md").contains(r"\\n\<\/script\>\<script\>\|\[a\]\(b\)"));
    for format in ["github", "buildkite", "slurm"] {
        let ran = scratch.run(&format!("fleet plan ci/fleet.toml --format {format}")).exits(0);
        assert!(
            !ran.stdout.contains("error")
                && (format != "buildkite" || ran.stdout.contains("echo $$HOME"))
        );
    }
    assert!(!read("hwpolicy-plan/l4-1.sbatch").contains("error"));
    let objects = scratch.run("fleet plan ci/fleet.toml --format kubernetes").exits(0).json();
    let listed = read("hwpolicy-plan/l4-1.jsonl");
    assert_eq!(objects["items"][0]["data"]["tests.jsonl"], listed);
    assert_eq!(serde_json::from_str::<Value>(&listed).unwrap()["id"], id);
}

#[test]
fn a_job_asks_for_labels_that_its_real_runner_exports() {
    let real = json!({"platform": "cuda", "name": "NVIDIA H100 80GB HBM3", "pci_id": "10de:2330", "memory_mib": 81559});
    let node = Scratch::new().machine(json!({"devices": vec![real; 8]}));
    let scratch = fleet(
        &format!("{FLEET}[template]\nimage = 'i'\ncommand = 'true'"),
        &list(&[("a", "hopper")]),
    );
    let plan = |format| {
        scratch.run(&format!("fleet plan ci/fleet.toml --format {format}")).exits(0).json()
    };
    let pod = plan("kubernetes")["items"][1]["spec"]["template"]["spec"].take();
    for (wanted, format) in
        [(&plan("buildkite")["steps"][0]["agents"], "buildkite"), (&pod["nodeSelector"], "nfd")]
    {
        let exported = node.run(&format!("export {format}")).exits(0).stdout;
        let wanted = wanted.as_object().unwrap();
        let has = |(key, value): (&String, &Value)| {
            exported
                .split([',', '\n'])
                .any(|label| label == format!("{key}={}", value.as_str().unwrap()))
        };
        assert!(!wanted.is_empty() && wanted.iter().all(has), "{wanted:?} in {exported}");
    }
    Scratch::new()
        .machine(json!({"devices": [], "faults": [{"platform": "cuda"}]}))
        .run("export nfd")
        .exits(99);
}

#[test]
fn a_plan_past_a_schedulers_limit_is_refused() {
    let tests: String = (0..501).map(|id| list(&[(&id.to_string(), "L4")])).collect();
    let scratch = fleet(&format!("{FLEET}[template]\ncommand = 'true'"), &tests);
    for (format, most) in [("github", 256), ("buildkite", 500)] {
        let plan = |shards| {
            scratch.run(&format!("fleet plan ci/fleet.toml --format {format} --shards {shards}"))
        };
        plan(most).exits(0);
        plan(most + 1).exits(2).says("use fewer shards");
    }
}

#[test]
fn a_leading_test_does_not_run_behind_another_model() {
    let tests =
        [json!({"id": "a", "needs": "H100", "leading": true}), json!({"id": "b", "needs": "H100"})];
    let scratch =
        fleet(&FLEET.replace("8xH100", "L4,H100"), &format!("{}\n{}", tests[0], tests[1]));
    assert_eq!(
        scratch.run("fleet check --json ci/fleet.toml").exits(1).json()["nowhere"],
        json!(["a"])
    );
}

#[test]
fn a_runners_facts_are_read_as_a_configurations_are() {
    let tests = list(&[("new", "sw.cuda == 12.10 and sw.torch == 2.9")]);
    let with = |set: &str| {
        let runner = "tests = 'all.jsonl'\n[[runner]]\nname = 'l4'\nmachine = 'L4'";
        fleet(&format!("{runner}\n{set}"), &tests).config("[set]\nsw.cuda = 11.0\nsw.torch = 2.9")
    };
    for set in [
        "set.sw.cuda = 12.10",
        "set = { sw.cuda = 12.10 }",
        "set = { 'SW.cuda' = ' 12.10' }",
        "[runner.set]\nsw.cuda = '12.10'",
    ] {
        with(set).run("fleet check ci/fleet.toml").exits(0);
    }
    with("set.sw.cuda = 12.1").run("fleet check ci/fleet.toml").exits(1);
    for (set, cause) in [
        ("set.cuda = 12.8", "did you mean `sw.cuda`"),
        ("set.sw.cuda = [12]", "not a list"),
        ("set.sw.cuda = 'new'", "not a version"),
        ("set = 12", "expected a table"),
    ] {
        with(set).run("fleet check ci/fleet.toml").exits(2).says("ci/fleet.toml:5").says(cause);
    }
}

#[test]
fn the_terminal_has_room_for_every_kind_of_gap() {
    let mut tests: Vec<_> =
        (0..600).map(|at| (format!("test_{}.py::t{at}", at % 200), "musa")).collect();
    tests.extend((0..28).map(|at| (format!("test_rare.py::t{at}"), "L4")));
    let tests: Vec<_> = tests.iter().map(|(id, needs)| (id.as_str(), *needs)).collect();
    let scratch = fleet(&[FLEET, JOB].concat(), &list(&tests)).file("ci/nightly.jsonl", "");
    let ran = scratch.run("fleet check ci/fleet.toml").exits(1).says("selects no test");
    let lines: Vec<_> = ran.stdout.lines().collect();
    assert!(lines.len() <= 24 && lines[2].starts_with("28     test_rare.py  l4"), "{lines:#?}");
    ran.says("558    in 186 more groups");
    scratch.run("fleet check ci/fleet.toml --all").says("test_199.py");
}

#[test]
fn markdown_keeps_what_else_its_file_holds() {
    let check = "fleet check ci/fleet.toml --markdown out.md";
    let mut scratch = fleet(FLEET, &list(TESTS)).file("out.md", "# Earlier step");
    for reports in [1, 1, 2] {
        if reports == 2 {
            scratch = scratch.env("GITHUB_STEP_SUMMARY", "out.md");
        }
        scratch.run(check).exits(1);
        let text = fs::read_to_string(scratch.path("out.md")).unwrap();
        assert!(text.starts_with("# Earlier step\n"));
        assert_eq!(text.matches("## Hardware coverage").count(), reports);
    }
}

#[test]
fn a_test_with_no_requirement_runs_beside_a_broken_device() {
    let device = json!({"platform": "cuda", "name": "NVIDIA L4", "facts": {"remap_failed": true}});
    let runner = "tests = 'all.jsonl'\n[[runner]]\nname = 'l4'\nmachine = 'sick.json'";
    let scratch = fleet(
        runner,
        &list(&[("plain", "cpu or not cpu"), ("gpu", "cuda"), ("slip", "L4 and rocm")]),
    )
    .file("ci/sick.json", json!({"format": 1, "devices": [device]}).to_string());
    let ran =
        scratch.run("fleet check --json ci/fleet.toml").says("all.jsonl:3: no machine can meet");
    assert_eq!(column(ran.json()["gaps"].take(), "id"), json!(["gpu", "slip"]));
}

#[test]
fn no_file_makes_a_command_run() {
    let job = "[[job]]\nname = 'j'\nrunner = 'l4'\nargs = '; touch reached'";
    let scratch = fleet(&[FLEET, job].concat(), &list(TESTS));
    scratch.run("fleet check ci/fleet.toml").exits(2).says("fleet.toml:14: no audit has applied");
    let sighting = json!({"state": "skip", "reason": "no", "place": "a.py:1", "whole": false});
    let run = json!({"snapshot": {"format": 1, "devices": []}, "facts": {}, "seconds": 1, "notes": [], "sightings": [sighting], "tests": [["a.py::t", 0]]});
    let runner = json!({"name": "cpu", "machine": "cpu", "cost": null, "tried": false, "run": 0});
    let audit = json!({"format": 1, "command": ["touch", "reached"], "runners": [runner], "runs": [run], "jobs": [], "listed": []});
    let check = |text: &str| {
        let scratch = Scratch::new().file("a.json", text);
        let ran = scratch.run("fleet check a.json");
        assert!(!scratch.path("reached").exists());
        ran
    };
    for text in as_people_save(&format!("{audit:#}")) {
        check(&text).exits(1).says("a.py:1");
    }
    for (pointer, value, cause) in [
        ("/format", json!(2), "format 2"),
        ("/runners/0/run", json!(1), "damaged"),
        ("/runs/0/tests/0/1", json!(1), "damaged"),
        ("/runners", json!([]), "no runner"),
        ("/runs", json!(7), "not an audit"),
    ] {
        let mut damaged = audit.clone();
        *damaged.pointer_mut(pointer).unwrap() = value;
        check(&damaged.to_string()).exits(2).says("a.json").says(cause);
    }
}
