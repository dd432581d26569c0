//! Separates the words that people run together in a name.

use crate::text::is_digit;

/// Words that people run together with their neighbours, as in `RTX4070TiSuper` and `a100pcie`.
const JOINABLE: &[&str] = &[
    "super", "ti", "xtx", "xt", "gre", "ada", "laptop", "mobile", "sxm", "pcie", "nvlink", "nvl",
    "oam", "vf", "maxq", "pro", "mega", "max", "ultra",
];

/// Memory sizes that people run together with a model's number, as in `a10080gb`.
const JOINED_SIZES: &[&str] =
    &["141gb", "16gb", "24gb", "32gb", "40gb", "48gb", "80gb", "94gb", "96gb"];

/// Puts spaces around a memory size that follows a model's number, or a word.
pub fn separate_size(text: &str) -> String {
    for size in JOINED_SIZES {
        let Some((before, after)) = text.split_once(size) else { continue };
        // One digit is more likely the start of a larger size, as in `180gb`.
        let digits_before = before.len() - before.trim_end_matches(is_digit).len();
        if digits_before >= 2 || before.ends_with(char::is_alphabetic) {
            return format!("{before} {size} {after}");
        }
    }
    text.into()
}

/// Splits `rx7900xtx` into `rx7900` and `xtx`, and leaves `l40s` whole.
pub fn split_joined(token: &str) -> Vec<&str> {
    let after_number = token.trim_start_matches(|c| !is_digit(c)).trim_start_matches(is_digit);
    // A letter may stand between the number and the joined words: `mi300xvf`, `rx6650mxt`.
    let after_letter = after_number.get(1..).unwrap_or_default();
    for tail in [after_number, after_letter, token] {
        let Some(mut words) = as_joinable_words(tail) else { continue };
        let (head, _) = token.split_at(token.len() - tail.len());
        if !head.is_empty() {
            words.insert(0, head);
        }
        return words;
    }
    vec![token]
}

/// The words of a text that consists of one or more joinable words and nothing else.
fn as_joinable_words(mut text: &str) -> Option<Vec<&str>> {
    let mut words = Vec::new();
    loop {
        let word = *JOINABLE.iter().find(|word| text.starts_with(**word))?;
        let mut rest = text.strip_prefix(word)?;
        // A connector has a generation, as in `sxm5`, and a rack has a size, as in `nvl72`.
        if matches!(word, "sxm" | "pcie" | "nvl") {
            rest = rest.trim_start_matches(is_digit);
        }
        words.push(text.strip_suffix(rest)?);
        text = rest;
        if text.is_empty() {
            return Some(words);
        }
    }
}
