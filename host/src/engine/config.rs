//! What an engine is built from: a project's configuration file, and the caller's options.

mod file;
mod plugin;
mod schema;
mod section;
mod toml_file;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

pub(crate) use file::machine_facts;
pub use plugin::Plugin;
pub(crate) use schema::ConfigFile;
pub(crate) use section::Section;
pub(crate) use toml_file::File as TomlFile;

use crate::error::Mistake;
use crate::machine::Platform;
use crate::sandbox::StandardPolicy;
use crate::value::Value;
use crate::{sys, text};

const MAX_TARGETS: usize = 256;
const MAX_PLUGINS: usize = 16;
/// The keys that are supplied with no prefix: the machine's own facts, and their words.
const MACHINE_KEYS: &[&str] = &[
    "cpu_arch",
    "os",
    "ram_mib",
    "driver_cuda",
    "ram",
    "x86_64",
    "aarch64",
    "linux",
    "macos",
    "windows",
];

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
    /// The same for single devices, each by its index, UUID or PCI address. A later entry wins,
    /// and a null takes a fact away.
    pub(crate) supplied_on: Vec<(String, Section)>,
    /// The import names of Python packages whose installed versions become `sw.` facts.
    pub(crate) packages: Vec<String>,
    pub(crate) expect: Option<String>,
    pub(crate) platform: Option<Platform>,
    pub(crate) targets: Option<Targets>,
    pub(crate) plugins: Vec<Plugin>,
    pub(crate) disabled: Vec<StandardPolicy>,
    /// No file can set this, since a stranger's file must not choose where code is loaded from.
    cache: Cache,
}

/// The architectures that a project builds for.
#[derive(Clone, Debug)]
pub(crate) struct Targets {
    pub names: Vec<String>,
    /// The option, or the file and line, that lists them.
    pub place: String,
}

/// Where compiled plugins are kept.
#[derive(Clone, Debug, Default)]
enum Cache {
    #[default]
    UsualFolder,
    Folder(PathBuf),
    Nowhere,
}

/// What a supplied fact is about.
#[derive(Clone, Copy, PartialEq)]
enum FactOf {
    Machine,
    Device,
}

impl Config {
    /// Reads `hwpolicy.toml`, or the `[tool.hwpolicy]` of a `pyproject.toml`.
    ///
    /// # Errors
    /// If the file cannot be read, is larger than 1 MiB, or has a key or a value that is wrong. The
    /// mistake names the line.
    pub fn load(path: &Path) -> Result<Self, Mistake> {
        match file::read(path)? {
            Some(config) => Ok(config),
            None => Err(Mistake::new("the file has no [tool.hwpolicy]").at(path.display())),
        }
    }

