//! `hwpolicy snapshot`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::Exit;
use crate::output::Output;
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    /// Read sysfs under DIR and load no library; device nodes are checked only if DIR/dev exists
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

pub fn run(args: &Args, setup: &Setup<'_>, out: &mut Output) -> Result<Exit> {
    let machine = match &args.root {
        Some(root) => {
            ensure!(
                root.join("sys").is_dir(),
                "--root: {} has no `sys` folder; give the folder above it",
                root.display()
            );
            setup.probe()?.root(root).without_libraries().run()
        }
        None => setup.machine()?,
    };
    if out.is_json {
        out.json(&machine);
    } else {
        out.line(serde_json::to_string_pretty(&machine)?);
    }
    out.flush();
    super::devices::warn_of_faults(&machine);
    Ok(Exit::Success)
}
