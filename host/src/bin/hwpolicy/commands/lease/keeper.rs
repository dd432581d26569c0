//! Makes a lease last exactly as long as this process, which is about to become the command.
//!
//! `hwpolicy run` replaces itself with the command, so that signals, the terminal and the exit status
//! are the command's own. The command inherits the locks. So does a second process, the keeper, which
//! releases them when the command ends. Thus the lease survives a command that closes its descriptors,
//! and a keeper that is killed. And a process that the command leaves behind cannot prolong it,
//! unless it has a nested lease.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use hwpolicy::lease::Lease;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags, WaitOptions};

use super::process::{close_all_but, exit_at_once, fork, pass_on_locks};

const POLL: Duration = Duration::from_millis(20);

/// Starts the keeper, and leaves the locks open for the command to inherit.
pub fn keep(lease: Lease) -> io::Result<()> {
    let command = process::getpid();
    // It becomes readable when the command ends. Kernels before 5.3 have none.
    let pidfd = process::pidfd_open(command, PidfdFlags::empty()).ok();
    let Some(child) = fork()? else {
        start_keeper_and_exit(lease, command, pidfd.as_ref());
    };
    if let Ok(Some((_, status))) = process::waitpid(Some(child), WaitOptions::empty())
        && status.exit_status() != Some(0)
    {
        return Err(io::Error::other("its keeper could not be started"));
    }
    pass_on_locks(&lease)?;
    std::mem::forget(lease);
    Ok(())
}

/// Runs in a child of the command. The keeper is forked from that child, which then ends, so the
/// command never finds the keeper among its own children.
fn start_keeper_and_exit(lease: Lease, command: Pid, pidfd: Option<&OwnedFd>) -> ! {
    // In a session of its own, the keeper gets none of the signals that are meant for the command.
    if process::setsid().is_err() {
        exit_at_once(1);
    }
    match fork() {
        Err(_) => exit_at_once(1),
        Ok(Some(_keeper)) => exit_at_once(0),
        Ok(None) => {
            release_when_command_ends(lease, command, pidfd);
            exit_at_once(0)
        }
    }
}

/// The keeper's whole work.
fn release_when_command_ends(lease: Lease, command: Pid, pidfd: Option<&OwnedFd>) {
    close_all_but(&lease, pidfd.map(AsRawFd::as_raw_fd));
    if let Some(pidfd) = pidfd {
        // A signal may interrupt the wait.
        while poll(&mut [PollFd::new(pidfd, PollFlags::IN)], None).is_err() {}
    } else {
        while process::test_kill_process(command) != Err(Errno::SRCH) {
            std::thread::sleep(POLL);
        }
    }
    // The first release looks only at our locks, and would hand out a nested lease's devices.
    while lease.has_nested() {
        std::thread::sleep(POLL);
    }
    // Closing the files would not do, since a process that the command left behind may have them too.
    lease.release();
}
