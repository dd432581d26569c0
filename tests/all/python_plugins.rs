//! Plugins in Python. They also stand for any component that imports WASI.

use std::sync::OnceLock;

use serde_json::json;

use crate::support::{Scratch, column, repository};
use crate::tools;

/// Has componentize-py and pytest on the path.
fn with_tools() -> Scratch {
    let scratch = Scratch::new();
    let links = "mkdir tools; ln -s \"$0\"/{componentize-py,pytest,mypy} tools";
    let venv = tools::path("venv/bin");
    assert!(scratch.command("bash").args(["-c", links]).arg(venv).status().unwrap().success());
    let folder = scratch.path("tools");
    scratch.first_on_path(&folder)
}

/// Builds the plugin `FOLDER/NAME.wasm`, which fills the cache. A debug build of the compiler on a
/// loaded machine may take longer than a project is allowed, so a site lists it meanwhile.
fn build(scratch: Scratch, folder: &str, name: &str) -> Scratch {
    let entry = format!("[[policy]]\npath = '{folder}/{name}.wasm'\nlimits.compile_seconds = 1800");
    let scratch = scratch.file("builder.toml", entry);
    let ran =
        scratch.shell(&format!("HWPOLICY_SITE_CONFIG=builder.toml hwpolicy policy build {folder}"));
    ran.exits(0).says(&format!("note: compiling the plugin `{name}`"));
    scratch
}

fn with_copy_of(folder: &str) -> Scratch {
    let scratch = with_tools();
    scratch.shell(&format!("cp -r '{}'/* .", repository().join(folder).display())).exits(0);
    scratch
}

/// The misbehaving plugin is built once for all tests. It is kept under `target`, since no test
/// could remove a temporary folder after the last one.
fn rogue() -> Scratch {
    static BUILT: OnceLock<()> = OnceLock::new();
    let kept = repository().join("target/rogue-python");
    BUILT.get_or_init(|| {
        let scratch = build(with_copy_of("tests/guests/rogue-python"), ".", "rogue");
        let kept = kept.display();
        scratch.shell(&format!("rm -rf '{kept}'; cp -a . '{kept}'")).exits(0);
    });
    Scratch::new()
        .env("HWPOLICY_CONFIG", kept.join("hwpolicy.toml"))
        .env("HWPOLICY_CACHE_DIR", kept.join(".cache/hwpolicy"))
        .env("HWPOLICY_MACHINE", "2xH100")
        .env("ROGUE", kept.join("rogue.wasm"))
}

