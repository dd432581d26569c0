//! A folder under tests/released, and the ways to replay its recordings.

use std::fmt::Debug;
use std::path::Path;

use serde_json::Value;

use super::recording::Recording;
use crate::support::{Ran, Scratch};
use crate::tools;

/// The name of a folder that has `recordings/`.
pub struct Folder(pub &'static str);

impl Folder {
    pub fn recording(&self, name: &str) -> Recording {
        Recording::read(&format!("{}/recordings/{name}.toml", self.0))
    }

    /// A copy of the released folder, which one case may change.
    pub fn fresh_copy(&self) -> Scratch {
        let scratch = Scratch::new().env("SOURCE", super::path(self.0));
        scratch.shell(r#"cp -R "$SOURCE/." ."#).exits(0);
        scratch.env("HWPOLICY_LOCK_DIR", "locks")
    }

    pub fn replay_commands(&self, name: &str) {
        self.replay_scripts(name, |scratch| scratch);
    }

    /// Replays `plugin`, with this component in place of the released one at `path`.
    pub fn replay_with_plugin(&self, path: &str, wasm: &[u8]) {
        self.replay_scripts("plugin", |scratch| scratch.file(path, wasm));
    }

    /// `run` gets a program's name, and a copy of the folder.
    pub fn replay_library<E: Debug>(&self, run: impl Fn(&str, &Path) -> Result<Vec<Value>, E>) {
        let scratch = self.fresh_copy();
        self.recording("library").replay(|program| as_process(run(program, &scratch.path(""))));
    }

    pub fn replay_c(&self) {
        let prefix = tools::path("prefix");
        let packages = std::env::join_paths([&prefix, &tools::path("vendors/gtest")]).unwrap();
        self.replay_scripts("c", |scratch| {
            scratch
                .first_on_path(&tools::path("venv/bin"))
                .env("PREFIX", &prefix)
                .env("CMAKE_PREFIX_PATH", &packages)
                .env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig"))
                .env("LD_LIBRARY_PATH", prefix.join("lib"))
        });
    }

    pub fn replay_python(&self) {
        self.replay_scripts("python", |scratch| scratch.first_on_path(&tools::path("venv/bin")));
    }

    /// Runs each case's script in a fresh copy. They share a cache, so a plugin compiles once.
    fn replay_scripts(&self, name: &str, prepare: impl Fn(Scratch) -> Scratch) {
        let shared = Scratch::new();
        self.recording(name).replay(|script| {
            let scratch = self.fresh_copy().env("HWPOLICY_CACHE_DIR", shared.path("cache"));
            prepare(scratch).shell(&strict(script))
        });
    }
}

/// Runs a script with a Rust that can build plugins.
pub fn build(scratch: &Scratch, script: &str) -> Ran {
    tools::with_wasm_toolchain(scratch, &strict(script))
}

/// A Rust program's rows or its error, as if a process had printed them.
pub fn as_process(rows: Result<Vec<Value>, impl Debug>) -> Ran {
    match rows {
        Ok(rows) => {
            let stdout = rows.iter().map(|row| format!("{row}\n")).collect();
            Ran { code: Some(0), stdout, stderr: String::new() }
        }
        Err(error) => Ran { code: Some(1), stdout: String::new(), stderr: format!("{error:?}\n") },
    }
}

/// A script that ends at the first command that fails.
fn strict(script: &str) -> String {
    format!("set -eo pipefail\n{script}")
}
