//! Advice for a requirement that is written in another tool's way, such as `H100:8`.
//!
//! The parser sees one token at a time, and so can only say that `:` is unexpected. This looks at
//! the whole condition. It only gives advice that parses.

use std::ops::Range;

use hwpolicy_sdk::{Problem, Size};

use super::parser::{Scope, parse_strictly};
use crate::lexicon::SOFTWARE_PREFIX;

/// No idiom is longer than this.
const MAX_CONDITION_BYTES: usize = 80;
/// Words that people put before a model's name.
const BRANDS: &[&str] = &["nvidia", "geforce", "tesla", "amd", "radeon", "instinct", "intel"];

/// The mistake of the condition that `problem` points into, if that is an idiom.
#[cold]
pub fn explain(text: &str, problem: &Problem, scope: &Scope<'_>) -> Option<Problem> {
    let (start, _) = problem.span?;
    let span = condition_around(text, start as usize)?;
    let typed = text.get(span.clone())?;
    if typed.len() > MAX_CONDITION_BYTES || parse_strictly(typed, scope).is_ok() {
        return None;
    }
    let readings = [with_count, with_size, as_one_word, as_capability, as_range, as_software];
    for reading in readings {
        if let Some(meant) = reading(typed, scope)
            && parse_strictly(&meant, scope).is_ok()
        {
            let message = format!("`{typed}` is not a condition; write `{meant}`");
            return Some(Problem::new(message).at(span));
        }
    }
    None
}

/// The bytes between the keywords or parentheses on each side of `offset`.
fn condition_around(text: &str, offset: usize) -> Option<Range<usize>> {
    let mut condition: Option<Range<usize>> = None;
    let mut start = 0;
    for piece in text.split_inclusive([' ', '(', ')']) {
        let word = piece.trim_end_matches([' ', '(', ')']);
        let is_keyword = ["and", "or", "not"].iter().any(|known| known.eq_ignore_ascii_case(word));
        if !is_keyword && !word.is_empty() {
            condition.get_or_insert(start..start).end = start + word.len();
        }
        if is_keyword || piece.ends_with(['(', ')']) {
            if start + word.len() >= offset {
                break;
            }
            condition = None;
        }
        start += piece.len();
    }
    condition
}

/// `H100:8`, `8xH100` and `H100 x8`.
fn with_count(typed: &str, _: &Scope<'_>) -> Option<String> {
    let (name, count) = match typed.split_once(['x', 'X', '×']) {
        Some((count, name)) if is_number(count) => (name, count),
        _ => typed.rsplit_once(':').or(typed.rsplit_once(" x"))?,
    };
    if !is_number(count) {
        return None;
    }
    Some(format!("{} and count >= {}", name.trim(), count.trim()))
}

/// `A100-80GB`.
fn with_size(typed: &str, _: &Scope<'_>) -> Option<String> {
    let (name, size) = typed.rsplit_once(['-', '_', ' '])?;
    Size::parse(size).ok()?;
    Some(format!("{name} and memory >= {size}"))
}

/// `RTX 4090` and `NVIDIA H100`.
fn as_one_word(typed: &str, _: &Scope<'_>) -> Option<String> {
    let mut words: Vec<&str> = typed.split_whitespace().collect();
    words.retain(|word| !BRANDS.iter().any(|brand| brand.eq_ignore_ascii_case(word)));
    Some(words.join("-"))
}

/// `>=sm_80`, `cc >= sm80` and `sm_80+`.
fn as_capability(typed: &str, _: &Scope<'_>) -> Option<String> {
    let typed = typed.to_ascii_lowercase();
    let (before, after) = typed.rsplit_once("sm")?;
    let number = after.trim_start_matches('_');
    let (operator, number) = match number.strip_suffix('+') {
        Some(number) => (">=", number),
        None => (before.trim_start_matches(char::is_alphabetic).trim(), number),
    };
    let number: u32 = number.parse().ok()?;
    Some(format!("cc {operator} {}.{}", number / 10, number % 10))
}

/// `8.0 <= cc < 9.0` and `2 <= count`.
fn as_range(typed: &str, _: &Scope<'_>) -> Option<String> {
    let (low, rest) = typed.split_once('<')?;
    let (operator, rest) = match rest.strip_prefix('=') {
        Some(rest) => (">=", rest.trim()),
        None => (">", rest.trim()),
    };
    match rest.split_once('<') {
        Some((fact, _)) => Some(format!("{} {operator} {} and {rest}", fact.trim(), low.trim())),
        None => Some(format!("{rest} {operator} {}", low.trim())),
    }
}

/// `torch >= 2.4` and `cuda >= 12.8`.
fn as_software(typed: &str, scope: &Scope<'_>) -> Option<String> {
    let (name, _) = typed.split_once(['<', '>', '=', '!'])?;
    let name = name.trim().to_ascii_lowercase();
    // Any name parses after `sw.`, so a misspelt fact must not get this advice.
    let is_usual = ["torch", "cuda", "hip", "triton", "jax"].contains(&name.as_str());
    let is_supplied = scope.lexicon.is_supplied(&format!("{SOFTWARE_PREFIX}{name}"));
    if is_usual || is_supplied { Some(format!("{SOFTWARE_PREFIX}{typed}")) } else { None }
}

fn is_number(text: &str) -> bool {
    text.trim().parse::<u32>().is_ok()
}
