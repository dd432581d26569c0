//! The kinds of TPU chip, by the PCI ids that JAX and tpu-info know them by.

use crate::platform::probe::bus::Function;

const PCI_VENDOR: u32 = 0x1ae0;

pub struct ChipKind {
    device_id: u32,
    /// Only v2 and v3 need this to tell them apart.
    subsystem_id: Option<u32>,
    /// JAX's `device_kind`. `None` where it is unconfirmed.
    pub name: Option<&'static str>,
    /// How many devices JAX makes of a chip.
    pub devices: usize,
    /// Whether it may be one more device than that.
    pub may_be_more: bool,
}

const fn kind(device_id: u32, name: &'static str, devices: usize) -> ChipKind {
    ChipKind { device_id, subsystem_id: None, name: Some(name), devices, may_be_more: false }
}

/// The first that fits a function is its kind.
const KINDS: &[ChipKind] = &[
    ChipKind { subsystem_id: Some(0x004e), ..kind(0x0027, "TPU v2", 2) },
    ChipKind { subsystem_id: Some(0x004f), ..kind(0x0027, "TPU v3", 2) },
    ChipKind { name: None, ..kind(0x0027, "", 2) },
    ChipKind { name: None, ..kind(0x0056, "", 1) },
    kind(0x005e, "TPU v4", 1),
    kind(0x0063, "TPU v5 lite", 1),
    kind(0x0062, "TPU v5", 1),
    kind(0x006f, "TPU v6 lite", 1),
    kind(0x0076, "TPU7x", 2),
    ChipKind { may_be_more: true, ..kind(0x0083, "TPU8i", 1) },
    kind(0x007c, "TPU8t", 1),
];

/// `None` for any other function. Google's disks and network cards have the same vendor id.
pub fn kind_of(function: &Function) -> Option<&'static ChipKind> {
    if function.vendor != PCI_VENDOR {
        return None;
    }
    let device_id = function.number("device")?;
    KINDS.iter().find(|kind| {
        kind.device_id == device_id
            && kind.subsystem_id.is_none_or(|id| function.number("subsystem_device") == Some(id))
    })
}

/// How many devices a chip of this name is.
pub fn devices_on_chip_named(name: &str) -> usize {
    let has_name = |kind: &&ChipKind| kind.name.is_some_and(|own| own.eq_ignore_ascii_case(name));
    KINDS.iter().find(has_name).map_or(1, |kind| kind.devices)
}
