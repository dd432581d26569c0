//! The names of devices' lock files. Releases share a lock folder, so these never change.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::machine::{Device, Machine, Platform};

/// Tells a nested run its parent's devices: a scope, a colon, and their keys.
pub const LEASE_VARIABLE: &str = "HWPOLICY_LEASE";

/// The devices that this process may lease, with the names of their lock files.
pub struct LockNames {
    /// By device index.
    keys: BTreeMap<u32, String>,
    /// Ends each file's name. A parent holds the locks on a nested run's devices, so nested runs
    /// share them out under names of their own.
    scope: String,
}

impl LockNames {
    /// The visible devices. Inside another lease, only those of them that it holds.
    pub fn new(machine: &Machine, visible: &[u32]) -> Self {
        let mut keys: BTreeMap<u32, String> =
            visible.iter().map(|&index| (index, key(machine, index))).collect();
        let parent = std::env::var(LEASE_VARIABLE).unwrap_or_default();
        let Some((scope, parent_keys)) = parent.split_once(':') else {
            return Self { keys, scope: String::new() };
        };
        keys.retain(|_, key| parent_keys.split(',').contains(&key.as_str()));
        Self { keys, scope: plain(scope) }
    }

    /// Their indices, in ascending order.
    pub fn devices(&self) -> Vec<u32> {
        self.keys.keys().copied().collect()
    }

    pub fn file_name(&self, device: u32) -> String {
        format!("{}{}", self.key(device), self.scope)
    }

    /// Whether a lock file is this device's, in any scope.
    pub fn is_for(&self, file_name: &str, device: u32) -> bool {
        match file_name.strip_prefix(self.key(device)) {
            Some(scope) => scope.is_empty() || scope.starts_with('.'),
            None => false,
        }
    }

    /// The value of [`LEASE_VARIABLE`] for a command that has these devices, or a share of one.
    pub fn variable(&self, devices: &[u32], share: Option<u32>) -> String {
        let share = share.map(|share| share.to_string()).unwrap_or_default();
        let keys = devices.iter().map(|&device| self.key(device)).join(",");
        format!("{}.in{share}:{keys}", self.scope)
    }

    fn key(&self, device: u32) -> &str {
        self.keys.get(&device).map_or("", String::as_str)
    }
}

/// Indices differ between containers, so a device goes by its UUID or its PCI address if it has one.
fn key(machine: &Machine, index: u32) -> String {
    let Some(device) = machine.devices.get(index as usize) else { return String::new() };
    let id = identity(device);
    // A card's partitions may share both, so they are numbered too.
    let earlier = machine.devices.iter().take(index as usize);
    let number = earlier.filter(|other| identity(other) == id).count();
    match id {
        (platform, name) if name.is_empty() => format!("{platform}-{number}"),
        (platform, name) => format!("{platform}-{name}-{number}"),
    }
}

fn identity(device: &Device) -> (Platform, String) {
    let name = device.uuid.as_deref().or(device.pci_address.as_deref());
    (device.platform, plain(name.unwrap_or_default()))
}

/// Text that is safe in a file's name.
fn plain(text: &str) -> String {
    text.chars()
        .take(80)
        .map(|c| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' })
        .collect()
}
