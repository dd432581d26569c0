//! The project's own words, from `[define]`.

use std::collections::BTreeMap;

use hwpolicy_sdk::{Machine, Problem, Settings, fold};

use crate::lexicon::Lexicon;
use crate::syntax::{self, Names};

pub struct Define {
    pub name: String,
    pub text: String,
}

impl Define {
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
        let all: Vec<_> = settings
            .entries("define")?
            .into_iter()
            .map(|(name, text)| Define { name, text })
            .collect();
        let positions =
            all.iter().enumerate().rev().map(|(at, define)| (fold(&define.name), at)).collect();
        Ok(Self { all, positions })
    }

    pub fn find(&self, word: &str) -> Option<&Define> {
        if self.all.is_empty() {
            return None;
        }
        self.all.get(*self.positions.get(&fold(word))?)
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.all.iter().map(|define| define.name.clone())
    }

    /// Refuses any broken define, used or not, so that it cannot lie in wait.
    pub fn check(&self, machine: &Machine, lexicon: &Lexicon) -> Result<(), Problem> {
        for define in &self.all {
            if !syntax::is_word(&define.name) {
                return Err(define.refused("a name has only letters, digits, `_`, `-` and `.`"));
            }
            if syntax::is_keyword(&define.name) || Lexicon::is_taken(machine, &define.name) {
                return Err(define.refused("it would hide a word of that name; choose another"));
            }
            if let Some(first) = self.find(&define.name).filter(|first| first.name != define.name) {
                return Err(define.refused(&format!("it is the same word as `{}`", first.name)));
            }
        }
        let names = Names { machine, lexicon, defines: self };
        self.all.iter().try_for_each(|define| syntax::parse_define(define, &names))
    }
}
