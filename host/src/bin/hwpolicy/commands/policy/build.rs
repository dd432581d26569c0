//! `hwpolicy policy build`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;

use crate::exit::Exit;
use crate::output::Output;

const TARGET: &str = "wasm32-unknown-unknown";

#[derive(clap::Args)]
pub struct Args {
    /// The crate's folder, or a core module that was built against the WIT
    #[arg(default_value = ".")]
    source: PathBuf,
    /// Where to write the component [default: NAME.wasm in the crate's folder, or MODULE.policy.wasm]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The cargo profile
    #[arg(long, default_value = "release")]
    profile: String,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Exit> {
    let (module, default_output) = if args.source.is_file() {
        (args.source.clone(), args.source.with_extension("policy.wasm"))
    } else {
        let module = compile(&args.source, &args.profile)?;
        let beside = args.source.join(module.file_name().unwrap_or_default());
        (module, beside)
    };
    let failure = || format!("cannot make a policy of {}", module.display());
    let bytes = std::fs::read(&module).with_context(failure)?;
    let component = super::wrap::component(bytes).with_context(failure)?;
    let path = args.output.as_ref().unwrap_or(&default_output);
    std::fs::write(path, &component).with_context(|| format!("cannot write {}", path.display()))?;
    if out.is_json {
        out.json(&json!({"path": path.display().to_string(), "bytes": component.len()}));
    } else {
        out.line(format_args!(
            "Wrote {} ({} KiB).",
            path.display(),
            component.len().div_ceil(1024)
        ));
    }
    Ok(Exit::Success)
}

/// Builds the crate's core module, and gives its path.
fn compile(folder: &Path, profile: &str) -> Result<PathBuf> {
    ensure!(
        folder.join("Cargo.toml").is_file(),
        "{} has no Cargo.toml; `hwpolicy policy new` makes a plugin",
        folder.display()
    );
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
