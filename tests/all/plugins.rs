//! Plugins as their authors and operators meet them.

use std::fs;

use serde_json::json;

use crate::support::{BINARY, Ran, Scratch, column, repository};
use crate::{released, tools};

impl Scratch {
    /// Copies in an example as the first release compiled it, as `NAME.wasm`.
    pub fn plugin(self, name: &str) -> Self {
        let file = format!("{name}.wasm");
        let wasm = fs::read(released::path("1").join(&file)).unwrap();
        self.file(&file, wasm)
    }
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn every_example_passes_its_own_cases() {
    for entry in fs::read_dir(repository().join("policies/examples")).unwrap() {
        let folder = tools::built_plugin(entry.unwrap().file_name().to_str().unwrap());
        // A case gives the same result whatever its author's shell has set.
        let scratch = Scratch::new().env("HWPOLICY_PLATFORM", "musa").env("HWPOLICY_SET", "x");
        Ran::of(scratch.command(BINARY).args(["policy", "test"]).arg(folder))
            .exits(0)
            .says(" 0 failed");
    }
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn three_commands_give_a_tested_plugin_outside_the_checkout() {
    let scratch = Scratch::new();
    let script = "set -e
        hwpolicy policy new my-rules; hwpolicy policy build my-rules; hwpolicy policy test my-rules
        cd my-rules; cargo test";
    let ran = tools::with_wasm_toolchain(&scratch, script);
    ran.exits(0).says("3 passed, 0 failed").says("only_large_tests_get_the_model ... ok");
    scratch.run("eval --machine H100 cuda").exits(0);
    scratch.run("eval --machine H100 --policy my-rules/my_rules.wasm cuda").exits(77);
    scratch.run("policy new my-rules").exits(2).says("exists already");
    let slip = "cd my-rules; sed -i s/H100/H10O/ hwpolicy.toml; hwpolicy eval --machine H100 cuda";
    scratch.shell(slip).exits(2).says("hwpolicy.toml:3").says("did you mean `h100`");
}

#[test]
fn a_new_plugin_can_take_the_sdk_by_path_or_url() {
    let scratch = Scratch::new();
    let path = repository().join("sdk").canonicalize().unwrap();
    for (name, sdk, line) in [
        ("a", repository().to_str().unwrap(), format!("{{ path = {path:?},")),
        ("b", "file:///x", r#"{ git = "file:///x","#.into()),
    ] {
        scratch.run(&format!("policy new {name} --sdk '{sdk}'")).exits(0);
        assert!(fs::read_to_string(scratch.path(name).join("Cargo.toml")).unwrap().contains(&line));
    }
}

#[test]
fn build_says_how_to_get_a_missing_target() {
    let scratch =
        Scratch::new().file("Cargo.toml", "").file("rustc", "#!/bin/sh\necho /no/such/folder\n");
    scratch
        .shell("chmod +x rustc; PATH=$PWD:$PATH hwpolicy policy build")
        .exits(2)
        .says("rustup target add wasm32-unknown-unknown");
}

#[test]
fn a_case_file_can_fail_and_cannot_pass_for_nothing() {
    let with = |cases: &str| {
        Scratch::new().plugin("spot").file("cases.toml", format!("[[case]]\n{cases}"))
    };
    let test = "policy test --policy spot.wasm";
    with("run = 'eval cuda'\nexpect.verdict = 'run'")
        .run(test)
        .exits(1)
        .says("cases.toml:2: expected verdict");
    with("run = 'eval cuda'").run(test).exits(2).says("checks nothing");
    with("run = 'eval cuda'\nexpcet = 1")
        .run(test)
        .exits(2)
        .says("cases.toml:3")
        .says("did you mean `expect`");
    with("run = 'policy new x'\nexit = 0").run(test).exits(2).says("must start with");
    with("run = 'eval cpu'\nexit = 0").run("policy test").exits(2).says("no plugin");
}

#[test]
fn a_case_file_shows_what_was_used_whatever_the_site_says() {
    let cases = "[[case]]\nrun = 'eval --machine B200 cuda'\nexpect.verdict = 'run'";
    let scratch = Scratch::new().plugin("spot").plugin("quarantine").file("cases.toml", cases);
    let scratch =
        scratch.site("[[policy]]\npath = 'quarantine.wasm'\nsettings.reserved.B200 = 'x'");
    let usage =
        scratch.run("policy test --json --policy spot.wasm").exits(0).json()["usage"].take();
    assert_eq!(column(usage.clone(), "policy"), json!(["spot"]));
    for (used, limit) in [("fuel", "fuel_limit"), ("memory_mib", "memory_limit_mib")] {
        assert!((1..usage[0][limit].as_u64().unwrap()).contains(&usage[0][used].as_u64().unwrap()));
    }
    scratch.run("policy test --policy spot.wasm").says(&format!("{} fuel", usage[0]["fuel"]));
}

#[test]
fn inspect_gives_the_digest_to_pin() {
    let scratch = Scratch::new()
        .plugin("quarantine")
        .config("[[policy]]\npath = 'quarantine.wasm'\nsha256 = 'abc'");
    let mut about = scratch.run("policy inspect --json quarantine.wasm").exits(0).json();
    let digest = about["sha256"].take();
    let digest = digest.as_str().unwrap();
    scratch.shell("sha256sum quarantine.wasm").says(digest);
    let expected = json!({"name": "quarantine", "version": "0.1.0", "interface": "1.0.0",
        "roles": ["describe", "admit"], "words": ["acme.burned_in"], "handles": [], "sha256": null, "problem": null});
    assert_eq!(about, expected);
    scratch.run("eval --machine cpu cpu").exits(2).says("quarantine.wasm").says("pins abc");
    let pinned = scratch.config(&format!(
        "[[policy]]\npath = 'quarantine.wasm'\nsha256 = '{}'",
        digest.to_uppercase()
    ));
    pinned.shell("mkdir deep; cd deep; hwpolicy eval --machine cpu cpu").exits(0);
}

#[test]
fn a_slip_in_an_entry_names_its_line() {
    for (line, hint) in [
        ("settings.uuid = ['x']", "did you mean `uuids`"),
        ("settings.uuids = 'x'", "a list of texts"),
        ("settings.reserved.B2000 = 'x'", "unknown word `B2000`"),
        ("limits.fuel = 9_000_000_000", "from 1 to"),
        ("sha = 'x'", "did you mean `sha256`"),
        ("replaces = 'mark'", "did you mean `marks`"),
    ] {
        let scratch = Scratch::new()
            .plugin("quarantine")
            .config(&format!("[[policy]]\npath = 'quarantine.wasm'\n{line}"));
        scratch.run("eval --machine cpu cpu").exits(2).says("hwpolicy.toml:3").says(hint);
    }
}

#[test]
fn a_standard_policy_can_be_switched_off_or_replaced() {
    Scratch::new()
        .config("disable = ['require']")
        .run("eval --machine cpu cuda")
        .exits(99)
        .says("switched off");
    let unread = Scratch::new().config("disable = ['marks']\nmarks.strict = true");
    unread.run("eval --machine cpu cpu").exits(2).says("hwpolicy.toml:2").says("switched off");
    let scratch = Scratch::new()
        .plugin("pools")
        .config("[marks.pools]\nH100 = 'big'\n[[policy]]\npath = 'pools.wasm'\nreplaces = 'marks'");
    scratch.run("marks --machine cpu --res cuda=H100").exits(0).says("pool_big");
    scratch.run("marks --machine cpu --res cuda=L4").exits(99);
}

#[test]
fn an_explanation_names_the_policy_behind_each_row() {
    let scratch = Scratch::new()
        .plugin("quarantine")
        .config("[[policy]]\npath = 'quarantine.wasm'\nsettings.reserved.H100 = 'big'");
    let answer = scratch.run("eval --json --explain --machine H100,L4 --set acme.burn_in=passed 'acme.burned_in and fp8'").json();
    assert_eq!(
        column(answer["findings"].clone(), "policy"),
        json!(["quarantine", "quarantine", "devices"])
    );
    assert_eq!(answer["findings"][0]["found"], "kept for tests labelled big");
}

#[test]
fn a_fact_for_a_device_that_is_not_there_is_pointed_out() {
    Scratch::new()
        .run("eval --machine H100 --set GPU-x:acme.rack=7 cuda")
        .exits(2)
        .says("no device `GPU-x`");
    Scratch::new()
        .run("eval --machine H100 --set 0:sw.cuda=12 cuda")
        .exits(2)
        .says("whole machine");
}
