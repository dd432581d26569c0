//! Plugins' machine code, kept between runs.
//!
//! Whoever can write an entry runs code as this user. So the folder must be the user's and closed to
//! all others, and an entry must be read-only, which no file that git checks out is. Any trouble
//! here only means compiling again.

use std::cmp::Reverse;
use std::env;
use std::fs::{self, DirBuilder, File, Metadata, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};

const CHECKSUM_BYTES: usize = 4;
/// Room for more than a dozen plugins in Python.
const MAX_BYTES: u64 = 1 << 30;
const MAX_ENTRIES: usize = 128;
const FOLDER_MODE: u32 = 0o700;
const ENTRY_MODE: u32 = 0o400;
/// How an entry's name ends. An unfinished entry's does too, so that what a killed run left behind is
/// removed like any old entry.
const SUFFIX: &str = ".hwpolicy-code";

/// `HWPOLICY_CACHE_DIR`, which is empty for no cache, or else the user's cache folder.
pub fn default_folder() -> Option<PathBuf> {
    if let Some(chosen) = env::var_os("HWPOLICY_CACHE_DIR") {
        return if chosen.is_empty() { None } else { Some(chosen.into()) };
    }
    let users_cache = match absolute_path_in("XDG_CACHE_HOME") {
        Some(folder) => folder,
        None => absolute_path_in("HOME")?.join(".cache"),
    };
    Some(users_cache.join("hwpolicy"))
}

fn absolute_path_in(variable: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(variable)?);
    if path.is_absolute() { Some(path) } else { None }
}

/// What [`store`] wrote under this key, if it is whole and nobody else could have written it.
pub fn fetch(folder: &Path, key: &str) -> Option<Vec<u8>> {
    // Follow no link, and do not wait on a named pipe.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut file =
        File::from(rustix::fs::open(entry_path(folder, key), flags, Mode::empty()).ok()?);
    let metadata = file.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return None;
    }
    let folders_metadata = fs::metadata(folder).ok()?;
    if !is_private(&metadata, ENTRY_MODE) || !is_private(&folders_metadata, FOLDER_MODE) {
        return None;
    }
    let mut code = Vec::new();
    file.read_to_end(&mut code).ok()?;
    let code_length = code.len().checked_sub(CHECKSUM_BYTES)?;
    let recorded_checksum = code.split_off(code_length);
    if recorded_checksum != checksum(key, &code) {
        return None;
    }
    Some(code)
}

/// Writes an entry, and removes the oldest ones if the cache has grown past its limits.
pub fn store(folder: &Path, key: &str, code: &[u8]) -> io::Result<()> {
    make_private(folder)?;
    let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(folder)?;
    file.write_all(code)?;
    file.write_all(&checksum(key, code))?;
    file.as_file().set_permissions(Permissions::from_mode(ENTRY_MODE))?;
    file.persist(entry_path(folder, key))?;
    drop_oldest(folder)
}

/// Waits until no other process has the folder's turn, and keeps it until the file is dropped. `None`
/// if it cannot be had within `patience`. `on_wait` is called many times a second meanwhile.
pub fn take_turn(folder: &Path, patience: Duration, on_wait: impl Fn()) -> Option<File> {
    make_private(folder).ok()?;
    let turn = File::open(folder).ok()?;
    let ends = Instant::now() + patience;
    loop {
        match turn.try_lock() {
            Ok(()) => return Some(turn),
            Err(TryLockError::WouldBlock) if Instant::now() < ends => on_wait(),
            Err(_) => return None,
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(FOLDER_MODE).create(folder)?;
    if !is_private(&fs::metadata(folder)?, FOLDER_MODE) {
        return Err(io::Error::other("it must be this user's, with mode 0700"));
    }
    Ok(())
}

fn entry_path(folder: &Path, key: &str) -> PathBuf {
    folder.join(format!("{key}{SUFFIX}"))
}

fn drop_oldest(folder: &Path) -> io::Result<()> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)?.flatten() {
        if entry.file_name().to_string_lossy().ends_with(SUFFIX)
            && let Ok(metadata) = entry.metadata()
        {
            entries.push((entry.path(), metadata));
        }
    }
    entries.sort_by_key(|(_, metadata)| Reverse(metadata.modified().ok()));
    let mut bytes_so_far = 0;
    for (newer_entries, (path, metadata)) in entries.into_iter().enumerate() {
        bytes_so_far += metadata.len();
        if newer_entries >= MAX_ENTRIES || bytes_so_far > MAX_BYTES {
            // Another run may have removed it already.
            fs::remove_file(path).ok();
        }
    }
    Ok(())
}

/// Whether a file belongs to this user and has exactly this mode.
fn is_private(metadata: &Metadata, mode: u32) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o777 == mode
}

/// Follows the code in an entry. It catches damage, and an entry under the wrong name.
fn checksum(key: &str, code: &[u8]) -> [u8; CHECKSUM_BYTES] {
    (crc32fast::hash(key.as_bytes()) ^ crc32fast::hash(code)).to_le_bytes()
}