#[test]
#[ignore = "needs componentize-py, which scripts/test fetches"]
fn three_commands_give_a_tested_plugin() {
    let scratch = with_tools();
    scratch.run("policy new my-rules --lang python").exits(0);
    scratch.shell("cd my-rules; pytest && mypy --strict .").exits(0).says("1 passed");
    let scratch = build(scratch, "my-rules", "my_rules");
    scratch.run("policy test my-rules").exits(0).says("3 passed, 0 failed").says("of its 64 MiB");
    let about = scratch.shell("cd my-rules; hwpolicy policy inspect --json").json();
    assert_eq!(json!([about["name"], about["roles"]]), json!(["my-rules", ["admit"]]));
    let with = |line: &str| {
        let edit = format!("sed -i '/^settings/c settings = {{ {line} }}' hwpolicy.toml");
        scratch.shell(&format!("cd my-rules; {edit}; hwpolicy eval --machine L4 cuda")).exits(2)
    };
    with(r#"model = "H10O""#).says("hwpolicy.toml:3").says("did you mean `h100`");
    with(r#"modle = "H100""#).says("hwpolicy.toml:3").says("did you mean `model`");
    with("model = 100").says("hwpolicy.toml:3").says("text in quotes");
}

#[test]
#[ignore = "needs componentize-py, which scripts/test fetches"]
fn the_quarantine_passes_the_same_cases_as_in_rust() {
    let scratch = build(with_copy_of("policies/examples/quarantine"), "python", "quarantine");
    scratch.run("policy test --config python/hwpolicy.toml").exits(0).says("7 passed, 0 failed");
}

#[test]
#[ignore = "needs componentize-py, which scripts/test fetches"]
fn a_misbehaving_one_is_undecided() {
    for (vice, cause) in [
        ("loop", "fuel"),
        ("grow", "64 MiB of memory"),
        ("read", "FileNotFoundError"),
        ("connect", "PermissionError"),
        ("flood", "logged more than"),
        ("set_fire", "ValueError: the rack is on fire (in set_fire at plugin.py:"),
    ] {
        let ran = rogue().shell(&format!("ulimit -d 400000; hwpolicy eval --label {vice} cuda"));
        ran.exits(99).says("policy `rogue` failed").says(cause);
    }
}

#[test]
#[ignore = "needs componentize-py, which scripts/test fetches"]
fn an_exception_fails_its_own_test_and_keeps_the_instance() {
    let tests = ["fine", "set_fire", "set_fire", "fine"]
        .map(|label| json!({"needs": "cuda", "labels": [label]}));
    let scratch = rogue().file("request", json!({"op": "batch", "tests": tests}).to_string());
    let answers = scratch.shell("hwpolicy serve <request").json();
    assert_eq!(
        column(answers["result"].clone(), "verdict"),
        json!(["run", "undecided", "undecided", "run"])
    );
    let is_start = |line: &&serde_json::Value| line["message"] == "starting";
    assert_eq!(answers["logs"].as_array().unwrap().iter().filter(is_start).count(), 1);
}

#[test]
#[ignore = "needs componentize-py, which scripts/test fetches"]
fn wasi_gives_no_environment_clock_or_chance() {
    let ran = rogue().run("eval --label look_around cuda").exits(77);
    ran.says(r"it got [{}, 0.0, b'\x00\x00', True]").says("note: policy `rogue`: looking");
}

#[test]
#[ignore = "needs componentize-py, which scripts/test fetches"]
fn every_role_works() {
    let scratch = rogue();
    scratch.run("eval --machine small 'py.half > 11GiB and py.firmware > 1.9'").exits(0);
    scratch.run("eval --machine small 'py.half > 12GiB'").exits(77);
    scratch.run("eval --label mistyped cuda").exits(2).says("that is no label");
    scratch.run("eval cdua").exits(2).says("unknown word");
    scratch.run("name --scheme loud quiet").exits(0).says("QUIET");
    assert_eq!(scratch.run("name --scheme loud --json").exits(0).rows().len(), 2);
    let marks = scratch.run("marks --json --res cuda=H100 --cards 2").json()["marks"].take();
    assert_eq!(marks, json!([{"name": "cuda", "kwargs": {"n": 2}}]));
    let groups = scratch.run("plan --json --kind halves=").exits(0).json()["groups"].take();
    assert_eq!(column(groups, "ranges"), json!([[[0, 66]], [[66, 66]]]));

    let entry = "[[policy]]\npath = 'rogue.wasm'\nlimits.compile_seconds = 1
        [[policy.settings.rules]]\nlabel = 'pair'\nmost = 2
        [[policy.settings.rules]]\nlabel = 'one'\nmost = 1";
    let command = "ln -s $ROGUE .; hwpolicy eval --json --config rules.toml --label one cuda";
    assert_eq!(scratch.file("rules.toml", entry).shell(command).json()["devices"], json!([0]));
}

#[test]
fn build_says_how_to_get_componentize_py() {
    let scratch = Scratch::new();
    scratch.run("policy new acme --lang python").exits(0);
    scratch.env("PATH", "").run("policy build acme").exits(2).says("pip install 'componentize-py");
}

#[test]
fn build_keeps_a_generated_copy_of_the_sdk_up_to_date() {
    for (language, file) in [("python", "hwpolicy_sdk/roles.py"), ("rust", "sdk/src/roles.rs")] {
        let scratch = Scratch::new();
        scratch.run(&format!("policy new acme --lang {language}")).exits(0);
        let is_outdated_after = |script: &str| {
            // With an empty path the build stops after that step.
            let build = format!("PATH= {} policy build", crate::support::BINARY);
            let script = script.replace("BUILD", &build);
            scratch.shell(&format!("cd acme; echo OLD >{file}; {script}; grep -x OLD {file}")).code
                == Some(0)
        };
        assert!(!is_outdated_after("BUILD"));
        assert!(is_outdated_after("rm */GENERATED; BUILD 2>&1 | grep -e --update-sdk || exit"));
        assert!(!is_outdated_after("BUILD --update-sdk"));
    }
}
