//! A marked test's hardware, as requirements. Neither of them ever skips a test by itself.

use hwpolicy_sdk::Machine;

use crate::entry::Entry;
use crate::rules::Rules;

/// What a runner needs for the test to be of any use there: a platform, and enough cards.
pub fn of_platforms(entries: &[Entry<'_>]) -> Option<String> {
    any_of(entries, |entry| {
        let mut conditions = vec![entry.platform.name.clone()];
        if entry.cards > 1 {
            conditions.push(format!("total >= {}", entry.cards));
        }
        conditions
    })
}

/// The runners that the test is written for, by which a fleet's plan places it.
pub fn of_resources(rules: &Rules, machine: &Machine, entries: &[Entry<'_>]) -> Option<String> {
    any_of(entries, |entry| {
        let mut conditions = vec![entry.platform.name.clone()];
        let meanings: Option<Vec<String>> =
            entry.resources.iter().map(|resource| meaning(rules, machine, resource)).collect();
        match meanings.as_deref() {
            None | Some([]) => {}
            Some([only]) => conditions.push(only.clone()),
            Some(several) => conditions.push(format!("({})", several.join(" or "))),
        }
        if entry.cards > 1 {
            conditions.push(format!("count >= {}", entry.cards));
        }
        conditions
    })
}

/// A resource as a condition. `None` if it is no word, and `[marks.routes]` lacks it.
fn meaning(rules: &Rules, machine: &Machine, resource: &str) -> Option<String> {
    if let Some((_, requirement)) = rules.routes.iter().find(|(name, _)| name == resource) {
        return Some(format!("({requirement})"));
    }
    // Huawei's A2 and A3 are `atlas-a2` and `atlas-a3`.
    let spellings = [resource.to_owned(), format!("atlas-{resource}")];
    spellings.into_iter().find(|word| machine.lookup(word).is_some_and(|term| term.kind == "flag"))
}

/// Joins each entry's conditions with `and`, and the entries with `or`. Returns `None` if no entry is
/// of a platform that the host probes.
fn any_of(
    entries: &[Entry<'_>],
    conditions_of: impl Fn(&Entry<'_>) -> Vec<String>,
) -> Option<String> {
    let mut alternatives = Vec::new();
    for entry in entries.iter().filter(|entry| entry.platform.is_probed()) {
        let conditions = conditions_of(entry);
        let all = conditions.join(" and ");
        let needs_parentheses = conditions.len() > 1 && entries.len() > 1;
        alternatives.push(if needs_parentheses { format!("({all})") } else { all });
    }
    if alternatives.is_empty() { None } else { Some(alternatives.join(" or ")) }
}
