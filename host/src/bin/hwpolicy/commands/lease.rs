//! The commands that show leases, and those that start others on some devices. They need Linux.

mod child;
mod ctest;
mod keeper;
mod leases;
mod process;
mod reaper;
mod run;
mod signals;

use anyhow::Result;
use hwpolicy::lease::Waiting;

use crate::exit::Exit;
use crate::output::{self, Output};
use crate::setup::Setup;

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

/// What becomes of the processes that a command leaves behind.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Descendants {
    /// They run on without a lease
    Leave,
    /// The lease lasts until the last has ended
    Wait,
    /// They get SIGTERM, and after five seconds SIGKILL
    End,
}

pub fn run(command: &Command, setup: &Setup, out: &mut Output) -> Result<Exit> {
    match command {
        Command::Run(args) => run::run(args, setup, out),
        Command::Leases(args) => leases::run(args, setup, out),
        Command::Ctest(args) => ctest::run(args, setup),
    }
}

fn show_waiting(waiting: &Waiting) {
    output::note(&format!("{waiting}; `hwpolicy leases` shows them"));
}
