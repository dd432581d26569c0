//! `hwpolicy ctest`.

use std::ffi::OsString;

use anyhow::Result;

use super::{child, keeper};
use crate::common::TestContext;
use crate::exit::Exit;
use crate::setup::Setup;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    context: TestContext,
    /// The test's command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(args: &Args, setup: &Setup) -> Result<Exit> {
    let lease = setup.session_on_machine()?.pool()?.allocated_by_ctest(&args.context.any_test())?;
    let command = child::command(&args.command, &lease)?;
    // Nothing is locked, so a keeper is needed only to remove the snapshot afterwards.
    if lease.snapshot().is_some() {
        keeper::keep(lease)?;
    }
    Ok(child::exec(command))
}
