//! Takes out of a name what stands beside the product: dots, an architecture, a chip, a MIG profile.

use super::{Cut, Spelling};
use crate::catalogue::Catalogue;
use crate::target::Target;
use crate::text::{has_digit, is_digit, is_number};

impl<'c> Spelling<'c> {
    /// Takes out a chip that follows the model, as in `RTX 3060 GA104`, or a board and its number,
    /// as in `A100-PG509-200`.
    pub(super) fn take_later_chip(&mut self, catalogue: &'c Catalogue) {
        let Some(number) = self.words.iter().position(|word| has_digit(word)) else { return };
        let mut later = self.words.split_off(number + 1).into_iter().peekable();
        while let Some(word) = later.next() {
            if !has_digit(&word) || !self.note_chip(catalogue, &word) {
                self.words.push(word);
            } else if word.starts_with("pg") {
                later.next_if(|next| is_number(next));
            }
        }
    }

    /// Notes whether the name ends in dots, and returns what stands before them.
    pub(super) fn take_dots<'n>(&mut self, name: &'n str) -> &'n str {
        let Some(kept) = name.strip_suffix("...").or(name.strip_suffix('…')) else { return name };
        let is_in_word = kept.ends_with(char::is_alphanumeric);
        self.cut = Some(if is_in_word { Cut::InWord } else { Cut::AfterWord });
        kept
    }

    /// Notes a word that is an architecture, and returns the rest of the name.
    pub(super) fn take_arch(&mut self, catalogue: &'c Catalogue, name: &str) -> String {
        for word in name.split([' ', '(', ')', '[', ']', ',']) {
            for vendor in &catalogue.vendors {
                if let Some(target) = Target::parse_listed(vendor, word) {
                    self.note_vendor(vendor);
                    self.arch = Some(target);
                    return name.replacen(word, " ", 1);
                }
            }
        }
        name.into()
    }

    /// Notes a MIG profile, and returns the name before it. The size in a profile such as `3g.40gb`
    /// must not be read as the board's.
    pub(super) fn take_mig_profile(&mut self, catalogue: &'c Catalogue, name: &str) -> String {
        let words: Vec<&str> = name.split([' ', '_', '-']).collect();
        let Some(start) = words.iter().position(|word| *word == "mig" || is_mig_profile(word))
        else {
            return name.into();
        };
        let (board, rest) = words.split_at(start);
        let profile = rest.iter().copied().find(|word| is_mig_profile(word)).unwrap_or("MIG");
        let without_engines = if rest.contains(&"me") { "-me" } else { "" };
        self.mig_profile = Some(format!("{profile}{without_engines}"));
        let others = rest.iter().filter(|word| has_digit(word) && **word != profile);
        self.after_mig_profile = others.map(|word| word.to_string()).collect();
        if let Some(nvidia) = catalogue.of_platform("cuda") {
            self.note_vendor(nvidia);
        }
        board.join(" ")
    }
}

fn is_mig_profile(word: &str) -> bool {
    word.starts_with(is_digit) && word.contains("g.")
}
