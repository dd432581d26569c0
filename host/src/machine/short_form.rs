//! Machines written as `cpu` or `2xA100-80GB,L4`.

use std::iter;
use std::ops::Range;

use super::{Device, MAX_DEVICES, Machine};
use crate::error::{Error, Mistake};

const MAX_BYTES: usize = 16 << 10;

/// What stands between two commas, such as `2xA100-80GB`.
struct Item<'a> {
    count: usize,
    name: &'a str,
    /// Its bytes in the short form.
    span: Range<usize>,
}

impl Machine {
    /// `resolve` gives the device that each name stands for.
    pub(crate) fn from_short_form(
        text: &str,
        resolve: impl FnOnce(&[String]) -> Result<Vec<Result<Device, Mistake>>, Error>,
    ) -> Result<Self, Error> {
        let mut machine = Self::default();
        if text.trim().eq_ignore_ascii_case("cpu") {
            return Ok(machine);
        }
        let items = parse_items(text)?;
        let names: Vec<String> = items.iter().map(|item| item.name.to_owned()).collect();
        for (item, device) in items.into_iter().zip(resolve(&names)?) {
            match device {
                Ok(device) => machine.devices.extend(iter::repeat_n(device, item.count)),
                Err(mistake) => return Err(mistake.pointing(text, item.span).into()),
            }
        }
        Ok(machine)
    }
}

fn parse_items(text: &str) -> Result<Vec<Item<'_>>, Mistake> {
    if text.len() > MAX_BYTES {
        return Err(Mistake::new("a short form is at most 16 KiB long; use a snapshot"));
    }
    let mut items = Vec::new();
    let mut start = 0;
    let mut device_count = 0_usize;
    for typed in text.split(',') {
        let span = start..start + typed.len();
        start = span.end + 1;
        let (count, name) = split_count(typed.trim());
        device_count = device_count.saturating_add(count);
        if name.is_empty() {
            let message = "expected a name here, as in `8xH100`, `gfx942` or `cpu`";
            return Err(Mistake::new(message).pointing(text, span));
        }
        if count == 0 {
            let message = "a count starts at 1; write `cpu` for a machine with no accelerator";
            return Err(Mistake::new(message).pointing(text, span));
        }
        if device_count > MAX_DEVICES {
            let message = format!("a machine has at most {MAX_DEVICES} devices");
            return Err(Mistake::new(message).pointing(text, span));
        }
        items.push(Item { count, name, span });
    }
    Ok(items)
}

/// Splits `8xH100` or `8 x H100` into its count and its name. An item with no count is one device.
fn split_count(item: &str) -> (usize, &str) {
    let after_digits = item.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = item.strip_suffix(after_digits).unwrap_or_default();
    let Some(name) = after_digits.trim_start().strip_prefix(['x', 'X', '×']) else {
        return (1, item);
    };
    // The `x` of `7900xtx` and `7900 XT` belongs to a Radeon's name.
    let is_radeon = name.eq_ignore_ascii_case("t") || name.eq_ignore_ascii_case("tx");
    if digits.is_empty() || is_radeon {
        return (1, item);
    }
    // A count that overflows is refused like any other that is too large.
    (digits.parse().unwrap_or(usize::MAX), name.trim_start())
}
