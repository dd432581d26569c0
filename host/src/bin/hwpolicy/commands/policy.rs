//! `hwpolicy policy`: the tools of a plugin's author.

mod build;

use anyhow::Result;

use crate::Exit;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compile a plugin's crate to a component, or wrap a core module from another language
    #[command(after_help = "Example: hwpolicy policy build acme")]
    Build(build::Args),
}

pub fn run(command: &Command, out: &mut Output) -> Result<Exit> {
    match command {
        Command::Build(args) => build::run(args, out),
    }
}
