//! The tables that answer guests' questions: one machine, and what has been described of it.

use std::collections::HashMap;

use super::answers::{Descriptions, Vocabulary};
use super::convert::{self, to_wit};
use super::requests::{Pairs, Subject};
use super::wit::{self, describe};
use crate::text::fold;
use crate::value::{Fields, Value};

const MAX_WORDS: usize = 16_384;
const MAX_WORD_BYTES: usize = 128;
/// A value is copied for each subject on every fetch, so it must stay small.
const MAX_VALUE_BYTES: usize = 1024;

#[derive(Clone)]
pub(crate) struct World {
    pub(super) subjects: Vec<wit::Subject>,
    pub(super) visible: Vec<u32>,
    pub(super) machine: wit::Pairs,
    /// By folded word.
    columns: HashMap<String, Column>,
    /// With their words taken out, and their policy.
    declarations: Vec<(describe::Declaration, usize)>,
    /// With their values taken out, and their policy.
    descriptions: Vec<(describe::Description, usize)>,
}

#[derive(Clone)]
struct Column {
    spelling: String,
    declaration: usize,
    /// Descriptions and their values, earliest first.
    given: Vec<(usize, wit::Value)>,
}

impl World {
    /// `machine` holds the facts that are no single device's.
    pub fn new(subjects: Vec<Subject>, visible: Vec<u32>, machine: Pairs) -> Self {
        Self {
            subjects: subjects.into_iter().map(to_wit::subject).collect(),
            visible,
            machine: to_wit::pairs(machine),
            columns: HashMap::new(),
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
        let needs_prefix = !self.columns.is_empty();
        for mut declaration in declarations {
            let words = std::mem::take(&mut declaration.words);
            if self.columns.len() + words.len() > MAX_WORDS {
                return Err(format!("it declared more than {MAX_WORDS} words"));
            }
            check(&declaration.kind, &declaration.otherwise)
                .map_err(|cause| format!("it declared words whose default {cause}"))?;
            if declaration.more.len() > 16
                || declaration
                    .more
                    .iter()
                    .any(|(key, value)| key.len() + size(value) > MAX_VALUE_BYTES)
            {
                return Err("it declared words with oversized details".into());
            }
            self.columns.reserve(words.len());
            for spelling in words {
                let is_word = spelling
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
                if !is_word || !(1..=MAX_WORD_BYTES).contains(&spelling.len()) {
                    return Err(format!("it declared `{spelling:.100}`, which is not a word"));
                }
                if needs_prefix && !spelling.contains('.') {
                    return Err(format!(
                        "it declared `{spelling}` with no prefix; write `acme.{spelling}` or the like"
                    ));
                }
                let key = fold(&spelling);
                let column =
                    Column { spelling, declaration: self.declarations.len(), given: Vec::new() };
                if let Some(earlier) = self.columns.insert(key, column) {
                    return Err(format!(
                        "it declared `{}`, which is a word already",
                        earlier.spelling
                    ));
                }
            }
            self.declarations.push((declaration, policy));
        }
        Ok(())
    }

    /// Adds a policy's values. The error is what the policy did wrong.
    pub fn describe(
        &mut self,
        policy: usize,
        Descriptions(descriptions): Descriptions,
    ) -> Result<(), String> {
        for mut description in descriptions {
            if let Some(subject) = description
                .subjects
                .iter()
                .find(|&&subject| subject as usize >= self.subjects.len())
            {
                return Err(format!("it described device {subject}, which does not exist"));
            }
            description.subjects.sort_unstable();
            description.subjects.dedup();
            for (word, value) in std::mem::take(&mut description.values) {
                let column = self.columns.get_mut(&fold(&word));
                let column = column.ok_or_else(|| {
                    format!("it described `{word:.100}`, which no policy declared")
                })?;
                let kind = self
                    .declarations
                    .get(column.declaration)
                    .map_or("", |(declaration, _)| &declaration.kind);
                check(kind, &value).map_err(|cause| format!("its value for `{word}` {cause}"))?;
                if column.given.len() > 4 * self.subjects.len() + 16 {
                    return Err(format!("it described `{word}` over and over"));
                }
                column.given.push((self.descriptions.len(), value));
            }
            self.descriptions.push((description, policy));
        }
        Ok(())
    }

    pub(super) fn lookup(&self, word: &str) -> Option<wit::Term> {
        let (column, (declaration, _)) = self.column(word)?;
        Some(wit::Term {
            word: column.spelling.clone(),
            kind: declaration.kind.clone(),
            more: declaration.more.clone(),
        })
    }

    pub(super) fn word_count(&self) -> usize {
        self.columns.len()
    }

    /// Sorted, so that a policy's answers never depend on a hash.
    pub(super) fn words(&self) -> Vec<String> {
        let mut words: Vec<_> =
            self.columns.values().map(|column| column.spelling.clone()).collect();
        words.sort_unstable();
        words
    }

    /// One for each subject.
    pub(super) fn values(&self, word: &str) -> Vec<wit::Value> {
        let found = self.column(word);
        let otherwise =
            found.map_or(&wit::Value::Unknown, |(_, (declaration, _))| &declaration.otherwise);
        let mut values = vec![otherwise; self.subjects.len()];
        for (at, value) in found.iter().flat_map(|(column, _)| &column.given) {
            for &subject in
                self.descriptions.get(*at).iter().flat_map(|(description, _)| &description.subjects)
            {
                values.get_mut(subject as usize).into_iter().for_each(|slot| *slot = value);
            }
        }
        values.into_iter().cloned().collect()
    }

    /// The same, for the host's own use.
    pub fn plain_values(&self, word: &str) -> Vec<Value> {
        self.values(word).into_iter().map(convert::value).collect()
    }

    pub fn is_unknown(&self, word: &str, subject: u32) -> bool {
        self.values(word).get(subject as usize) == Some(&wit::Value::Unknown)
    }

    /// A subject's known integers, sizes and versions, by word.
    pub fn numbers(&self, subject: u32) -> Fields {
        let is_numeric = |column: &&Column| {
            let declaration = self.declarations.get(column.declaration);
            declaration.is_some_and(|(own, _)| ["integer", "size", "version"].contains(&&*own.kind))
        };
        let known = self.columns.values().filter(is_numeric).filter_map(|column| {
            let value = self.values(&column.spelling).into_iter().nth(subject as usize)?;
            (!matches!(value, wit::Value::Unknown | wit::Value::Inapplicable))
                .then(|| (column.spelling.clone(), value))
        });
        let mut numbers: Vec<_> = known.collect();
        numbers.sort_by_key(|(word, _)| fold(word));
        convert::fields(numbers)
    }

    /// The policy that gave a subject its value for a word, and the source that it named.
    pub fn source(&self, word: &str, subject: u32) -> Option<(usize, &str)> {
        let (column, (_, declarer)) = self.column(word)?;
        let mut latest_first =
            column.given.iter().rev().filter_map(|(at, _)| self.descriptions.get(*at));
        let given = latest_first.find(|(description, _)| description.subjects.contains(&subject));
        Some(given.map_or((*declarer, ""), |(description, policy)| (*policy, &description.source)))
    }

    fn column(&self, word: &str) -> Option<(&Column, &(describe::Declaration, usize))> {
        let column = self.columns.get(&fold(word))?;
        Some((column, self.declarations.get(column.declaration)?))
    }
}

fn check(kind: &str, value: &wit::Value) -> Result<(), String> {
    let own = match value {
        wit::Value::Unknown | wit::Value::Inapplicable => return Ok(()),
        wit::Value::Flag(_) => "flag",
        wit::Value::Integer(_) => "integer",
        wit::Value::Size(_) => "size",
        wit::Value::Version(_) => "version",
        wit::Value::Text(_) => "text",
        wit::Value::Texts(_) | wit::Value::Indices(_) => "list",
    };
    if own != kind {
        return Err(format!("is of kind {own}, not {kind:.40}"));
    }
    if size(value) > MAX_VALUE_BYTES {
        Err(format!("is longer than {MAX_VALUE_BYTES} bytes"))
    } else {
        Ok(())
    }
}

fn size(value: &wit::Value) -> usize {
    match value {
        wit::Value::Text(text) => text.len(),
        wit::Value::Version(numbers) | wit::Value::Indices(numbers) => 4 * numbers.len(),
        wit::Value::Texts(texts) => texts.iter().map(|text| 8 + text.len()).sum(),
        _ => 0,
    }
}
