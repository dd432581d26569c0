//! A project's own architectures, models and aliases, from `[devices]`.
//!
//! An entry that the catalogue has already amends it, so a configuration still works once a release
//! has learnt of its GPU.
//!
//! The catalogue's tables are `'static`, so what is added to them is leaked. That happens once for
//! each instance of the policy.

mod arch;
mod model;
mod table;

use std::collections::BTreeSet;

use hwpolicy_sdk::{Problem, Settings, did_you_mean, fold};

use crate::catalogue::Catalogue;
use crate::identify::Identity;
use crate::vocabulary::{self, is_word};
use table::Table;

/// The words that requirements already have, in the form that [`fold`] gives.
type TakenWords = BTreeSet<String>;

/// Adds the settings' entries to the catalogue.
///
/// # Errors
///
/// For the first entry that is malformed, refers to something unknown or takes an existing word.
pub fn apply(catalogue: &mut Catalogue, settings: &Settings) -> Result<(), Problem> {
    let archs = settings.tables("archs");
    let models = settings.tables("models");
    let aliases = settings.entries::<String>("aliases")?;
    if archs.is_empty() && models.is_empty() && aliases.is_empty() {
        return Ok(());
    }
    for name in archs {
        arch::add(catalogue, &Table::new(settings, "archs", name))?;
    }
    let mut taken = taken_words(catalogue);
    for name in models {
        model::add(catalogue, &Table::new(settings, "models", name), &mut taken)?;
    }
    for (alias, model) in aliases {
        if let Err(problem) = add_alias(catalogue, &alias, &model, &mut taken) {
            return Err(problem.in_setting(&format!("aliases.{alias}")));
        }
    }
    Ok(())
}

fn taken_words(catalogue: &Catalogue) -> TakenWords {
    let mut taken = TakenWords::new();
    for declaration in vocabulary::declarations(catalogue) {
        for word in &declaration.words {
            taken.insert(fold(word));
        }
    }
    taken
}

fn add_alias(
    catalogue: &mut Catalogue,
    alias: &str,
    target: &str,
    taken: &mut TakenWords,
) -> Result<(), Problem> {
    let identity = Identity::of_name(catalogue, target, None);
    let (Some(vendor), Some(model)) = (identity.vendor, identity.model()) else {
        let hint = did_you_mean(target, catalogue.model_ids());
        return Err(Problem::new(format!("`{target}` is not a known model{hint}")));
    };
    let platform = vendor.platform;
    if !alias.contains(|c: char| c.is_ascii_alphanumeric()) {
        return Err(Problem::new(format!("the alias `{alias}` needs a Latin letter or a digit")));
    }
    if is_word(alias) && !taken.insert(fold(alias)) {
        let means_this_already = Identity::of_name(catalogue, alias, None).model() == Some(model);
        if means_this_already {
            return Ok(());
        }
        return Err(Problem::new(format!("`{alias}` is a word already; choose another")));
    }
    for vendor in &mut catalogue.vendors {
        if vendor.platform == platform {
            let mut aliases = vendor.aliases.to_vec();
            aliases.push((alias.to_ascii_lowercase().leak(), model));
            vendor.aliases = aliases.leak();
        }
    }
    Ok(())
}
