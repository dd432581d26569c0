//! Builds a plugin that is written in Rust, with cargo.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::build::Built;
use super::wrap;

const TARGET: &str = "wasm32-unknown-unknown";

pub fn build(folder: &Path, profile: &str) -> Result<Built> {
    let module = compile(folder, profile)?;
    let usual_path = folder.join(module.file_name().unwrap_or_default());
    Ok(Built { usual_path, ..wrap::build(&module)? })
}

/// Builds the crate's core module, and gives its path.
fn compile(folder: &Path, profile: &str) -> Result<PathBuf> {
    check_target_is_installed(folder)?;
    let built = tool_in(folder, "cargo")
        .args(["rustc", "--lib", "--crate-type", "cdylib"])
        .args(["--target", TARGET, "--profile", profile])
        .arg("--message-format=json-render-diagnostics")
        .output()
        .context("cannot run cargo")?;
    ensure!(built.status.success(), "cargo could not build {}", folder.display());
    last_module(&built.stdout).context("cargo built no Wasm module")
}

fn check_target_is_installed(folder: &Path) -> Result<()> {
    let printed = tool_in(folder, "rustc")
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()
        .context("cannot run rustc; install Rust first")?;
    let libraries = String::from_utf8_lossy(&printed.stdout);
    ensure!(
        Path::new(libraries.trim()).is_dir(),
        "Rust has no {TARGET} target here; run `rustup target add {TARGET}`, or put conda-forge's `rust` and `rust-std-{TARGET}` first on PATH"
    );
    Ok(())
}

/// A command whose complaints go straight to the user. It runs in the crate's folder, so that the
/// crate's own toolchain and settings apply.
fn tool_in(folder: &Path, name: &str) -> Command {
    let mut command = Command::new(name);
    command.current_dir(folder).stderr(Stdio::inherit());
    command
}

/// One of the JSON objects that cargo prints.
#[derive(Deserialize)]
struct CargoMessage {
    /// What it built, if the message is about that.
    #[serde(default)]
    filenames: Vec<String>,
}

/// The crate is built after its dependencies, so the last module is its own.
fn last_module(cargo_output: &[u8]) -> Option<PathBuf> {
    let messages = serde_json::Deserializer::from_slice(cargo_output).into_iter::<CargoMessage>();
    let mut module = None;
    for message in messages.map_while(Result::ok) {
        for file in message.filenames {
            if file.ends_with(".wasm") {
                module = Some(PathBuf::from(file));
            }
        }
    }
    module
}
