//! `hwpolicy policy new`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::{Language, sdk};
use crate::exit::Exit;
use crate::output::{Output, write_file};

const RUST_TEMPLATE: &[(&str, &str)] = &[
    ("Cargo.toml", include_str!("template/manifest.toml")),
    ("src/lib.rs", include_str!("template/lib.rs")),
    ("hwpolicy.toml", include_str!("template/config.toml")),
    ("cases.toml", include_str!("template/cases.toml")),
    (".gitignore", "/target\n"),
];

const PYTHON_TEMPLATE: &[(&str, &str)] = &[
    ("pyproject.toml", include_str!("template/python/project.toml")),
    ("plugin.py", include_str!("template/python/plugin.py")),
    ("test_plugin.py", include_str!("template/python/test_plugin.py")),
    ("hwpolicy.toml", include_str!("template/python/config.toml")),
    ("cases.toml", include_str!("template/cases.toml")),
    (".gitignore", "__pycache__\n"),
];

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make; its name is the plugin's
    folder: PathBuf,
    /// The language to write it in
    #[arg(long, default_value = "rust", ignore_case = true)]
    lang: Language,
    /// For Rust, the SDK's folder, or a git URL of hwpolicy [default: a copy, in FOLDER/sdk]
    #[arg(long, value_name = "PATH|URL")]
    sdk: Option<String>,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Exit> {
    let folder = &args.folder;
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    check_name(&name)?;
    ensure!(args.sdk.is_none() || args.lang == Language::Rust, "--sdk is for plugins in Rust");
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
    let template = match args.lang {
        Language::Rust => RUST_TEMPLATE,
        Language::Python => PYTHON_TEMPLATE,
    };
    for (path, text) in template {
        write_file(&folder.join(path), &fill(text))?;
    }
    if args.sdk.is_none() {
        sdk::write_copy(args.lang, folder)?;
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

pub fn check_name(name: &str) -> Result<()> {
    ensure!(
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-'),
        "`{name}` cannot name a plugin; start with a letter, and use letters, digits, `-` and `_`"
    );
    Ok(())
}

fn is_empty_or_missing(folder: &Path) -> bool {
    match fs::read_dir(folder) {
        Ok(mut entries) => entries.next().is_none(),
        Err(_) => !folder.exists(),
    }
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
