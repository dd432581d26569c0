//! `hwpolicy policy new`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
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
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)),
        "`{name}` cannot name a crate; start with a letter, and use letters, digits, `-` and `_`"
    );
    ensure!(
        fs::read_dir(folder).map_or(!folder.exists(), |mut all| all.next().is_none()),
        "{} exists already",
        folder.display()
    );
    let sdk = args.sdk.as_deref().map_or(Ok(r#"path = "sdk""#.into()), dependency)?;
    let fill = |text: &str| {
        text.replace("{name}", &name)
            .replace("{file}", &name.replace('-', "_"))
            .replace("{sdk}", &sdk)
    };
    for (path, text) in TEMPLATE {
        write_file(&folder.join(path), &fill(text))?;
    }
    if args.sdk.is_none() {
        let manifest = include_str!("template/sdk-manifest.toml")
            .replace("{version}", env!("CARGO_PKG_VERSION"));
        for (path, text) in SDK.iter().copied().chain([("Cargo.toml", &*manifest)]) {
            write_file(&folder.join("sdk").join(path), text)?;
        }
    }
    let folder = folder.to_string_lossy();
    if out.is_json {
        out.json(&json!({"path": folder}));
    } else {
        let quoted = shlex::try_quote(&folder)?;
        out.line(format_args!("Made {folder}. Next:\n  hwpolicy policy build {quoted}\n  hwpolicy policy test {quoted}"));
    }
    Ok(Exit::Success)
}

fn dependency(sdk: &str) -> Result<String> {
    if sdk.contains("://") {
        return Ok(format!("git = {}", toml::Value::from(sdk)));
    }
    let folder = [Path::new(sdk).join("sdk"), sdk.into()]
        .into_iter()
        .find(|folder| folder.join("src/export.rs").is_file());
    let folder = folder
        .with_context(|| format!("--sdk: {sdk} is neither the SDK's folder nor a URL"))?
        .canonicalize()?;
    Ok(format!("path = {}", toml::Value::from(&*folder.to_string_lossy())))
}
