//! What one platform's probe found.

use serde::{Deserialize, Serialize};

use crate::machine::Device;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// Links count within this list.
    pub devices: Vec<Device>,
    pub driver: Option<String>,
    pub faults: Vec<String>,
    pub notes: Vec<String>,
    /// The library says that there is no driver or no device. Only the PCI bus can tell whether
    /// that is a fault.
    pub idle: Option<String>,
    /// Whether the library has applied the visibility variable already.
    pub is_masked: bool,
}

impl Report {
    pub fn failed(cause: impl ToString) -> Self {
        Self { faults: vec![cause.to_string()], ..Self::default() }
    }

    pub fn from_json(line: Vec<u8>) -> Result<Self, String> {
        serde_json::from_slice(&line)
            .map_err(|error| format!("the probe's answer is damaged: {error}"))
    }

    pub fn idle(cause: impl ToString) -> Self {
        Self { idle: Some(cause.to_string()), ..Self::default() }
    }
}

pub fn mib(bytes: u64) -> Option<u32> {
    (bytes >> 20).try_into().ok()
}

/// As sysfs spells it.
pub fn pci_address(domain: u32, bus: u32, device: u32, function: u32) -> String {
    format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
}

pub fn pci_id(vendor: u32, device: u32) -> Option<String> {
    (vendor != 0).then(|| format!("{:04x}:{:04x}", vendor & 0xffff, device & 0xffff))
}

/// Sixteen bytes in the usual five groups.
pub fn uuid(bytes: &[u8]) -> String {
    let digits = |(at, byte): (usize, &u8)| {
        format!("{}{byte:02x}", if [4, 6, 8, 10].contains(&at) { "-" } else { "" })
    };
    bytes.iter().enumerate().map(digits).collect()
}

/// Fills in links from a test of each pair. They stay unknown for a device with any unknown pair.
pub fn link(devices: &mut [Device], linked: impl Fn(usize, usize) -> Option<bool>) {
    let count = devices.len();
    for (own, device) in devices.iter_mut().enumerate() {
        let others = (0..count).filter(|&other| other != own);
        let answers: Option<Vec<_>> =
            others.map(|other| Some(linked(own, other)?.then_some(other as u32))).collect();
        device.links = answers.map(|answers| answers.into_iter().flatten().collect());
    }
}
