//! What an engine is built from: a project's configuration file, and the caller's options.

mod file;
mod plugin;
mod schema;
mod section;
mod toml_file;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

pub use plugin::Plugin;
pub(crate) use schema::ConfigFile;
pub(crate) use section::Section;

use crate::error::Mistake;
use crate::machine::Platform;
use crate::sandbox::StandardPolicy;
use crate::text;
use crate::value::Value;

const MAX_TARGETS: usize = 256;
const MAX_PLUGINS: usize = 16;

/// The settings of an [`Engine`](crate::Engine). The default needs no file.
///
/// All that a configuration file can say can also be said in code, or added to what a file says.
///
/// ```
/// use hwpolicy::{Config, Engine, Outcome, StandardPolicy, Value};
///
/// let config = Config::default()
///     .define("flash3", "hopper and sw.cuda >= 12.3")
///     .set("sw.cuda", "12.8")?
///     .setting(StandardPolicy::Marks, "strict", Value::Flag(true));
/// let engine = Engine::new(config)?;
/// let judge = engine.judge(engine.machine("H100")?)?;
/// assert_eq!(judge.eval("flash3")?.outcome, Outcome::Run);
/// # Ok::<(), hwpolicy::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The standard policies' settings, by policy.
    standard: BTreeMap<StandardPolicy, Section>,
    /// Facts that the operator supplies, as `set.KEY`. All are text.
    pub(crate) supplied: Section,
    /// The same for single devices, each by its index, UUID or PCI address.
    pub(crate) supplied_on: Vec<(String, Section)>,
    pub(crate) expect: Option<String>,
    pub(crate) platform: Option<Platform>,
    /// The architectures that a project builds for, and where they were listed.
    pub(crate) targets: Option<(Vec<String>, String)>,
    pub(crate) plugins: Vec<Plugin>,
    pub(crate) disabled: Vec<StandardPolicy>,
    /// `None` is the user's own. No file can set it.
    cache: Option<Option<PathBuf>>,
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

    /// Gives a requirement a name of its own, as an entry of `[define]` does. It replaces the
    /// file's. If the requirement is mistyped, every [`eval`](crate::Judge::eval) gives that mistake.
    pub fn define(self, word: &str, requirement: &str) -> Self {
        let key = format!("define.{}", word.trim());
        self.setting(StandardPolicy::Require, &key, Value::Text(requirement.into()))
    }

    /// Gives a standard policy one setting, as an entry of `[devices]` or `[marks]` does. Nested
    /// tables have dotted keys, as in `models.x1.memory_mib`. It replaces the file's value.
    /// [`Engine::new`](crate::Engine::new) refuses a key or a value that the policy does not take.
    pub fn setting(mut self, policy: StandardPolicy, key: &str, value: Value) -> Self {
        let mut added = Section::default();
        added.push(key.into(), value, format!("the setting `{key:.200}`"));
        let earlier = self.standard.remove(&policy).unwrap_or_default();
        self.standard.insert(policy, earlier.with(&added));
        self
    }

    /// Switches a standard policy off. Its questions then fail, unless a plugin answers them.
    pub fn disable(mut self, policy: StandardPolicy) -> Self {
        self.disabled.push(policy);
        self
    }

    /// Supplies a fact that no probe can know, such as `sw.cuda`. It replaces the file's value.
    pub fn set(mut self, key: &str, value: &str) -> Result<Self, Mistake> {
        let key = supplied_key(key.trim(), false).map_err(Mistake::new)?;
        self.supplied.replace(key, Value::Text(value.trim().into()));
        Ok(self)
    }

    /// Attaches a fact to the device with this index, UUID or PCI address, for plugins to read.
    pub fn set_on(mut self, device: &str, key: &str, value: &str) -> Result<Self, Mistake> {
        let mut facts = Section::default();
        facts.replace(
            supplied_key(key.trim(), true).map_err(Mistake::new)?,
            Value::Text(value.trim().into()),
        );
        self.supplied_on.push((device.trim().into(), facts));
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

    /// Adds a plugin after all others. A path will do for one with no settings.
    pub fn plugin(mut self, plugin: impl Into<Plugin>) -> Self {
        self.plugins.push(plugin.into());
        self
    }

    /// The plugins, in the order that they were added.
    pub fn plugins(&self) -> &[Plugin] {
        &self.plugins
    }

    /// Where compiled plugins are kept, or `None` for nowhere. A folder that others can enter is
    /// not used. Default: `HWPOLICY_CACHE_DIR`, or else `hwpolicy` in the user's cache folder.
    pub fn cache(mut self, folder: Option<PathBuf>) -> Self {
        self.cache = Some(folder);
        self
    }

    pub(crate) fn cache_folder(&self) -> Option<PathBuf> {
        self.cache.clone().unwrap_or_else(crate::sys::cache::default_folder)
    }

    pub(crate) fn settings_of(&self, policy: StandardPolicy) -> Section {
        self.standard.get(&policy).cloned().unwrap_or_default()
    }

    /// The plugin that takes a standard policy's place, if one does.
    pub(crate) fn replacement(&self, policy: StandardPolicy) -> Result<Option<&Plugin>, Mistake> {
        let replacements = self.plugins.iter().filter(|plugin| plugin.replaces == Some(policy));
        replacements.at_most_one().map_err(|_| {
            Mistake::new(format!("two plugins replace the policy `{}`", policy.name()))
        })
    }

    /// Refuses too many plugins, and plugins and settings that would silently go unused.
    pub(crate) fn check_policies(&self) -> Result<(), Mistake> {
        if self.plugins.len() > MAX_PLUGINS {
            return Err(Mistake::new(format!("a configuration has at most {MAX_PLUGINS} plugins")));
        }
        for &policy in StandardPolicy::ALL {
            let is_off = self.replacement(policy)?.is_none() && self.disabled.contains(&policy);
            if is_off && let Some(place) = self.settings_of(policy).first_place() {
                let name = policy.name();
                let cause = format!("this is a setting of `{name}`, which is switched off");
                return Err(Mistake::new(cause).at(place));
            }
        }
        Ok(())
    }
}

/// A prefix keeps `--set cuda=12.8` from being accepted and then never read.
fn supplied_key(key: &str, is_on_device: bool) -> Result<String, String> {
    let is_word = |part: &str| {
        !part.is_empty()
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    };
    match (key.split('.').all(is_word), key.contains('.')) {
        (true, true) if is_on_device && text::fold(key).starts_with("sw.") => {
            Err(format!("`{key}` is a fact of the whole machine, not of a device"))
        }
        (true, true) => Ok(format!("set.{}", text::fold(key))),
        (true, false) => Err(format!("a supplied fact needs a prefix; did you mean `sw.{key}`?")),
        (false, _) => Err(format!("`{key:.100}` is not a fact's name such as `sw.cuda`")),
    }
}
