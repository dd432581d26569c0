//! `hwpolicy snapshot`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use hwpolicy::Machine;

use crate::exit::Exit;
use crate::output::{self, Output};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    /// Read sysfs under DIR and load no library; device nodes are checked only if DIR/dev exists
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    #[arg(long, num_args = 2, value_names = ["FORMAT", "FILE"], conflicts_with = "root", action = clap::ArgAction::Set)]
    #[arg(help = from_help())]
    from: Vec<PathBuf>,
}

fn from_help() -> String {
    format!("Convert a tool's output: {}; FILE may be `-`", Machine::import_formats().join(", "))
}

pub fn run(args: &Args, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let machine = match (&args.root, args.from.as_slice()) {
        (_, [format, file]) => Machine::import(&format.to_string_lossy(), file)?,
        (Some(root), _) => {
            ensure!(
                root.join("sys").is_dir(),
                "--root: {} has no `sys` folder; give the folder above it",
                root.display()
            );
            setup.options.probe()?.root(root).without_libraries().run()
        }
        // Recording the real machine takes no policy, so a broken configuration cannot prevent it.
        _ if setup.options.is_live() => setup.options.probe()?.run(),
        _ => Machine::clone(&*setup.session_on_machine()?.snapshot()?),
    };
    if out.is_json {
        out.json(&machine);
    } else {
        out.line(serde_json::to_string_pretty(&machine)?);
    }
    out.flush();
    for note in &machine.notes {
        output::note(note);
    }
    output::faults(&machine.faults);
    Ok(Exit::Success)
}
