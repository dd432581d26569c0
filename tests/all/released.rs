//! What users stored with a release must load, whole, in every later one.

use std::fs;

use serde_json::Value;

use crate::support::{BINARY, Ran, Scratch, repository};

#[test]
fn each_releases_plugins_snapshot_and_configuration_still_work() {
    for entry in fs::read_dir(repository().join("tests/released")).unwrap() {
        let (folder, scratch) = (entry.unwrap().path(), Scratch::new());
        let run = |arguments: &[&str]| {
            Ran::of(scratch.command(BINARY).current_dir(&folder).args(arguments)).exits(0)
        };
        run(&["policy", "test"]).says(" 0 failed");
        let stored: Value =
            serde_json::from_slice(&fs::read(folder.join("machine.json")).unwrap()).unwrap();
        assert_eq!(run(&["snapshot", "--machine", "machine.json"]).json(), stored);
    }
}
