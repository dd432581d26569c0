//! What one platform's probe found, and the spelling of the facts in it.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::links;
use crate::machine::{Device, Facts};

/// A probe's child sends this as JSON, perhaps to a library of another release. So a new field needs
/// a default.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// Their links are indices into this list.
    pub devices: Vec<Device>,
    /// The driver's version.
    pub driver: Option<String>,
    pub faults: Vec<String>,
    pub notes: Vec<String>,
    /// The library's words, if it says that there is no driver or no device. Only the PCI bus can
    /// tell whether that is a fault.
    pub idle: Option<String>,
    /// Whether the library has applied the visibility variable already.
    pub is_masked: bool,
    /// What the driver tells of the whole machine.
    #[serde(default)]
    pub facts: Facts,
}

impl Report {
    /// For a library of the first release, which refuses a device that has `facts`. It would take a
    /// lost device for a working one, so each of those becomes a fault.
    pub fn without_device_facts(mut self) -> Self {
        let mut kept = Vec::new();
        for (index, mut device) in (0..).zip(self.devices) {
            if let Some(error) = device.facts.error() {
                self.faults.push(format!("device {index}: {error}"));
                continue;
            }
            device.facts = Facts::default();
            kept.push((index, device));
        }
        self.devices = links::renumbered(kept);
        self
    }

    /// For trouble that keeps every listed device from working. One that has an error keeps its own.
    pub fn fail_every_device(&mut self, error: &str) {
        for device in &mut self.devices {
            device.facts.fail(error);
        }
    }

    /// A report of one fault and no devices.
    pub fn failed(message: impl Display) -> Self {
        Self { faults: vec![message.to_string()], ..Self::default() }
    }

    /// A report that the library has no driver or no device.
    pub fn idle(message: impl Display) -> Self {
        Self { idle: Some(message.to_string()), ..Self::default() }
    }
}

/// Bytes as whole MiB. `None` for a size that cannot be true.
pub fn mib(bytes: u64) -> Option<u32> {
    u32::try_from(bytes >> 20).ok()
}

/// A PCI address as sysfs spells it: `0000:3b:00.0`.
pub fn pci_address(domain: u32, bus: u32, device: u32, function: u32) -> String {
    format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
}

/// A vendor id and a device id: `10de:2330`. `None` if the library left the vendor at 0.
pub fn pci_id(vendor: u32, device: u32) -> Option<String> {
    if vendor == 0 {
        return None;
    }
    Some(format!("{:04x}:{:04x}", vendor & 0xffff, device & 0xffff))
}

/// Sixteen bytes as hex digits, in the usual five groups.
pub fn uuid(bytes: [u8; 16]) -> String {
    let mut uuid = String::new();
    for (position, byte) in bytes.into_iter().enumerate() {
        if matches!(position, 4 | 6 | 8 | 10) {
            uuid.push('-');
        }
        uuid.push_str(&format!("{byte:02x}"));
    }
    uuid
}
