//! What the probe and the sandbox need of Linux. Elsewhere there is no live probe and no cache.

#[cfg(target_os = "linux")]
pub mod cache;
#[cfg(target_os = "linux")]
pub mod child;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other;

#[cfg(target_os = "linux")]
pub use linux::{can_open, make_executable};
#[cfg(not(target_os = "linux"))]
pub use other::{cache, can_open, child, make_executable};

pub const IS_LINUX: bool = cfg!(target_os = "linux");

/// What the device cgroup answers for another container's device: `EPERM`, and not `EACCES`.
pub fn is_not_ours(error: &std::io::Error) -> bool {
    error.raw_os_error() == Some(1)
}
