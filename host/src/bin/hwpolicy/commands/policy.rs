//! `hwpolicy policy`: the tools of a plugin's author.

mod build;
mod cache;
mod diff;
mod inspect;
mod new;
mod python;
mod rust;
mod sdk;
mod test;
mod wrap;

use std::path::Path;

use anyhow::Result;
use hwpolicy::{Config, Plugin};

use crate::exit::Exit;
use crate::output::Output;
use crate::setup::Setup;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a plugin: its code, a configuration and a case file
    #[command(after_help = "Example: hwpolicy policy new acme --lang python")]
    New(new::Args),
    /// Compile a plugin to a component, and check that it loads
    #[command(after_help = "Example: hwpolicy policy build acme")]
    Build(build::Args),
    /// Run case files against the built component
    #[command(after_help = "Example: hwpolicy policy test acme")]
    Test(test::Args),
    /// Show a plugin's name, version, roles, words and digest
    #[command(after_help = "Example: hwpolicy policy inspect acme/acme.wasm")]
    Inspect(inspect::Args),
    /// List the verdicts that a change of configuration would flip on a fleet
    #[command(after_help = "Example: hwpolicy policy diff old.toml new.toml --fleet fleet.toml")]
    Diff(diff::Args),
    /// Compile the configured plugins into the cache, as when an image is built
    #[command(after_help = "Example: HWPOLICY_CACHE_DIR=/var/cache/hwpolicy hwpolicy policy cache")]
    Cache,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Language {
    Rust,
    Python,
}

pub fn run(command: &Command, setup: &Setup, out: &mut Output) -> Result<Exit> {
    match command {
        Command::New(args) => new::run(args, out),
        Command::Build(args) => build::run(args, setup, out),
        Command::Test(args) => test::run(args, setup, out),
        Command::Inspect(args) => inspect::run(args, setup, out),
        Command::Diff(args) => diff::run(args, setup, out),
        Command::Cache => cache::run(setup, out),
    }
}

/// The plugin in a file, with the settings and limits of its entry if the configuration lists it.
/// It is unpinned, since the file may have just been rebuilt.
fn plugin_in(file: &Path, config: &Config) -> Plugin {
    if let Ok(wanted) = file.canonicalize() {
        for listed in config.all_plugins() {
            if listed.path().canonicalize().is_ok_and(|path| path == wanted) {
                return listed.clone().unpinned();
            }
        }
    }
    Plugin::new(file)
}
