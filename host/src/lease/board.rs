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
/// How the name of a notice's file starts.
const NOTICE_PREFIX: &str = "run-";
const MAX_NOTICE_BYTES: u64 = 1 << 20;

pub struct Board {
    folder: PathBuf,
}

/// Whether others may hold a lock at the same time.
#[derive(Clone, Copy)]
pub enum Access {
    Exclusive,
    Shared,
}

/// What one run says of the devices that it holds or awaits. It counts only while its file is locked,
/// so a killed run leaves nothing that matters.
#[derive(Clone, Serialize, Deserialize)]
pub struct Notice {
    /// Its place in the queue: when it began, in nanoseconds, and its process id to break ties.
    pub ticket: (u64, u32),
    /// False while it waits.
    pub holds: bool,
    /// The names of the devices' lock files.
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
        let folder = std::path::absolute(folder).map_err(|error| trouble(folder, &error))?;
        if !folder.is_dir() {
            make_shared_folder(&folder).map_err(|error| trouble(&folder, &error))?;
        }
        Ok(Self { folder })
    }

    /// Locks a file, which is made once and never deleted. `None` if another run has it.
    pub fn lock(&self, name: &str, access: Access) -> Result<Option<File>, Mistake> {
        let file = self.lock_file(name).map_err(|error| trouble(&self.folder, &error))?;
        let locked = match access {
            Access::Exclusive => file.try_lock(),
            Access::Shared => file.try_lock_shared(),
        };
        match locked {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(trouble(&self.folder, &error)),
        }
    }

    pub fn post(&self, notice: &Notice) -> Result<Posted, Mistake> {
        let (time, process) = notice.ticket;
        let holds = u8::from(notice.holds);
        let path = self.folder.join(format!("{NOTICE_PREFIX}{time}-{process}-{holds}"));
        match self.write_locked(notice, &path) {
            Ok(file) => Ok(Posted { file, path }),
            Err(error) => Err(trouble(&self.folder, &error)),
        }
    }

    /// The notices of the runs that are still alive, oldest first.
    pub fn notices(&self) -> Result<Vec<Notice>, Mistake> {
        let mut notices = Vec::new();
        for name in self.names()? {
            if name.starts_with(NOTICE_PREFIX)
                && let Some(notice) = read_if_live(&self.folder.join(name))
            {
                notices.push(notice);
            }
        }
        notices.sort_by_key(|notice| notice.ticket);
        Ok(notices)
    }

    /// The name of every file in the folder.
    pub fn names(&self) -> Result<Vec<String>, Mistake> {
        let entries = fs::read_dir(&self.folder).map_err(|error| trouble(&self.folder, &error))?;
        Ok(entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    /// Opens a lock file, and first makes it if it is not there.
    fn lock_file(&self, name: &str) -> io::Result<File> {
        let path = self.folder.join(name);
        // We cannot just open it with `O_CREAT`, which is refused on another user's file in a sticky
        // folder.
        if !path.exists() {
            // This fails if another run was quicker, and that run's file serves as well.
            self.draft()?.persist_noclobber(&path).ok();
        }
        open(&path)
    }

    /// The file gets its name last, so that no other run finds it unlocked or half written.
    fn write_locked(&self, notice: &Notice, path: &Path) -> io::Result<File> {
        let draft = self.draft()?;
        draft.as_file().lock()?;
        serde_json::to_writer(io::BufWriter::new(draft.as_file()), notice)?;
        Ok(draft.persist(path)?)
    }

    /// A new file that every user can read, under a temporary name.
    fn draft(&self) -> io::Result<NamedTempFile> {
        let file = NamedTempFile::new_in(&self.folder)?;
        file.as_file().set_permissions(Permissions::from_mode(0o444))?;
        Ok(file)
    }
}

/// Reads a notice whose run still has it locked. One that is not locked is removed.
fn read_if_live(path: &Path) -> Option<Notice> {
    let file = open(path).ok()?;
    if file.try_lock_shared().is_ok() {
        // This fails for another user's notice, which stays until they or a reboot remove it.
        fs::remove_file(path).ok();
        return None;
    }
    serde_json::from_reader(io::BufReader::new(file.take(MAX_NOTICE_BYTES))).ok()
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

/// Follows no link and waits on no pipe, since anyone may have put one under this name.
fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}
