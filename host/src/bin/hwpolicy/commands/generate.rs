//! `hwpolicy generate`: reference files, for packagers and editors.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap_complete::Shell;

use crate::exit::Exit;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a shell's completions
    #[command(after_help = "Example: source <(hwpolicy generate completions bash)")]
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
    /// Write a man page for each command
    #[command(after_help = "Example: hwpolicy generate man ~/.local/share/man/man1")]
    Man { folder: PathBuf },
    /// Print the JSON Schema of a snapshot
    #[command(after_help = "Example: hwpolicy generate snapshot-schema > snapshot.schema.json")]
    SnapshotSchema,
    /// Print the JSON Schema of hwpolicy.toml
    #[command(after_help = "Example: hwpolicy generate config-schema > config.schema.json")]
    ConfigSchema,
}

/// `program` describes the whole command line.
pub fn run(command: &Command, mut program: clap::Command, out: &mut Output) -> Result<Exit> {
    match command {
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut program, "hwpolicy", &mut script);
            out.line(String::from_utf8(script)?.trim_end());
        }
        Command::Man { folder } => std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(program, folder))
            .with_context(|| format!("cannot write to {}", folder.display()))?,
        Command::SnapshotSchema => {
            out.line(include_str!("../../../../schemas/snapshot.json").trim_end())
        }
        Command::ConfigSchema => {
            out.line(include_str!("../../../../schemas/config.json").trim_end())
        }
    }
    Ok(Exit::Success)
}
