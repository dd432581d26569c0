//! Small questions about the words of a name.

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

/// Whether this is the vendor's or the device's half of a PCI id: four hexadecimal digits.
pub fn is_pci_half(text: &str) -> bool {
    text.len() == 4 && text.chars().all(|c| c.is_ascii_hexdigit())
}

/// The text's letters and digits alone, in lower case.
pub fn squash(text: &str) -> String {
    text.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "")
}

/// Whether an id in lower case has just the letters and digits of a [squashed](squash) text.
pub fn is_spelled(id: &str, squashed: &str) -> bool {
    id.bytes().filter(u8::is_ascii_alphanumeric).eq(squashed.bytes())
}
