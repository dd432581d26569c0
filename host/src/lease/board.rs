//! The folder that all users' runs share: its lock files, and the notices of who holds and waits.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use rustix::fs::{CWD, Mode, OFlags, RenameFlags};
use tempfile::NamedTempFile;

use super::notice::{self, Notice, Posted};
use crate::error::Mistake;
use crate::sys;

pub const FOLDER_VARIABLE: &str = "HWPOLICY_LOCK_DIR";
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

impl Board {
    /// Makes the folder if it is not there.
    pub fn open(folder: &Path) -> Result<Self, Mistake> {
        let folder = std::path::absolute(folder).map_err(|error| trouble(folder, &error))?;
        if !folder.is_dir() {
            make_shared_folder(&folder, 0o1777).map_err(|error| trouble(&folder, &error))?;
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

    /// Whether this lock has ever been taken.
    pub fn has(&self, name: &str) -> bool {
        self.folder.join(name).exists()
    }

    /// When a notice was last put up or taken down, if that can be told.
    pub fn last_change(&self) -> Option<Instant> {
        let modified = self.folder.metadata().ok()?.modified().ok()?;
        Instant::now().checked_sub(modified.elapsed().ok()?)
    }

    /// Whether anyone has a lock on this file. It is not made if it is not there.
    pub fn is_locked(&self, name: &str) -> Result<bool, Mistake> {
        if !self.has(name) {
            return Ok(false);
        }
        let Some(file) = self.lock(name, Access::Exclusive)? else { return Ok(true) };
        // Closing it would not do if another thread has just forked.
        file.unlock().ok();
        Ok(false)
    }

    pub fn post(&self, notice: &Notice) -> Result<Posted, Mistake> {
        // A request may post several in turn, so each file is named for its own time.
        let (time, process, holds) = (notice::unique_time(), notice.pid(), u8::from(notice.holds));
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
        draft.as_file().write_all(&serde_json::to_vec(notice)?)?;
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
    let renewed = file.metadata().and_then(|metadata| metadata.modified()).ok();
    let notice = serde_json::from_reader(io::BufReader::new(file.take(MAX_NOTICE_BYTES))).ok()?;
    Some(Notice { renewed, ..notice })
}

/// `HWPOLICY_LOCK_DIR`, or else the folder that every user has by default.
pub fn default_folder() -> PathBuf {
    sys::variable(FOLDER_VARIABLE).unwrap_or(DEFAULT_FOLDER.into()).into()
}

/// Whether a command would find this folder by itself, from any working folder.
pub fn is_found_by_default(folder: &Path) -> bool {
    folder.is_absolute() && folder == default_folder()
}

/// Makes a folder and any that are missing above it. Each is made under another name and then
/// moved, so that no other user finds it with our umask.
fn make_shared_folder(folder: &Path, mode: u32) -> io::Result<()> {
    let parent = folder.parent().unwrap_or(Path::new("/"));
    if !parent.exists() {
        make_shared_folder(parent, 0o755)?;
    }
    let draft = tempfile::tempdir_in(parent)?;
    fs::set_permissions(&draft, Permissions::from_mode(mode))?;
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
