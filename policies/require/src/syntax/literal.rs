//! The values that facts are compared with.

use std::cmp::Ordering;

use hwpolicy_sdk::Value;

const UNITS: &[(&str, u64)] = &[
    ("GB", 1_000_000_000),
    ("GiB", 1 << 30),
    ("MB", 1_000_000),
    ("MiB", 1 << 20),
    ("KB", 1_000),
    ("KiB", 1 << 10),
    ("TB", 1_000_000_000_000),
    ("TiB", 1 << 40),
    ("B", 1),
];

#[derive(Clone, Copy)]
pub enum Literal {
    Integer(u32),
    Size { bytes: u64, unit: (&'static str, u64) },
    Version(Version),
}

impl Literal {
    pub fn integer(text: &str) -> Result<Self, String> {
        match digits(text) {
            Some(integer) => Ok(Self::Integer(integer)),
            None if text.bytes().all(|byte| byte.is_ascii_digit()) => {
                Err(format!("{text:.40} is too large; the largest integer is {}", u32::MAX))
            }
            None => Err(format!("expected a whole number such as 2, but found `{text:.40}`")),
        }
    }

    /// Reads `80GB`, `22.5 GiB` and the like.
    pub fn size(text: &str) -> Result<Self, String> {
        let end = text.bytes().position(|byte| !byte.is_ascii_digit() && byte != b'.');
        let (number, unit) = text.split_at(end.unwrap_or(text.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
        let exact =
            digits::<u64>(whole).zip(digits::<u64>(fraction)).filter(|_| fraction.len() <= 6);
        let Some((whole, fraction_digits)) = exact else {
            return Err(format!("expected a size such as 80GB or 22.5GiB, but found `{text:.40}`"));
        };
        let unit =
            if unit.starts_with(|c: char| c.is_ascii_graphic()) { unit } else { unit.trim_start() };
        let Some(&unit) = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)) else {
            let cause = if unit.is_empty() {
                "a size needs a unit".into()
            } else {
                format!("`{unit:.40}` is not a unit")
            };
            return Err(format!(
                "{cause}; write `{number}GB` (10^9 bytes) or `{number}GiB` (2^30), or use MB, MiB, KB or KiB"
            ));
        };
        let part =
            (fraction_digits * unit.1).div_ceil(fraction.bytes().fold(1, |scale, _| scale * 10));
        let bytes = whole.checked_mul(unit.1).and_then(|bytes| bytes.checked_add(part));
        bytes
            .map(|bytes| Self::Size { bytes, unit })
            .ok_or_else(|| format!("{text:.40} is too large"))
    }

    /// How a fact compares with this value. `None` if the fact is not of its kind.
    pub fn compared(&self, fact: &Value) -> Option<Ordering> {
        match (fact, self) {
            (Value::Integer(fact), Self::Integer(own)) => Some(fact.cmp(&i64::from(*own))),
            (Value::Size(fact), Self::Size { bytes, .. }) => Some(fact.cmp(bytes)),
            (Value::Version(fact), Self::Version(own)) => Some(own.compared(fact)),
            _ => None,
        }
    }
}

/// A version such as `12.1.3`, or a family such as `10.x`.
#[derive(Clone, Copy, Default)]
pub struct Version {
    parts: [u32; 8],
    length: usize,
    pub is_family: bool,
}

impl Version {
    pub fn parse(text: &str) -> Result<Self, String> {
        let family = text.strip_suffix(".x").or_else(|| text.strip_suffix(".X"));
        let mut version = Self { is_family: family.is_some(), ..Self::default() };
        for part in family.unwrap_or(text).as_bytes().split(|&byte| byte == b'.') {
            let (Some(slot), Some(part)) = (version.parts.get_mut(version.length), digits(part))
            else {
                return Err(format!(
                    "expected a version such as 9.0, 12.1.3 or 10.x, but found `{text:.40}`"
                ));
            };
            *slot = part;
            version.length += 1;
        }
        Ok(version)
    }

    pub fn parts(&self) -> &[u32] {
        self.parts.get(..self.length).unwrap_or_default()
    }

    /// How a fact compares with this. Missing parts are 0, and all of a family equals it.
    fn compared(&self, fact: &[u32]) -> Ordering {
        let length = if self.is_family { self.length } else { self.length.max(fact.len()) };
        let part = |parts: &[u32], at: usize| parts.get(at).copied().unwrap_or(0);
        let mut orders = (0..length).map(|at| part(fact, at).cmp(&part(self.parts(), at)));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

/// A number written in digits alone, if it fits.
fn digits<T: TryFrom<u64>>(text: &(impl AsRef<[u8]> + ?Sized)) -> Option<T> {
    let text = Some(text.as_ref()).filter(|text| !text.is_empty())?;
    let number = text.iter().try_fold(0_u64, |number, byte| {
        let digit = byte.is_ascii_digit().then(|| u64::from(byte - b'0'))?;
        // A checked 64-bit product is a library call in Wasm.
        (number < 1 << 59).then(|| number * 10 + digit)
    })?;
    number.try_into().ok()
}
