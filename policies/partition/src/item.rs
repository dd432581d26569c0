//! The items of a request: `16`, `25%`, `5:backfill`, `auto` and `rest`.

use hwpolicy_sdk::Problem;

use crate::refusal::bad_value;

/// A whole device, in the thousandths of a per cent that shares are kept in.
pub const WHOLE: u64 = 100_000;

#[derive(Clone, Copy)]
pub enum Size {
    /// A number of SMs or CUs.
    Units(u64),
    /// A share of the device, out of [`WHOLE`].
    Share(u64),
    /// What earlier groups left.
    Remainder,
}

#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub text: &'a str,
    pub size: Size,
    /// Whether the size need not be a multiple of the alignment. It never makes a group larger.
    pub backfill: bool,
}

impl<'a> Item<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Problem> {
        let text = text.trim();
        let lower = text.to_ascii_lowercase();
        let (size, backfill) = match lower.strip_suffix(":backfill") {
            Some(size) => (size, true),
            None => (lower.as_str(), lower == "rest"),
        };
        let size = if size == "auto" || size == "rest" {
            Size::Remainder
        } else if let Some(percent) = size.strip_suffix('%') {
            share(percent.trim())?
        } else if is_number(size) {
            // To CUDA and HIP, a size of zero means `auto`.
            match number(size)? {
                0 => Size::Remainder,
                units => Size::Units(units),
            }
        } else {
            return Err(Problem::new(format!(
                "`{text:.40}` is not a group; write N, N%, N:backfill, auto or rest"
            )));
        };
        Ok(Self { text, size, backfill })
    }
}

/// Reads a number of at most 32 bits. It is returned in 64, so that no sum of such numbers wraps.
pub fn number(text: &str) -> Result<u64, Problem> {
    let text = text.trim();
    if !is_number(text) {
        return Err(Problem::new(format!("`{text:.40}` is not a whole number")));
    }
    match text.parse::<u32>() {
        Ok(number) => Ok(number.into()),
        Err(_) => Err(bad_value(format!("{text:.40} is not between 0 and {}", u32::MAX))),
    }
}

/// A negative number counts, so that it is refused as out of range and not as a typo.
fn is_number(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Reads the number before a `%`.
fn share(percent: &str) -> Result<Size, Problem> {
    let (whole, fraction) = percent.split_once('.').unwrap_or((percent, "0"));
    if !is_number(whole) || !is_number(fraction) || fraction.starts_with('-') {
        return Err(Problem::new(format!("`{percent:.40}%` is not a percentage such as 12.5%")));
    }
    // Exactly three decimals, without the point, are the thousandths.
    match format!("{whole}{fraction:0<3.3}").parse() {
        Ok(share @ 1..=WHOLE) => Ok(Size::Share(share)),
        _ => Err(bad_value(format!("{percent:.40}% is not above 0% and at most 100%"))),
    }
}
