//! One platform of a request, and its marks.

use hwpolicy_sdk::{MarkRequest, Problem, TestMark};

use crate::rules::{Platform, Rules};

pub struct Entry<'a> {
    /// The platform that the caller wrote.
    key: &'a Platform,
    /// The platform that the resource belongs to.
    pub platform: &'a Platform,
    /// `None` for an unknown one that the key allows.
    resource: Option<&'a str>,
    pub cards: i64,
}

/// Refuses platforms first, then stray counts, then resources.
pub fn read<'a>(rules: &'a Rules, request: &'a MarkRequest) -> Result<Vec<Entry<'a>>, Problem> {
    let mut keys: Vec<&Platform> = Vec::new();
    for (name, _) in &request.resources {
        let key = rules.platform(name).ok_or_else(|| {
            unknown("platform", name, rules.platforms.iter().map(|platform| &platform.name))
        })?;
        if keys.iter().any(|earlier| earlier.name == *name) {
            return Err(Problem::new(format!("the platform `{name}` has two resources; give one")));
        }
        keys.push(key);
    }
    let is_stray = |(name, _): &&(String, i64)| keys.iter().all(|key| key.name != *name);
    if let Some((name, _)) = request.cards.iter().find(is_stray) {
        return Err(Problem::new(format!("`{name}` has a card count but no resource")));
    }
    let entry = |(key, (_, resource)): (&'a Platform, &'a (String, String))| {
        let cards = request.cards_on(&key.name);
        let borrowed = key.borrows.iter().filter(|name| **name != key.name);
        let owners = [key].into_iter().chain(borrowed.filter_map(|name| rules.platform(name)));
        match owners.clone().find(|owner| owner.resources.contains(resource)) {
            Some(platform) => Ok(Entry { key, platform, resource: Some(resource), cards }),
            None if key.allows_unknown => Ok(Entry { key, platform: key, resource: None, cards }),
            None => {
                let what = format!("{} resource", key.name);
                Err(unknown(&what, resource, owners.flat_map(|owner| &owner.resources)))
            }
        }
    };
    keys.into_iter().zip(&request.resources).map(entry).collect()
}

/// The names that a test runner should register. Counts have no end, so they stop at 16 cards.
pub fn every_name(rules: &Rules) -> Vec<String> {
    let mut names = Vec::new();
    for key in &rules.platforms {
        let resources = key.resources.iter().map(|resource| (Some(resource.as_str()), 1));
        for (resource, cards) in resources.chain((1..=16).map(|cards| (None, cards))) {
            let marks = Entry { key, platform: key, resource, cards }.marks(rules);
            marks.into_iter().for_each(|mark| {
                if !names.contains(&mark.name) {
                    names.push(mark.name)
                }
            });
        }
    }
    names
}

fn unknown<'a>(what: &str, typed: &str, known: impl Iterator<Item = &'a String>) -> Problem {
    let known = known.map(String::as_str).collect::<Vec<_>>().join(", ");
    Problem::new(format!(
        "unknown {what} `{typed}`; the choices are {known}, and [marks.platforms] can add more"
    ))
}

impl Entry<'_> {
    pub fn marks(&self, rules: &Rules) -> Vec<TestMark> {
        let fill = |template: &String| {
            let name = template.replace("{platform}", &self.platform.name);
            match self.resource {
                Some(resource) => Some(name.replace("{resource}", resource)),
                None => (!name.contains("{resource}")).then_some(name),
            }
        };
        let mut marks: Vec<_> = self.key.marks.iter().filter_map(fill).map(TestMark::new).collect();
        if self.cards != 1 || rules.marks_one_card {
            let mark = fill(&rules.count_mark.replace("{count}", &self.cards.to_string()));
            marks.extend(mark.map(TestMark::new).map(|mark| match rules.count_argument.as_str() {
                "" => mark,
                argument => mark.with(argument, self.cards),
            }));
        }
        marks
    }
}
