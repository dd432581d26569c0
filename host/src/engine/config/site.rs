//! What a project may do on top of its site: add and tighten, but never disable, replace or loosen.

use std::collections::HashMap;

use super::{Config, Place, Placed, Section, Setting};
use crate::error::Mistake;
use crate::sandbox::{Role, StandardPolicy};
use crate::text::fold;
use crate::value::Value;

/// The values of a `[health]` setting, from loosest to tightest.
const HEALTH_LEVELS: [&str; 3] = ["ignore", "warn", "broken"];

/// The keys that supply one fact in different ways.
const SAME_FACT: &[&[&str]] = &[
    &["set.cpu_arch", "set.x86_64", "set.aarch64"],
    &["set.os", "set.linux", "set.macos", "set.windows"],
    &["set.ram", "set.ram_mib"],
];

impl Config {
    /// Refuses whatever would undo a part of the site's configuration.
    pub(super) fn check_against_site(&self) -> Result<(), Mistake> {
        let Some(site) = &self.site else { return Ok(()) };
        for &policy in StandardPolicy::ALL {
            self.check_standard_policy(site, policy)?;
        }
        for plugin in &self.plugins {
            if let Some(namesake) =
                site.plugins.iter().find(|listed| listed.name() == plugin.name())
            {
                return Err(plugin.place().mistake(format!(
                    "the site has a plugin of this name at {}, which a project cannot replace or give settings; a plugin of your own needs another name",
                    namesake.place()
                )));
            }
        }
        if let (Some(of_project), Some(of_site)) = (&self.targets, &site.targets)
            && !of_project.value.iter().all(|target| of_site.value.contains(target))
        {
            return Err(clash(&of_project.place, "the targets that there may be", &of_site.place));
        }
        self.check_words(site)?;
        self.check_supplied_facts()
    }

    /// A project may not give a word of the site's another meaning, whichever table does that.
    fn check_words(&self, site: &Self) -> Result<(), Mistake> {
        let mut site_words = HashMap::new();
        let defines = site.own_settings_of(StandardPolicy::Require);
        for define in defines.iter() {
            let text = define.value.as_text().unwrap_or_default();
            for word in text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c)) {
                site_words.insert(fold(word), ("", define.source()));
            }
        }
        for (table, word, place) in site.added_words() {
            site_words.insert(word, (table, place));
        }
        for (table, word, place) in self.added_words() {
            // Where both have the word in the same table, `check_standard_policy` compares them.
            if let Some((site_table, site_place)) = site_words.get(&word)
                && *site_table != table
            {
                return Err(clash(&place, &format!("what `{word}` means"), site_place));
            }
        }
        Ok(())
    }

    /// The table, the folded word and the place of each define, alias and platform of this layer.
    fn added_words(&self) -> Vec<(&'static str, String, Place)> {
        let mut words = Vec::new();
        for (policy, table) in
            [(StandardPolicy::Require, "define."), (StandardPolicy::Devices, "aliases.")]
        {
            for setting in self.own_settings_of(policy).iter() {
                if let Some(word) = setting.key.strip_prefix(table) {
                    words.push((table, fold(word), setting.source()));
                }
            }
        }
        for declared in &self.platforms {
            words.push(("platforms.", declared.platform.to_string(), declared.place.clone()));
        }
        words
    }

    fn check_standard_policy(&self, site: &Self, policy: StandardPolicy) -> Result<(), Mistake> {
        let name = policy.name();
        if let Some(place) = self.where_changed(policy)?
            && let Some(site_place) = site.where_relied_on(policy)?
            && !(self.is_switched_off(policy)? && site.is_switched_off(policy)?)
        {
            return Err(clash(&place, &format!("rules that need the policy {name}"), &site_place));
        }
        let project_settings = self.own_settings_of(policy);
        // Such a plugin tells the site's other plugins what the machine is.
        if policy.has_role(Role::Describe)
            && let Some(plugin) = site.own_replacement(policy)?
            && let Some(place) = project_settings.first_place()
        {
            return Err(clash(place, &format!("a plugin in place of {name}"), &plugin.place()));
        }
        check_unchanged(&project_settings, &site.own_settings_of(policy), |of_site, of_project| {
            tightens(policy, of_site, of_project)
        })
    }

    /// Where this layer switches a standard policy off or replaces it, if it does.
    fn where_changed(&self, policy: StandardPolicy) -> Result<Option<Place>, Mistake> {
        if let Some(plugin) = self.own_replacement(policy)? {
            return Ok(Some(plugin.place()));
        }
        let disabled = self.disabled.iter().find(|disabled| disabled.value == policy);
        Ok(disabled.map(|Placed { place, .. }| place.clone()))
    }

    fn is_switched_off(&self, policy: StandardPolicy) -> Result<bool, Mistake> {
        Ok(self.own_replacement(policy)?.is_none() && self.where_changed(policy)?.is_some())
    }

    /// Where the site says something that holds only while a standard policy stays as it is.
    fn where_relied_on(&self, policy: StandardPolicy) -> Result<Option<Place>, Mistake> {
        let mut places = vec![self.where_changed(policy)?];
        places.push(self.own_settings_of(policy).first_place().cloned());
        match policy {
            // It is what turns a plugin's refusal, or a broken device, into a verdict.
            StandardPolicy::Require => {
                places.push(self.plugins.first().map(|plugin| plugin.place()));
                places.push(self.own_settings_of(StandardPolicy::Health).first_place().cloned());
            }
            // It gives the words that defines use, and makes a word of a platform's name.
            StandardPolicy::Devices => {
                places.push(self.own_settings_of(StandardPolicy::Require).first_place().cloned());
                places.push(self.platforms.first().map(|platform| platform.place.clone()));
            }
            _ => {}
        }
        Ok(places.into_iter().flatten().next())
    }

    /// Refuses a project's fact that contradicts one which the site gives the whole machine. That
    /// includes a fact for one device, since it would outrank the site's.
    ///
    /// The site's own facts for a device are compared later, when the machine is known, since a
    /// device has several names.
    pub(crate) fn check_supplied_facts(&self) -> Result<(), Mistake> {
        let Some(site) = &self.site else { return Ok(()) };
        check_facts_unchanged(&self.supplied, &site.supplied)?;
        for keys in SAME_FACT {
            let Some(of_site) = keys.iter().find_map(|key| site.supplied.get(key)) else {
                continue;
            };
            for key in *keys {
                // A key that both have was compared above.
                if site.supplied.get(key).is_none()
                    && let Some(of_project) = self.supplied.get(key)
                {
                    return Err(clash(
                        &of_project.source(),
                        &format!("`{}`", of_site.key),
                        &of_site.source(),
                    ));
                }
            }
        }
        for (_, facts) in &self.supplied_on {
            check_facts_unchanged(facts, &site.supplied)?;
        }
        Ok(())
    }
}

