//! Makes a lease last exactly as long as this process, which is about to become the command.
//!
//! `hwpolicy run` replaces itself with the command, so that signals, the terminal and the exit status
//! are the command's own. The command inherits the locks. So does a second process, the keeper, which
//! releases them when the command ends. Thus the lease survives a command that closes its descriptors,
//! and a keeper that is killed. And a process that the command leaves behind cannot prolong it.

#![expect(unsafe_code, reason = "fork, and inherited descriptors that have no owner")]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::time::Duration;

use hwpolicy::lease::Lease;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, FdFlags};
use rustix::process::{self, Pid, PidfdFlags, WaitOptions};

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
    for lock in lease.locked_files() {
        // This clears close-on-exec.
        rustix::io::fcntl_setfd(lock, FdFlags::empty())?;
    }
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
    let mut needed: Vec<RawFd> = lease.locked_files().map(AsRawFd::as_raw_fd).collect();
    if let Some(pidfd) = pidfd {
        needed.push(pidfd.as_raw_fd());
    }
    close_all_but(&needed);

    if let Some(pidfd) = pidfd {
        // A signal may interrupt the wait.
        while poll(&mut [PollFd::new(pidfd, PollFlags::IN)], None).is_err() {}
    } else {
        while process::test_kill_process(command) != Err(Errno::SRCH) {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
    // Closing the files would not do, since a process that the command left behind may have them too.
    for lock in lease.locked_files() {
        lock.unlock().ok();
    }
}

/// Ends this process without flushing its buffers, which are copies of the command's.
fn exit_at_once(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

/// The child's id, or `None` in the child.
fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: `hwpolicy run` has one thread.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        id => Ok(Pid::from_raw(id)),
    }
}

/// Closes what the keeper inherited, so that whoever reads the command's pipes does not wait for it.
fn close_all_but(needed: &[RawFd]) {
    let mut open = vec![0, 1, 2];
    if let Ok(entries) = std::fs::read_dir("/proc/self/fd") {
        for entry in entries.flatten() {
            if let Ok(descriptor) = entry.file_name().to_string_lossy().parse() {
                open.push(descriptor);
            }
        }
    }
    for descriptor in open {
        if !needed.contains(&descriptor) {
            // SAFETY: the keeper uses no other descriptor, and one that is closed already is harmless.
            unsafe { libc::close(descriptor) };
        }
    }
}
