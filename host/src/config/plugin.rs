//! One plugin's entry in a configuration.

use std::path::{Path, PathBuf};

use super::Section;
use crate::sandbox::Limits;

/// A policy that a project brings: a WebAssembly component, with its settings and limits.
#[derive(Clone, Debug)]
pub struct Plugin {
    pub(crate) path: PathBuf,
    pub(crate) sha256: Option<String>,
    /// The standard policy whose place and settings it takes.
    pub(crate) replaces: Option<&'static str>,
    pub(crate) settings: Section,
    pub(crate) limits: Limits,
}

impl Plugin {
    /// With no settings, no pin and the default limits. Messages call it by its file's stem.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            sha256: None,
            replaces: None,
            settings: Section::default(),
            limits: Limits::PLUGIN,
        }
    }

    /// Refuses the file unless it has this digest, in hex.
    pub fn sha256(mut self, digest: &str) -> Self {
        self.sha256 = Some(digest.trim().to_ascii_lowercase());
        self
    }

    /// Accepts the file whatever its digest.
    pub fn unpinned(mut self) -> Self {
        self.sha256 = None;
        self
    }

    /// Adds a setting. Nested tables have dotted keys.
    pub fn setting(mut self, key: &str, value: crate::Value) -> Self {
        self.settings.replace(key.into(), value.into_wit());
        self
    }

    /// The component's file.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl<P: Into<PathBuf>> From<P> for Plugin {
    fn from(path: P) -> Self {
        Self::new(path)
    }
}
