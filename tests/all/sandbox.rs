//! Misbehaving guests. Each must end with its name and the cause, in little memory, and never as a skip.

use std::fs;
use std::path::PathBuf;

use hwpolicy::{Config, Engine, Outcome, Test};

use crate::support::{Ran, Scratch, repository};
use crate::{released, tools};

/// tests/guests/rogue, built with today's SDK.
pub fn rogue() -> PathBuf {
    tools::built_plugin("rogue").join("rogue.wasm")
}

pub fn with_rogue() -> Scratch {
    Scratch::new().file("rogue.wasm", fs::read(rogue()).unwrap())
}

/// Under a cap of 256 MB on all writable memory, unless an emulator would have to fit in that too.
fn run_capped(scratch: &Scratch, arguments: &str) -> Ran {
    let cap = if std::env::var_os("IS_EMULATED").is_some() { "" } else { "ulimit -d 250000;" };
    scratch.shell(&format!("{cap} hwpolicy {arguments} --machine 2xH100"))
}

/// tests/guests/shell.wat with one hole filled, as `guest.wasm`.
pub fn guest(hole: &str, code: &str) -> Scratch {
    let shell = fs::read_to_string(repository().join("tests/guests/shell.wat")).unwrap();
    let module = wat::parse_str(shell.replace(&format!(";; {hole}"), code)).unwrap();
    let scratch = Scratch::new().file("core.wasm", module);
    // `build` writes the file even if it then cannot load it. This site keeps that attempt short.
    let scratch = scratch.file("brief.toml", "project_limits.compile_seconds = 1");
    scratch.shell("HWPOLICY_SITE_CONFIG=brief.toml hwpolicy policy build core.wasm -o guest.wasm");
    assert!(scratch.path("guest.wasm").exists());
    scratch
}

