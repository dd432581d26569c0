//! What can be said of a driver on a system where we cannot read it, which is any but Linux.
//!
//! If the driver's library is installed, the machine may well have its devices. That is a fault, so
//! that a test which needs them is undecided and is not skipped.

use std::env;
use std::path::PathBuf;

use super::Driver;
use super::cause::Cause;
use super::report::Report;
use crate::sys::variable;

pub fn report(driver: &Driver) -> Report {
    let Some(folders) = library_folders() else {
        return Report::failed(Cause::NeedsLinux);
    };
    for library in libraries(driver) {
        if let Some(path) = find(library, &folders) {
            return Report::failed(format!(
                "{} is here, but {}",
                path.display(),
                Cause::NeedsLinux
            ));
        }
    }
    Report::default()
}

/// Each of the driver's libraries for this system, and whether it is installed.
pub fn evidence(driver: &Driver) -> Vec<(&'static str, bool)> {
    let folders = library_folders().unwrap_or_default();
    libraries(driver).map(|library| (library, find(library, &folders).is_some())).collect()
}

fn libraries(driver: &Driver) -> impl Iterator<Item = &'static str> {
    let all = driver.libraries_elsewhere.iter().copied();
    all.filter(|library| library.ends_with(env::consts::DLL_SUFFIX))
}

/// A folder that this user may not search is passed over, since a test could load nothing from it.
fn find(library: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    folders.iter().map(|folder| folder.join(library)).find(|path| path.exists())
}

/// Where drivers put their libraries. `None` on a system for which we do not know that.
fn library_folders() -> Option<Vec<PathBuf>> {
    let (mut folders, search_path) = if cfg!(windows) {
        let windows = variable("SystemRoot").unwrap_or(r"C:\Windows".into());
        (vec![PathBuf::from(windows).join("System32")], "PATH")
    } else if cfg!(target_os = "macos") {
        (vec!["/usr/local/cuda/lib".into(), "/usr/local/lib".into()], "DYLD_LIBRARY_PATH")
    } else {
        return None;
    };
    if let Some(listed) = variable(search_path) {
        folders.extend(env::split_paths(&listed));
    }
    Some(folders)
}
