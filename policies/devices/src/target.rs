//! Architecture strings: `sm_90`, `gfx950:sramecc+:xnack-`, `gfx1250rev1`.

use crate::catalogue::Vendor;

/// An architecture as a runtime reports it. It need not be in the catalogue.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Target {
    pub name: String,
    pub revision: Option<u32>,
    pub xnack: bool,
}

impl Target {
    /// Reads one of the vendor's architecture strings.
    pub fn parse(vendor: &Vendor, text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        let mut parts = text.split(':');
        let prefix = vendor.arch_prefix;
        let rest = parts.next()?.strip_prefix(prefix.trim_end_matches('_'))?;
        let rest = rest.trim_start_matches(['_', '-']);
        let (number, revision) = match rest.split_once("rev") {
            Some((number, revision)) => (number, Some(revision.parse().ok()?)),
            None => (rest, None),
        };
        // `sm_90a` is code for an sm_90 device, whereas the `a` of `gfx90a` is a digit.
        let (number, radix) = match prefix {
            "gfx" => (number, 16),
            _ => (number.strip_suffix(['a', 'f']).unwrap_or(number), 10),
        };
        let is_number =
            (2..=5).contains(&number.len()) && number.chars().all(|c| c.is_digit(radix));
        let xnack = parts.any(|flag| flag == "xnack+");
        (is_number && !prefix.is_empty()).then(|| Self {
            name: format!("{prefix}{number}"),
            revision,
            xnack,
        })
    }
}

/// The compute capability of an NVIDIA architecture.
pub fn capability(arch: &str) -> Option<(u32, u32)> {
    let number: u32 = arch.strip_prefix("sm_")?.parse().ok()?;
    Some((number / 10, number % 10))
}

/// The suffixed compiler targets of an NVIDIA architecture: `a` from 9.0 on, `f` from 10.0 on.
pub fn suffixed_targets(arch: &str) -> impl Iterator<Item = String> {
    let major = capability(arch).map_or(0, |(major, _)| major);
    let suffixes = [('a', 9), ('f', 10)].into_iter().filter(move |&(_, since)| major >= since);
    suffixes.map(move |(suffix, _)| format!("{arch}{suffix}"))
}

/// Whether a device runs code built for a suffixed target. `a` code runs on that capability alone,
/// and `f` code on later minors too.
pub fn runs(device: &str, target: &str) -> bool {
    if let Some(exact) = target.strip_suffix('a') {
        return exact == device;
    }
    let both = capability(device).zip(target.strip_suffix('f').and_then(capability));
    both.is_some_and(|(own, built)| own.0 == built.0 && own.1 >= built.1)
}
