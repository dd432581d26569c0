//! The facts about a machine: what was probed, never what a policy concluded.
//!
//! This is plain data. Nothing here reads a file, a variable or a driver.

mod facts;
#[cfg_attr(in_checkout, path = "../../sdk/src/platforms.rs")]
#[cfg_attr(not(in_checkout), path = "../sdk-src/platforms.rs")]
pub(crate) mod list;
mod names;
mod platform;
mod short_form;
mod snapshot;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Mistake;

pub use facts::{Fact, Facts};
pub(crate) use names::Variable;
pub use platform::{Platform, SitePlatform};
pub(crate) use short_form::Named;

/// Most devices in one machine. The largest real one has about 64.
pub(crate) const MAX_DEVICES: usize = 1024;
/// The longest name, architecture, UUID, partition or fact of a device.
pub(crate) const MAX_TEXT_BYTES: usize = 1024;

/// A machine's accelerators. The default has none. docs/machines.md gives its JSON form.
///
/// Get one from a [`Probe`](crate::Probe), a snapshot or a short form, or build one:
///
/// ```
/// use hwpolicy::{Device, Machine, Platform};
///
/// let mut gpu = Device::new(Platform::Cuda);
/// gpu.name = Some("NVIDIA L4".into());
/// gpu.pci_address = Some("0000:3b:00.0".into());
/// let mut machine = Machine::default();
/// machine.devices.push(gpu);
/// assert_eq!(machine.select("0000:3B:00.0"), [0]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, JsonSchema)]
#[non_exhaustive]
#[schemars(with = "snapshot::Snapshot", description = "A machine's accelerators.")]
pub struct Machine {
    /// All that the process may open, hidden ones too, in each runtime's own order.
    pub devices: Vec<Device>,
    /// The visibility variables.
    pub env: BTreeMap<String, String>,
    /// Each platform's driver version.
    pub driver: BTreeMap<Platform, String>,
    /// Drivers that are present and do not work.
    pub faults: Vec<Fault>,
    /// What is worth knowing and changes no verdict, such as a GPU with no driver.
    pub notes: Vec<String>,
    /// What is known of the host itself, such as `cpu_arch` and `ram_mib`.
    pub facts: Facts,
    /// The visibility variable of each platform that a site added.
    pub(crate) variables: BTreeMap<Platform, Variable>,
}

impl Machine {
    /// Our own platforms, and then any others that it mentions.
    pub(crate) fn platforms(&self) -> Vec<Platform> {
        let mut platforms = BTreeSet::from_iter(Platform::ALL.iter().copied());
        platforms.extend(self.devices.iter().map(|device| device.platform));
        platforms.extend(self.faults.iter().map(|fault| fault.platform));
        platforms.extend(self.driver.keys().chain(self.variables.keys()));
        platforms.into_iter().collect()
    }

    /// The indices of the devices that an index, a UUID or a PCI address stands for. A GPU's UUID or
    /// address stands for all its partitions.
    pub fn select(&self, id: &str) -> Vec<u32> {
        let mut indices = Vec::new();
        for (index, device) in (0..).zip(&self.devices) {
            if id.parse() == Ok(index) || device.is_known_as(id) {
                indices.push(index);
            }
        }
        indices
    }

    /// Refuses an index that no device has.
    pub(crate) fn check_index(&self, index: u32) -> Result<(), Mistake> {
        let count = self.devices.len();
        if index as usize >= count {
            return Err(Mistake::new(format!(
                "there is no device {index}; the machine has {count}"
            )));
        }
        Ok(())
    }

    /// The indices of one platform's devices, hidden ones too, in ascending order.
    pub(crate) fn indices_of(&self, platform: Platform) -> Vec<u32> {
        let mut indices = Vec::new();
        for (index, device) in (0..).zip(&self.devices) {
            if device.platform == platform {
                indices.push(index);
            }
        }
        indices
    }

