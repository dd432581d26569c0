//! Plugins' machine code, kept between runs.
//!
//! Whoever can write an entry runs code as this user. So the folder must be the user's and closed to
//! all others, and an entry must be read-only, which no file that git checks out is. Any trouble
//! here only means compiling again.

use std::fs::{self, DirBuilder, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

const MAX_BYTES: u64 = 64 << 20;
const MAX_ENTRIES: usize = 128;
const FOLDER_MODE: u32 = 0o700;
const ENTRY_MODE: u32 = 0o400;
/// Unfinished entries have it too, so that those of a killed run are cleared in their turn.
const SUFFIX: &str = ".hwpolicy-code";

/// `HWPOLICY_CACHE_DIR`, which is empty for no cache, or else the user's cache folder.
pub fn default_folder() -> Option<PathBuf> {
    let absolute =
        |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let usual = || absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let chosen = std::env::var_os("HWPOLICY_CACHE_DIR").map(PathBuf::from);
    chosen.or_else(|| Some(usual()?.join("hwpolicy"))).filter(|path| !path.as_os_str().is_empty())
}

/// What [`store`] wrote under this key, if it is whole.
pub fn fetch(folder: &Path, key: &str) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut file = fs::File::from(
        rustix::fs::open(folder.join([key, SUFFIX].concat()), flags, Mode::empty()).ok()?,
    );
    let about = file.metadata().ok().filter(|about| about.is_file() && about.len() <= MAX_BYTES)?;
    if !is_private(&about, ENTRY_MODE) || !is_private(&fs::metadata(folder).ok()?, FOLDER_MODE) {
        return None;
    }
    let mut code = Vec::new();
    file.read_to_end(&mut code).ok()?;
    let recorded = code.split_off(code.len().checked_sub(4)?);
    (recorded == checksum(key, &code)).then_some(code)
}

pub fn store(folder: &Path, key: &str, code: &[u8]) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(FOLDER_MODE).create(folder)?;
    if !is_private(&fs::metadata(folder)?, FOLDER_MODE) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(folder)?;
    file.write_all(code)?;
    file.write_all(&checksum(key, code))?;
    file.as_file().set_permissions(Permissions::from_mode(ENTRY_MODE))?;
    file.persist(folder.join([key, SUFFIX].concat()))?;
    drop_oldest(folder)
}

fn drop_oldest(folder: &Path) -> io::Result<()> {
    let ours = fs::read_dir(folder)?
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().ends_with(SUFFIX));
    let mut entries: Vec<_> =
        ours.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
    entries.sort_by_key(|(about, _)| std::cmp::Reverse(about.modified().ok()));
    let mut bytes = 0;
    for (count, (about, path)) in entries.into_iter().enumerate() {
        bytes += about.len();
        if count >= MAX_ENTRIES || bytes > MAX_BYTES {
            // Another run may have been quicker.
            fs::remove_file(path).ok();
        }
    }
    Ok(())
}

fn is_private(about: &Metadata, mode: u32) -> bool {
    about.uid() == rustix::process::geteuid().as_raw() && about.mode() & 0o777 == mode
}

/// It catches damage, and an entry under the wrong name.
fn checksum(key: &str, code: &[u8]) -> [u8; 4] {
    (crc32fast::hash(key.as_bytes()) ^ crc32fast::hash(code)).to_le_bytes()
}
