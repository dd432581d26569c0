//! What users wrote and stored with a release must work in every later one.
//!
//! docs/compatibility.md says how these tests work, and what to do when one fails.

mod compare;
mod corrections;
mod folder;
mod frozen;
mod programs;
mod recording;
mod second;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{BINARY, Ran, Scratch, repository};

/// A folder or a file under tests/released.
pub fn path(name: &str) -> PathBuf {
    repository().join("tests/released").join(name)
}

#[test]
fn the_first_plugins_snapshot_and_configuration_still_work() {
    let (folder, scratch) = (path("1"), Scratch::new());
    let run = |arguments: &[&str]| {
        Ran::of(scratch.command(BINARY).current_dir(&folder).args(arguments)).exits(0)
    };
    run(&["policy", "test"]).says(" 0 failed");
    let stored: Value =
        serde_json::from_slice(&fs::read(folder.join("machine.json")).unwrap()).unwrap();
    assert_eq!(run(&["snapshot", "--machine", "machine.json"]).json(), stored);
}
