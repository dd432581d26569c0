//! The subcommands. Each has its own arguments and a `run`.

pub mod archs;
pub mod devices;
pub mod doctor;
pub mod eval;
pub mod export;
pub mod fleet;
pub mod generate;
pub mod marks;
pub mod name;
pub mod plan;
pub mod policy;
pub mod serve;
pub mod snapshot;

use anyhow::Result;

use crate::Exit;
use crate::args::{Args, Command};
use crate::output::Output;
use crate::setup::Setup;

pub fn run(args: &Args, out: &mut Output) -> Result<Exit> {
    let setup = Setup::new(&args.common);
    let exit = match &args.command {
        Command::Eval(args) => eval::run(args, &setup, out),
        Command::Devices => devices::run(&setup, out),
        Command::Doctor => doctor::run(&setup, out),
        Command::Snapshot(args) => snapshot::run(args, &setup, out),
        Command::Name(args) => name::run(args, &setup, out),
        Command::Archs(args) => archs::run(args, &setup, out),
        Command::Marks(args) => marks::run(args, &setup, out),
        Command::Plan(args) => plan::run(args, &setup, out),
        #[cfg(target_os = "linux")]
        Command::Lease(command) => crate::lease::run(command, &setup, out),
        Command::Fleet(command) => fleet::run(command, &setup, out),
        Command::Export(args) => export::run(args, &setup, out),
        Command::Generate(command) => generate::run(command, out),
        Command::Serve => serve::run(&setup, out),
        Command::Policy(command) => policy::run(command, &setup, out),
    };
    out.flush();
    setup.show_logs();
    exit
}
