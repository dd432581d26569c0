//! The folder that all users' runs share: its lock files, and the notices of who holds and waits.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::{CWD, Mode, OFlags, RenameFlags};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::error::Mistake;

/// Not `TMPDIR`, which differs between users.
const DEFAULT_FOLDER: &str = "/tmp/hwpolicy-locks";
const NOTICE: &str = "run-";

pub struct Board(PathBuf);

/// It counts only while its file is locked, so a killed run leaves nothing that matters.
#[derive(Clone, Serialize, Deserialize)]
pub struct Notice {
    /// When it began, in nanoseconds, and its process id, which breaks ties.
    pub ticket: (u64, u32),
    /// False while it waits.
    pub holds: bool,
    /// The names of their lock files.
    pub devices: Vec<String>,
    pub user: String,
    pub command: String,
}

/// A notice on the board. Dropping it takes it down.
#[derive(Debug)]
pub struct Posted {
    pub file: File,
    path: PathBuf,
}

impl Notice {
    pub fn new(command: &str) -> Self {
        let user = std::env::var("USER")
            .unwrap_or_else(|_| rustix::process::geteuid().as_raw().to_string());
        Self {
            ticket: (now(), std::process::id()),
            holds: false,
            devices: Vec::new(),
            user,
            command: format!("{command:.200}"),
        }
    }

    pub fn age_seconds(&self) -> u64 {
        now().saturating_sub(self.ticket.0) / 1_000_000_000
    }
}

impl Drop for Posted {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

impl Board {
    /// Makes the folder if it is not there.
    pub fn open(folder: &Path) -> Result<Self, Mistake> {
        let board = Self(std::path::absolute(folder).map_err(|error| trouble(folder, &error))?);
        if !board.0.is_dir() {
            make_shared_folder(&board.0).map_err(|error| trouble(&board.0, &error))?;
        }
        Ok(board)
    }

    /// Locks a file, which is made once and never deleted. `None` if another run has it.
    pub fn lock(&self, name: &str, is_exclusive: bool) -> Result<Option<File>, Mistake> {
        let path = self.0.join(name);
        let lock = || {
            // `O_CREAT` is refused on another user's file in a sticky folder.
            if !path.exists() {
                self.draft()?.persist_noclobber(&path).ok();
            }
            let file = open(&path)?;
            match if is_exclusive { file.try_lock() } else { file.try_lock_shared() } {
                Err(TryLockError::WouldBlock) => Ok(None),
                locked => locked.map(|()| Some(file)).map_err(io::Error::from),
            }
        };
        lock().map_err(|error| trouble(&self.0, &error))
    }

    pub fn post(&self, notice: &Notice) -> Result<Posted, Mistake> {
        let (time, process) = notice.ticket;
        let path = self.0.join(format!("{NOTICE}{time}-{process}-{}", u8::from(notice.holds)));
        let post = || {
            let draft = self.draft()?;
            draft.as_file().lock()?;
            serde_json::to_writer(io::BufWriter::new(draft.as_file()), notice)?;
            io::Result::Ok(draft.persist(&path)?)
        };
        Ok(Posted { file: post().map_err(|error| trouble(&self.0, &error))?, path })
    }

    /// The live ones, oldest first.
    pub fn notices(&self) -> Result<Vec<Notice>, Mistake> {
        let live = |name: &String| {
            let path = self.0.join(name);
            let file = open(&path).ok()?;
            if file.try_lock_shared().is_ok() {
                // Another user's stays until they or a reboot remove it.
                fs::remove_file(path).ok();
                return None;
            }
            serde_json::from_reader(io::BufReader::new(file.take(1 << 20))).ok()
        };
        let mut notices: Vec<Notice> =
            self.names()?.iter().filter(|name| name.starts_with(NOTICE)).filter_map(live).collect();
        notices.sort_by_key(|notice| notice.ticket);
        Ok(notices)
    }

    pub fn names(&self) -> Result<Vec<String>, Mistake> {
        let entries = fs::read_dir(&self.0).map_err(|error| trouble(&self.0, &error))?;
        Ok(entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        let file = NamedTempFile::new_in(&self.0)?;
        file.as_file().set_permissions(Permissions::from_mode(0o444))?;
        Ok(file)
    }
}

/// `HWPOLICY_LOCK_DIR`, or else the folder that every user has by default.
pub fn default_folder() -> PathBuf {
    match std::env::var_os("HWPOLICY_LOCK_DIR") {
        Some(folder) if !folder.is_empty() => folder.into(),
        _ => DEFAULT_FOLDER.into(),
    }
}

/// It is made under another name and then moved, so that no other user finds it with our umask.
fn make_shared_folder(folder: &Path) -> io::Result<()> {
    let parent = folder.parent().unwrap_or(Path::new("/"));
    fs::create_dir_all(parent)?;
    let draft = tempfile::tempdir_in(parent)?;
    fs::set_permissions(&draft, Permissions::from_mode(0o1777))?;
    let moved = rustix::fs::renameat_with(CWD, draft.path(), CWD, folder, RenameFlags::NOREPLACE);
    // Another run may have been quicker.
    if folder.is_dir() { Ok(()) } else { moved.map_err(io::Error::from) }
}

fn trouble(folder: &Path, error: &io::Error) -> Mistake {
    Mistake::new(format!(
        "cannot keep leases in {}; HWPOLICY_LOCK_DIR can name another folder: {error}",
        folder.display()
    ))
}

/// Anyone may have put a link or a pipe under this name.
fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}
