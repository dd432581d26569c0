//! What a plugin says of itself, what it needs in order to load, and what it has used.

use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Engine;
use super::config::{Config, Layer, Plugin};
use super::lineup::Loader;
use super::policy::{Policy, Standing};
use crate::error::Error;
use crate::sandbox::{Instance, Limits, Role, Sandbox, Wasm};

/// A plugin's identity and what it offers. Its texts are the plugin's own; pass them through
/// [`printable`](crate::printable) to show them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// `None` if it refused its settings.
    pub name: Option<String>,
    /// `None` if it refused its settings.
    pub version: Option<String>,
    /// The version of the WIT that it was built for.
    pub interface: String,
    /// In the order that they run.
    pub roles: Vec<String>,
    /// The words that it gives to requirements.
    pub words: Vec<String>,
    /// The name schemes and plan kinds that it serves.
    pub handles: Vec<String>,
    /// For pinning it.
    pub sha256: String,
    /// Why it refused its settings, if it did. Its name, words and handles are then unknown.
    pub problem: Option<String>,
}

/// One of an engine's plugins, and the most that any one call into it has used so far.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PluginUsage {
    /// Its name. Safe to print.
    pub policy: String,
    /// About one unit an instruction.
    pub fuel: u64,
    /// As configured. A call gets 0.2% more for each device.
    pub fuel_limit: u64,
    /// Rounded up.
    pub memory_mib: u64,
    /// As configured.
    pub memory_limit_mib: u64,
    /// Why its machine code is not in the cache, if it is not.
    pub cache_error: Option<String>,
}

impl Engine {
    /// Each plugin's usage, in the order that they run.
    pub fn usage(&self) -> Vec<PluginUsage> {
        let mut all = Vec::new();
        // A plugin may run as two policies, which share their figures.
        let programs = self.policies().iter().map(|policy| &policy.program);
        for program in programs.unique_by(|program| Arc::as_ptr(&program.usage)) {
            if program.is_plugin() {
                all.push(PluginUsage {
                    policy: program.name.to_string(),
                    fuel: program.usage.fuel(),
                    fuel_limit: program.limits.fuel,
                    memory_mib: program.usage.memory_mib(),
                    memory_limit_mib: program.limits.memory_mib,
                    cache_error: program.cache_error.clone(),
                });
            }
        }
        all
    }
}

impl Config {
    /// Loads one plugin alone, in the sandbox and with no machine. It is compiled even if it lacks
    /// the [`compile_seconds`](Plugin::compile_seconds) that it needs.
    ///
    /// # Errors
    /// [`Error::Mistake`] if it cannot be loaded, and [`Error::Failure`] if it traps. A refusal of its
    /// settings is no error, but [`Inspection::problem`].
    pub fn inspect(&self, plugin: &Plugin) -> Result<Inspection, Error> {
        let sandbox = Sandbox::new()?;
        let plugin = self.with_compile_limits_if_needed(plugin.clone())?;
        let (program, sha256) =
            Loader::new(self, self.layer_of(&plugin), &sandbox).load(&plugin)?;
        let interface = program.interface.clone();
        let mut inspection = Inspection { interface, sha256, ..Inspection::default() };
        let mut policy = Policy::new(0, program, self.settings_for(&plugin), Standing::Project);
        match policy.configure(&sandbox) {
            Ok(()) => {
                let mut instance = policy.start(&sandbox)?;
                if policy.has_role(Role::Describe) {
                    inspection.words = instance.vocabulary()?.into_words();
                }
                inspection.name = Some(instance.about.name);
                inspection.version = Some(instance.about.version);
                inspection.handles = instance.about.handles;
            }
            Err(Error::Mistake(mistake)) => inspection.problem = Some(mistake.to_string()),
            Err(other) => return Err(other),
        }
        inspection.roles = policy.program.roles.iter().map(|role| role.name().into()).collect();
        Ok(inspection)
    }

    /// Compiles and instantiates a plugin, without giving it its settings. It gives the `limits` that
    /// the plugin's entry must have for that to work, by their keys. They are empty if it needs no
    /// more than it has.
    ///
    /// # Errors
    /// [`Error::Mistake`] or [`Error::Failure`] if no limits that a project may ask for would help.
    pub fn limits_to_load(&self, plugin: &Plugin) -> Result<Vec<(&'static str, u64)>, Error> {
        let sandbox = Sandbox::new()?;
        let mut needed = self.with_compile_limits_if_needed(plugin.clone())?;
        let (mut program, _) = Loader::new(self, self.layer_of(plugin), &sandbox).load(&needed)?;
        program.limits = Limits::MOST;
        Instance::check(&sandbox, &program)?;
        // It will want more than it starts with.
        if program.usage.memory_mib() > needed.limits.memory_mib {
            needed.limits.memory_mib = Limits::MOST.memory_mib;
        }
        if program.usage.fuel() > needed.limits.fuel {
            needed.limits.fuel = Limits::MOST.fuel;
        }
        let limits = needed.changed_limits();
        Ok(if limits == plugin.changed_limits() { Vec::new() } else { limits })
    }

    fn with_compile_limits_if_needed(&self, plugin: Plugin) -> Result<Plugin, Error> {
        if plugin.has_compile_limits() || !Wasm::new(&plugin.bytes()?).needs_compile_limits() {
            return Ok(plugin);
        }
        Ok(plugin.compile_seconds(self.ceiling(Layer::Project).seconds)?)
    }

    fn layer_of(&self, plugin: &Plugin) -> Layer {
        let mut of_site = self.site.iter().flat_map(|site| &site.plugins);
        if of_site.any(|sites| sites.path() == plugin.path()) {
            Layer::Site
        } else {
            Layer::Project
        }
    }
}
