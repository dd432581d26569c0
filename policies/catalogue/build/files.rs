//! Reads the data files. The tables are `'static`, so all that is read is leaked.

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::Result;

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = fs::read_to_string(path).map_err(|error| in_file(path, error))?;
    toml::from_str(&text).map_err(|error| in_file(path, error))
}

/// What a folder holds, in alphabetical order.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| in_file(folder, error))? {
        paths.push(entry.map_err(|error| in_file(folder, error))?.path());
    }
    paths.sort();
    Ok(paths)
}

pub fn in_file(path: &Path, mistake: impl std::fmt::Display) -> String {
    format!("policies/catalogue/{}: {mistake}", path.display())
}

pub fn text(text: impl Into<String>) -> &'static str {
    text.into().leak()
}

pub fn texts(texts: Vec<String>) -> &'static [&'static str] {
    texts.into_iter().map(text).collect::<Vec<_>>().leak()
}
