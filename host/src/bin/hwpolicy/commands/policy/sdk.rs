//! The SDKs and the WIT, as this binary holds them.
//!
//! A plugin has a copy of its SDK, so that its own tests and its author's editor need nothing else.
//! `policy build` keeps that copy up to date.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::Language;
use crate::output::{self, write_file};

/// Each file's path and text, as `build.rs` listed them: `src/…` of the Rust SDK, `wit/…`, and
/// `python/…`.
static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));

/// A copy that has this file is ours to overwrite.
const MARKER: &str = "GENERATED";
const MARKER_TEXT: &str = "`hwpolicy policy build` keeps this folder up to date.\n\
                           To change it yourself, delete this file.\n";

/// The files under one of those folders, by their paths inside it.
pub fn files_in(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let inside = move |path: &'static str| path.strip_prefix(folder)?.strip_prefix('/');
    FILES.iter().filter_map(move |&(path, text)| Some((inside(path)?, text)))
}

impl Language {
    /// Where a plugin keeps its copy.
    fn sdk_folder(self) -> &'static str {
        match self {
            Self::Rust => "sdk",
            Self::Python => "hwpolicy_sdk",
        }
    }

    fn sdk_files(self) -> Vec<(String, String)> {
        if self == Self::Python {
            let files = files_in("python/hwpolicy_sdk");
            return files.map(|(path, text)| (path.into(), text.into())).collect();
        }
        let manifest = include_str!("template/sdk-manifest.toml");
        let manifest = manifest.replace("{version}", env!("CARGO_PKG_VERSION"));
        let mut files = vec![("Cargo.toml".into(), manifest)];
        for folder in ["src", "wit"] {
            files.extend(
                files_in(folder).map(|(path, text)| (format!("{folder}/{path}"), text.into())),
            );
        }
        files
    }
}

pub fn write_copy(language: Language, plugin_folder: &Path) -> Result<()> {
    let folder = plugin_folder.join(language.sdk_folder());
    for (path, text) in language.sdk_files() {
        write_file(&folder.join(path), &text)?;
    }
    write_file(&folder.join(MARKER), MARKER_TEXT)
}

/// Brings a plugin's copy up to date, if it has one. A copy without the marker may hold its author's
/// changes, so it is replaced only if that `is_asked_for`.
pub fn update_copy(language: Language, plugin_folder: &Path, is_asked_for: bool) -> Result<()> {
    let folder = plugin_folder.join(language.sdk_folder());
    let is_a_copy = ["src/export.rs", "roles.py"].iter().any(|file| folder.join(file).is_file());
    // A checkout may have changed the line endings.
    let is_current = |(path, text): &(String, String)| {
        fs::read_to_string(folder.join(path)).is_ok_and(|copy| copy.lines().eq(text.lines()))
    };
    if !is_a_copy || language.sdk_files().iter().all(is_current) {
        return Ok(());
    }
    let shown = folder.display();
    if is_asked_for || folder.join(MARKER).exists() {
        write_copy(language, plugin_folder)?;
        output::note(&format!("updated {shown} to this hwpolicy's SDK"));
    } else {
        output::warning(&format!("{shown} is not this hwpolicy's SDK; --update-sdk replaces it"));
    }
    Ok(())
}
