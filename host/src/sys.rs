//! What the probe and the sandbox need of Linux. Elsewhere there is no child and no cache.

#[cfg(target_os = "linux")]
pub mod cache;
#[cfg(target_os = "linux")]
pub mod child;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other;

#[cfg(target_os = "linux")]
pub use linux::{
    can_open, descends_from, host_name, is_permission_denied, make_executable, open_to_append,
};
#[cfg(not(target_os = "linux"))]
pub use other::{
    cache, can_open, child, host_name, is_permission_denied, make_executable, open_to_append,
};

pub const IS_LINUX: bool = cfg!(target_os = "linux");

/// The value of an environment variable. An empty one counts as unset.
pub fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// `HWPOLICY_BINARY`, or else the first `hwpolicy` in an absolute folder of `PATH`.
pub fn hwpolicy_executable() -> Option<std::path::PathBuf> {
    if let Some(path) = variable("HWPOLICY_BINARY") {
        return Some(path.into());
    }
    for folder in std::env::split_paths(&variable("PATH")?) {
        let path = folder.join("hwpolicy").with_extension(std::env::consts::EXE_EXTENSION);
        if path.is_absolute() && path.is_file() {
            return Some(path);
        }
    }
    None
}

/// Whether the device cgroup refused the access, as it does for another container's device.
///
/// It answers `EPERM`, whereas a file's permissions give `EACCES`. `ErrorKind` is the same for both.
pub fn is_denied_by_cgroup(error: &std::io::Error) -> bool {
    const EPERM: i32 = 1;
    error.raw_os_error() == Some(EPERM)
}
