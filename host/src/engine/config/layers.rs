//! The site's layer and the project's, taken together.

use std::path::Path;

use itertools::Itertools;
use serde::Serialize;

use super::toml_file::{MAX_SETTINGS, too_many_settings};
use super::{Config, MAX_PLUGINS, Placed, Plugin, Section};
use crate::error::Mistake;
use crate::sandbox::{CompileLimits, StandardPolicy};
use crate::value::Value;

/// Whose a part of a configuration is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Layer {
    /// The machine's operators'. It holds for every project.
    Site,
    /// A project's, or the caller's.
    Project,
}

impl Config {
    /// The site's plugins, and then the project's.
    pub fn all_plugins(&self) -> impl Iterator<Item = &Plugin> {
        self.layers().flat_map(|(_, config)| &config.plugins)
    }

    /// The site's, if there is one, and then this.
    pub(crate) fn layers(&self) -> impl Iterator<Item = (Layer, &Self)> {
        let site = self.site.as_deref().map(|site| (Layer::Site, site));
        site.into_iter().chain([(Layer::Project, self)])
    }

    /// Puts a later file of the same layer on top. Its values win, and its lists follow ours.
    pub(super) fn add(&mut self, later: Self) -> Result<(), Mistake> {
        for (policy, settings) in &later.standard {
            add_settings(self.standard.entry(*policy).or_default(), settings)?;
        }
        add_settings(&mut self.supplied, &later.supplied)?;
        for platform in later.platforms {
            self.add_platform(platform)?;
        }
        self.add_plugins(later.plugins)?;
        self.files.extend(later.files);
        self.supplied_on.extend(later.supplied_on);
        self.packages.extend(later.packages);
        self.disabled.extend(later.disabled);
        self.logs.extend(later.logs);
        self.targets = later.targets.or(self.targets.take());
        self.project_limits.add(later.project_limits);
        self.check_plugin_count()
    }

    /// If a later file could list a plugin anew, it would silently drop the earlier one's rules.
    fn add_plugins(&mut self, mut later: Vec<Plugin>) -> Result<(), Mistake> {
        later.retain(|plugin| !self.plugins.iter().any(|earlier| plugin.is_twin_of(earlier)));
        for plugin in &later {
            if let Some(earlier) = self.plugins.iter().find(|it| it.name() == plugin.name()) {
                return Err(plugin.place().mistake(format!(
                    "a plugin of this name is listed at {} already, with other code or settings",
                    earlier.place()
                )));
            }
        }
        self.plugins.extend(later);
        Ok(())
    }

    pub(crate) fn own_settings_of(&self, policy: StandardPolicy) -> Section {
        self.standard.get(&policy).cloned().unwrap_or_default()
    }

    /// The site's settings, with the project's on top.
    pub(crate) fn settings_of(&self, policy: StandardPolicy) -> Section {
        match &self.site {
            Some(site) => site.own_settings_of(policy).with(&self.own_settings_of(policy)),
            None => self.own_settings_of(policy),
        }
    }

    /// A plugin's own settings, on top of those of the policy that it replaces.
    pub(crate) fn settings_for(&self, plugin: &Plugin) -> Section {
        let inherited = plugin.replaces.map(|replaced| self.settings_of(replaced));
        inherited.unwrap_or_default().with(&plugin.settings)
    }

    /// The settings of the site's own copy of a standard policy. `None` if the site does without it.
    pub(crate) fn site_settings_of(
        &self,
        policy: StandardPolicy,
    ) -> Result<Option<Section>, Mistake> {
        match &self.site {
            Some(site) if !site.is_disabled(policy) && site.own_replacement(policy)?.is_none() => {
                Ok(Some(self.with_platforms(policy, site.own_settings_of(policy))))
            }
            _ => Ok(None),
        }
    }

    /// Adds the declared platforms to the settings of a standard policy that has to know them.
    pub(crate) fn with_platforms(&self, policy: StandardPolicy, mut settings: Section) -> Section {
        if matches!(policy, StandardPolicy::Devices | StandardPolicy::Marks) {
            for declared in self.declared_platforms() {
                let key = format!("declared_platforms.{}", declared.platform);
                settings.push(key, Value::Flag(true), declared.place.clone());
            }
        }
        settings
    }

    pub(crate) fn is_disabled(&self, policy: StandardPolicy) -> bool {
        self.layers().any(|(_, config)| config.disabled.iter().any(|it| it.value == policy))
    }

    /// The plugin of this layer that takes a standard policy's place, if one does.
    pub(super) fn own_replacement(
        &self,
        policy: StandardPolicy,
    ) -> Result<Option<&Plugin>, Mistake> {
        let replacements = self.plugins.iter().filter(|plugin| plugin.replaces == Some(policy));
        match replacements.at_most_one() {
            Ok(plugin) => Ok(plugin),
            Err(_) => {
                Err(Mistake::new(format!("two plugins replace the policy `{}`", policy.name())))
            }
        }
    }

    pub(crate) fn effective_targets(&self) -> Option<&Placed<Vec<String>>> {
        self.layers().filter_map(|(_, config)| config.targets.as_ref()).last()
    }

    pub(crate) fn all_packages(&self) -> Vec<String> {
        let packages = self.layers().flat_map(|(_, config)| &config.packages);
        packages.map(|package| package.value.clone()).unique().collect()
    }

    pub(crate) fn has_log(&self) -> bool {
        self.layers().any(|(_, config)| !config.logs.is_empty())
    }

    pub(crate) fn log_files(&self) -> impl Iterator<Item = &Path> {
        self.layers().flat_map(|(_, config)| &config.logs).map(|log| &*log.value)
    }

    /// The most that one of a layer's plugins may ask for. The seconds also bound all of them
    /// together, by the clock.
    pub(crate) fn ceiling(&self, layer: Layer) -> CompileLimits {
        match (layer, &self.site) {
            (Layer::Site, _) => CompileLimits::MOST,
            (Layer::Project, Some(site)) => site.project_limits.ceiling(),
            (Layer::Project, None) => CompileLimits::CEILING,
        }
    }

    /// Refuses a project that goes against its site, and plugins and settings that would silently go
    /// unused.
    pub(crate) fn check(&self) -> Result<(), Mistake> {
        self.check_plugin_count()?;
        self.check_against_site()?;
        if let Some(platform) = self.platform {
            self.check_declared(platform)?;
        }
        for &policy in StandardPolicy::ALL {
            let mut is_off = self.is_disabled(policy);
            for (_, config) in self.layers() {
                is_off &= config.own_replacement(policy)?.is_none();
            }
            if is_off && let Some(place) = self.settings_of(policy).first_place() {
                let name = policy.name();
                let cause = format!("this is a setting of `{name}`, which is switched off");
                return Err(Mistake::new(cause).at(place));
            }
        }
        Ok(())
    }

    fn check_plugin_count(&self) -> Result<(), Mistake> {
        match self.plugins.get(MAX_PLUGINS) {
            Some(one_too_many) => Err(one_too_many
                .place()
                .mistake(format!("a configuration has at most {MAX_PLUGINS} plugins"))),
            None => Ok(()),
        }
    }
}

fn add_settings(settings: &mut Section, later: &Section) -> Result<(), Mistake> {
    *settings = std::mem::take(settings).with(later);
    match settings.iter().nth(MAX_SETTINGS) {
        Some(one_too_many) => Err(one_too_many.source().mistake(too_many_settings())),
        None => Ok(()),
    }
}
