//! The values that facts are compared with. An error here is the message for the user.

use std::cmp::Ordering;

use hwpolicy_sdk::{Size, Value};

const MAX_VERSION_PARTS: usize = 8;
/// The words for a build before or after a release, as Python's packages spell them.
const RELEASE_STAGES: &[&str] =
    &["a", "alpha", "b", "beta", "c", "rc", "pre", "preview", "dev", "git", "post", "r", "rev"];
/// A number below this can take another digit without overflow. `checked_mul` would be plainer, but
/// on 64 bits it is a library call in Wasm.
const ROOM_FOR_A_DIGIT: u64 = 1 << 59;

#[derive(Clone, Copy)]
pub enum Literal {
    Integer(u32),
    Size(Size),
    Version(Version),
}

impl Literal {
    pub fn integer(text: &str) -> Result<Self, String> {
        match parse_digits(text.as_bytes()) {
            Some(integer) => Ok(Self::Integer(integer)),
            None if text.bytes().all(|byte| byte.is_ascii_digit()) => {
                Err(format!("{text:.40} is too large; the largest integer is {}", u32::MAX))
            }
            None => Err(format!("expected a whole number such as 2, but found `{text:.40}`")),
        }
    }

    /// Whether a fact is less than, equal to or greater than this. `None` if it is of another kind.
    pub fn order_of(&self, fact: &Value) -> Option<Ordering> {
        match (fact, self) {
            (Value::Integer(fact), Self::Integer(integer)) => Some(fact.cmp(&i64::from(*integer))),
            (Value::Size(fact), Self::Size(size)) => Some(fact.cmp(&size.bytes)),
            (Value::Version(fact), Self::Version(version)) => Some(version.order_of(fact)),
            _ => None,
        }
    }
}

/// A version such as `12.1.3`, or a family such as `10.x`.
#[derive(Clone, Copy, Default)]
pub struct Version {
    /// Only the first `length` are used. A `Vec` would cost an allocation for each condition.
    parts: [u32; MAX_VERSION_PARTS],
    length: usize,
    pub is_family: bool,
}

impl Version {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (numbers, is_family) = match text.as_bytes() {
            [numbers @ .., b'.', b'x' | b'X'] => (numbers, true),
            numbers => (numbers, false),
        };
        let mut version = Self { is_family, ..Self::default() };
        for digits in numbers.split(|&byte| byte == b'.') {
            let next_slot = version.parts.get_mut(version.length);
            let (Some(slot), Some(part)) = (next_slot, parse_digits(digits)) else {
                return Err(format!(
                    "expected a version such as 9.0, 12.1.3 or 10.x, but found `{text:.40}`"
                ));
            };
            *slot = part;
            version.length += 1;
        }
        Ok(version)
    }

    /// Reads a version as software prints it. Only its release numbers count, so
    /// `2.10.0.dev20260101+cu128` is 2.10.0.
    pub fn parse_release(text: &str) -> Result<Self, String> {
        let plain = Self::parse(text);
        if plain.is_ok() {
            return plain;
        }
        let text = text.strip_prefix(['v', 'V']).unwrap_or(text);
        let suffix = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let release = text.strip_suffix(suffix).unwrap_or_default();
        if !suffix.is_empty() && !is_build_suffix(suffix) {
            return plain;
        }
        Self::parse(release.strip_suffix('.').unwrap_or(release)).or(plain)
    }

    /// Its numbers, without a family's `x`.
    pub fn parts(&self) -> &[u32] {
        self.parts.get(..self.length).unwrap_or_default()
    }

    /// How a fact compares with this. Missing parts are 0, and every version of a family equals it.
    fn order_of(&self, fact: &[u32]) -> Ordering {
        let length = if self.is_family { self.length } else { self.length.max(fact.len()) };
        for position in 0..length {
            let found = fact.get(position).unwrap_or(&0);
            let wanted = self.parts.get(position).unwrap_or(&0);
            if found != wanted {
                return found.cmp(wanted);
            }
        }
        Ordering::Equal
    }
}

/// Whether this may follow a release's numbers. It is strict enough that `12.8x`, `12.o` and the
/// range `12.1-12.4` stay mistakes.
fn is_build_suffix(suffix: &str) -> bool {
    if let Some(label) = suffix.strip_prefix('+') {
        return !label.is_empty();
    }
    let stage = suffix.trim_start_matches(['-', '_']);
    let stage = stage.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    if RELEASE_STAGES.iter().any(|known| known.eq_ignore_ascii_case(stage)) {
        return true;
    }
    // ROCm appends a commit or a build's number: 6.4.43482-0f2d60242.
    match suffix.strip_prefix('-') {
        Some(build) => !build.is_empty() && build.bytes().all(|byte| byte.is_ascii_alphanumeric()),
        None => false,
    }
}

/// A number written in digits alone, if it fits in 32 bits.
fn parse_digits(digits: &[u8]) -> Option<u32> {
    if digits.is_empty() {
        return None;
    }
    let mut number = 0_u64;
    for byte in digits {
        if !byte.is_ascii_digit() || number >= ROOM_FOR_A_DIGIT {
            return None;
        }
        number = number * 10 + u64::from(byte - b'0');
    }
    number.try_into().ok()
}
