//! Loads a configuration's policies, in the order that they run: the standard ones or their
//! replacements, then the site's plugins, then the project's.

use std::time::Duration;

use super::config::{Config, Layer, Plugin, Section};
use super::policy::{Policy, Standing};
use crate::error::Mistake;
use crate::sandbox::{Compiler, Program, Role, Sandbox, StandardPolicy, Wasm};
use crate::text::printable;

/// The policies of an engine. None has been started yet.
pub(super) struct Lineup {
    pub policies: Vec<Policy>,
    /// Of each plugin's Wasm, in the order of [`Config::all_plugins`].
    pub plugin_digests: Vec<String>,
}

/// A plugin that has been compiled.
#[derive(Clone)]
struct Ready<'c> {
    plugin: &'c Plugin,
    program: Program,
    standing: Standing,
    /// The standard policy in whose place it runs.
    replaces: Option<StandardPolicy>,
}

impl Lineup {
    pub fn load(config: &Config, sandbox: &Sandbox) -> Result<Self, Mistake> {
        let mut lineup = Self { policies: Vec::new(), plugin_digests: Vec::new() };
        let mut waiting = Vec::new();
        for (layer, of_layer) in config.layers() {
            let mut loader = Loader::new(config, layer, sandbox);
            for plugin in &of_layer.plugins {
                let (program, sha256) = loader.load(plugin)?;
                if plugin.has_compile_limits()
                    && let Some(cause) = &program.cache_error
                {
                    let name = &program.name;
                    sandbox.warn(&format!("every run compiles the plugin `{name}` again: {cause}"));
                }
                lineup.plugin_digests.push(sha256);
                let standing =
                    if layer == Layer::Site { Standing::Site } else { Standing::Project };
                let ready = Ready { plugin, program, standing, replaces: plugin.replaces };
                waiting.extend(ready.by_standing());
            }
        }

        let has_site_world = waiting.iter().any(|ready| ready.standing.sees_site_world());
        for &standard in StandardPolicy::ALL {
            let replacement =
                waiting.extract_if(.., |ready| ready.replaces == Some(standard)).next();
            if has_site_world
                && standard.has_role(Role::Describe)
                && let Some(settings) = config.site_settings_of(standard)?
            {
                lineup.add(Program::standard(standard), settings, Standing::SiteCopy);
            }
            if let Some(ready) = replacement {
                lineup.add_plugin(ready, config);
            } else if !config.is_disabled(standard) {
                let settings = config.with_platforms(standard, config.settings_of(standard));
                lineup.add(Program::standard(standard), settings, Standing::Project);
            }
        }
        for ready in waiting {
            lineup.add_plugin(ready, config);
        }
        Ok(lineup)
    }

    fn add(&mut self, program: Program, settings: Section, standing: Standing) {
        self.policies.push(Policy::new(self.policies.len(), program, settings, standing));
    }

    fn add_plugin(&mut self, ready: Ready<'_>, config: &Config) {
        let Ready { plugin, program, standing, .. } = ready;
        let seen = match &config.site {
            Some(site) if standing.sees_site_world() => site,
            _ => config,
        };
        let settings = seen.settings_for(plugin);
        let mut policy = Policy::new(self.policies.len(), program, settings, standing);
        policy.place = Some(plugin.place());
        self.policies.push(policy);
    }
}

impl Ready<'_> {
    /// A site's plugin in place of `require`, `marks` or `partition` runs as two policies. The one
    /// with that policy's role is shown the project's world, and the one with its other roles is not.
    fn by_standing(self) -> Vec<Self> {
        let replaced = match (self.standing, self.replaces) {
            (Standing::Site, Some(replaced)) if !replaced.has_role(Role::Describe) => replaced,
            _ => return vec![self],
        };
        let mut in_place = Self { standing: Standing::SiteForProject, ..self.clone() };
        let mut others = Self { replaces: None, ..self };
        in_place.program.roles.retain(|&role| replaced.has_role(role));
        others.program.roles.retain(|&role| !replaced.has_role(role));
        if others.program.roles.is_empty() { vec![in_place] } else { vec![in_place, others] }
    }
}

/// Loads the plugins of one layer, which share one allowance of time for compiling.
pub(super) struct Loader<'a> {
    config: &'a Config,
    layer: Layer,
    sandbox: &'a Sandbox,
    compiler: Compiler,
}

impl<'a> Loader<'a> {
    pub fn new(config: &'a Config, layer: Layer, sandbox: &'a Sandbox) -> Self {
        let compiler = Compiler {
            cache: config.cache_folder(),
            helper: config.helper.clone(),
            on_progress: config.on_progress,
            allowance: Duration::from_secs(config.ceiling(layer).seconds),
            spent: Duration::ZERO,
        };
        Self { config, layer, sandbox, compiler }
    }

    /// Reads a plugin, checks its pin and compiles it. It also gives its digest.
    pub fn load(&mut self, plugin: &Plugin) -> Result<(Program, String), Mistake> {
        let refused = |cause: String| {
            Mistake::new(format!("this policy is refused: {cause:.500}"))
                .at(plugin.path().display())
        };
        let compile_limits = plugin.compile_limits(self.config, self.layer)?;
        let bytes = plugin.bytes()?;
        let wasm = Wasm::new(&bytes);
        let sha256 = wasm.sha256().to_owned();
        if let Some(pin) = plugin.pin()
            && pin != sha256
        {
            let cause = format!("its sha256 is {sha256}, and the configuration pins {pin:.100}");
            return Err(refused(cause));
        }
        let (sandbox, compiler) = (self.sandbox, &mut self.compiler);
        let name = printable(&plugin.name()).into_owned();
        match Program::plugin(sandbox, compiler, &name, &wasm, plugin.limits, compile_limits) {
            Ok(program) => Ok((program, sha256)),
            Err(cause) => Err(refused(cause)),
        }
    }
}
