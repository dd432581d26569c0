//! Machines written as `cpu` or `2xA100-80GB,L4`.

use super::{Device, MAX_DEVICES, Machine};
use crate::error::{Error, Mistake};

const MAX_BYTES: usize = 16 << 10;

impl Machine {
    /// `resolve` gives the device that each name stands for.
    pub(crate) fn from_short_form(
        text: &str,
        resolve: impl FnOnce(&[String]) -> Result<Vec<Result<Device, Mistake>>, Error>,
    ) -> Result<Self, Error> {
        if text.trim().eq_ignore_ascii_case("cpu") {
            return Ok(Self::default());
        }
        if text.len() > MAX_BYTES {
            return Err(Mistake::new("a short form is at most 16 KiB long; use a snapshot").into());
        }
        let (mut names, mut places) = (Vec::new(), Vec::new());
        let (mut start, mut total) = (0, 0_usize);
        for item in text.split(',') {
            let span = start..start + item.len();
            start = span.end + 1;
            let (count, name) = split_count(item.trim());
            total = total.saturating_add(count);
            let cause = match (count, name) {
                (_, "") => "expected a name here, as in `8xH100`, `gfx942` or `cpu`".into(),
                (0, _) => {
                    "a count starts at 1; write `cpu` for a machine with no accelerator".into()
                }
                _ if total > MAX_DEVICES => format!("a machine has at most {MAX_DEVICES} devices"),
                _ => {
                    names.push(name.to_owned());
                    places.push((count, span));
                    continue;
                }
            };
            return Err(Mistake::new(cause).pointing(text, span).into());
        }
        let mut machine = Self::default();
        for (device, (count, span)) in resolve(&names)?.into_iter().zip(places) {
            let device = device.map_err(|mistake| mistake.pointing(text, span))?;
            machine.devices.extend(std::iter::repeat_n(device, count));
        }
        Ok(machine)
    }
}

/// Splits `8xH100` or `8 x H100`, but not `7900xtx` or `7900 XT`.
fn split_count(item: &str) -> (usize, &str) {
    let rest = item.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = item.strip_suffix(rest).unwrap_or_default();
    let name = rest.trim_start().strip_prefix(['x', 'X', '×']).filter(|_| !digits.is_empty());
    match name {
        Some(name) if !["t", "tx"].iter().any(|tail| name.eq_ignore_ascii_case(tail)) => {
            (digits.parse().unwrap_or(usize::MAX), name.trim_start())
        }
        _ => (1, item),
    }
}
