//! `hwpolicy policy build`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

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
    let (module, default) = if args.source.is_file() {
        (args.source.clone(), args.source.with_extension("policy.wasm"))
    } else {
        let module = compile(&args.source, &args.profile)?;
        let beside = args.source.join(module.file_name().unwrap_or_default());
        (module, beside)
    };
    let component = std::fs::read(&module)
        .map_err(Into::into)
        .and_then(super::wrap::component)
        .with_context(|| format!("cannot make a policy of {}", module.display()))?;
    let path = args.output.as_ref().unwrap_or(&default);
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
    let tool = |name: &str| {
        let mut command = Command::new(name);
        command.current_dir(folder).stderr(Stdio::inherit());
        command
    };
    let libraries = tool("rustc").args(["--print", "target-libdir", "--target", TARGET]).output();
    let libraries = libraries.context("cannot run rustc; install Rust first")?.stdout;
    ensure!(
        Path::new(String::from_utf8_lossy(&libraries).trim()).is_dir(),
        "Rust has no {TARGET} target here; run `rustup target add {TARGET}`, or put conda-forge's `rust` and `rust-std-{TARGET}` first on PATH"
    );
    let built = tool("cargo")
        .args([
            "rustc",
            "--lib",
            "--crate-type",
            "cdylib",
            "--target",
            TARGET,
            "--profile",
            profile,
        ])
        .arg("--message-format=json-render-diagnostics")
        .output()
        .context("cannot run cargo")?;
    ensure!(built.status.success(), "cargo could not build {}", folder.display());
    let messages = serde_json::Deserializer::from_slice(&built.stdout)
        .into_iter::<Value>()
        .map_while(Result::ok);
    let files =
        messages.filter_map(|message| message.get("filenames")?.as_array().cloned()).flatten();
    let modules = files
        .filter_map(|file| file.as_str().filter(|file| file.ends_with(".wasm")).map(PathBuf::from));
    modules.last().context("cargo built no Wasm module")
}
