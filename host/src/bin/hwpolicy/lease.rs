//! Leases, and the commands that start others on some devices. This is all of the binary that needs Linux.

mod board;
mod ctest;
mod keeper;
mod leases;
mod pool;
mod run;

use anyhow::Result;

use crate::Exit;
use crate::output::Output;
use crate::setup::Setup;
use pool::{Lease, Pool, VARIABLE, Wish};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Lease the fewest devices that meet a requirement, and run a command on them
    #[command(
        after_help = "Example: hwpolicy run 'H100 and linked >= 2' -- pytest tests/distributed"
    )]
    Run(run::Args),
    /// Show who holds and who awaits each device
    #[command(after_help = "Example: hwpolicy leases")]
    Leases(leases::Args),
    /// Run a command on the devices that CTest allocated to it
    #[command(
        after_help = "Example: add_test(NAME gemm COMMAND hwpolicy ctest -- $<TARGET_FILE:gemm>)"
    )]
    Ctest(ctest::Args),
}

pub fn run(command: &Command, setup: &Setup<'_>, out: &mut Output) -> Result<Exit> {
    match command {
        Command::Run(args) => run::run(args, setup, out),
        Command::Leases(args) => leases::run(args, setup, out),
        Command::Ctest(args) => ctest::run(args, setup),
    }
}
