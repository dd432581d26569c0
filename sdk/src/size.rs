//! Sizes as people type them, such as `80GB`.

const MAX_DECIMAL_PLACES: usize = 6;

/// A number of bytes, and the unit that it was typed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Size {
    /// A part of a byte is rounded up.
    pub bytes: u64,
    /// For messages that should answer in the same unit.
    pub unit: Unit,
}

/// A unit of size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unit {
    /// Such as `GiB`.
    pub name: &'static str,
    /// The bytes in one of it.
    pub bytes: u64,
}

impl Size {
    /// Reads `80GB`, `22.5 GiB` and the like, as requirements do.
    ///
    /// ```
    /// assert_eq!(hwpolicy_sdk::Size::parse("1.5 kb")?.bytes, 1500);
    /// # Ok::<(), String>(())
    /// ```
    ///
    /// # Errors
    /// A message for the user, if the text is no number with a unit, or is too large.
    pub fn parse(text: &str) -> Result<Self, String> {
        let number_end = text.bytes().position(|byte| !byte.is_ascii_digit() && byte != b'.');
        let (number, unit) = text.split_at(number_end.unwrap_or(text.len()));
        let Some(decimal) = Decimal::parse(number) else {
            return Err(format!("expected a size such as 80GB or 22.5GiB, but found `{text:.40}`"));
        };
        let unit = Unit::parse(unit, number)?;
        match decimal.times(unit.bytes) {
            Some(bytes) => Ok(Self { bytes, unit }),
            None => Err(format!("{text:.40} is too large")),
        }
    }
}

impl Unit {
    /// 10^9 bytes.
    pub const GB: Self = Self { name: "GB", bytes: 1_000_000_000 };
    /// 2^30 bytes.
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

/// A number such as 22.5, kept exact: `whole + numerator / denominator`.
struct Decimal {
    whole: u64,
    numerator: u64,
    denominator: u64,
}

impl Decimal {
    /// `text` has only digits and dots.
    fn parse(text: &str) -> Option<Self> {
        if let Ok(whole) = text.parse::<u32>() {
            return Some(Self { whole: whole.into(), numerator: 0, denominator: 1 });
        }
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        if fraction.len() > MAX_DECIMAL_PLACES {
            return None;
        }
        Some(Self {
            whole: whole.parse().ok()?,
            numerator: fraction.parse().ok()?,
            denominator: 10_u64.pow(fraction.len() as u32),
        })
    }

    /// Rounded up. `None` if it overflows.
    fn times(&self, factor: u64) -> Option<u64> {
        let fraction = (self.numerator * factor).div_ceil(self.denominator);
        self.whole.checked_mul(factor)?.checked_add(fraction)
    }
}
