//! What `scripts/test` fetches and builds.
//!
//! A test that uses any of it is marked `#[ignore = "needs …"]`, so that plain `cargo test` passes
//! with only Rust and a C compiler.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::support::{BINARY, Ran, Scratch, repository};

/// A file or a folder under target/tools.
pub fn path(name: &str) -> PathBuf {
    assert_ignored_tests_are_running();
    let path = repository().join("target/tools").join(name);
    assert!(path.exists(), "{} is missing; scripts/test makes it", path.display());
    path
}

/// The folder of an example plugin or of the rogue one, built with today's SDK.
pub fn built_plugin(name: &str) -> PathBuf {
    static BUILT: OnceLock<Ran> = OnceLock::new();
    assert_ignored_tests_are_running();
    let built = BUILT.get_or_init(|| {
        Ran::of(Command::new(repository().join("scripts/build-examples")).env("HWPOLICY", BINARY))
    });
    assert_eq!(built.code, Some(0), "{}", built.stderr);
    repository().join("target/examples").join(name)
}

/// Runs a script in the scratch folder, with a Rust that can build plugins.
///
/// Cargo needs the user's own environment, so this does not have the scratch folder's bare one.
pub fn with_wasm_toolchain(scratch: &Scratch, script: &str) -> Ran {
    assert_ignored_tests_are_running();
    let set_up = r#"source scripts/wasm-toolchain && cd "$1" && PATH=$2:$PATH || exit"#;
    let mut bash = Command::new("bash");
    bash.current_dir(repository()).env("HWPOLICY_CACHE_DIR", "");
    bash.args(["-c", &format!("{set_up}\n{script}"), "bash"]);
    Ran::of(bash.arg(scratch.path("")).arg(Path::new(BINARY).parent().unwrap()))
}

/// Fails a test that lacks its `#[ignore]`, even on a machine that has the tools already.
fn assert_ignored_tests_are_running() {
    let is_asked = std::env::args().any(|flag| flag == "--ignored" || flag == "--include-ignored");
    assert!(is_asked, "this test needs more than Rust and a C compiler; mark it #[ignore]");
}