    /// The devices with these indices.
    pub(crate) fn devices_at(&self, indices: &[u32]) -> Vec<&Device> {
        indices.iter().filter_map(|&index| self.devices.get(index as usize)).collect()
    }
}

/// A driver that is present and does not work. It stands for any number of unknown devices.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[schemars(rename = "fault")]
pub struct Fault {
    /// Whose driver it is.
    pub platform: Platform,
    /// What went wrong.
    #[serde(default)]
    pub message: String,
}

impl Fault {
    /// A fault of this platform's driver.
    pub fn new(platform: Platform, message: impl Into<String>) -> Self {
        Self { platform, message: message.into() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "the {} probe failed: {}", self.platform, self.message)
    }
}

/// Declares [`Device`] from a list of its keys. Each becomes an `Option`, and is left out of JSON
/// when it is unknown.
macro_rules! device {
    ($($(#[$attribute:meta])+ $key:ident: $type:ty,)+) => {
        /// One accelerator, MIG instance, partition or tile. `None` is unknown.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        #[schemars(rename = "device")]
        pub struct Device {
            /// Whose runtime drives it.
            pub platform: Platform,
            $($(#[$attribute])+ #[serde(skip_serializing_if = "Option::is_none")] pub $key: Option<$type>,)+
            /// Its health, its use and the like, such as `recovery_action` and `processes`.
            #[serde(default, skip_serializing_if = "Facts::is_empty")]
            pub facts: Facts,
        }

        impl Device {
            /// A device of which nothing else is known.
            pub fn new(platform: Platform) -> Self {
                Self { platform, $($key: None,)+ facts: Facts::default() }
            }
        }
    };
}

device! {
    /// As the driver gives it.
    #[schemars(length(max = MAX_TEXT_BYTES))]
    name: String,
    /// The architecture that the runtime runs code for: `sm_90`, `gfx942:xnack-`.
    #[schemars(length(max = MAX_TEXT_BYTES))]
    arch: String,
    /// The chip's own architecture, where `HSA_OVERRIDE_GFX_VERSION` makes `arch` another.
    hardware_arch: String,
    /// As visibility variables spell it.
    #[schemars(length(max = MAX_TEXT_BYTES))]
    uuid: String,
    /// Vendor and device, in hex: `10de:2330`.
    #[schemars(pattern("^[0-9a-fA-F]{4}:[0-9a-fA-F]{4}$"))]
    pci_id: String,
    /// Two hex digits. It tells apart AMD models that share an id.
    #[schemars(pattern("^[0-9a-fA-F]{2}$"))]
    pci_revision: String,
    /// Of the card: `0000:3b:00.0`. Its partitions and tiles share it.
    pci_address: String,
    /// Total memory.
    memory_mib: u32,
    /// Free memory when it was probed.
    free_memory_mib: u32,
    /// SMs, CUs (never WGPs) or EUs.
    units: u32,
    /// The multiple that a group of units must be.
    #[schemars(range(min = 1))]
    unit_alignment: u32,
    /// The smallest group of units.
    min_units: u32,
    /// The ASIC revision.
    revision: u32,
    /// Whether it is part of the CPU's package. `None` is no.
    integrated: bool,
    /// A MIG profile (`3g.40gb`, or `MIG` if unnamed) or an AMD mode (`CPX`). `None` and `SPX` are whole.
    #[schemars(length(max = MAX_TEXT_BYTES))]
    partition: String,
    /// The UUID of a MIG instance's GPU.
    parent: String,
    /// A MIG instance's GPU instance and compute instance: `1/0`.
    instance: String,
    /// The indices of the devices reached by NVLink, XGMI or the like. Links are symmetric.
    links: Vec<u32>,
}

impl Device {
    /// Whether `id` is its UUID, its GPU's UUID or its PCI address, in any letter case.
    fn is_known_as(&self, id: &str) -> bool {
        let ids = [&self.uuid, &self.parent, &self.pci_address];
        ids.into_iter().flatten().any(|known| known.eq_ignore_ascii_case(id))
    }
}
