//! Makes a lease last exactly as long as this process, which is about to become the command.
//!
//! So signals, the terminal and the exit status are the command's own. It inherits the locks, and so
//! does a keeper that watches it. The lease then survives either a command that closes its
//! descriptors or a keeper that is killed, and a background process cannot prolong it.

#![expect(unsafe_code, reason = "fork, and inherited descriptors that have no owner")]

use std::io;
use std::os::fd::AsRawFd;
use std::time::Duration;

use hwpolicy::lease::Lease;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, FdFlags};
use rustix::process::{self, Pid, PidfdFlags, WaitOptions};

pub fn keep(lease: Lease) -> io::Result<()> {
    let command = process::getpid();
    let exit = process::pidfd_open(command, PidfdFlags::empty()).ok();
    // Forking twice keeps it out of the command's children, and `setsid` out of its signals.
    if let Some(child) = fork()? {
        let status = process::waitpid(Some(child), WaitOptions::empty());
        if matches!(status, Ok(Some((_, status))) if status.exit_status() != Some(0)) {
            return Err(io::Error::other("its keeper could not be started"));
        }
        lease
            .locked_files()
            .try_for_each(|lock| rustix::io::fcntl_setfd(lock, FdFlags::empty()))?;
        std::mem::forget(lease);
        return Ok(());
    }
    let forked = process::setsid().map_err(io::Error::from).and_then(|_| fork());
    if let Ok(None) = forked {
        let kept: Vec<_> = lease
            .locked_files()
            .map(AsRawFd::as_raw_fd)
            .chain(exit.as_ref().map(AsRawFd::as_raw_fd))
            .collect();
        close_all_but(&kept);
        match &exit {
            Some(exit) => while poll(&mut [PollFd::new(exit, PollFlags::IN)], None).is_err() {},
            // Kernels before 5.3.
            None => {
                while process::test_kill_process(command) != Err(Errno::SRCH) {
                    std::thread::sleep(Duration::from_millis(20));
                }
            }
        }
        lease.locked_files().for_each(|lock| drop(lock.unlock()));
        drop(lease);
    }
    // SAFETY: it ends the process, without flushing what the command's process will write.
    unsafe { libc::_exit(forked.is_err().into()) }
}

/// The child's id, or `None` in the child.
fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: `hwpolicy run` has one thread.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        id => Ok(Pid::from_raw(id)),
    }
}

/// Whoever reads the command's pipes must not wait for the keeper.
fn close_all_but(kept: &[i32]) {
    let open = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<i32> =
        open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for fd in open.into_iter().chain(0..3).filter(|fd| !kept.contains(fd)) {
        // SAFETY: the keeper uses no other descriptor, and one that is closed already is harmless.
        unsafe { libc::close(fd) };
    }
}
