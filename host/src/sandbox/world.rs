//! The tables that answer guests' questions: one machine, and what has been described of it.

mod checks;
mod health;
mod overruled;
mod spelling;

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::answers::{Descriptions, Vocabulary};
use super::convert::{self, to_wit};
use super::requests::{Pairs, Subject};
use super::wit::{self, describe};
use crate::text::fold;
use crate::value::{Fields, Value};
use checks::{check_declaration, check_value, check_word};
pub(crate) use health::{Remark, Said};
use spelling::{Declared, Typed};

const MAX_WORDS: usize = 65_536;

/// A table with a row for each subject and a column for each word.
///
/// Describing policies fill it in turn. Each declares its words, and then gives values to any words
/// that are declared by then. A later value replaces an earlier one.
#[derive(Clone)]
pub(crate) struct World {
    pub(super) subjects: Vec<wit::Subject>,
    pub(super) visible: Vec<u32>,
    pub(super) machine: wit::Pairs,
    columns: IndexMap<Declared, Column>,
    declarations: Vec<Declaration>,
    descriptions: Vec<Description>,
    /// One for each device. The subjects after those have no health.
    health: Vec<Said>,
}

#[derive(Clone)]
struct Column {
    /// An index into [`World::declarations`].
    declaration: usize,
    /// Earliest first.
    given: Vec<Given>,
}

/// What some words that were declared together have in common.
#[derive(Clone)]
struct Declaration {
    /// The position of the declaring policy in the engine's list.
    policy: usize,
    kind: String,
    /// The value for a subject that no description covers.
    otherwise: wit::Value,
    more: wit::Pairs,
}

/// What some values that were given together have in common.
#[derive(Clone)]
struct Description {
    /// The position of the describing policy in the engine's list.
    policy: usize,
    subjects: Vec<u32>,
    source: String,
}

/// A word's value for the subjects of one description.
#[derive(Clone)]
struct Given {
    /// An index into [`World::descriptions`].
    description: usize,
    value: wit::Value,
}

impl World {
    /// `machine` holds the facts that are no single device's.
    pub fn new(subjects: Vec<Subject>, visible: Vec<u32>, machine: Pairs) -> Self {
        let devices = subjects.iter().filter(|subject| matches!(subject, Subject::Device { .. }));
        Self {
            health: vec![Said::default(); devices.count()],
            subjects: subjects.into_iter().map(to_wit::subject).collect(),
            visible,
            machine: to_wit::pairs(machine),
            columns: IndexMap::new(),
            declarations: Vec::new(),
            descriptions: Vec::new(),
        }
    }

    /// Adds a policy's words. The error is what the policy did wrong.
    pub fn declare(
        &mut self,
        policy: usize,
        Vocabulary(declarations): Vocabulary,
    ) -> Result<(), String> {
        // Bare words belong to the first policy, so that it can add more without a clash.
        let needs_prefix = !self.columns.is_empty();
        let count: usize = declarations.iter().map(|declaration| declaration.words.len()).sum();
        if self.columns.len() + count > MAX_WORDS {
            return Err(format!("it declared more than {MAX_WORDS} words"));
        }
        self.columns.reserve(count);
        for declaration in declarations {
            check_declaration(&declaration)?;
            let describe::Declaration { words, kind, otherwise, more } = declaration;
            for spelling in words {
                check_word(&spelling, needs_prefix)?;
                let column = Column { declaration: self.declarations.len(), given: Vec::new() };
                match self.columns.entry(Declared(spelling)) {
                    Entry::Vacant(place) => place.insert(column),
                    Entry::Occupied(taken) => {
                        let Declared(word) = taken.key();
                        return Err(format!("it declared `{word}`, which is a word already"));
                    }
                };
            }
            self.declarations.push(Declaration { policy, kind, otherwise, more });
        }
        Ok(())
    }

    /// Adds a policy's values. The error is what the policy did wrong.
    pub fn describe(
        &mut self,
        policy: usize,
        Descriptions(descriptions): Descriptions,
    ) -> Result<(), String> {
        for describe::Description { mut subjects, source, mut values, .. } in descriptions {
            for &subject in &subjects {
                if subject as usize >= self.subjects.len() {
                    return Err(format!("it described device {subject}, which does not exist"));
                }
            }
            subjects.sort_unstable();
            subjects.dedup();
            let said = Said::take_from(&mut values, policy, |word| self.column(word).is_some())?;
            if !said.is_empty() {
                self.add_health(&subjects, &said)?;
            }
            let description = self.descriptions.len();
            self.descriptions.push(Description { policy, subjects, source });
            for (word, value) in values {
                self.give(&word, Given { description, value })?;
            }
        }
        Ok(())
    }

    fn add_health(&mut self, subjects: &[u32], said: &Said) -> Result<(), String> {
        for &subject in subjects {
            match self.health.get_mut(subject as usize) {
                Some(so_far) => so_far.add(said),
                None => {
                    return Err(format!("it judged the health of {subject}, which is no device"));
                }
            }
        }
        Ok(())
    }