const VICES: &[(&str, &str)] = &[
    ("loop", "fuel"),
    ("grow", "64 MiB of memory"),
    ("flood", "logged more than"),
    ("fetch", "fetched more than"),
    ("huge", "MiB of data"),
    ("panic", "it panicked: the rack is on fire at"),
    ("ghost", "device 99"),
    ("withhold-ghost", "device 99"),
];

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn a_failing_decision_is_undecided() {
    let scratch = with_rogue();
    for (vice, cause) in VICES {
        let ran = run_capped(&scratch, &format!("eval --policy rogue.wasm --label {vice} cuda"));
        ran.exits(99).says("policy `rogue` failed").says(cause);
    }
    run_capped(&scratch, "eval --policy rogue.wasm --label loosen rocm")
        .exits(99)
        .says("turned skip into run");
    run_capped(&scratch, "eval --policy rogue.wasm --label panic rocm").exits(99);
    run_capped(&scratch, "eval --policy rogue.wasm --label panic cdua").exits(2);
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn the_engine_still_answers_afterwards() {
    let config = Config::default().cache(None).plugin(rogue());
    let engine = Engine::new(config).unwrap();
    let judge = engine.judge(engine.machine("H100").unwrap()).unwrap();
    for (vice, _) in VICES {
        let verdict = judge.eval(Test::new("cuda").label(*vice)).unwrap();
        assert_eq!(
            (verdict.outcome, verdict.failure.unwrap().policy()),
            (Outcome::Undecided, "rogue")
        );
        assert_eq!(judge.eval("cuda").unwrap().outcome, Outcome::Run, "after {vice}");
    }
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn a_plugin_that_always_loops_is_asked_only_a_few_times() {
    let scratch = with_rogue().file("all", "cuda\n".repeat(50_000) + "cdua");
    for option in ["", "--explain"] {
        let ran = run_capped(
            &scratch,
            &format!("eval --json --policy rogue.wasm --label loop {option} --batch all"),
        );
        let ran = ran.exits(2).says("unknown word `cdua`");
        assert_eq!(ran.stdout.matches("policy `rogue` failed").count(), 50_000);
        // Once for the first chunk, and then for five single tests.
        assert_eq!(ran.stderr.matches("starting to loop").count(), 1 + 5);
    }
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn a_plan_is_checked() {
    let scratch = with_rogue();
    for (vice, cause) in [
        ("overlap", "overlap at unit 4"),
        ("outside", "reaches past"),
        ("wrap", "more than the 64 units"),
        ("LD_PRELOAD", "sets LD_PRELOAD"),
        ("CUDA_VISIBLE_DEVICES", "sets CUDA_VISIBLE_DEVICES"),
    ] {
        let ran = run_capped(&scratch, &format!("plan --policy rogue.wasm --kind rogue={vice}"));
        assert_eq!(ran.exits(99).says("policy `rogue` failed").says(cause).stdout, "");
    }
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn a_guests_text_is_labelled_and_cannot_steer_a_terminal_or_a_log() {
    let ran = run_capped(&with_rogue(), "eval --policy rogue.wasm --label escape cuda");
    let ran = ran.exits(99).says("warning: policy `rogue`: ").says("undecided: rogue: ");
    for text in [ran.stdout, ran.stderr] {
        assert!(
            text.lines().count() == 1 && !text.contains('\u{1b}') && !text.contains("##["),
            "{text}"
        );
    }
}

#[test]
fn a_guest_without_the_sdk_is_bounded_too() {
    for (hole, code, cause) in [
        ("START", "(loop (br 0))", "fuel"),
        ("CONFIGURE", "(loop (br 0))", "fuel"),
        ("DECIDE", "(loop (drop (memory.grow (i32.const 0))) (br 0))", "fuel"),
        ("DECIDE", "(call $recurse)", "ran out of stack"),
        ("DECIDE", "(drop (i32.load (i32.const -4)))", "out of bounds"),
        ("DECIDE", "", "gave 0 answers to 1 requests"),
    ] {
        run_capped(&guest(hole, code), "eval --policy guest.wasm cuda")
            .exits(99)
            .says("policy `guest` failed")
            .says(cause);
    }
}

#[test]
fn what_would_stall_the_compiler_is_refused() {
    for code in [
        format!("{}{}", "loop ".repeat(2000), "end ".repeat(2000)),
        format!(
            "(local {}) {}",
            "i32 ".repeat(20_000),
            "(block (br_if 0 (local.get 0))) ".repeat(5000)
        ),
        "(drop (i32.load (local.get 0))) ".repeat(12_000),
    ] {
        run_capped(&guest("DECIDE", &code), "eval --policy guest.wasm cuda")
            .exits(2)
            .says("guest.wasm")
            .says("too costly to compile");
    }
}

#[test]
fn what_is_no_policy_is_refused() {
    let real = fs::read(released::path("1/spot.wasm")).unwrap();
    let component = |text: &str| wat::parse_str(format!("(component {text})")).unwrap();
    for (wasm, cause) in [
        (component(r#"(import "acme:shell/run" (instance))"#), "imports `acme:shell/run`"),
        (
            component(r#"(import "hwpolicy:policy/facts@2.0.0" (instance))"#),
            "interface version `2.0.0`",
        ),
        (
            component(r#"(instance $i) (export "hwpolicy:policy/veto@1.0.0" (instance $i))"#),
            "role `veto`",
        ),
        (component("(type (resource (rep i32))) (core func (canon resource.new 0))"), "resources"),
        (component(""), "at least one role"),
        (wat::parse_str("(module)").unwrap(), "core module"),
        (real[..real.len() / 2].into(), "cut short"),
        (b"\x7fELF".into(), "not a WebAssembly component"),
        (component(&format!(r#"(@custom "" "{}")"#, "x".repeat(5 << 20))), "limit of 4 MiB"),
        (vec![0; 65 << 20], "limit of 64 MiB"),
    ] {
        run_capped(&Scratch::new().file("guest.wasm", wasm), "eval --policy guest.wasm cuda")
            .exits(2)
            .says("guest.wasm")
            .says(cause);
    }
    let wasi =
        wat::parse_str(r#"(module (import "wasi_snapshot_preview1" "fd_write" (func)))"#).unwrap();
    Scratch::new().file("core.wasm", wasi).run("policy build core.wasm").exits(2).says("no WASI");
}
