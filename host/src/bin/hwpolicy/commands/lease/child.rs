//! The user's command, which this process becomes.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use hwpolicy::Probe;
use hwpolicy::lease::Lease;

use crate::exit::Exit;
use crate::output;

/// A command that sees only the leased devices.
pub fn command(words: &[OsString], lease: &Lease) -> Result<Command> {
    let (program, arguments) = words.split_first().context("no command was given")?;
    let mut command = Command::new(program);
    lease.confine(&mut command).args(arguments);
    Ok(command)
}

/// Returns only if the command cannot be started, and then with a shell's exit code for that.
pub fn exec(mut command: Command) -> Exit {
    Probe::reap_children();
    let error = command.exec();
    output::error(&anyhow::anyhow!("cannot run {}: {error}", command.get_program().display()));
    if error.kind() == io::ErrorKind::NotFound { Exit::NotFound } else { Exit::NotExecutable }
}
