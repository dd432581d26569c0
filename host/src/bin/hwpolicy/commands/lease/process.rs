//! The calls by which `hwpolicy run` starts and ends its helper processes.

#![expect(unsafe_code, reason = "fork, and inherited descriptors that have no owner")]

use std::io;
use std::os::fd::{AsRawFd, RawFd};

use hwpolicy::lease::Lease;
use rustix::io::FdFlags;
use rustix::process::Pid;

/// The child's id, or `None` in the child.
pub fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: `hwpolicy run` has one thread.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        id => Ok(Pid::from_raw(id)),
    }
}

/// Ends this process without flushing its buffers, which are copies of its parent's.
pub fn exit_at_once(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

/// Leaves the locks open for the command to inherit.
pub fn pass_on_locks(lease: &Lease) -> io::Result<()> {
    for lock in lease.locked_files() {
        // This clears close-on-exec.
        rustix::io::fcntl_setfd(lock, FdFlags::empty())?;
    }
    Ok(())
}

/// Closes what a helper inherited, so that whoever reads the command's pipes does not wait for it.
pub fn close_all_but(lease: &Lease, other: Option<RawFd>) {
    let needed: Vec<RawFd> = lease.locked_files().map(AsRawFd::as_raw_fd).chain(other).collect();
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
            // SAFETY: the helper uses no other descriptor, and one that is closed already is harmless.
            unsafe { libc::close(descriptor) };
        }
    }
}
