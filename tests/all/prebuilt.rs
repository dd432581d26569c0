//! The committed standard policies, and the other files that follow a source elsewhere.

use std::fs;
use std::process::Command;

use crate::support::{Ran, repository};

/// `.ci/run` goes further: it rebuilds them, and compares the bytes.
#[test]
fn they_and_their_sources_are_as_the_last_build_left_them() {
    let prebuilt = repository().join("policies/prebuilt");
    let mut script = Command::new(repository().join("scripts/policy-digest"));
    let digests = Ran::of(script.arg(&prebuilt)).exits(0).stdout;
    let recorded = fs::read_to_string(prebuilt.join("digests.txt")).unwrap();
    assert_eq!(digests, recorded, "run scripts/build-policies");
}

#[test]
fn they_hold_no_path_of_the_machine_that_built_them() {
    for entry in fs::read_dir(repository().join("policies/prebuilt")).unwrap() {
        let path = entry.unwrap().path();
        let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
        for local in [".cargo/registry", "/home/", "/root/", "/opt/", ".debug_"] {
            assert!(!text.contains(local), "{} holds {local}", path.display());
        }
    }
}

/// The SDK is a crate of its own, and so must hold the WIT itself.
#[test]
fn the_sdk_has_an_exact_copy_of_the_wit() {
    let mut diff = Command::new("diff");
    Ran::of(diff.current_dir(repository()).args(["--recursive", "wit", "sdk/wit"])).exits(0);
}
