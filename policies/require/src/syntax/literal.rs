//! The values that facts are compared with. An error here is the message for the user.

use std::cmp::Ordering;

use hwpolicy_sdk::{Size, Value};

const MAX_VERSION_PARTS: usize = 8;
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
