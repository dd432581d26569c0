//! What a device can do: its families, features and numbers.

use hwpolicy_catalogue::{NEUTRAL_FEATURES, Support, Vendor};
use hwpolicy_sdk::{Description, Machine, Value};

use super::recorded::version;
use super::size;
use crate::identify::Identity;

const KIB: u64 = 1 << 10;

/// The first macOS whose Metal has bf16.
const FIRST_MACOS_WITH_BF16: u32 = 14;

/// Sets all that follows from the chip's own architecture, and then what its board changes.
pub fn describe(vendor: &Vendor, identity: &Identity<'_>, description: &mut Description) {
    let listed = identity.hardware_arch().and_then(|name| vendor.arch(name));
    let arch = listed.copied().unwrap_or_default();
    description.set("warp", arch.warp);
    description.set("shared_memory", size(arch.shared_kib, KIB));
    if !arch.is_surveyed {
        let families = vendor.families();
        for word in [&families, NEUTRAL_FEATURES, vendor.features, vendor.numbers].concat() {
            description.set(word, Value::Unknown);
        }
    }
    for family in arch.families {
        description.set(family, true);
    }
    for (word, support) in arch.features.iter().chain(identity.features()) {
        match *support {
            Support::Has => description.set(word, true),
            Support::Lacks => description.set(word, false),
            Support::Unconfirmed => description.set(word, Value::Unknown),
            Support::Number(number) => description.set(word, number),
        }
    }
}

/// On a Mac, bf16 goes by the system and not by the chip. A virtual machine may lack it even so.
pub fn describe_apple_bf16(
    machine: &Machine,
    identity: &Identity<'_>,
    description: &mut Description,
) {
    if identity.vendor.is_some_and(|vendor| vendor.platform == "mps")
        && let Some(Value::Version(parts)) = machine.driver("mps").map(version)
        && let Some(&major) = parts.first()
    {
        if major < FIRST_MACOS_WITH_BF16 {
            description.set("bf16", false);
        } else if identity.model() != Some("apple-virtual") {
            description.set("bf16", true);
        }
    }
}

/// `HSA_XNACK=1` asks AMD's runtime for `xnack+`, which sysfs does not show. From gfx90a on an
/// Instinct grants that to any process. An earlier gfx9 depends on how the kernel was started.
pub fn describe_xnack_mode(
    machine: &Machine,
    identity: &Identity<'_>,
    description: &mut Description,
) {
    if machine.env("HSA_XNACK") != Some("1") || identity.has_xnack() {
        return;
    }
    match identity.hardware_arch() {
        Some("gfx90a" | "gfx940" | "gfx941" | "gfx942" | "gfx950") => {
            description.set("HasXnack", true);
        }
        Some(arch) if arch.starts_with("gfx9") => description.set("HasXnack", Value::Unknown),
        _ => {}
    }
}
