//! Runs the programs and commands in tests/released/1-programs against today's code.

// These files are never edited, so any lint that they meet is allowed here.
#[path = "../../released/1-programs/library/mod.rs"]
mod library;
#[path = "../../released/1-programs/sdk/mod.rs"]
#[expect(clippy::panic, reason = "the plugin panics when a test asks it to")]
mod sdk;

use std::fs;

use super::folder::{Folder, as_process, build};

const FOLDER: Folder = Folder("1-programs");

#[test]
fn eval_answers_as_recorded() {
    FOLDER.replay_commands("eval");
}

#[test]
fn machines_are_described_as_recorded() {
    FOLDER.replay_commands("machines");
}

#[test]
fn names_are_given_as_recorded() {
    FOLDER.replay_commands("names");
}

#[test]
fn marks_are_given_as_recorded() {
    FOLDER.replay_commands("marks");
}

#[test]
fn plans_are_made_as_recorded() {
    FOLDER.replay_commands("plans");
}

#[test]
fn leases_work_as_recorded() {
    FOLDER.replay_commands("leases");
}

#[test]
fn fleets_and_exports_answer_as_recorded() {
    FOLDER.replay_commands("fleets");
}

#[test]
fn reference_files_are_generated_as_recorded() {
    FOLDER.replay_commands("reference");
}

#[test]
fn serve_answers_as_recorded() {
    FOLDER.replay_commands("serve");
}

#[test]
fn the_library_answers_as_recorded() {
    FOLDER.replay_library(library::run);
}

#[test]
fn the_sdk_answers_as_recorded() {
    FOLDER.recording("sdk").replay(|program| as_process(sdk::run(program)));
}

#[test]
fn the_compiled_plugin_answers_as_recorded() {
    FOLDER.replay_commands("plugin");
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn the_plugin_builds_with_todays_sdk_and_answers_as_recorded() {
    FOLDER.recording("build").replay(|script| build(&FOLDER.fresh_copy(), script));

    let scratch = FOLDER.fresh_copy();
    build(&scratch, "hwpolicy policy new acme; cp plugin/src/* acme/src").exits(0);
    build(&scratch, "hwpolicy policy build acme").exits(0);
    let wasm = fs::read(scratch.path("acme/acme.wasm")).unwrap();
    FOLDER.replay_with_plugin("plugin/acme.wasm", &wasm);
}

#[test]
#[ignore = "needs the C library, CMake and GoogleTest, which scripts/test installs"]
fn the_c_and_googletest_programs_answer_as_recorded() {
    FOLDER.replay_c();
}

#[test]
#[ignore = "needs the wheel and pytest, which scripts/test installs"]
fn the_python_programs_answer_as_recorded() {
    FOLDER.replay_python();
}
