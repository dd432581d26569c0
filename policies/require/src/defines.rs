//! The project's own words, from `[define]`.

use std::collections::BTreeMap;

use hwpolicy_sdk::{Machine, Problem, Settings, fold};

use crate::lexicon::Lexicon;
use crate::syntax::{self, Scope};

/// A word that stands for a requirement.
pub struct Define {
    pub name: String,
    /// The requirement, as it was typed.
    pub text: String,
}

impl Define {
    /// Its key among the policy's settings.
    pub fn setting(&self) -> String {
        format!("define.{}", self.name)
    }

    fn refused(&self, why: &str) -> Problem {
        Problem::new(format!("cannot define `{}`: {why}", self.name)).in_setting(&self.setting())
    }
}

pub struct Defines {
    all: Vec<Define>,
    /// The position of the first define with each folded name.
    positions: BTreeMap<String, usize>,
}

impl Defines {
    pub fn read(settings: &Settings) -> Result<Self, Problem> {
        let mut all = Vec::new();
        let mut positions = BTreeMap::new();
        for (name, text) in settings.entries("define")? {
            positions.entry(fold(&name)).or_insert(all.len());
            all.push(Define { name, text });
        }
        Ok(Self { all, positions })
    }

    pub fn find(&self, word: &str) -> Option<&Define> {
        // Every word of every requirement is looked up here, and `fold` allocates.
        if self.all.is_empty() {
            return None;
        }
        self.all.get(*self.positions.get(&fold(word))?)
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.all.iter().map(|define| define.name.clone())
    }

    /// Refuses a broken define even if no test uses it yet, so that its author is the one to see it.
    pub fn check(&self, machine: &Machine, lexicon: &Lexicon) -> Result<(), Problem> {
        for define in &self.all {
            if !syntax::is_word(&define.name) {
                return Err(define.refused("a name has only letters, digits, `_`, `-` and `.`"));
            }
            if syntax::is_keyword(&define.name) || Lexicon::is_taken(machine, &define.name) {
                return Err(define.refused("it would hide a word of that name; choose another"));
            }
            if let Some(first) = self.find(&define.name)
                && first.name != define.name
            {
                return Err(define.refused(&format!("it is the same word as `{}`", first.name)));
            }
        }
        let scope = Scope { machine, lexicon, defines: self };
        for define in &self.all {
            syntax::check_define(define, &scope)?;
        }
        Ok(())
    }
}
