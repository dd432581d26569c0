//! What an engine is built from: a project's configuration file, and the caller's options.

mod file;
mod section;

use std::path::{Path, PathBuf};

pub(crate) use section::Section;

use crate::sandbox::wit;
use crate::{Mistake, Platform, text};

const MAX_TARGETS: usize = 256;

/// The settings of an [`Engine`](crate::Engine). The default needs no file.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The standard policies' settings, by policy.
    pub(crate) standard: Vec<(&'static str, Section)>,
    /// Facts that the operator supplies, as `set.KEY`. All are text.
    pub(crate) supplied: Section,
    pub(crate) expect: Option<String>,
    pub(crate) platform: Option<Platform>,
    /// The architectures that a project builds for, and where they were listed.
    pub(crate) targets: Option<(Vec<String>, String)>,
    pub(crate) plugins: Vec<PathBuf>,
}

impl Config {
    /// Reads `hwpolicy.toml`, or the `[tool.hwpolicy]` of a `pyproject.toml`.
    pub fn load(path: &Path) -> Result<Self, Mistake> {
        file::read(path)?
            .ok_or_else(|| Mistake::new("the file has no [tool.hwpolicy]").at(path.display()))
    }

    /// Reads the nearest configuration in `folder` or above it, if there is one.
    pub fn discover(folder: &Path) -> Result<Self, Mistake> {
        let candidates = folder
            .ancestors()
            .flat_map(|folder| ["hwpolicy.toml", "pyproject.toml"].map(|name| folder.join(name)));
        // A dangling link is a configuration that cannot be read, not the lack of one.
        for path in candidates.filter(|path| path.symlink_metadata().is_ok()) {
            if let Some(config) = file::read(&path)? {
                return Ok(config);
            }
        }
        Ok(Self::default())
    }

    /// Supplies a fact that no probe can know, such as `sw.cuda`. It replaces the file's value.
    pub fn set(mut self, key: &str, value: &str) -> Result<Self, Mistake> {
        let key = supplied_key(key.trim()).map_err(Mistake::new)?;
        self.supplied.replace(key, wit::Value::Text(value.trim().into()));
        Ok(self)
    }

    /// Says what the machine must be. If this does not give run, every verdict is undecided.
    pub fn expect(mut self, requirement: &str) -> Self {
        self.expect = Some(requirement.into());
        self
    }

    /// Leaves out other platforms' devices and faults.
    pub fn platform(mut self, platform: Platform) -> Self {
        self.platform = Some(platform);
        self
    }

    /// Limits [`Engine::archs`](crate::Engine::archs) to these architectures, which may have flags.
    pub fn targets(
        self,
        targets: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self, Mistake> {
        self.targets_from(targets.into_iter().map(Into::into).collect(), "--targets".into())
    }

    /// Whether there is a list of targets.
    pub fn has_targets(&self) -> bool {
        self.targets.is_some()
    }

    fn targets_from(mut self, targets: Vec<String>, place: String) -> Result<Self, Mistake> {
        if !(1..=MAX_TARGETS).contains(&targets.len()) {
            return Err(Mistake::new(format!(
                "list 1 to {MAX_TARGETS} targets, such as \"gfx942\""
            ))
            .at(place));
        }
        self.targets = Some((targets, place));
        Ok(self)
    }

    /// Adds a plugin with no settings, after all others.
    pub fn plugin(mut self, path: impl Into<PathBuf>) -> Self {
        self.plugins.push(path.into());
        self
    }
}

/// A prefix keeps `--set cuda=12.8` from being accepted and then never read.
fn supplied_key(key: &str) -> Result<String, String> {
    let is_word = |part: &str| {
        !part.is_empty()
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    };
    match (key.split('.').all(is_word), key.contains('.')) {
        (true, true) => Ok(format!("set.{}", text::fold(key))),
        (true, false) => Err(format!("a supplied fact needs a prefix; did you mean `sw.{key}`?")),
        (false, _) => Err(format!("`{key:.100}` is not a fact's name such as `sw.cuda`")),
    }
}
