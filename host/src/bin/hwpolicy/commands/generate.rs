//! `hwpolicy generate`: reference files, for packagers and editors.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap_complete::Shell;
use hwpolicy::Schema;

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
    /// Print the JSON Schema of a fleet's TOML file
    #[command(after_help = "Example: hwpolicy generate fleet-schema > fleet.schema.json")]
    FleetSchema,
    /// Print the JSON Schema of one line of a test list
    #[command(after_help = "Example: hwpolicy generate test-list-schema > test.schema.json")]
    TestListSchema,
    /// Print the JSON Schema of a request to `hwpolicy serve`
    #[command(after_help = "Example: hwpolicy generate request-schema > request.schema.json")]
    RequestSchema,
    /// Print the JSON Schema of a response from `hwpolicy serve`
    #[command(after_help = "Example: hwpolicy generate response-schema > response.schema.json")]
    ResponseSchema,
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
        Command::SnapshotSchema => show(Schema::Snapshot, out),
        Command::ConfigSchema => show(Schema::Config, out),
        Command::FleetSchema => show(Schema::Fleet, out),
        Command::TestListSchema => show(Schema::TestList, out),
        Command::RequestSchema => show(Schema::Request, out),
        Command::ResponseSchema => show(Schema::Response, out),
    }
    Ok(Exit::Success)
}

fn show(schema: Schema, out: &mut Output) {
    if out.is_json {
        out.json(&schema.generate());
    } else {
        out.line(format_args!("{:#}", schema.generate()));
    }
}
