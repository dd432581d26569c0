//! Splits a short form into names and counts.

use std::ops::Range;

use crate::error::Mistake;
use crate::machine::MAX_DEVICES;

const MAX_BYTES: usize = 16 << 10;

/// How Slurm starts a resource, as in `gpu:h100:8`.
const SLURM_PREFIXES: &[&str] = &["gres:", "gpu:"];

/// What stands between two commas, such as `2xA100-80GB` or `H100:8`.
pub struct Item<'a> {
    pub count_before: Option<usize>,
    pub name: &'a str,
    pub count_after: Option<usize>,
    /// The name with the text of `count_after`.
    pub name_with_ending: &'a str,
    /// Its bytes in the short form.
    pub span: Range<usize>,
}

pub fn parse(text: &str) -> Result<Vec<Item<'_>>, Mistake> {
    if text.len() > MAX_BYTES {
        return Err(Mistake::new("a short form is at most 16 KiB long; use a snapshot"));
    }
    let mut items = Vec::new();
    let mut start = 0;
    for typed in split_at_commas(text) {
        let span = start..start + typed.len();
        start = span.end + 1;
        let (count_before, rest) = split_count_before(typed.trim());
        let name_with_ending = without_slurms_additions(rest);
        let (name, count_after) = split_count_after(name_with_ending);
        let message = if name.is_empty() {
            "expected a name here, as in `8xH100`, `gfx942` or `cpu`".into()
        } else if name_with_ending.to_ascii_lowercase().ends_with("pcie x16") {
            format!("`x16` may be the slot's width; write `{name}`, or `16x{name}` for a count")
        } else if items.len() == MAX_DEVICES {
            format!("a machine has at most {MAX_DEVICES} devices")
        } else {
            items.push(Item { count_before, name, count_after, name_with_ending, span });
            continue;
        };
        return Err(Mistake::new(message).pointing(text, span));
    }
    Ok(items)
}

/// A comma between parentheses ends no item: Slurm writes `gpu:h100:8(S:0,1)`.
fn split_at_commas(text: &str) -> Vec<&str> {
    let mut is_in_parentheses = false;
    let ends_item = |c: char| {
        is_in_parentheses = (is_in_parentheses || c == '(') && c != ')';
        c == ',' && !is_in_parentheses
    };
    text.split(ends_item).collect()
}

/// Splits `8xH100` or `8 x H100` into its count and its name.
fn split_count_before(item: &str) -> (Option<usize>, &str) {
    let after_digits = item.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = item.strip_suffix(after_digits).unwrap_or_default();
    let Some(name) = after_digits.trim_start().strip_prefix(['x', 'X', '×', '*']) else {
        return (None, item);
    };
    // The `x` of `7900xtx` and `7900 XT` belongs to a Radeon's name.
    let first_word = name.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    let is_radeon = ["t", "tx"].iter().any(|end| first_word.eq_ignore_ascii_case(end));
    if digits.is_empty() || is_radeon {
        return (None, item);
    }
    (Some(count_of(digits)), name.trim_start())
}

/// Takes off `gpu:`, and the sockets or indices that follow a count, as in `(S:0-1)`.
fn without_slurms_additions(mut item: &str) -> &str {
    for prefix in SLURM_PREFIXES {
        if let Some((start, rest)) = item.split_at_checked(prefix.len())
            && start.eq_ignore_ascii_case(prefix)
        {
            item = rest;
        }
    }
    match item.split_once("(S:").or(item.split_once("(IDX:")) {
        Some((resource, places)) if places.ends_with(')') => resource,
        _ => item,
    }
}

/// Splits `H100:8`, `H100 x8`, `H100x8`, `H100*8`, `H100=8` or `H100 (x8)` into its name and its count.
fn split_count_after(item: &str) -> (&str, Option<usize>) {
    let unbracketed = item.strip_suffix(')').unwrap_or(item);
    let before_digits = unbracketed.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = unbracketed.strip_prefix(before_digits).unwrap_or_default();
    let before_digits_and_space = before_digits.trim_end();
    let name = match before_digits_and_space.strip_suffix([':', '=', '*', '×']) {
        Some(name) => Some(name),
        None => name_before_x(before_digits, digits),
    };
    match name.map(|name| name.trim_end_matches([' ', '-', '_', '('])) {
        Some(name) if !name.is_empty() && !digits.is_empty() => (name, Some(count_of(digits))),
        _ => (item, None),
    }
}

/// The name before an `x` that means "times". Many names have an `x` of their own before a number,
/// such as `RTX 4090`, `MX150`, `Orin NX16` and `MI250X 8`.
fn name_before_x<'a>(before_digits: &'a str, digits: &str) -> Option<&'a str> {
    let name = before_digits.trim_end().strip_suffix(['x', 'X'])?;
    let last_word = name.rsplit(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    let stands_apart = last_word.is_empty();
    let is_joined_count = !before_digits.ends_with(' ') && last_word.len() > 1 && digits.len() <= 2;
    if stands_apart || is_joined_count { Some(name) } else { None }
}

/// A count that overflows is refused like any other that is too large.
fn count_of(digits: &str) -> usize {
    digits.parse().unwrap_or(usize::MAX)
}