    /// Reads the nearest configuration in `folder` or above it. With none, it gives the default.
    ///
    /// # Errors
    /// Those of [`load`](Self::load), for the file that it finds.
    pub fn discover(folder: &Path) -> Result<Self, Mistake> {
        for folder in folder.ancestors() {
            for name in ["hwpolicy.toml", "pyproject.toml"] {
                let path = folder.join(name);
                // A dangling link is a configuration that cannot be read, not the lack of one.
                if path.symlink_metadata().is_ok()
                    && let Some(config) = file::read(&path)?
                {
                    return Ok(config);
                }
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

    /// Gives a standard policy one setting, as an entry of `[health]` or `[marks]` does. Nested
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

    /// Supplies a fact that no probe can know, such as `sw.cuda`, or one of the host's own in place
    /// of the recorded one, such as `cpu_arch`. It replaces the file's value.
    ///
    /// # Errors
    /// If the key is neither one of the host's nor two or more words with dots between them.
    pub fn set(mut self, key: &str, value: &str) -> Result<Self, Mistake> {
        let key = supplied_key(key.trim(), FactOf::Machine).map_err(Mistake::new)?;
        self.supplied.replace(key, Value::Text(value.trim().into()));
        Ok(self)
    }

    /// Attaches a fact to the device with this index, UUID or PCI address, for plugins to read.
    ///
    /// # Errors
    /// If the key is not two or more words with dots between them, or starts with `sw.`.
    pub fn set_on(self, device: &str, key: &str, value: &str) -> Result<Self, Mistake> {
        self.supply_on(device, key, Value::Text(value.trim().into()))
    }

    /// Sets the fact `KEY` or `DEVICE:KEY`, or with no value takes it away.
    pub(crate) fn supply(mut self, key: &str, value: Option<&str>) -> Result<Self, Mistake> {
        match (key.rsplit_once(':'), value) {
            (None, Some(value)) => self.set(key, value),
            (None, None) => {
                let key = supplied_key(key.trim(), FactOf::Machine).map_err(Mistake::new)?;
                self.supplied.remove(&key);
                Ok(self)
            }
            (Some((device, key)), Some(value)) => self.set_on(device, key, value),
            // An earlier entry may call the device by another of its names, so a null covers it.
            (Some((device, key)), None) => self.supply_on(device, key, Value::Null),
        }
    }

    fn supply_on(mut self, device: &str, key: &str, value: Value) -> Result<Self, Mistake> {
        let key = supplied_key(key.trim(), FactOf::Device).map_err(Mistake::new)?;
        let mut facts = Section::default();
        facts.replace(key, value);
        self.supplied_on.push((device.trim().into(), facts));
        Ok(self)
    }

    /// Has the Python package find this one's installed version, as an entry of `packages` does.
    ///
    /// # Errors
    /// Unless the name is one that `import` takes, with no dot.
    pub fn package(mut self, name: &str) -> Result<Self, Mistake> {
        let name = name.trim();
        if !is_word(name) || name.contains('-') {
            return Err(Mistake::new(format!(
                "`{name:.100}` is not a name to import, such as `flash_attn`"
            )));
        }
        self.packages.push(name.into());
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
    ///
    /// # Errors
    /// Unless there are from 1 to 256 of them. An unknown name is refused when it is first used.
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

    fn targets_from(mut self, names: Vec<String>, place: String) -> Result<Self, Mistake> {
        if !(1..=MAX_TARGETS).contains(&names.len()) {
            let message = format!("list 1 to {MAX_TARGETS} targets, such as \"gfx942\"");
            return Err(Mistake::new(message).at(place));
        }
        self.targets = Some(Targets { names, place });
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
        self.cache = match folder {
            Some(folder) => Cache::Folder(folder),
            None => Cache::Nowhere,
        };
        self
    }

    pub(crate) fn cache_folder(&self) -> Option<PathBuf> {
        match &self.cache {
            Cache::UsualFolder => sys::cache::default_folder(),
            Cache::Folder(folder) => Some(folder.clone()),
            Cache::Nowhere => None,
        }
    }

    pub(crate) fn settings_of(&self, policy: StandardPolicy) -> Section {
        self.standard.get(&policy).cloned().unwrap_or_default()
    }

    /// The plugin that takes a standard policy's place, if one does.
    pub(crate) fn replacement(&self, policy: StandardPolicy) -> Result<Option<&Plugin>, Mistake> {
        let replacements = self.plugins.iter().filter(|plugin| plugin.replaces == Some(policy));
        match replacements.at_most_one() {
            Ok(plugin) => Ok(plugin),
            Err(_) => {
                Err(Mistake::new(format!("two plugins replace the policy `{}`", policy.name())))
            }
        }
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

/// The key under which policies find a supplied fact: `set.sw.cuda` for `sw.cuda`.
fn supplied_key(key: &str, fact_of: FactOf) -> Result<String, String> {
    if !key.split('.').all(is_word) {
        return Err(format!("`{key:.100}` is not a fact's name such as `sw.cuda`"));
    }
    let folded = text::fold(key);
    let is_machine_key = MACHINE_KEYS.contains(&folded.as_str());
    // Without this rule, `--set cuda=12.8` would be accepted and then never read.
    if !key.contains('.') && !is_machine_key {
        return Err(match text::nearest(key, MACHINE_KEYS.iter().copied()) {
            Some(meant) => format!("`{key}` cannot be supplied; did you mean `{meant}`?"),
            None if fact_of == FactOf::Device => {
                format!("a supplied fact needs a prefix, as in `acme.{key}`; only plugins read it")
            }
            None => format!("a supplied fact needs a prefix; did you mean `sw.{key}`?"),
        });
    }
    if fact_of == FactOf::Device && (is_machine_key || folded.starts_with("sw.")) {
        return Err(format!("`{key}` is a fact of the whole machine, not of a device"));
    }
    Ok(format!("set.{folded}"))
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}
