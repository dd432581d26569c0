//! One platform of a request, and its marks.

use std::collections::BTreeSet;

use hwpolicy_sdk::{MarkRequest, Problem, TestMark};
use itertools::Itertools;

use crate::rules::{Platform, Rules};

/// The largest card count that [`every_name`] lists a mark for.
const MAX_LISTED_CARDS: i64 = 16;

pub struct Entry<'a> {
    /// The platform that the caller wrote.
    key: &'a Platform,
    /// The platform that the resource belongs to. It differs from `key` for a borrowed resource.
    pub platform: &'a Platform,
    /// `None` for an unknown resource, on a platform that allows those.
    resource: Option<&'a str>,
    pub cards: i64,
}

/// The entries of a request, in its order.
///
/// # Errors
///
/// For an unknown or repeated platform, a count with no resource, or an unknown resource. They are
/// checked in that order.
pub fn read<'a>(rules: &'a Rules, request: &'a MarkRequest) -> Result<Vec<Entry<'a>>, Problem> {
    let mut wanted: Vec<(&Platform, &str)> = Vec::new();
    for (name, resource) in &request.resources {
        let Some(key) = rules.platform(name) else {
            let choices = rules.platforms.iter().map(|platform| &platform.name).join(", ");
            return Err(unknown("platform", name, &choices));
        };
        if wanted.iter().any(|(earlier, _)| earlier.name == *name) {
            return Err(Problem::new(format!("the platform `{name}` has two resources; give one")));
        }
        wanted.push((key, resource));
    }
    for (name, _) in &request.cards {
        if wanted.iter().all(|(key, _)| key.name != *name) {
            return Err(Problem::new(format!("`{name}` has a card count but no resource")));
        }
    }
    let mut entries = Vec::new();
    for (key, resource) in wanted {
        entries.push(Entry::new(rules, key, resource, request.cards_on(&key.name))?);
    }
    Ok(entries)
}

/// The names of the marks that a test runner should register.
pub fn every_name(rules: &Rules) -> Vec<String> {
    let mut entries = Vec::new();
    for key in &rules.platforms {
        for resource in &key.resources {
            entries.push(Entry { key, platform: key, resource: Some(resource), cards: 1 });
        }
        for cards in 1..=MAX_LISTED_CARDS {
            entries.push(Entry { key, platform: key, resource: None, cards });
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
    fn new(
        rules: &'a Rules,
        key: &'a Platform,
        resource: &'a str,
        cards: i64,
    ) -> Result<Self, Problem> {
        let mut owners = vec![key];
        for name in &key.borrows {
            if *name != key.name {
                owners.extend(rules.platform(name));
            }
        }
        for &platform in &owners {
            if platform.resources.iter().any(|listed| listed == resource) {
                return Ok(Self { key, platform, resource: Some(resource), cards });
            }
        }
        if key.allows_unknown {
            return Ok(Self { key, platform: key, resource: None, cards });
        }
        let choices = owners.iter().flat_map(|owner| &owner.resources).join(", ");
        Err(unknown(&format!("{} resource", key.name), resource, &choices))
    }

    /// The key's marks, and then the mark for the number of cards.
    pub fn marks(&self, rules: &Rules) -> Vec<TestMark> {
        let mut marks = Vec::new();
        for template in &self.key.marks {
            if let Some(name) = self.fill(template) {
                marks.push(TestMark::new(name));
            }
        }
        if self.cards != 1 || rules.marks_one_card {
            marks.extend(self.count_mark(rules));
        }
        marks
    }

    fn count_mark(&self, rules: &Rules) -> Option<TestMark> {
        let name = self.fill(&rules.count_mark.replace("{count}", &self.cards.to_string()))?;
        let mark = TestMark::new(name);
        if rules.count_argument.is_empty() {
            return Some(mark);
        }
        Some(mark.with(&rules.count_argument, self.cards))
    }

    /// Fills in a mark's name. Returns `None` if the name needs a resource and there is none.
    fn fill(&self, template: &str) -> Option<String> {
        let name = template.replace("{platform}", &self.platform.name);
        if !name.contains("{resource}") {
            return Some(name);
        }
        Some(name.replace("{resource}", self.resource?))
    }
}
