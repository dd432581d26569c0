//! Finds and loads vendors' libraries.

#![expect(unsafe_code, reason = "loading a library runs its code")]

use std::cell::OnceCell;
use std::error::Error as _;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::error::ProbeError;

/// Tells whether a library exists without loading it, since loading runs its code.
pub struct Installed {
    /// The text of `/etc/ld.so.cache`, read when it is first needed.
    loader_cache: OnceCell<String>,
}

impl Installed {
    pub fn new() -> Self {
        Self { loader_cache: OnceCell::new() }
    }

    pub fn has_any(&self, libraries: &[&str]) -> bool {
        libraries.iter().any(|library| self.has(library))
    }

    /// Looks for a library, given by name or by absolute path, where the dynamic loader would.
    pub fn has(&self, library: &str) -> bool {
        if library.starts_with('/') {
            return Path::new(library).exists();
        }
        for folder in search_path() {
            if folder.join(library).exists() {
                return true;
            }
        }
        // The cache is binary, but holds each path as text that ends with a zero byte.
        self.loader_cache.get_or_init(read_loader_cache).contains(&format!("/{library}\0"))
    }
}

/// The folders of `LD_LIBRARY_PATH`, and then those that the loader always searches.
fn search_path() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if let Some(listed) = env::var_os("LD_LIBRARY_PATH")
        && !listed.is_empty()
    {
        folders.extend(env::split_paths(&listed));
    }
    folders.push(format!("/usr/lib/{}-linux-gnu", env::consts::ARCH).into());
    folders.extend(["/usr/lib64", "/usr/lib", "/lib64", "/lib"].map(PathBuf::from));
    folders
}

fn read_loader_cache() -> String {
    let bytes = fs::read("/etc/ld.so.cache").unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A loaded library. It is never unloaded, because drivers leave threads and exit handlers behind.
pub struct Library(ManuallyDrop<libloading::Library>);

impl Library {
    /// Loads the first of these that exists. `None` if none does.
    pub fn open(libraries: &[&str]) -> Result<Option<Self>, ProbeError> {
        let installed = Installed::new();
        for &library in libraries {
            if !installed.has(library) {
                continue;
            }
            // SAFETY: the names are the vendors' own, and a GPU process would run the same initialisers.
            let error = match unsafe { libloading::Library::new(library) } {
                Ok(loaded) => return Ok(Some(Self(ManuallyDrop::new(loaded)))),
                Err(error) => error,
            };
            let reason = match error.source() {
                Some(from_loader) => from_loader.to_string(),
                None => error.to_string(),
            };
            // The loader's cache can name a file that is gone. `dlerror` says so only in words.
            let file_is_gone = format!("{library}: cannot open shared object file: No such file");
            if !reason.starts_with(&file_is_gone) {
                return Err(ProbeError::LibraryNotLoaded { library: library.into(), reason });
            }
        }
        Ok(None)
    }

    /// The function of this name, if the library has it.
    ///
    /// # Safety
    /// `F` must be the function's type.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        let symbol = unsafe { self.0.get::<F>(name) }.ok()?;
        Some(*symbol)
    }
}