    /// What was said of a device's health. `None` if there is no such device.
    pub fn health(&self, device: u32) -> Option<&Said> {
        self.health.get(device as usize)
    }

    fn give(&mut self, word: &str, given: Given) -> Result<(), String> {
        let Some(column) = self.columns.get_mut(&Typed(word)) else {
            return Err(format!("it described `{word:.100}`, which no policy declared"));
        };
        if let Some(declaration) = self.declarations.get(column.declaration)
            && let Err(flaw) = check_value(&given.value, &declaration.kind)
        {
            return Err(format!("its value for `{word}` {flaw}"));
        }
        // Every fetch of the word goes through all that it was given, and fuel does not cover that.
        let most_values = 4 * self.subjects.len() + 16;
        if column.given.len() > most_values {
            return Err(format!("it described `{word}` over and over"));
        }
        column.given.push(given);
        Ok(())
    }

    pub(super) fn lookup(&self, word: &str) -> Option<wit::Term> {
        let (Declared(spelling), column) = self.columns.get_key_value(&Typed(word))?;
        let declaration = self.declarations.get(column.declaration)?;
        Some(wit::Term {
            word: spelling.clone(),
            kind: declaration.kind.clone(),
            more: declaration.more.clone(),
        })
    }

    pub(super) fn word_count(&self) -> usize {
        self.columns.len()
    }

    /// In alphabetical order.
    pub(super) fn words(&self) -> Vec<String> {
        let mut words: Vec<_> = self.columns.keys().map(|Declared(word)| word.clone()).collect();
        words.sort_unstable();
        words
    }

    /// Whether it is a declared word that holds or does not, such as `H100`.
    pub fn is_flag(&self, word: &str) -> bool {
        self.column(word).is_some_and(|(_, declaration)| declaration.kind == "flag")
    }

    /// Every such word, sorted.
    pub fn flags(&self) -> Vec<String> {
        self.words().into_iter().filter(|word| self.is_flag(word)).collect()
    }

    /// A word's value for each subject. All are unknown if no policy declared the word, unless it
    /// is `broken`.
    pub(super) fn values(&self, word: &str) -> Vec<wit::Value> {
        let Some((column, declaration)) = self.column(word) else {
            let mut values = Vec::new();
            if word.eq_ignore_ascii_case(health::BROKEN) {
                values.extend(self.health.iter().map(Said::broken_value));
            }
            values.resize(self.subjects.len(), wit::Value::Unknown);
            return values;
        };
        // References, so that a value that is replaced is never copied.
        let mut values = vec![&declaration.otherwise; self.subjects.len()];
        for given in &column.given {
            let Some(description) = self.descriptions.get(given.description) else {
                continue;
            };
            for &subject in &description.subjects {
                if let Some(value) = values.get_mut(subject as usize) {
                    *value = &given.value;
                }
            }
        }
        values.into_iter().cloned().collect()
    }

    /// [`values`](Self::values) in the host's own type.
    pub fn plain_values(&self, word: &str) -> Vec<Value> {
        self.values(word).into_iter().map(convert::value).collect()
    }

    pub fn is_unknown(&self, word: &str, subject: u32) -> bool {
        self.values(word).get(subject as usize) == Some(&wit::Value::Unknown)
    }

    /// A subject's known integers, sizes and versions, sorted by word.
    pub fn numbers(&self, subject: u32) -> Fields {
        let mut numbers = Vec::new();
        for (Declared(word), column) in &self.columns {
            if !self.is_numeric(column) {
                continue;
            }
            match self.values(word).get(subject as usize) {
                None | Some(wit::Value::Unknown | wit::Value::Inapplicable) => {}
                Some(number) => numbers.push((word.clone(), number.clone())),
            }
        }
        numbers.sort_by_key(|(word, _)| fold(word));
        convert::fields(numbers)
    }

    fn is_numeric(&self, column: &Column) -> bool {
        match self.declarations.get(column.declaration) {
            Some(declaration) => {
                matches!(declaration.kind.as_str(), "integer" | "size" | "version")
            }
            None => false,
        }
    }

    /// The policy that gave a subject its value for a word, and the source that it named. For a value
    /// that is the word's default, they are the declaring policy and an empty text.
    pub fn source(&self, word: &str, subject: u32) -> Option<(usize, &str)> {
        let Some((column, declaration)) = self.column(word) else {
            let remark = self.health(subject)?.broken.first()?;
            return (word == health::BROKEN).then_some((remark.policy, ""));
        };
        for given in column.given.iter().rev() {
            let description = self.descriptions.get(given.description)?;
            if description.subjects.contains(&subject) {
                return Some((description.policy, &description.source));
            }
        }
        Some((declaration.policy, ""))
    }

    fn column(&self, word: &str) -> Option<(&Column, &Declaration)> {
        let column = self.columns.get(&Typed(word))?;
        Some((column, self.declarations.get(column.declaration)?))
    }
}
