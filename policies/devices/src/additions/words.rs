//! Which words a project's models and aliases may take.

use std::collections::BTreeMap;

use hwpolicy_sdk::{Problem, fold, is_first_release_word, warn};

use crate::catalogue::{Catalogue, OwnWords};
use crate::vocabulary;

/// It leaves room, under the host's own limit, for the standard words and those of plugins.
const MAX_OWN_WORDS: usize = 32_768;

pub struct Words {
    /// Each one's spelling, by its folded form.
    standard: BTreeMap<String, String>,
    own: OwnWords,
}

impl Words {
    /// The words of a catalogue to which nothing has been added yet.
    pub fn of_standard(catalogue: &Catalogue) -> Self {
        Self { standard: spellings(catalogue), own: OwnWords::default() }
    }

    /// Takes note of the words that the project's architectures and their features have brought.
    pub fn note_architectures(&mut self, catalogue: &Catalogue) {
        for (word, spelling) in spellings(catalogue) {
            if !self.standard.contains_key(&word) {
                self.own.all.insert(word, spelling);
            }
        }
    }

    pub fn contains(&self, word: &str) -> bool {
        let word = fold(word);
        self.standard.contains_key(&word) || self.own.all.contains_key(&word)
    }

    /// Makes a word stand for a model. Returns false if the word is taken.
    ///
    /// A standard word that came after the first release does not count as taken, since the project's
    /// configuration may be older than it.
    pub fn claim(&mut self, word: &str, model: &'static str) -> bool {
        let folded = fold(word);
        if self.own.all.contains_key(&folded) {
            return false;
        }
        if self.standard.contains_key(&folded) {
            if is_first_release_word(word) {
                return false;
            }
            warn(&format!(
                "`{word}` in [devices] hides a newer word of hwpolicy's; rename it to use both"
            ));
            self.own.hiding.push((folded.clone(), model));
        }
        self.own.all.insert(folded, word.into());
        true
    }

    /// # Errors
    ///
    /// If the project has added too many words.
    pub fn finish(self) -> Result<OwnWords, Problem> {
        if self.own.all.len() > MAX_OWN_WORDS {
            let message = format!("[devices] adds more than the limit of {MAX_OWN_WORDS} words");
            return Err(Problem::new(message).in_setting("archs."));
        }
        Ok(self.own)
    }
}

/// Each word's spelling, by its folded form.
fn spellings(catalogue: &Catalogue) -> BTreeMap<String, String> {
    let mut spellings = BTreeMap::new();
    for declaration in vocabulary::declarations(catalogue) {
        for word in declaration.words {
            spellings.insert(fold(&word), word);
        }
    }
    spellings
}
