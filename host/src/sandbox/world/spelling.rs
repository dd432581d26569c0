//! A word as a key, in which letter case does not count and `-` is `_`.
//!
//! Every start-up declares about a thousand words, so no folded copy is made of each.

use std::hash::{Hash, Hasher};

use indexmap::Equivalent;

/// A word as its policy declared it.
#[derive(Clone)]
pub struct Declared(pub String);

/// A word as someone asks for it.
pub struct Typed<'a>(pub &'a str);

fn folded(byte: u8) -> u8 {
    if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() }
}

impl Hash for Typed<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        // A hasher is slow to take one byte at a time.
        for piece in self.0.as_bytes().chunks(size_of::<u64>()) {
            hasher.write_u64(piece.iter().fold(0, |all, &byte| all << 8 | u64::from(folded(byte))));
        }
    }
}

impl Hash for Declared {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        Typed(&self.0).hash(hasher);
    }
}

impl Equivalent<Declared> for Typed<'_> {
    fn equivalent(&self, declared: &Declared) -> bool {
        self.0.bytes().map(folded).eq(declared.0.bytes().map(folded))
    }
}

impl PartialEq for Declared {
    fn eq(&self, other: &Self) -> bool {
        Typed(&self.0).equivalent(other)
    }
}

impl Eq for Declared {}
