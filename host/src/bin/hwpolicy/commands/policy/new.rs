//! `hwpolicy policy new`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::exit::Exit;
use crate::output::{Output, write_file};

/// The SDK's sources and the WIT, by path, as `build.rs` listed them.
pub static SDK: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));

const TEMPLATE: &[(&str, &str)] = &[
    ("Cargo.toml", include_str!("template/manifest.toml")),
    ("src/lib.rs", include_str!("template/lib.rs")),
    ("hwpolicy.toml", include_str!("template/config.toml")),
    ("cases.toml", include_str!("template/cases.toml")),
    (".gitignore", "/target\n"),
];

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make; its name is the plugin's
    folder: PathBuf,
    /// The SDK's folder, or a git URL of hwpolicy [default: a copy, in FOLDER/sdk]
    #[arg(long, value_name = "PATH|URL")]
    sdk: Option<String>,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Exit> {
    let folder = &args.folder;
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    ensure!(
        is_crate_name(&name),
        "`{name}` cannot name a crate; start with a letter, and use letters, digits, `-` and `_`"
    );
    ensure!(is_empty_or_missing(folder), "{} exists already", folder.display());
    let sdk = match &args.sdk {
        Some(location) => dependency_on(location)?,
        None => r#"path = "sdk""#.into(),
    };
    let fill = |text: &str| {
        text.replace("{name}", &name)
            .replace("{file}", &name.replace('-', "_"))
            .replace("{sdk}", &sdk)
    };
    for (path, text) in TEMPLATE {
        write_file(&folder.join(path), &fill(text))?;
    }
    if args.sdk.is_none() {
        write_sdk(&folder.join("sdk"))?;
    }
    let folder = folder.to_string_lossy();
    if out.is_json {
        out.json(&json!({"path": folder}));
    } else {
        let quoted = shlex::try_quote(&folder)?;
        out.line(format_args!("Made {folder}. Next:"));
        out.line(format_args!("  hwpolicy policy build {quoted}"));
        out.line(format_args!("  hwpolicy policy test {quoted}"));
    }
    Ok(Exit::Success)
}

fn is_crate_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

fn is_empty_or_missing(folder: &Path) -> bool {
    match fs::read_dir(folder) {
        Ok(mut entries) => entries.next().is_none(),
        Err(_) => !folder.exists(),
    }
}

/// Writes a copy of the SDK as a crate that stands alone.
fn write_sdk(folder: &Path) -> Result<()> {
    for (path, text) in SDK {
        write_file(&folder.join(path), text)?;
    }
    let manifest = include_str!("template/sdk-manifest.toml");
    write_file(
        &folder.join("Cargo.toml"),
        &manifest.replace("{version}", env!("CARGO_PKG_VERSION")),
    )
}

/// How `Cargo.toml` finds the SDK at a git URL, in its own folder or in a checkout of hwpolicy.
fn dependency_on(location: &str) -> Result<String> {
    if location.contains("://") {
        return Ok(format!("git = {}", toml::Value::from(location)));
    }
    for folder in [Path::new(location).join("sdk"), location.into()] {
        if folder.join("src/export.rs").is_file() {
            let folder = folder.canonicalize()?;
            return Ok(format!("path = {}", toml::Value::from(&*folder.to_string_lossy())));
        }
    }
    bail!("--sdk: {location} is neither the SDK's folder nor a URL")
}
