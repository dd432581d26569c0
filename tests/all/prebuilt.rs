//! The committed standard policies.

use std::fs;
use std::process::Command;

use crate::support::{Ran, repository};

#[test]
fn they_are_as_new_as_their_sources() {
    let digest = Ran::of(&mut Command::new(repository().join("scripts/policy-digest"))).exits(0);
    let recorded = fs::read_to_string(repository().join("policies/prebuilt/sources.sha256"));
    assert_eq!(digest.stdout, recorded.unwrap(), "run scripts/build-policies");
}

#[test]
fn they_hold_no_path_of_the_machine_that_built_them() {
    let folders =
        ["policies/prebuilt", "tests/released/1"].map(|name| fs::read_dir(repository().join(name)));
    for entry in folders.into_iter().flat_map(Result::unwrap) {
        let path = entry.unwrap().path();
        let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
        for local in [".cargo/registry", "/home/", "/root/", "/opt/", ".debug_"] {
            assert!(!text.contains(local), "{} holds {local}", path.display());
        }
    }
}
