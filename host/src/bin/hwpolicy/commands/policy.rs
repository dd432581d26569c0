//! `hwpolicy policy`: the tools of a plugin's author.

mod build;
mod inspect;
mod new;
mod test;
mod wrap;

use anyhow::Result;

use crate::exit::Exit;
use crate::output::Output;
use crate::setup::Setup;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a plugin: a crate, a configuration and a case file
    #[command(after_help = "Example: hwpolicy policy new acme")]
    New(new::Args),
    /// Compile a plugin's crate to a component, or wrap a core module from another language
    #[command(after_help = "Example: hwpolicy policy build acme")]
    Build(build::Args),
    /// Run case files against the built component
    #[command(after_help = "Example: hwpolicy policy test acme")]
    Test(test::Args),
    /// Show a plugin's name, version, roles, words and digest
    #[command(after_help = "Example: hwpolicy policy inspect acme/acme.wasm")]
    Inspect(inspect::Args),
}

pub fn run(command: &Command, setup: &Setup, out: &mut Output) -> Result<Exit> {
    match command {
        Command::New(args) => new::run(args, out),
        Command::Build(args) => build::run(args, out),
        Command::Test(args) => test::run(args, setup, out),
        Command::Inspect(args) => inspect::run(args, setup, out),
    }
}
