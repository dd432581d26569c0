//! What stands in for Linux on other systems.

use std::io;
use std::path::Path;

pub fn can_open(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[expect(unsafe_code, reason = "it has the signature of Linux's")]
pub unsafe fn make_executable(_: *const u8, _: usize) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// With no way to tell that a folder is private, there is none.
pub mod cache {
    use std::io;
    use std::path::{Path, PathBuf};

    pub fn default_folder() -> Option<PathBuf> {
        None
    }

    pub fn fetch(_: &Path, _: &str) -> Option<Vec<u8>> {
        None
    }

    pub fn store(_: &Path, _: &str, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub mod child {
    use std::path::Path;
    use std::time::{Duration, Instant};

    pub enum Child {}

    impl Child {
        pub fn start(_: &Path, _: &str, _: &Path, _: &[&str]) -> Result<Self, String> {
            Err("a probe's child needs Linux".into())
        }

        pub fn finish(self, _: Instant, _: Duration) -> Result<Vec<u8>, String> {
            match self {}
        }
    }

    pub fn serve_if_asked(_: impl FnOnce(&str, &Path) -> Option<Vec<u8>>) {}
}
