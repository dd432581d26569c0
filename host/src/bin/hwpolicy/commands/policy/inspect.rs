//! `hwpolicy policy inspect`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use hwpolicy::printable;

use super::plugin_in;
use crate::exit::Exit;
use crate::output::{self, Output};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    /// The component; if the configuration lists it, it gets those settings [default: every configured plugin]
    file: Option<PathBuf>,
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let config = setup.options.load_config()?;
    let plugins = match &args.file {
        Some(file) => vec![plugin_in(file, &config)],
        None => config.all_plugins().cloned().collect(),
    };
    ensure!(!plugins.is_empty(), "no plugin is configured; name a .wasm file");
    for plugin in &plugins {
        let about = config.inspect(plugin)?;
        if out.is_json {
            out.json(&about);
            continue;
        }
        out.line(printable(&plugin.path().to_string_lossy()));
        for (label, text) in [
            ("name", about.name.unwrap_or_default()),
            ("version", about.version.unwrap_or_default()),
            ("interface", about.interface),
            ("roles", about.roles.join(", ")),
            ("words", about.words.join(", ")),
            ("handles", about.handles.join(", ")),
            ("sha256", about.sha256),
        ] {
            out.line(format_args!(
                "  {label:9}  {}",
                printable(if text.is_empty() { "-" } else { &text })
            ));
        }
        out.flush();
        if let Some(problem) = &about.problem {
            output::warning(problem);
        }
    }
    Ok(Exit::Success)
}
