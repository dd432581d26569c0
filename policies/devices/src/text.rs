//! Small questions about the words of a name.

pub use hwpolicy_catalogue::squash;

pub fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

pub fn has_digit(word: &str) -> bool {
    word.contains(is_digit)
}

/// Splits `80gb` into `80` and `gb`. Either half may be empty.
pub fn split_number(word: &str) -> (&str, &str) {
    let rest = word.trim_start_matches(is_digit);
    word.split_at(word.len() - rest.len())
}

pub fn is_number(word: &str) -> bool {
    !word.is_empty() && word.chars().all(is_digit)
}

/// The number in a word such as `80gb`.
pub fn gigabytes(word: &str) -> Option<u32> {
    word.strip_suffix("gb")?.parse().ok()
}

/// Whether an id has just the letters and digits of a [squashed](squash) text.
pub fn is_spelled(id: &str, squashed: &str) -> bool {
    // A name is compared with hundreds of ids, and nearly all differ at once.
    if let (Some(first), Some(wanted)) = (id.as_bytes().first(), squashed.as_bytes().first())
        && !first.eq_ignore_ascii_case(wanted)
        && first.is_ascii_alphanumeric()
    {
        return false;
    }
    letters_and_digits(id).eq(squashed.bytes())
}

/// The bytes that [`squash`] would give.
pub fn letters_and_digits(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase())
}
