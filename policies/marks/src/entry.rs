//! One platform of a request, and its marks.

use std::collections::BTreeSet;

use hwpolicy_sdk::{MarkRequest, Problem, TestMark};
use itertools::Itertools;

use crate::rules::{Platform, Preset, Rules};

/// The largest card count that [`every_name`] lists a mark for.
const MAX_LISTED_CARDS: i64 = 16;

pub struct Entry<'a> {
    /// The platform that the caller wrote.
    key: &'a Platform,
    /// The platform that the resource belongs to. It differs from `key` for a borrowed resource.
    pub platform: &'a Platform,
    /// Empty for an unknown resource, on a platform that allows those.
    pub resources: Vec<&'a str>,
    pub cards: i64,
}

/// The entries of a request, in its order.
///
/// # Errors
///
/// For an unknown or repeated platform, a count with no resource, or an unknown resource. They are
/// checked in that order.
pub fn read<'a>(rules: &'a Rules, request: &'a MarkRequest) -> Result<Vec<Entry<'a>>, Problem> {
    let mut wanted: Vec<(&Platform, Vec<&str>)> = Vec::new();
    for (name, resource) in &request.resources {
        let Some(key) = rules.platform(name) else {
            let choices = rules.platforms.iter().map(|platform| &platform.name).join(", ");
            return Err(unknown("platform", name, &choices));
        };
        match wanted.iter_mut().find(|(earlier, _)| earlier.name == *name) {
            None => wanted.push((key, vec![resource])),
            Some((_, resources)) if key.takes_several => resources.push(resource),
            Some(_) => {
                let message = format!("the platform `{name}` has two resources; give one");
                return Err(Problem::new(message));
            }
        }
    }
    for (name, _) in &request.cards {
        if wanted.iter().all(|(key, _)| key.name != *name) {
            return Err(Problem::new(format!("`{name}` has a card count but no resource")));
        }
    }
    let mut entries = Vec::new();
    for (key, resources) in wanted {
        let cards = request.cards_on(&key.name);
        let mut entry = Entry { key, platform: key, resources: Vec::new(), cards };
        for resource in resources {
            entry.add(rules, resource, key.allows_unknown || request.has_flag("checked"))?;
        }
        check_count(rules, cards)?;
        entries.push(entry);
    }
    Ok(entries)
}

fn check_count(rules: &Rules, cards: i64) -> Result<(), Problem> {
    if rules.preset == Preset::Cards && cards < 1 {
        return Err(Problem::new(format!("a card count starts at 1, and this is {cards}")));
    }
    if !rules.counts.is_empty() && !rules.counts.contains(&cards) {
        let choices = rules.counts.iter().join(", ");
        return Err(Problem::new(format!(
            "no marker for {cards} cards has the tag [hardware-cards]; the choices are {choices}"
        )));
    }
    Ok(())
}

/// The names of the marks that a test runner should register.
pub fn every_name(rules: &Rules) -> Vec<String> {
    let mut entries = Vec::new();
    for key in &rules.platforms {
        for resource in &key.resources {
            entries.push(Entry { key, platform: key, resources: vec![resource], cards: 1 });
        }
        for cards in 1..=MAX_LISTED_CARDS {
            entries.push(Entry { key, platform: key, resources: Vec::new(), cards });
        }
    }
    let mut names = Vec::new();
    let mut seen = BTreeSet::new();
    for mark in entries.iter().flat_map(|entry| entry.marks(rules)) {
        if seen.insert(mark.name.clone()) {
            names.push(mark.name);
        }
    }
    names
}

fn unknown(what: &str, typed: &str, choices: &str) -> Problem {
    Problem::new(format!(
        "unknown {what} `{typed}`; the choices are {choices}, and [marks.platforms] can add more"
    ))
}

impl<'a> Entry<'a> {
    /// Adds a resource, which may be another platform's.
    fn add(
        &mut self,
        rules: &'a Rules,
        resource: &'a str,
        allows_unknown: bool,
    ) -> Result<(), Problem> {
        let key = self.key;
        let mut owners = vec![key];
        for name in &key.borrows {
            if *name != key.name {
                owners.extend(rules.platform(name));
            }
        }
        for &platform in &owners {
            if platform.resources.iter().any(|listed| listed == resource) {
                self.platform = platform;
                self.resources.push(resource);
                return Ok(());
            }
        }
        if allows_unknown {
            return Ok(());
        }
        let choices = owners.iter().flat_map(|owner| &owner.resources).join(", ");
        Err(unknown(&format!("{} resource", key.name), resource, &choices))
    }

    /// The key's marks, and then the mark for the number of cards.
    pub fn marks(&self, rules: &Rules) -> Vec<TestMark> {
        let mut marks = Vec::new();
        for template in &self.key.marks {
            marks.extend(self.fill(template).into_iter().map(TestMark::new));
        }
        if self.cards != 1 || rules.marks_one_card {
            marks.extend(self.count_mark(rules));
        }
        marks
    }

    fn count_mark(&self, rules: &Rules) -> Option<TestMark> {
        let name =
            self.fill(&rules.count_mark.replace("{count}", &self.cards.to_string())).pop()?;
        let mark = TestMark::new(name);
        if rules.count_argument.is_empty() {
            return Some(mark);
        }
        Some(mark.with(&rules.count_argument, self.cards))
    }

    /// Fills in a mark's name. One that holds `{resource}` gives a name for each resource.
    fn fill(&self, template: &str) -> Vec<String> {
        let name = template.replace("{platform}", &self.platform.name);
        if !name.contains("{resource}") {
            return vec![name];
        }
        self.resources.iter().map(|resource| name.replace("{resource}", resource)).collect()
    }
}
