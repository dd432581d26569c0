//! The values that facts are compared with. An error here is the message for the user.

use std::cmp::Ordering;

use hwpolicy_sdk::Value;

const MAX_DECIMAL_PLACES: usize = 6;
const MAX_VERSION_PARTS: usize = 8;
/// A number below this can take another digit without overflow. `checked_mul` would be plainer, but
/// on 64 bits it is a library call in Wasm.
const ROOM_FOR_A_DIGIT: u64 = 1 << 59;

#[derive(Clone, Copy, PartialEq)]
pub struct Unit {
    pub name: &'static str,
    pub bytes: u64,
}

impl Unit {
    pub const GB: Self = Self { name: "GB", bytes: 1_000_000_000 };
    pub const GIB: Self = Self { name: "GiB", bytes: 1 << 30 };

    const ALL: &[Self] = &[
        Self::GB,
        Self::GIB,
        Self { name: "MB", bytes: 1_000_000 },
        Self { name: "MiB", bytes: 1 << 20 },
        Self { name: "KB", bytes: 1_000 },
        Self { name: "KiB", bytes: 1 << 10 },
        Self { name: "TB", bytes: 1_000_000_000_000 },
        Self { name: "TiB", bytes: 1 << 40 },
        Self { name: "B", bytes: 1 },
    ];

    /// Reads the text after a size's `number`.
    fn parse(text: &str, number: &str) -> Result<Self, String> {
        // `trim_start` is slow, and there is seldom a space.
        let has_no_space = text.starts_with(|c: char| c.is_ascii_graphic());
        let name = if has_no_space { text } else { text.trim_start() };
        for unit in Self::ALL {
            if unit.name.eq_ignore_ascii_case(name) {
                return Ok(*unit);
            }
        }
        let cause = match name {
            "" => "a size needs a unit".into(),
            _ => format!("`{name:.40}` is not a unit"),
        };
        Err(format!(
            "{cause}; write `{number}GB` (10^9 bytes) or `{number}GiB` (2^30), \
             or use MB, MiB, KB or KiB"
        ))
    }
}

#[derive(Clone, Copy)]
pub enum Literal {
    Integer(u32),
    /// `unit` is the one that it was typed in, which reasons use too.
    Size {
        bytes: u64,
        unit: Unit,
    },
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

    /// Reads `80GB`, `22.5 GiB` and the like. A part of a byte is rounded up.
    pub fn size(text: &str) -> Result<Self, String> {
        let number_end = text.bytes().position(|byte| !byte.is_ascii_digit() && byte != b'.');
        let (number, unit) = text.split_at(number_end.unwrap_or(text.len()));
        let Some(decimal) = Decimal::parse(number) else {
            return Err(format!("expected a size such as 80GB or 22.5GiB, but found `{text:.40}`"));
        };
        let unit = Unit::parse(unit, number)?;
        match decimal.times(unit.bytes) {
            Some(bytes) => Ok(Self::Size { bytes, unit }),
            None => Err(format!("{text:.40} is too large")),
        }
    }

    /// Whether a fact is less than, equal to or greater than this. `None` if it is of another kind.
    pub fn order_of(&self, fact: &Value) -> Option<Ordering> {
        match (fact, self) {
            (Value::Integer(fact), Self::Integer(integer)) => Some(fact.cmp(&i64::from(*integer))),
            (Value::Size(fact), Self::Size { bytes, .. }) => Some(fact.cmp(bytes)),
            (Value::Version(fact), Self::Version(version)) => Some(version.order_of(fact)),
            _ => None,
        }
    }
}

/// A number such as 22.5, kept exact: `whole + numerator / denominator`.
struct Decimal {
    whole: u64,
    numerator: u64,
    denominator: u64,
}

impl Decimal {
    fn parse(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        if fraction.len() > MAX_DECIMAL_PLACES {
            return None;
        }
        Some(Self {
            whole: parse_digits(whole.as_bytes())?,
            numerator: parse_digits(fraction.as_bytes())?,
            denominator: 10_u64.pow(fraction.len() as u32),
        })
    }

    /// Rounded up. `None` if it overflows.
    fn times(&self, factor: u64) -> Option<u64> {
        let fraction = (self.numerator * factor).div_ceil(self.denominator);
        self.whole.checked_mul(factor)?.checked_add(fraction)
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

/// A number written in digits alone, if it fits in `T`.
fn parse_digits<T: TryFrom<u64>>(digits: &[u8]) -> Option<T> {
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
