//! An engine's configuration as lines, each with its source, and the digest of them all.

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::Engine;
use super::config::{Config, Layer, Place, Plugin, Section};
use crate::error::Mistake;
use crate::sandbox::StandardPolicy;

/// The digests of the standard policies, as `scripts/build-policies` wrote them.
const STANDARD_DIGESTS: &str = include_str!(concat!(env!("OUT_DIR"), "/digests.txt"));

/// All that an engine was configured with. Pass its texts through [`printable`](crate::printable)
/// to show them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Listing {
    /// Of everything that decides: the release, the settings, the plugins, and options such as
    /// `--set`. The decision log has it as `policies`. It does not depend on where the files are.
    pub digest: String,
    /// Of the site's part alone. `None` if there is no site.
    pub site_digest: Option<String>,
    /// In the order that they were applied.
    pub files: Vec<ListedFile>,
    /// The site's come first. One that another has replaced is left out.
    pub settings: Vec<ListedSetting>,
}

/// One file of a configuration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ListedFile {
    /// As it was named.
    pub path: String,
    /// Whose it is.
    pub layer: Layer,
    /// What `extends` takes as its pin. It covers the plugins and files that this one names.
    pub sha256: String,
}

/// One line of the effective configuration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ListedSetting {
    /// With dots between tables, as in `define.flash3`. A plugin's keys follow `policy.NAME.`.
    pub key: String,
    /// As the policy gets it.
    pub value: Json,
    /// Its file and line, its variable, or "an option".
    pub source: String,
    /// Whose it is.
    pub layer: Layer,
    /// Whether the digests cover it. A path does not decide anything.
    #[serde(skip)]
    decides: bool,
}

impl Engine {
    /// The effective configuration.
    ///
    /// # Errors
    /// If a plugin's file can no longer be read.
    pub fn listing(&self) -> Result<Listing, Mistake> {
        let mut files = Vec::new();
        for (layer, config) in self.config().layers() {
            for file in &config.files {
                let path = file.path.display().to_string();
                files.push(ListedFile { path, layer, sha256: file.digest()?.into() });
            }
        }
        let (digest, site_digest) = self.digests(self.config().expect.as_deref());
        let mut settings = self.lines();
        // A project may repeat or tighten a setting of the site's, and only its own line then holds.
        let projects_keys: HashSet<_> = settings
            .iter()
            .filter(|line| line.layer == Layer::Project && !LISTS.contains(&line.key.as_str()))
            .map(|line| line.key.clone())
            .collect();
        settings.retain(|line| line.layer == Layer::Project || !projects_keys.contains(&line.key));
        Ok(Listing { digest, site_digest, files, settings })
    }

    /// [`Listing::digest`] and [`Listing::site_digest`], for a judge with this expectation.
    pub(crate) fn digests(&self, expect: Option<&str>) -> (String, Option<String>) {
        let lines = self.lines();
        let of_site = lines.iter().filter(|line| line.layer == Layer::Site);
        let site_digest = self.config().site.as_ref().map(|_| digest("", of_site));
        let platform = self.config().platform;
        let others = json!([env!("CARGO_PKG_VERSION"), STANDARD_DIGESTS, expect, platform]);
        (digest(&others.to_string(), lines.iter()), site_digest)
    }

    fn lines(&self) -> Vec<ListedSetting> {
        let mut all = Vec::new();
        let mut sha256s = self.loaded.plugin_digests.iter();
        for (layer, config) in self.config().layers() {
            let mut lines = Lines { layer, all: &mut all };
            lines.add_tables(config);
            for (plugin, sha256) in config.plugins.iter().zip(&mut sha256s) {
                lines.add_plugin(plugin, sha256);
            }
        }
        all
    }
}

/// The keys that have a line for each item.
const LISTS: &[&str] = &["disable", "log", "packages"];

fn digest<'a>(prefix: &str, lines: impl Iterator<Item = &'a ListedSetting>) -> String {
    let mut hasher = Sha256::new_with_prefix(prefix);
    for line in lines.filter(|line| line.decides) {
        hasher.update(json!([line.layer, line.key, line.value]).to_string());
    }
    format!("{:x}", hasher.finalize())
}

/// Adds the lines of one layer.
struct Lines<'a> {
    layer: Layer,
    all: &'a mut Vec<ListedSetting>,
}

impl Lines<'_> {
    fn add_tables(&mut self, config: &Config) {
        for &policy in StandardPolicy::ALL {
            // The keys of `require` start with their table's name already.
            let table = match policy {
                StandardPolicy::Require => String::new(),
                _ => format!("{}.", policy.name()),
            };
            self.add_section(&table, &config.own_settings_of(policy));
        }
        self.add_section("", &config.supplied);
        for (device, facts) in &config.supplied_on {
            for fact in facts.iter() {
                let key = fact.key.replacen("set.", &format!("set_on.{device}."), 1);
                self.add(key, json!(fact.value), &fact.source());
            }
        }
        for policy in &config.disabled {
            self.add("disable", policy.value.name().into(), &policy.place);
        }
        for package in &config.packages {
            self.add("packages", json!(package.value), &package.place);
        }
        if let Some(targets) = &config.targets {
            self.add("targets", json!(targets.value), &targets.place);
        }
        for declared in &config.platforms {
            let (key, place) = (format!("platforms.{}", declared.platform), &declared.place);
            let Some(collected) = &declared.collected else {
                self.add(key, json!({}), place);
                continue;
            };
            self.add_path(format!("{key}.devices"), &collected.file, place);
            self.add(format!("{key}.variable"), collected.variable.name().into(), place);
            self.add(format!("{key}.max_age_seconds"), collected.max_age.as_secs().into(), place);
        }
        for log in &config.logs {
            self.add_path("log".into(), &log.value, &log.place);
        }
        if let Some(limit) = &config.project_limits.seconds {
            self.add("project_limits.compile_seconds", limit.value.into(), &limit.place);
        }
        if let Some(limit) = &config.project_limits.memory_mib {
            self.add("project_limits.compile_memory_mib", limit.value.into(), &limit.place);
        }
    }

    fn add_plugin(&mut self, plugin: &Plugin, sha256: &str) {
        let (key, place) = (format!("policy.{}", plugin.name()), &plugin.place());
        self.add_path(format!("{key}.path"), plugin.path(), place);
        self.add(format!("{key}.sha256"), sha256.into(), place);
        if let Some(replaced) = plugin.replaces {
            self.add(format!("{key}.replaces"), replaced.name().into(), place);
        }
        for (name, limit) in plugin.changed_limits() {
            self.add(format!("{key}.limits.{name}"), limit.into(), place);
        }
        self.add_section(&format!("{key}.settings."), &plugin.settings);
    }

    fn add_section(&mut self, prefix: &str, section: &Section) {
        for setting in section.iter() {
            self.add(format!("{prefix}{}", setting.key), json!(setting.value), &setting.source());
        }
    }

    fn add_path(&mut self, key: String, path: &Path, place: &Place) {
        let (value, source) = (path.display().to_string().into(), place.to_string());
        self.all.push(ListedSetting { key, value, source, layer: self.layer, decides: false });
    }

    fn add(&mut self, key: impl Into<String>, value: Json, place: &Place) {
        let (key, source) = (key.into(), place.to_string());
        self.all.push(ListedSetting { key, value, source, layer: self.layer, decides: true });
    }
}
