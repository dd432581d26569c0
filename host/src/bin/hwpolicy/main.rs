//! The command line. It parses arguments, asks a [`hwpolicy::Session`] and prints the answer.

mod args;
mod commands;
mod common;
mod exit;
mod output;
mod setup;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};

use args::{Args, Command};
use commands::{
    archs, audit, config, devices, doctor, eval, export, fleet, generate, marks, name, plan,
    policy, replay, serve, snapshot,
};
use exit::Exit;
use output::Output;
use setup::Setup;

fn main() -> ExitCode {
    hwpolicy::Probe::serve_if_child();
    let args = Args::parse();
    let mut out = Output::new(args.common.json);
    let mut setup = Setup::new(&args.common);
    let result = run(&args.command, &mut setup, &mut out);
    if args.common.usage {
        setup.show_usage(&mut out);
    }
    out.flush();
    setup.show_logs();
    let written = out.finish().context("cannot write the answer");
    let exit = match written.and(result) {
        Ok(exit) => exit,
        Err(error) => {
            output::error(&error);
            Exit::from(&error)
        }
    };
    if matches!(args.command, Command::Eval(_)) {
        // Its session holds only memory, and freeing that piece by piece takes 5% of a short run.
        std::mem::forget(setup);
    }
    ExitCode::from(exit as u8)
}

fn run(command: &Command, setup: &mut Setup, out: &mut Output) -> Result<Exit> {
    match command {
        Command::Eval(args) => eval::run(args, setup, out),
        Command::Devices(context) => devices::run(context, setup, out),
        Command::Doctor => doctor::run(setup, out),
        Command::Snapshot(args) => snapshot::run(args, setup, out),
        Command::Name(args) => name::run(args, setup, out),
        Command::Archs(args) => archs::run(args, setup, out),
        Command::Marks(args) => marks::run(args, setup, out),
        Command::Plan(args) => plan::run(args, setup, out),
        #[cfg(target_os = "linux")]
        Command::Lease(command) => commands::lease::run(command, setup, out),
        #[cfg(not(target_os = "linux"))]
        Command::Run { .. } => anyhow::bail!("leases need Linux; `hwpolicy eval` gives a verdict"),
        Command::Audit(args) => audit::run(args, setup, out),
        Command::Fleet(command) => fleet::run(command, setup, out),
        Command::Export(args) => export::run(args, setup, out),
        Command::Generate(command) => generate::run(command, Args::command(), out),
        Command::Config => config::run(setup, out),
        Command::Replay(args) => replay::run(args, setup, out),
        Command::Serve => serve::run(setup, out),
        Command::Policy(command) => policy::run(command, setup, out),
    }
}
