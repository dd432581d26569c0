//! Runs the programs and commands in tests/released/2 against today's code.

// These files are never edited, so any lint that they meet is allowed here.
#[path = "../../released/2/library/mod.rs"]
mod library;
#[path = "../../released/2/sdk/mod.rs"]
mod sdk;

use std::fs;

use super::folder::{Folder, as_process, build};
use crate::support::BINARY;

const FOLDER: Folder = Folder("2");

#[test]
fn machines_are_described_as_recorded() {
    FOLDER.replay_commands("machines");
}

#[test]
fn a_sites_rules_and_logs_work_as_recorded() {
    FOLDER.replay_commands("site");
}

#[test]
fn leases_work_as_recorded() {
    FOLDER.replay_commands("leases");
}

#[test]
fn fleets_and_saved_audits_answer_as_recorded() {
    FOLDER.replay_commands("fleets");
}

#[test]
fn serve_answers_as_recorded() {
    FOLDER.replay_commands("serve");
}

#[test]
fn the_library_answers_as_recorded() {
    FOLDER.replay_library(|program, folder| library::run(program, folder, BINARY.as_ref()));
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
    // The recording's one case leaves the component in this copy.
    let scratch = FOLDER.fresh_copy();
    FOLDER.recording("build").replay(|script| {
        scratch.shell("rm -rf rack").exits(0);
        build(&scratch, script)
    });
    let wasm = fs::read(scratch.path("rack/rack.wasm")).unwrap();
    FOLDER.replay_with_plugin("plugin/rack.wasm", &wasm);
}

#[test]
#[ignore = "needs the C library, which scripts/test installs"]
fn the_c_program_answers_as_recorded() {
    FOLDER.replay_c();
}

#[test]
#[ignore = "needs the wheel and pytest, which scripts/test installs"]
fn the_python_programs_answer_as_recorded() {
    FOLDER.replay_python();
}
