//! `hwpolicy snapshot`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use hwpolicy::Machine;

use crate::Exit;
use crate::output::{self, Output};
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    /// Read sysfs under DIR and load no library; device nodes are checked only if DIR/dev exists
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Convert a tool's output: nvidia-smi-xml, nvidia-smi-csv or rocminfo; FILE may be `-`
    #[arg(long, num_args = 2, value_names = ["FORMAT", "FILE"], conflicts_with = "root", action = clap::ArgAction::Set)]
    from: Vec<PathBuf>,
}

pub fn run(args: &Args, setup: &Setup<'_>, out: &mut Output) -> Result<Exit> {
    let machine = match (&args.root, args.from.as_slice()) {
        (_, [format, file]) => Machine::import(&format.to_string_lossy(), file)?,
        (Some(root), _) => {
            ensure!(
                root.join("sys").is_dir(),
                "--root: {} has no `sys` folder; give the folder above it",
                root.display()
            );
            setup.probe()?.root(root).without_libraries().run()
        }
        _ => setup.machine()?,
    };
    if out.is_json {
        out.json(&machine);
    } else {
        out.line(serde_json::to_string_pretty(&machine)?);
    }
    out.flush();
    machine.notes.iter().for_each(|note| output::note(note));
    super::devices::warn_of_faults(&machine);
    Ok(Exit::Success)
}
