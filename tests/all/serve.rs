//! `hwpolicy serve`, and the library's promises to threads.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::drivers::MTML;
use crate::support::{Scratch, column};

fn serve(scratch: Scratch, options: &str, input: impl AsRef<[u8]>) -> Vec<Value> {
    scratch.file("in", input).shell(&format!("hwpolicy serve {options} <in")).exits(0).rows()
}

/// The operations that `serve` offers in place of an unknown one.
fn operations() -> BTreeSet<String> {
    let response = serve(Scratch::new(), "--machine cpu", r#"{"op": "?"}"#).remove(0);
    let reason = response["error"]["reason"].as_str().unwrap();
    let quoted = reason.split('`').skip(1).step_by(2);
    quoted.filter(|name| *name != "?").map(String::from).collect()
}

#[test]
fn every_operation_answers_as_the_command_line_does() {
    let scratch = || {
        Scratch::new()
            .env("HWPOLICY_MACHINE", "L4,2xH100")
            .env("HWPOLICY_LOCK_DIR", "locks")
            .file("all", "L4\nrocm\n")
            .file(
                "all.jsonl",
                "{\"id\": \"a\", \"needs\": \"L4\"}\n{\"id\": \"b\", \"needs\": \"rocm\"}",
            )
            .file("fleet.toml", "tests = 'all.jsonl'\nrunner = [{name = 'l4', machine = 'L4'}]")
    };
    let rows = |command: &str| scratch().run(&format!("{command} --json")).rows();
    let row = |command: &str| rows(command).remove(0);
    let printed = |command: &str| scratch().run(command).exits(0).stdout.trim().to_owned();

    // `serve` repeats nothing of the request, and always names the deciding policy.
    let name_rows = rows("name --scheme key h100-sxm5");
    let names = json!([{"name": name_rows[0]["name"]}]);
    let verdict = |row: &Value| {
        json!({
            "verdict": row["verdict"],
            "reason": row["reason"],
            "devices": row["devices"],
            "policy": "require",
        })
    };
    let runs_on =
        |machine: &str| row(&format!("eval --machine {machine} H100"))["verdict"] == "run";
    let mask = printed("run 'count >= 2' -- printenv CUDA_VISIBLE_DEVICES");
    let version = printed("--version").replace("hwpolicy ", "");

    // A command prints its warnings beside its answer, and `serve` puts them in it.
    let with_warnings = |command: &str| {
        let ran = scratch().run(&format!("{command} --json"));
        let mut answer = ran.json();
        let warnings = ran.stderr.lines().filter_map(|line| line.strip_prefix("warning: "));
        answer["warnings"] = warnings.collect();
        answer
    };
    let elsewhere = json!([verdict(&row("eval --machine MI300X rocm"))]);
    let on =
        |machine: Value| json!({"op": "eval_on", "machine": machine, "tests": [{"needs": "rocm"}]});

    // They go to one server in this order, so `set` holds for the `eval` after it.
    let cases = [
        (
            json!({"op": "about"}),
            json!({"version": version, "reads_context": false, "live": false, "packages": []}),
        ),
        (json!({"op": "devices"}), json!(rows("devices"))),
        (json!({"op": "snapshot"}), row("snapshot")),
        (json!({"op": "doctor"}), json!(rows("doctor"))),
        (json!({"op": "name", "scheme": "key", "names": ["h100-sxm5"]}), names),
        (json!({"op": "archs", "needs": "tma", "local": true}), json!(rows("archs --local tma"))),
        (
            json!({"op": "marks", "res": [["cuda", "L4"]], "cards": {"cuda": 4}}),
            row("marks --res cuda=L4 --cards 4"),
        ),
        (
            json!({"op": "plan", "kind": "min-count", "items": [8], "options": {"max-groups": 2}}),
            row("plan --min-count 8 --max-groups 2"),
        ),
        (
            json!({"op": "batch", "tests": [{"needs": "L4"}, {"needs": "rocm"}]}),
            rows("eval --batch all").iter().map(verdict).collect(),
        ),
        (
            json!({"op": "fits", "test": {"needs": "H100"}, "sets": [[0], [1]]}),
            json!([runs_on("L4"), runs_on("H100")]),
        ),
        (json!({"op": "mask", "devices": [1, 2]}), json!({"CUDA_VISIBLE_DEVICES": mask})),
        (json!({"op": "set", "facts": {"sw.cuda": "12.8"}}), json!({})),
        (
            json!({"op": "eval", "needs": "H100 and sw.cuda >= 12", "explain": true}),
            row("eval --explain --set sw.cuda=12.8 'H100 and sw.cuda >= 12'"),
        ),
        (json!({"op": "unset", "facts": ["sw.cuda"]}), json!({})),
        (json!({"op": "installed", "facts": {"sw.torch": "absent"}}), json!({})),
        (json!({"op": "reload"}), json!({})),
        (json!({"op": "probe"}), json!(rows("devices"))),
        (on(json!("MI300X")), elsewhere.clone()),
        (on(row("snapshot --machine MI300X")), elsewhere),
        (
            json!({"op": "fleet_check", "fleet": "fleet.toml"}),
            with_warnings("fleet check fleet.toml"),
        ),
        (
            json!({"op": "fleet_plan", "fleet": "fleet.toml", "shards": 2}),
            with_warnings("fleet plan fleet.toml --shards 2"),
        ),
        (json!({"op": "leases"}), json!(rows("leases"))),
    ];

    let input: String = cases.iter().map(|(request, _)| format!("{request}\n")).collect();
    let responses = serve(scratch(), "", input);
    assert_eq!(responses.len(), cases.len());
    // No command is like these three. agent.rs tests them.
    let mut tested = BTreeSet::from(["lease", "poll", "release"].map(String::from));
    for ((request, expected), response) in cases.iter().zip(responses) {
        assert_eq!(response, json!({"result": expected}), "{request}");
        tested.insert(request["op"].as_str().unwrap().to_owned());
    }
    assert_eq!(tested, operations());
}

#[test]
fn the_common_options_mean_to_serve_what_they_mean_to_a_command() {
    let machine = json!({
        "devices": [{"platform": "cuda", "name": "NVIDIA L4"}],
        "faults": [{"platform": "rocm", "message": "hung"}],
    });
    let scratch = || Scratch::new().machine(machine.clone());
    let printed = |command: &str| scratch().run(&format!("{command} --json")).rows();
    let result = |options: &str, request: Value| {
        serve(scratch(), options, request.to_string()).remove(0)["result"].take()
    };

    let diagnoses = result("--platform cuda", json!({"op": "doctor"}));
    assert_eq!(column(diagnoses.clone(), "platform"), json!(["cuda"]));
    assert_eq!(diagnoses, json!(printed("doctor --platform cuda")));

    let snapshot = result("--platform cuda", json!({"op": "snapshot"}));
    assert_eq!(snapshot["faults"], machine["faults"]);
    assert_eq!(snapshot, printed("snapshot --platform cuda")[0]);

    let names = result("", json!({"op": "name", "scheme": "JAX"}));
    assert_eq!(names[0]["name"], "L4");
    assert_eq!(printed("name --scheme JAX")[0]["name"], "L4");

    let options = "--machine L4 --set 9:acme.rack=r1";
    let refusal = &serve(Scratch::new(), options, r#"{"op": "eval", "needs": "cuda"}"#)[0]["error"];
    assert_eq!(refusal["kind"], "invalid");
    Scratch::new()
        .run(&format!("eval {options} cuda"))
        .exits(2)
        .says(refusal["reason"].as_str().unwrap());
}

#[test]
fn a_bad_line_gets_an_error_and_the_next_an_answer() {
    let input = [
        &b"\xef\xbb\xbf{\"id\": 1, \"op\": \"evl\"}\r\n\n\xff\n[\n"[..],
        br#"{"id": "x", "op": "eval", "nedes": "cuda"}"#,
        b"\n",
        &vec![b' '; 65 << 20],
        b"x\n",
        br#"{"op": "plan", "kind": "equal", "items": [0]}"#,
        b"\n",
        br#"{"id": 2, "op": "eval", "needs": "cuda"}"#,
    ];
    let rows = serve(Scratch::new(), "--machine L4", input.concat());
    assert_eq!(column(&*rows, "id"), json!([1, null, null, "x", null, null, 2]));
    let kinds = column(column(&*rows, "error"), "kind");
    assert_eq!(
        kinds,
        json!(["invalid", "invalid", "invalid", "invalid", "invalid", "refused", null])
    );
    assert_eq!(rows[3]["error"]["reason"], "unknown key `nedes`; did you mean `needs`?");
    assert_eq!(rows[6]["result"]["verdict"], "run");
}

#[test]
fn the_machine_is_probed_once() {
    let script = r#"
        ask() { echo "$1" >&"${COPROC[1]}"; read -r line <&"${COPROC[0]}"; echo "$line"; }
        coproc hwpolicy serve --platform musa
        ask '{"op": "eval", "needs": "count == 8 and sw.x == 1"}'
        rm libmtml.so.2
        ask '{"op": "set", "facts": {"sw.x": "1"}}'
        ask '{"op": "eval", "needs": "count == 8 and sw.x == 1"}'"#;
    let rows = Scratch::new().driver(MTML, "").shell(script).exits(0).rows();
    assert_eq!(column(column(rows, "result"), "verdict"), json!(["undecided", null, "run"]));
}

#[test]
fn a_leading_test_counts_only_an_unbroken_run_from_the_first_device() {
    let h100 = |free| json!({"platform": "cuda", "name": "H100", "free_memory_mib": free});
    let amd = json!({"platform": "rocm", "arch": "gfx942"});
    let judge = crate::support::judge(
        &crate::support::engine(),
        json!({"devices": [h100(9000), h100(1), h100(9000), amd]}),
    );
    for (needs, devices) in [
        ("free_memory > 1GB", vec![0]),
        ("free_memory > 1GB and count >= 2", vec![]),
        ("free_memory < 1GB and cuda", vec![]),
        ("count == 3", vec![0, 1, 2]),
        ("rocm", vec![3]),
    ] {
        assert_eq!(
            judge.eval(hwpolicy::Test::new(needs).leading()).unwrap().devices,
            devices,
            "{needs}"
        );
    }
}

const _: fn() = || {
    fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(hwpolicy::Engine, hwpolicy::Judge, hwpolicy::Session, hwpolicy::Error)>();
    is_shareable::<(hwpolicy::lease::Pool, hwpolicy::lease::Lease, hwpolicy::fleet::Coverage)>();
};

#[test]
fn the_command_line_replays_leading_and_among() {
    for (options, fields, verdict) in [
        ("--leading", json!({"leading": true}), "skip"),
        ("--among 2", json!({"among": [2]}), "run"),
        ("--among ' 1, 2' --leading", json!({"among": [1, 2], "leading": true}), "run"),
        ("--among 0", json!({"among": [0]}), "skip"),
        ("--among ''", json!({"among": []}), "skip"),
        ("--among 1,3", json!({"among": [1, 3]}), "invalid"),
    ] {
        let mut request = fields;
        (request["op"], request["needs"]) = (json!("eval"), json!("H100"));
        let served = serve(Scratch::new(), "--machine L4,2xH100", request.to_string()).remove(0);
        let command = format!("eval --json --machine L4,2xH100 {options} H100");
        let row = Scratch::new().run(&command).json();
        assert_eq!(row["verdict"], verdict, "{options}");
        for key in ["verdict", "reason", "devices"] {
            assert_eq!(row[key], served["result"][key], "{options}");
        }
    }
    Scratch::new().run("eval --machine L4 --among 0,x cuda").exits(2).says("`x` is not");
}

#[test]
fn a_device_that_the_machine_lacks_is_a_mistake_in_every_operation() {
    for request in [
        json!({"op": "eval", "needs": "cuda", "among": [9]}),
        json!({"op": "batch", "tests": [{"needs": "cuda"}, {"needs": "cuda", "among": [9]}]}),
        json!({"op": "fits", "test": {"needs": "cuda"}, "sets": [[0], [9]]}),
        json!({"op": "fits", "test": {"needs": "cuda", "among": [9]}, "sets": [[0]]}),
        json!({"op": "mask", "devices": [9]}),
        json!({"op": "plan", "kind": "equal", "items": [2], "device": 9}),
    ] {
        let response = serve(Scratch::new(), "--machine H100", request.to_string()).remove(0);
        let text = response.to_string();
        assert!(text.contains("\"invalid\"") && text.contains("there is no device 9"), "{text}");
    }
    for request in [
        json!({"op": "eval", "needs": "cuda"}),
        json!({"op": "devices"}),
        json!({"op": "archs", "local": true}),
    ] {
        let responses =
            serve(Scratch::new(), "--machine H100 --set 9:acme.a=1", request.to_string());
        assert!(responses[0]["error"]["reason"].as_str().unwrap().contains("no device `9`"));
    }
}