pub(crate) fn check_facts_unchanged(
    of_project: &Section,
    of_site: &Section,
) -> Result<(), Mistake> {
    check_unchanged(of_project, of_site, |_, _| false)
}

/// Refuses a key that both have with different values, unless `may_change` allows that. It is given
/// the site's setting and then the project's.
fn check_unchanged(
    of_project: &Section,
    of_site: &Section,
    may_change: impl Fn(&Setting, &Setting) -> bool,
) -> Result<(), Mistake> {
    let by_key: HashMap<_, _> = of_site.iter().map(|held| (fold(&held.key), held)).collect();
    for setting in of_project.iter() {
        if let Some(held) = by_key.get(&fold(&setting.key))
            && setting.value != held.value
            && !may_change(held, setting)
        {
            return Err(clash(&setting.source(), &format!("`{}`", setting.key), &held.source()));
        }
    }
    Ok(())
}

/// Whether the project's value can only keep more tests from running than the site's.
fn tightens(policy: StandardPolicy, of_site: &Setting, of_project: &Setting) -> bool {
    match policy {
        StandardPolicy::Health => {
            match (health_level(&of_site.value), health_level(&of_project.value)) {
                (Some(site_level), Some(project_level)) => project_level >= site_level,
                _ => false,
            }
        }
        StandardPolicy::Marks => {
            (of_project.key == "strict" || of_project.key.ends_with(".skips"))
                && of_project.value == Value::Flag(true)
        }
        _ => false,
    }
}

fn health_level(value: &Value) -> Option<usize> {
    let typed = value.as_text()?.trim();
    HEALTH_LEVELS.iter().position(|level| level.eq_ignore_ascii_case(typed))
}

/// The mistake of a project that, at `place`, goes against `what` the site has.
pub(crate) fn clash(place: &Place, what: &str, site_place: &Place) -> Mistake {
    place.mistake(format!(
        "the site has set {what} at {site_place}; a project may add to that and tighten it, but not disable, replace or loosen it"
    ))
}
