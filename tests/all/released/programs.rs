//! Runs the programs and commands in tests/released/1-programs against today's code.

// These files are never edited, so any lint that they meet is allowed here.
#[path = "../../released/1-programs/library/mod.rs"]
mod library;
#[path = "../../released/1-programs/sdk/mod.rs"]
#[expect(clippy::panic, reason = "the plugin panics when a test asks it to")]
mod sdk;

use std::fmt::Debug;
use std::fs;

use serde_json::Value;

use super::recording::Recording;
use crate::support::{Ran, Scratch};
use crate::tools;

const FOLDER: &str = "1-programs";

fn recording(name: &str) -> Recording {
    Recording::read(&format!("{FOLDER}/recordings/{name}.toml"))
}

/// A copy of the released folder, which one case may change.
fn fresh_copy() -> Scratch {
    let scratch = Scratch::new().env("SOURCE", super::path(FOLDER));
    scratch.shell(r#"cp -R "$SOURCE/." ."#).exits(0);
    scratch.env("HWPOLICY_LOCK_DIR", "locks")
}

/// Runs a case's script, which ends at the first command that fails.
fn run_script(scratch: &Scratch, script: &str) -> Ran {
    scratch.shell(&format!("set -eo pipefail\n{script}"))
}

/// A Rust program's rows or its error, as if a process had printed them.
fn as_process(rows: Result<Vec<Value>, impl Debug>) -> Ran {
    match rows {
        Ok(rows) => {
            let stdout = rows.iter().map(|row| format!("{row}\n")).collect();
            Ran { code: Some(0), stdout, stderr: String::new() }
        }
        Err(error) => Ran { code: Some(1), stdout: String::new(), stderr: format!("{error:?}\n") },
    }
}

/// Each case gets the component as `plugin/acme.wasm`. They share a cache, so it compiles once.
fn replay_with_plugin(wasm: &[u8]) {
    let shared = Scratch::new();
    recording("plugin").replay(|script| {
        let scratch = fresh_copy().env("HWPOLICY_CACHE_DIR", shared.path("cache"));
        run_script(&scratch.file("plugin/acme.wasm", wasm), script)
    });
}

fn replay_commands(name: &str) {
    recording(name).replay(|script| run_script(&fresh_copy(), script));
}

#[test]
fn eval_answers_as_recorded() {
    replay_commands("eval");
}

#[test]
fn machines_are_described_as_recorded() {
    replay_commands("machines");
}

#[test]
fn names_are_given_as_recorded() {
    replay_commands("names");
}

#[test]
fn marks_are_given_as_recorded() {
    replay_commands("marks");
}

#[test]
fn plans_are_made_as_recorded() {
    replay_commands("plans");
}

#[test]
fn leases_work_as_recorded() {
    replay_commands("leases");
}

#[test]
fn fleets_and_exports_answer_as_recorded() {
    replay_commands("fleets");
}

#[test]
fn reference_files_are_generated_as_recorded() {
    replay_commands("reference");
}

#[test]
fn serve_answers_as_recorded() {
    replay_commands("serve");
}

#[test]
fn the_library_answers_as_recorded() {
    let scratch = fresh_copy();
    recording("library").replay(|program| as_process(library::run(program, &scratch.path(""))));
}

#[test]
fn the_sdk_answers_as_recorded() {
    recording("sdk").replay(|program| as_process(sdk::run(program)));
}

#[test]
fn the_compiled_plugin_answers_as_recorded() {
    replay_with_plugin(&fs::read(super::path(FOLDER).join("plugin/acme.wasm")).unwrap());
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn the_plugin_builds_with_todays_sdk_and_answers_as_recorded() {
    let build = |scratch: &Scratch, script: &str| {
        tools::with_wasm_toolchain(scratch, &format!("set -eo pipefail\n{script}"))
    };
    recording("build").replay(|script| build(&fresh_copy(), script));

    let scratch = fresh_copy();
    build(&scratch, "hwpolicy policy new acme; cp plugin/src/* acme/src").exits(0);
    build(&scratch, "hwpolicy policy build acme").exits(0);
    replay_with_plugin(&fs::read(scratch.path("acme/acme.wasm")).unwrap());
}

#[test]
#[ignore = "needs the C library, CMake and GoogleTest, which scripts/test installs"]
fn the_c_and_googletest_programs_answer_as_recorded() {
    let prefix = tools::path("prefix");
    let packages = std::env::join_paths([&prefix, &tools::path("vendors/gtest")]).unwrap();
    recording("c").replay(|script| {
        let scratch = fresh_copy()
            .first_on_path(&tools::path("venv/bin"))
            .env("PREFIX", &prefix)
            .env("CMAKE_PREFIX_PATH", &packages)
            .env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig"))
            .env("LD_LIBRARY_PATH", prefix.join("lib"));
        run_script(&scratch, script)
    });
}

#[test]
#[ignore = "needs the wheel and pytest, which scripts/test installs"]
fn the_python_programs_answer_as_recorded() {
    let venv = tools::path("venv/bin");
    recording("python").replay(|script| run_script(&fresh_copy().first_on_path(&venv), script));
}
