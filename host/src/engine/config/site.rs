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
        for own in &self.plugins {
            if let Some(sites) = site.plugins.iter().find(|sites| sites.name() == own.name()) {
                return Err(own.place().mistake(format!(
                    "the site has a plugin of this name at {}, which a project cannot replace or give settings; a plugin of your own needs another name",
                    sites.place()
                )));
            }
        }
        if let (Some(own), Some(sites)) = (&self.targets, &site.targets)
            && !own.value.iter().all(|target| sites.value.contains(target))
        {
            return Err(clash(&own.place, "the targets that there may be", &sites.place));
        }
        self.check_words(site)?;
        self.check_supplied_facts()
    }

    /// A project may not give a word of the site's another meaning, whichever table does that.
    fn check_words(&self, site: &Self) -> Result<(), Mistake> {
        let mut sites_words = HashMap::new();
        let defines = site.own_settings_of(StandardPolicy::Require);
        for define in defines.iter() {
            let text = define.value.as_text().unwrap_or_default();
            for word in text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c)) {
                sites_words.insert(fold(word), ("", define.source()));
            }
        }
        for (table, word, place) in site.added_words() {
            sites_words.insert(word, (table, place));
        }
        for (table, word, place) in self.added_words() {
            // The values of one table's key are compared with the rest of that table.
            if let Some((sites_table, sites_place)) = sites_words.get(&word)
                && *sites_table != table
            {
                return Err(clash(&place, &format!("what `{word}` means"), sites_place));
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
            && let Some(sites_place) = site.where_relied_on(policy)?
            && !(self.is_switched_off(policy)? && site.is_switched_off(policy)?)
        {
            return Err(clash(&place, &format!("rules that need the policy {name}"), &sites_place));
        }
        let own_settings = self.own_settings_of(policy);
        // Such a plugin tells the site's other plugins what the machine is.
        if policy.has_role(Role::Describe)
            && let Some(plugin) = site.own_replacement(policy)?
            && let Some(place) = own_settings.first_place()
        {
            return Err(clash(place, &format!("a plugin in place of {name}"), &plugin.place()));
        }
        check_unchanged(&own_settings, &site.own_settings_of(policy), |sites, own| {
            tightens(policy, sites, own)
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

    /// A device's fact outranks the machine's, so it may not contradict the site's either. Two facts
    /// for one device are compared once the machine is known, since a device has several names.
    pub(crate) fn check_supplied_facts(&self) -> Result<(), Mistake> {
        let Some(site) = &self.site else { return Ok(()) };
        check_facts_unchanged(&self.supplied, &site.supplied)?;
        for keys in SAME_FACT {
            let sites = keys.iter().find_map(|key| site.supplied.get(key));
            let own = keys.iter().filter(|key| site.supplied.get(key).is_none());
            if let (Some(sites), Some(own)) =
                (sites, own.filter_map(|key| self.supplied.get(key)).next())
            {
                return Err(clash(&own.source(), &format!("`{}`", sites.key), &sites.source()));
            }
        }
        for (_, facts) in &self.supplied_on {
            check_facts_unchanged(facts, &site.supplied)?;
        }
        Ok(())
    }
}

pub(crate) fn check_facts_unchanged(own: &Section, sites: &Section) -> Result<(), Mistake> {
    check_unchanged(own, sites, |_, _| false)
}

/// Refuses a key that both have, unless its value is the same or `may_change` from the site's so.
fn check_unchanged(
    own: &Section,
    sites: &Section,
    may_change: impl Fn(&Setting, &Setting) -> bool,
) -> Result<(), Mistake> {
    let by_key: HashMap<_, _> = sites.iter().map(|sites| (fold(&sites.key), sites)).collect();
    for own in own.iter() {
        if let Some(sites) = by_key.get(&fold(&own.key))
            && own.value != sites.value
            && !may_change(sites, own)
        {
            return Err(clash(&own.source(), &format!("`{}`", own.key), &sites.source()));
        }
    }
    Ok(())
}

/// Whether the project's value can only keep more tests from running than the site's.
fn tightens(policy: StandardPolicy, sites: &Setting, own: &Setting) -> bool {
    match policy {
        StandardPolicy::Health => match (health_level(&sites.value), health_level(&own.value)) {
            (Some(sites_level), Some(own_level)) => own_level >= sites_level,
            _ => false,
        },
        StandardPolicy::Marks => {
            (own.key == "strict" || own.key.ends_with(".skips")) && own.value == Value::Flag(true)
        }
        _ => false,
    }
}

fn health_level(value: &Value) -> Option<usize> {
    let typed = value.as_text()?.trim();
    HEALTH_LEVELS.iter().position(|level| level.eq_ignore_ascii_case(typed))
}

/// The mistake of a project that, at `place`, goes against `what` the site has.
pub(crate) fn clash(place: &Place, what: &str, sites_place: &Place) -> Mistake {
    place.mistake(format!(
        "the site has set {what} at {sites_place}; a project may add to that and tighten it, but not disable, replace or loosen it"
    ))
}
