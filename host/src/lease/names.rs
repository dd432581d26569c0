//! The names of devices' lock files. Releases share a lock folder, so these never change.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::machine::{Device, Fact, Machine, Platform};

/// Starts each level of a [`Scope`].
const LEVEL: &str = ".in";

/// Ends the name of each lock file. A parent holds the locks on a nested lease's devices, so nested
/// leases share them out under names of their own.
///
/// It is empty at the top. It gains `.in` inside a lease, or `.in2` inside share 2 of a device.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope(String);

impl Scope {
    pub fn new(text: &str) -> Self {
        Self(plain(text))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn file_name(&self, key: &str) -> String {
        format!("{key}{}", self.0)
    }

    /// The scope inside a lease of this one.
    pub fn inner(&self, share: Option<u32>) -> Self {
        let share = share.map(|share| share.to_string()).unwrap_or_default();
        Self(format!("{}{LEVEL}{share}", self.0))
    }

    /// `None` at the top.
    pub fn outer(&self) -> Option<Self> {
        self.0.rsplit_once(LEVEL).map(|(outer, _)| Self(outer.into()))
    }

    /// How many of the leases around it are shares.
    pub fn shares(&self) -> usize {
        self.0.split(LEVEL).filter(|share| !share.is_empty()).count()
    }
}

/// How a lease on the file `inner` is related to one on `outer`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nesting {
    Same,
    /// It is inside, at any depth, a lease of the whole device or of this share.
    Inside(Option<u32>),
}

impl Nesting {
    /// `None` for another device, or a lease further out.
    pub fn of(inner: &str, outer: &str) -> Option<Self> {
        let levels = inner.strip_prefix(outer)?;
        if levels.is_empty() {
            return Some(Self::Same);
        }
        let share = levels.strip_prefix(LEVEL)?.split('.').next()?;
        Some(Self::Inside(share.parse().ok()))
    }
}

/// The devices that this process may lease, with the names of their lock files.
pub struct LockNames {
    /// By device index. Nearly every device has one key.
    keys: BTreeMap<u32, Vec<String>>,
    pub scope: Scope,
}

impl LockNames {
    /// The visible devices, at the top.
    pub fn new(machine: &Machine, visible: &[u32]) -> Self {
        let mut keys: BTreeMap<u32, Vec<String>> = (0..).zip(all_keys(machine)).collect();
        keys.retain(|index, _| visible.contains(index));
        Self { keys, scope: Scope::default() }
    }

    /// Only those that a parent holds, in its scope.
    pub fn inside(mut self, scope: &Scope, parent_keys: &[String]) -> Self {
        self.keys.retain(|_, keys| keys.iter().any(|key| parent_keys.contains(key)));
        self.scope = scope.clone();
        self
    }

    /// Their indices, in ascending order.
    pub fn devices(&self) -> Vec<u32> {
        self.keys.keys().copied().collect()
    }

    pub fn keys(&self, devices: &[u32]) -> impl Iterator<Item = &String> {
        devices.iter().filter_map(|device| self.keys.get(device)).flatten()
    }

    /// The value of `HWPOLICY_LEASE` for a command that has these devices, or a share of one.
    pub fn variable(&self, devices: &[u32], share: Option<u32>) -> String {
        format!("{}:{}", self.scope.inner(share).0, self.keys(devices).join(","))
    }

    /// The files to lock for these devices.
    pub fn file_names(&self, devices: &[u32]) -> Vec<String> {
        self.keys(devices).map(|key| self.scope.file_name(key)).collect()
    }
}

/// Each device's keys. Indices differ between containers, so a device goes by its UUID or its PCI
/// address if it has one. A card's partitions may share both, so a number follows.
fn all_keys(machine: &Machine) -> Vec<Vec<String>> {
    let mut counts: BTreeMap<(Platform, String), i64> = BTreeMap::new();
    let mut all = Vec::new();
    for device in &machine.devices {
        let name = plain(device.uuid.as_deref().or(device.pci_address.as_deref()).unwrap_or(""));
        let key = |number: i64| match name.as_str() {
            "" => format!("{}-{number}", device.platform),
            name => format!("{}-{name}-{number}", device.platform),
        };
        let count = counts.entry((device.platform, name.clone())).or_default();
        let mut keys = Vec::new();
        match device.facts.get("partition_number") {
            // A container is shown only some partitions, so counting would give another number.
            Some(&Fact::Integer(number)) if !name.is_empty() && number != *count => {
                keys.push(key(number));
                // The first release counted. That name is right too if the UUID is this one's alone.
                if has_sibling_with_another_uuid(machine, device) {
                    keys.push(key(*count));
                }
            }
            _ => keys.push(key(*count)),
        }
        *count += 1;
        all.push(keys);
    }
    all
}

fn has_sibling_with_another_uuid(machine: &Machine, device: &Device) -> bool {
    let is_sibling = |other: &&Device| other.pci_address == device.pci_address;
    machine.devices.iter().filter(is_sibling).any(|sibling| sibling.uuid != device.uuid)
}

/// Text that is safe in a file's name.
pub fn plain(text: &str) -> String {
    text.chars()
        .take(80)
        .map(|c| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' })
        .collect()
}
