//! How a vendor's tool is told which card to change.

use hwpolicy_sdk::{Device, Machine};

/// The first usable id that the device has under one of `keys`, or else its position among the
/// devices of its platform.
pub fn selector(machine: &Machine, device: Device<'_>, keys: &[&str]) -> String {
    for key in keys {
        if let Some(id) = device.probed(key).as_text()
            && is_safe_in_shell(id)
        {
            return id.into();
        }
    }
    let earlier = machine.devices().take(device.index() as usize);
    earlier.filter(|other| other.platform() == device.platform()).count().to_string()
}

/// Ids come from a snapshot that anyone may have edited, and go into commands that root will run.
fn is_safe_in_shell(id: &str) -> bool {
    id.starts_with(char::is_alphanumeric)
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "-:.".contains(c))
}
