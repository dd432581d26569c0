//! The project's own words, from `[define]`.

use std::collections::BTreeMap;

use hwpolicy_sdk::{Machine, Problem, Settings, fold, warn};

use crate::lexicon::{Availability, Lexicon};
use crate::syntax::{self, Scope};

/// Of all defines together, each with the defines that it uses expanded. Checking reads all of that.
const MAX_EXPANDED_BYTES: usize = 16 << 20;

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
            let availability = Lexicon::availability(machine, &define.name);
            if syntax::is_keyword(&define.name) || matches!(availability, Availability::Taken) {
                return Err(define.refused("it would hide a word of that name; choose another"));
            }
            if matches!(availability, Availability::Newer) {
                let name = &define.name;
                warn(&format!(
                    "`{name}` in [define] hides a newer word of hwpolicy's; rename it to use both"
                ));
            }
            if let Some(first) = self.find(&define.name)
                && first.name != define.name
            {
                return Err(define.refused(&format!("it is the same word as `{}`", first.name)));
            }
        }
        let scope = Scope { machine, lexicon, defines: self };
        let mut expanded_bytes = 0;
        for define in &self.all {
            expanded_bytes += syntax::check_define(define, &scope)?;
            if expanded_bytes > MAX_EXPANDED_BYTES {
                return Err(
                    define.refused("expanded, the defines pass the limit of 16 MiB together")
                );
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use hwpolicy_sdk::harness::{FakeDevice, Harness};
    use hwpolicy_sdk::{Answer, Outcome, Test};

    use crate::Require;

    /// Judges a word that is false for the device, after it has been defined as `cuda`.
    fn redefined(word: &str) -> Answer {
        let device = FakeDevice::new("cuda").fact("cuda", true).fact(word, false);
        let harness = Harness::new().setting(&format!("define.{word}"), "cuda").device(device);
        harness.start::<Require>()?.decide(&Test::new(word), None).unwrap()
    }

    #[test]
    fn a_define_outranks_only_a_word_of_a_later_release() {
        for word in ["idle", "TPU", "x86-64"] {
            assert_eq!(redefined(word).unwrap().outcome, Outcome::Run, "{word}");
        }
        for word in ["fp8", "RTX-4090", "count", "acme.fast", "sw.cuda"] {
            assert!(redefined(word).unwrap_err().message.contains("would hide"), "{word}");
        }
    }
}
