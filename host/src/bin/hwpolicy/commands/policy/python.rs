//! Builds a plugin that is written in Python, with componentize-py.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::json;

use super::build::Built;
use super::sdk;
use crate::output::write_file;

/// The module that exports the policy.
pub const MAIN_FILE: &str = "plugin.py";
const TOOL: &str = "componentize-py";
const MAX_FILE_MIB: u64 = 1;

#[derive(Deserialize)]
struct PyProject {
    project: Project,
}

#[derive(Deserialize)]
struct Project {
    name: String,
    #[serde(default)]
    version: String,
}

pub fn build(folder: &Path) -> Result<Built> {
    let path = folder.join("pyproject.toml");
    let text = hwpolicy::read_text(&path, MAX_FILE_MIB)?;
    let Project { name, version } = hwpolicy::parse_toml::<PyProject>(&path, &text)?.project;
    super::new::check_name(&name).with_context(|| path.display().to_string())?;

    let work = tempfile::tempdir().context("cannot make a temporary folder")?;
    for embedded in ["python", "wit"] {
        for (path, text) in sdk::files_in(embedded) {
            write_file(&work.path().join(embedded).join(path), text)?;
        }
    }
    // A JSON text is a Python one too.
    let about = format!("NAME = {}\nVERSION = {}\n", json!(name), json!(version));
    write_file(&work.path().join("python/hwpolicy_about.py"), &about)?;

    // Every role is exported, and the policy tells the host which of them it really has.
    let mut command = Command::new(tool());
    command.current_dir(work.path()).stdout(io::stderr());
    // Its own backtrace would bury the plugin's traceback.
    command.env_remove("RUST_BACKTRACE");
    command.args(["--quiet", "--wit-path", "wit", "--world", "all"]);
    command.args(["componentize", "hwpolicy_guest", "--output", "built.wasm"]);
    command.arg("--python-path").arg(std::path::absolute(folder)?);
    let status = match command.args(["--python-path", "python"]).status() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("a plugin in Python needs {TOOL}; run `pip install '{TOOL}==0.25.*'`")
        }
        status => status.with_context(|| format!("cannot run {TOOL}"))?,
    };
    ensure!(status.success(), "{TOOL} could not build {}", folder.display());
    Ok(Built {
        component: std::fs::read(work.path().join("built.wasm"))?,
        usual_path: folder.join(format!("{}.wasm", name.replace('-', "_"))),
    })
}

/// The one beside this executable, as in a virtual environment that is not active, or else the one
/// on the path.
fn tool() -> PathBuf {
    match std::env::current_exe().map(|own| own.with_file_name(TOOL)) {
        Ok(neighbour) if neighbour.is_file() => neighbour,
        _ => TOOL.into(),
    }
}
