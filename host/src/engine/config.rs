//! What an engine is built from: the site's files, a project's, and the caller's options.

mod file;
mod layers;
mod load;
mod place;
mod platforms;
mod plugin;
mod project_limits;
mod schema;
mod section;
mod site;
mod toml_file;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use file::machine_facts;
pub use layers::Layer;
use load::SourceFile;
pub(crate) use load::{LOG_VARIABLE, SITE_VARIABLE};
pub(crate) use place::{Place, Placed};
use platforms::DeclaredPlatform;
pub use plugin::Plugin;
use project_limits::ProjectLimits;
pub(crate) use schema::ConfigFile;
pub(crate) use section::{Section, Setting};
pub(crate) use site::{check_facts_unchanged, clash};
pub(crate) use toml_file::File as TomlFile;

use crate::error::Mistake;
use crate::machine::Platform;
use crate::sandbox::{OnProgress, StandardPolicy};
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

/// The settings of an [`Engine`](crate::Engine). The default needs no file, and has no site.
///
/// A project's rules can also be given in code, or added to what a file says.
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
    /// The layer beneath this one. The other fields hold only this layer's own values.
    pub(crate) site: Option<Arc<Config>>,
    pub(crate) files: Vec<Arc<SourceFile>>,
    /// The standard policies' settings, by policy.
    standard: BTreeMap<StandardPolicy, Section>,
    /// Facts that the operator supplies, as `set.KEY`. All are text.
    pub(crate) supplied: Section,
    /// The same for single devices, each by its index, UUID or PCI address. A later entry wins,
    /// and a null takes a fact away.
    pub(crate) supplied_on: Vec<(String, Section)>,
    /// The import names of Python packages whose installed versions become `sw.` facts.
    pub(crate) packages: Vec<Placed<String>>,
    pub(crate) expect: Option<String>,
    pub(crate) platform: Option<Platform>,
    /// The architectures that a project builds for.
    pub(crate) targets: Option<Placed<Vec<String>>>,
    pub(crate) plugins: Vec<Plugin>,
    pub(crate) disabled: Vec<Placed<StandardPolicy>>,
    pub(crate) platforms: Vec<DeclaredPlatform>,
    pub(crate) logs: Vec<Placed<PathBuf>>,
    /// What a site allows its projects for compiling.
    pub(crate) project_limits: ProjectLimits,
    /// What looked wrong as the files were read.
    pub(crate) warnings: Vec<String>,
    // No file can set these, since a stranger's file must not choose where code is loaded from.
    cache: Cache,
    pub(crate) helper: Option<PathBuf>,
    pub(crate) on_progress: Option<OnProgress>,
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
        added.push(key.into(), value, Place::new(format!("the setting `{key:.200}`")));
        let earlier = self.standard.remove(&policy).unwrap_or_default();
        self.standard.insert(policy, earlier.with(&added));
        self
    }

    /// Switches a standard policy off. Its questions then fail, unless a plugin answers them.
    pub fn disable(mut self, policy: StandardPolicy) -> Self {
        self.disabled.push(Place::option().of(policy));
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
                if let Some(sites) = self.site.as_ref().and_then(|site| site.supplied.get(&key)) {
                    return Err(clash(&Place::option(), &format!("`{key}`"), &sites.source()));
                }
                self.supplied.remove(&key);
                Ok(self)
            }
            (Some((device, key)), Some(value)) => self.set_on(device, key, value),
            // An earlier entry may call the device by another of its names, so a null covers it.
            (Some((device, key)), None) => self.supply_on(device, key, Value::Null),
        }
    }

    /// This layer's supplied facts, in the form that [`supply`](Self::supply) takes.
    pub(crate) fn supplied_facts(&self) -> Vec<(String, Option<String>)> {
        let mut sections = vec![(String::new(), &self.supplied)];
        sections.extend(self.supplied_on.iter().map(|(id, facts)| (format!("{id}:"), facts)));
        let mut facts = Vec::new();
        for (device, section) in sections {
            for Setting { key, value, .. } in section.iter() {
                facts.push((key.replacen("set.", &device, 1), value.as_text().map(String::from)));
            }
        }
        facts
    }

    pub(crate) fn without_supplied_facts(self) -> Self {
        Self { supplied: Section::default(), supplied_on: Vec::new(), ..self }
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
    pub fn package(self, name: &str) -> Result<Self, Mistake> {
        self.package_from(name, Place::option())
    }

    fn package_from(mut self, name: &str, place: Place) -> Result<Self, Mistake> {
        let name = name.trim();
        if !is_word(name) || name.contains('-') {
            return Err(Mistake::new(format!(
                "`{name:.100}` is not a name to import, such as `flash_attn`"
            )));
        }
        self.packages.push(place.of(name.into()));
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
        self.targets_from(targets.into_iter().map(Into::into).collect(), Place::new("--targets"))
    }

    /// Whether there is a list of targets.
    pub fn has_targets(&self) -> bool {
        self.effective_targets().is_some()
    }

    fn targets_from(mut self, names: Vec<String>, place: Place) -> Result<Self, Mistake> {
        if !(1..=MAX_TARGETS).contains(&names.len()) {
            let message = format!("list 1 to {MAX_TARGETS} targets, such as \"gfx942\"");
            return Err(place.mistake(message));
        }
        self.targets = Some(place.of(names));
        Ok(self)
    }

    /// Adds a plugin after all others. A path will do for one with no settings.
    pub fn plugin(mut self, plugin: impl Into<Plugin>) -> Self {
        self.plugins.push(plugin.into());
        self
    }

    /// The project's plugins, in the order that they were added.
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

    /// The `hwpolicy` executable that compiles a plugin with
    /// [`compile_seconds`](Plugin::compile_seconds). Default: `HWPOLICY_BINARY`, or else the one on
    /// the path. Any executable that calls [`Probe::serve_if_child`](crate::Probe::serve_if_child)
    /// will do.
    pub fn helper(mut self, executable: impl Into<PathBuf>) -> Self {
        self.helper = Some(executable.into());
        self
    }

    /// Has a function told of any plugin that takes more than a second to compile.
    pub fn on_progress(mut self, listener: OnProgress) -> Self {
        self.on_progress = Some(listener);
        self
    }

    /// Appends a line of JSON to this file for each verdict on the caller's own machine, as
    /// `HWPOLICY_LOG` does. If that fails, [`Engine::take_logs`](crate::Engine::take_logs) has a
    /// warning.
    pub fn log(mut self, file: impl Into<PathBuf>) -> Self {
        self.logs.push(Place::option().of(load::absolute(&file.into())));
        self
    }

    pub(crate) fn cache_folder(&self) -> Option<PathBuf> {
        match &self.cache {
            Cache::UsualFolder => sys::cache::default_folder(),
            Cache::Folder(folder) => Some(folder.clone()),
            Cache::Nowhere => None,
        }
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
