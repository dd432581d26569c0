//! Architecture strings: `sm_90`, `gfx950:sramecc+:xnack-`, `gfx1250rev1`.

use hwpolicy_catalogue::Vendor;
use hwpolicy_sdk::Value;
use itertools::Itertools;

use crate::text::has_digit;

/// An architecture as a runtime reports it. It need not be in the catalogue.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Target {
    pub name: String,
    pub revision: Option<u32>,
    /// Whether it has the flag `xnack+`: the device retries memory accesses after a page fault.
    pub xnack: bool,
}

impl Target {
    /// An architecture with no revision and no flags.
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Reads the string of an architecture that the catalogue has.
    pub fn parse_listed(vendor: &Vendor, text: &str) -> Option<Self> {
        Self::parse(vendor, text).filter(|target| vendor.arch(&target.name).is_some())
    }

    /// Reads one of the vendor's architecture strings.
    pub fn parse(vendor: &Vendor, text: &str) -> Option<Self> {
        if !vendor.reports_archs() {
            return None;
        }
        let text = text.trim().to_ascii_lowercase();
        let (name, flags) = text.split_once(':').unwrap_or((&text, ""));

        // `sm90` and `sm-90` are `sm_90`.
        let prefix = vendor.arch_prefix;
        let rest = name.strip_prefix(prefix.trim_end_matches('_'))?.trim_start_matches(['_', '-']);
        let (number, revision) = match rest.split_once("rev") {
            Some((number, revision)) => (number, Some(revision.parse().ok()?)),
            None => (rest, None),
        };
        // `sm_90a` is code for an sm_90 device, whereas the `a` of `gfx90a` is a digit.
        let (number, radix) = match prefix {
            "gfx" => (number, 16),
            _ => (number.strip_suffix(['a', 'f']).unwrap_or(number), 10),
        };
        if !(2..=5).contains(&number.len()) || !number.chars().all(|c| c.is_digit(radix)) {
            return None;
        }
        // A number after the flags is no flag, and must not be passed over as one.
        if has_digit(flags) {
            return None;
        }
        let xnack = flags.split(':').contains(&"xnack+");
        Some(Self { name: format!("{prefix}{number}"), revision, xnack })
    }
}

/// NVIDIA's compute capability, such as 8.9.
#[derive(Clone, Copy)]
pub struct Capability {
    pub major: u32,
    pub minor: u32,
}

impl Capability {
    /// The first CUDA that built machine code for this generation, by Clang's table of targets. A
    /// later minor runs its generation's code, so the minor does not count.
    pub fn oldest_cuda(self) -> Value {
        match self.major {
            7 => Value::Version(vec![9, 0]),
            8 => Value::Version(vec![11, 0]),
            9 => Value::Version(vec![11, 8]),
            10 | 12 => Value::Version(vec![12, 8]),
            11 => Value::Version(vec![13, 0]),
            _ => Value::Unknown,
        }
    }
}

impl From<Capability> for Value {
    fn from(cc: Capability) -> Self {
        Self::Version(vec![cc.major, cc.minor])
    }
}

/// The compute capability of an NVIDIA architecture, and `None` for any other.
pub fn capability(arch: &str) -> Option<Capability> {
    let number: u32 = arch.strip_prefix("sm_")?.parse().ok()?;
    Some(Capability { major: number / 10, minor: number % 10 })
}

/// The suffixed compiler targets of an NVIDIA architecture: `a` from 9.0 on, `f` from 10.0 on.
pub fn suffixed_targets(arch: &str) -> Vec<String> {
    let Some(Capability { major, .. }) = capability(arch) else { return Vec::new() };
    match major {
        ..9 => Vec::new(),
        9 => vec![[arch, "a"].concat()],
        10.. => vec![[arch, "a"].concat(), [arch, "f"].concat()],
    }
}

/// Whether a device of this architecture runs code built for a suffixed target. `a` code runs on
/// that capability alone, and `f` code on later minors too.
pub fn runs(arch: &str, target: &str) -> bool {
    if let Some(built_for) = target.strip_suffix('a') {
        return built_for == arch;
    }
    let Some(built_for) = target.strip_suffix('f') else { return false };
    match (capability(arch), capability(built_for)) {
        (Some(device), Some(code)) => device.major == code.major && device.minor >= code.minor,
        _ => false,
    }
}
