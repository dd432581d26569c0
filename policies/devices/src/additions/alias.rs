//! Adds the aliases of `[devices.aliases]`.

use std::collections::BTreeMap;

use hwpolicy_sdk::{Problem, did_you_mean, fold};

use super::words::Words;
use crate::catalogue::Catalogue;
use crate::identify::Identity;
use crate::text::squash;
use crate::vocabulary::is_word;

/// What an alias stands for.
#[derive(Clone, Copy)]
struct Meaning {
    platform: &'static str,
    model: &'static str,
}

/// The project's aliases, while they are read.
struct Draft<'c> {
    catalogue: &'c Catalogue,
    added: Vec<(&'static str, Meaning)>,
    /// The same by their squashed names, since one alias may stand for another.
    by_name: BTreeMap<String, Meaning>,
    /// The words, folded, that they take from a later release.
    taken: Vec<String>,
}

pub fn add_all(
    catalogue: &mut Catalogue,
    aliases: &[(String, String)],
    words: &mut Words,
) -> Result<(), Problem> {
    let mut draft =
        Draft { catalogue, added: Vec::new(), by_name: BTreeMap::new(), taken: Vec::new() };
    for (alias, target) in aliases {
        if let Err(problem) = draft.add(alias, target, words) {
            return Err(problem.in_setting(&format!("aliases.{alias}")));
        }
    }
    let Draft { added, taken, .. } = draft;
    for vendor in &mut catalogue.vendors {
        let mut all = vendor.aliases.to_vec();
        all.retain(|(standard, _)| !taken.contains(&fold(standard)));
        for (alias, meaning) in &added {
            if meaning.platform == vendor.platform {
                all.push((alias, meaning.model));
            }
        }
        vendor.aliases = all.leak();
    }
    Ok(())
}

impl Draft<'_> {
    fn add(&mut self, alias: &str, target: &str, words: &mut Words) -> Result<(), Problem> {
        let Some(meaning) = self.meaning(target) else {
            let hint = did_you_mean(target, self.catalogue.model_ids());
            return Err(Problem::new(format!("`{target}` is not a known model{hint}")));
        };
        if !alias.contains(|c: char| c.is_ascii_alphanumeric()) {
            let message = format!("the alias `{alias}` needs a Latin letter or a digit");
            return Err(Problem::new(message));
        }
        if words.contains(alias) {
            if self.meaning(alias).is_some_and(|already| already.model == meaning.model) {
                return Ok(());
            }
            self.taken.push(fold(alias));
        }
        let spelling: &str = alias.to_ascii_lowercase().leak();
        if is_word(alias) && !words.claim(spelling, meaning.model) {
            return Err(Problem::new(format!("`{alias}` is a word already; choose another")));
        }
        self.added.push((spelling, meaning));
        self.by_name.entry(squash(alias)).or_insert(meaning);
        Ok(())
    }

    fn meaning(&self, name: &str) -> Option<Meaning> {
        if let Some(meaning) = self.by_name.get(&squash(name)) {
            return Some(*meaning);
        }
        let identity = Identity::of_name(self.catalogue, name, None);
        Some(Meaning { platform: identity.vendor?.platform, model: identity.model()? })
    }
}
