//! `hwpolicy policy build`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hwpolicy::Config;
use itertools::Itertools;
use serde_json::json;

use super::{Language, plugin_in, python, rust, sdk, wrap};
use crate::exit::Exit;
use crate::output::{self, Output};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's folder, or a module or component that was built against the WIT
    #[arg(default_value = ".")]
    source: PathBuf,
    /// Where to write the component [default: NAME.wasm in the plugin's folder, or MODULE.policy.wasm]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The cargo profile
    #[arg(long, default_value = "release")]
    profile: String,
    /// Replace the plugin's copy of the SDK, even if it is not marked as generated
    #[arg(long)]
    update_sdk: bool,
}

pub struct Built {
    pub component: Vec<u8>,
    /// Where it goes without `--output`.
    pub usual_path: PathBuf,
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let Built { component, usual_path } = build(args)?;
    let path = args.output.as_ref().unwrap_or(&usual_path);
    if !fs::read(path).is_ok_and(|there| there == component) {
        fs::write(path, &component).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let limits = limits_to_load(path, setup)?;
    if out.is_json {
        let mut row = json!({"path": path.display().to_string(), "bytes": component.len()});
        if !limits.is_empty()
            && let Some(row) = row.as_object_mut()
        {
            let limits = limits.iter().map(|&(key, limit)| (key, json!(limit))).collect();
            row.insert("limits".into(), limits);
        }
        out.json(&row);
        return Ok(Exit::Success);
    }
    out.line(format_args!("Wrote {} ({} KiB).", path.display(), component.len().div_ceil(1024)));
    if !limits.is_empty() {
        let entry = limits.iter().map(|(key, limit)| format!("{key} = {limit}")).join(", ");
        out.line("It will load only with this line in its [[policy]] entry:");
        out.line(format_args!("  limits = {{ {entry} }}"));
    }
    Ok(Exit::Success)
}

fn build(args: &Args) -> Result<Built> {
    let source = &args.source;
    if source.is_file() {
        return wrap::build(source);
    }
    if source.join("Cargo.toml").is_file() {
        sdk::update_copy(Language::Rust, source, args.update_sdk)?;
        return rust::build(source, &args.profile);
    }
    if source.join(python::MAIN_FILE).is_file() {
        sdk::update_copy(Language::Python, source, args.update_sdk)?;
        return python::build(source);
    }
    bail!(
        "{} has no Cargo.toml or {}; `hwpolicy policy new` makes a plugin",
        source.display(),
        python::MAIN_FILE
    )
}

/// Loads the component as the configuration beside it would, which also fills the cache.
fn limits_to_load(path: &Path, setup: &Setup) -> Result<Vec<(&'static str, u64)>> {
    let folder = std::path::absolute(path)?.with_file_name("");
    let config = match setup.options.load_config_near(&folder) {
        Ok(config) => config,
        // That may well be a pin which this very build has outdated.
        Err(mistake) => {
            output::warning(&mistake.to_string());
            Config::default().helper(std::env::current_exe()?).on_progress(output::compiling)
        }
    };
    Ok(config.limits_to_load(&plugin_in(path, &config))?)
}
