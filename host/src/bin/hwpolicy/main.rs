//! The command line: a thin shell over the library.

mod args;
mod commands;
mod fleet;
mod labels;
#[cfg(target_os = "linux")]
mod lease;
mod output;
mod setup;

use std::process::ExitCode;

use clap::Parser;

use args::Args;
use output::Output;

/// The exit codes. 77 and 99 are Automake's for a skip and a hard error.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Success = 0,
    No = 1,
    BadInput = 2,
    Skip = 77,
    Undecided = 99,
    #[cfg(target_os = "linux")]
    NotExecutable = 126,
    #[cfg(target_os = "linux")]
    NotFound = 127,
}

fn main() -> ExitCode {
    hwpolicy::Probe::serve_if_child();
    let args = Args::parse();
    let mut out = Output::new(args.common.json);
    let result = commands::run(&args, &mut out);
    let flushed =
        out.finish().map_err(|error| anyhow::Error::new(error).context("cannot write the answer"));
    let exit = flushed.and(result).unwrap_or_else(|error| {
        output::error(&error);
        match error.downcast_ref() {
            Some(hwpolicy::Error::Failure(_) | hwpolicy::Error::Undecided(_)) => Exit::Undecided,
            Some(hwpolicy::Error::Refusal(_)) => Exit::No,
            _ => Exit::BadInput,
        }
    });
    ExitCode::from(exit as u8)
}
