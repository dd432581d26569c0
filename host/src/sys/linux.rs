//! Single system calls, and what `/proc` says of this process.

use std::error::Error;
use std::io;
use std::path::Path;

use rustix::fs::{Access, AtFlags, CWD};
use rustix::io::Errno;
use rustix::mm::{MprotectFlags, mprotect};

/// Whether a device node could be opened. Really opening one would register us with its driver.
pub fn can_open(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::accessat(CWD, path, Access::READ_OK | Access::WRITE_OK, AtFlags::EACCESS)?)
}

/// Whether the process with this id is this one, its parent, its parent's parent or so on.
pub fn descends_from(ancestor: u32) -> bool {
    let parent_of = |process: &u32| {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
    };
    std::iter::successors(Some(std::process::id()), parent_of).any(|process| process == ancestor)
}

/// Whether this is `EPERM` or `EACCES`, from the standard library or from rustix.
pub fn is_permission_denied(error: &(dyn Error + 'static)) -> bool {
    let kind = match error.downcast_ref::<Errno>() {
        Some(errno) => Some(errno.kind()),
        None => error.downcast_ref().map(io::Error::kind),
    };
    kind == Some(io::ErrorKind::PermissionDenied)
}

/// # Safety
/// These must be whole pages that nothing writes to any more.
#[expect(unsafe_code, reason = "changing the protection of memory")]
pub unsafe fn make_executable(start: *const u8, length: usize) -> io::Result<()> {
    // SAFETY: the caller vouches for the pages, and they stay readable.
    Ok(unsafe {
        mprotect(start.cast_mut().cast(), length, MprotectFlags::READ | MprotectFlags::EXEC)
    }?)
}

/// Opens a file so that every write goes to its end, and makes it if it is missing. It never waits
/// for the reader of a named pipe.
pub fn open_to_append(path: &Path) -> io::Result<std::fs::File> {
    use std::os::unix::fs::OpenOptionsExt;
    let without_waiting = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
    std::fs::File::options().append(true).create(true).custom_flags(without_waiting).open(path)
}

pub fn host_name() -> Option<String> {
    Some(std::fs::read_to_string("/proc/sys/kernel/hostname").ok()?.trim().into())
}
