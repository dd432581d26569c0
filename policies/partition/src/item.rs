//! The items of a request: `16`, `25%`, `5:backfill`, `auto` and `rest`.

use hwpolicy_sdk::Problem;

use crate::bad_value;

/// A whole device, in the thousandths of a per cent that shares are kept in.
pub const WHOLE: u64 = 100_000;

#[derive(Clone, Copy)]
pub enum Size {
    Units(u64),
    Share(u64),
    /// What earlier groups left.
    Discovered,
}

#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub text: &'a str,
    pub size: Size,
    /// Waives the alignment. It never makes a group larger.
    pub backfill: bool,
}

impl<'a> Item<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Problem> {
        let text = text.trim();
        let lower = text.to_ascii_lowercase();
        let (size, backfill) =
            lower.strip_suffix(":backfill").map_or((&*lower, lower == "rest"), |size| (size, true));
        let size = match size.strip_suffix('%') {
            _ if size == "auto" || size == "rest" => Size::Discovered,
            Some(percent) => share(percent.trim())?,
            None if !is_number(size) => {
                return Err(Problem::new(format!(
                    "`{text:.40}` is not a group; write N, N%, N:backfill, auto or rest"
                )));
            }
            None => {
                Some(number(size)?).filter(|&units| units > 0).map_or(Size::Discovered, Size::Units)
            }
        };
        Ok(Self { text, size, backfill })
    }
}

/// Sizes have 32 bits and all sums have 64, so nothing wraps.
pub fn number(text: &str) -> Result<u64, Problem> {
    let text = text.trim();
    if !is_number(text) {
        return Err(Problem::new(format!("`{text:.40}` is not a whole number")));
    }
    let out_of_range = |_| bad_value(format!("{text:.40} is not between 0 and {}", u32::MAX));
    text.parse::<u32>().map(u64::from).map_err(out_of_range)
}

fn is_number(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

fn share(percent: &str) -> Result<Size, Problem> {
    let (whole, fraction) = percent.split_once('.').unwrap_or((percent, "0"));
    if !is_number(whole) || !is_number(fraction) || fraction.starts_with('-') {
        return Err(Problem::new(format!("`{percent:.40}%` is not a percentage such as 12.5%")));
    }
    let share = format!("{whole}{fraction:0<3.3}").parse().ok();
    let share = share.filter(|share| (1..=WHOLE).contains(share));
    share
        .map(Size::Share)
        .ok_or_else(|| bad_value(format!("{percent:.40}% is not above 0% and at most 100%")))
}
