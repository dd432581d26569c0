//! What stands in for Linux on other systems.

use std::io;
use std::path::Path;

/// Only a copy of a Linux machine's `dev` is ever asked about, and there a node is an ordinary file.
pub fn can_open(path: &Path) -> io::Result<()> {
    path.metadata().map(drop)
}

pub fn open_to_append(path: &Path) -> io::Result<std::fs::File> {
    std::fs::File::options().append(true).create(true).open(path)
}

pub fn host_name() -> Option<String> {
    None
}

pub fn is_permission_denied(_: &(dyn std::error::Error + 'static)) -> bool {
    false
}

#[expect(unsafe_code, reason = "it has the signature of Linux's")]
pub unsafe fn make_executable(_: *const u8, _: usize) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// There is no cache, because we cannot tell here that a folder is private.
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

    pub fn take_turn(_: &Path, _: std::time::Duration, _: impl Fn()) -> Option<std::fs::File> {
        None
    }
}

/// No child can be started, so a `Child` has no values.
pub mod child {
    use std::io;
    use std::path::Path;
    use std::process::ExitStatus;
    use std::time::{Duration, Instant};

    pub enum Child {}

    #[expect(dead_code, reason = "only Linux's child can fail to answer")]
    pub enum NoAnswer {
        TimedOut,
        Ended(Option<ExitStatus>),
    }

    impl Child {
        pub fn start(_: &Path, _: &str, _: &Path, _: &[&str], _: &[&str]) -> io::Result<Self> {
            let cause = "a plugin this large is compiled under limits that only Linux can set";
            Err(io::Error::new(io::ErrorKind::Unsupported, cause))
        }

        pub fn finish(self, _: Instant) -> Result<Vec<u8>, NoAnswer> {
            match self {}
        }

        pub fn exchange(self, _: &[u8], _: Instant, _: impl Fn()) -> Result<Vec<u8>, NoAnswer> {
            match self {}
        }
    }

    pub struct Request {
        pub subject: String,
        pub root: std::path::PathBuf,
        pub wishes: Vec<String>,
        pub socket: std::fs::File,
    }

    pub fn limit_self(_: u64, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn ran_out_of_time(_: ExitStatus) -> bool {
        false
    }

    pub fn aborted(_: ExitStatus) -> bool {
        false
    }

    pub fn reap_all(_: Duration) {}

    pub fn serve_if_asked(_: impl FnOnce(&mut Request) -> Option<Vec<u8>>) {}
}
