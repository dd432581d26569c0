//! Runs the examples in the README and docs/, and checks their links.
//!
//! In a `console` block, each `$ ` line is run in a shell of its own. What follows is its output,
//! and then `[exit N]` unless it exits 0. A block whose fence names a file, as in
//! ```` ```toml hwpolicy.toml ````, is written there. `BLESS=1` rewrites the outputs.
//!
//! Each `## ` section of a reference page starts in an empty folder. The README and each guide are
//! run from top to bottom in one folder.

mod links;
mod reader;

use std::fs;
use std::path::Path;

use self::reader::Reader;
use crate::support::{BINARY, Ran, Scratch, repository};
use crate::tools;

/// The suite that the README and the first guide audit.
const EXAMPLE_SUITE: &str = "docs/guides/suite/test_kernels.py";

#[test]
fn examples_print_what_the_docs_say() {
    for entry in fs::read_dir(repository().join("docs")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension() == Some("md".as_ref()) {
            Reader::of_reference().check(&path);
        }
    }
}

#[test]
fn the_readme_prints_what_it_says_where_it_needs_no_pytest() {
    Reader::of_guide(Scratch::new()).leaving_out(" pytest").check(&repository().join("README.md"));
}

#[test]
#[ignore = "needs the wheel, pytest and torch, which scripts/test installs"]
fn the_readme_prints_what_it_says_with_torch() {
    let scratch = with_python(&tools::path("torch/bin"));
    let scratch = scratch.file(EXAMPLE_SUITE, read(EXAMPLE_SUITE));
    Reader::of_guide(scratch).check(&repository().join("README.md"));
}

#[test]
fn the_suite_guide_shows_the_example_suite_in_full() {
    let block = format!("```python test_kernels.py\n{}```\n", read(EXAMPLE_SUITE));
    assert!(read("docs/guides/suite.md").contains(&block), "it differs from {EXAMPLE_SUITE}");
}

#[test]
#[ignore = "needs the wheel, pytest and torch, which scripts/test installs"]
fn the_suite_guide_can_be_followed_with_torch() {
    let scratch = with_python(&tools::path("torch/bin"));
    Reader::of_guide(scratch).check(&repository().join("docs/guides/suite.md"));
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn the_plugin_guide_can_be_followed() {
    let reader = Reader::of_guide(Scratch::new()).with_shell(shell_that_builds_plugins);
    reader.check(&repository().join("docs/guides/plugin.md"));
}

#[test]
#[ignore = "needs the wheel, which scripts/test installs"]
fn the_agent_guide_can_be_followed() {
    let scratch = with_python(&tools::path("venv/bin"));
    Reader::of_guide(scratch).check(&repository().join("docs/guides/agent.md"));
}

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// Has a Python environment's programs on the path, but the binary under test in place of its own.
fn with_python(programs: &Path) -> Scratch {
    Scratch::new()
        .first_on_path(programs)
        .first_on_path(Path::new(BINARY).parent().unwrap())
        .env("HWPOLICY_BINARY", BINARY)
}

/// Only a build gets the user's own environment. Cargo's progress differs each time, so it is off.
fn shell_that_builds_plugins(scratch: &Scratch, script: &str) -> Ran {
    if script.contains("hwpolicy policy build") {
        tools::with_wasm_toolchain(scratch, &format!("export CARGO_TERM_QUIET=true; {script}"))
    } else {
        scratch.shell(script)
    }
}
