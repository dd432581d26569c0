//! One folder of the KFD topology. Keys come and go between kernels, so each may be missing.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::card::read_number;
use crate::machine::{Device, Platform};
use crate::platform::probe::readings::lost_device;
use crate::platform::probe::report;

/// The `type` of a link that is XGMI, AMD's fast link between GPUs.
const XGMI: u64 = 11;
/// The `heap_type` of the two parts of a GPU's own memory: the public one and the private one.
const DEVICE_HEAPS: [u64; 2] = [1, 2];
/// A `gfx_target_version` has two decimal digits each for the minor version and the stepping, so
/// 90402 is gfx942. These are the ones that can be true.
const PLAUSIBLE_TARGETS: Range<u64> = 10_000..1_000_000;
/// The targets whose cards can be partitioned: gfx940 to the end of gfx9.
const PARTITIONABLE_TARGETS: Range<u64> = 90_400..100_000;
/// KFD lists a modern APU just as it lists a card, so only the architecture tells them apart.
const APUS: &[&str] = &[
    "gfx902", "gfx909", "gfx90c", "gfx1013", "gfx1033", "gfx1035", "gfx1036", "gfx1037", "gfx1103",
    "gfx1150", "gfx1151", "gfx1152", "gfx1153",
];

/// A `properties` file: on each line a key and a number.
type Properties = HashMap<String, u64>;

pub struct Node {
    pub number: u32,
    /// How KFD's other files name a GPU. It is 0 for a CPU.
    pub gpu_id: Option<u64>,
    /// Why its properties could not be read. It then has none.
    error: Option<String>,
    folder: PathBuf,
    properties: Properties,
    /// The numbers of the nodes that it reaches by XGMI, if its links can be read.
    xgmi_peers: Option<Vec<u64>>,
}

impl Node {
    pub fn read(topology: &Path, number: u32) -> io::Result<Self> {
        let folder = topology.join(number.to_string());
        let properties = read_properties(&folder)?;
        if !properties.contains_key("simd_count") {
            return Err(io::Error::other("it has no simd_count"));
        }
        let gpu_id = read_number(&folder.join("gpu_id"));
        let xgmi_peers = read_xgmi_peers(&folder);
        Ok(Self { number, gpu_id, error: None, folder, properties, xgmi_peers })
    }

    /// Holds the place of a node that [`read`](Self::read) failed on.
    pub fn unreadable(topology: &Path, number: u32, error: &io::Error) -> Self {
        let folder = topology.join(number.to_string());
        Self {
            number,
            gpu_id: read_number(&folder.join("gpu_id")),
            error: Some(format!("node {number} cannot be read: {error}")),
            folder,
            properties: Properties::new(),
            xgmi_peers: None,
        }
    }

    /// An unreadable node is taken for a GPU, unless its id says that it is a CPU.
    pub fn is_gpu(&self) -> bool {
        match self.get("simd_count") {
            Some(count) => count > 0,
            None => self.gpu_id != Some(0),
        }
    }

    /// Whether it is the graphics of a Ryzen that ROCm was not made for. It supports those from
    /// gfx1150 on.
    pub fn is_for_graphics(&self) -> bool {
        self.arch().is_some_and(|arch| is_apu(&arch) && !arch.starts_with("gfx115"))
    }

    /// Its file under `/dev`. `None` for a CPU, and for a node that cannot be read.
    pub fn render_device(&self) -> Option<String> {
        if self.get("simd_count")? == 0 {
            return None;
        }
        Some(format!("dri/renderD{}", self.get("drm_render_minor").unwrap_or_default()))
    }

    fn get(&self, key: &str) -> Option<u64> {
        self.properties.get(key).copied()
    }

    fn get_u32(&self, key: &str) -> Option<u32> {
        u32::try_from(self.get(key)?).ok()
    }

    /// `all_nodes` shows how many partitions share this one's card.
    pub fn device(&self, all_nodes: &[Self]) -> Device {
        if let Some(error) = &self.error {
            return lost_device(Platform::Rocm, error);
        }
        let mut device = Device::new(Platform::Rocm);
        device.arch = self.arch();
        device.pci_id = self.pci_id();
        device.pci_address = self.card_address();
        device.memory_mib = self.memory_mib();
        device.units = self.compute_units();
        device.partition = self.partition_mode(all_nodes).map(String::from);
        if let Some(number) = self.partition_number()
            && (number > 0 || device.partition.is_some())
        {
            device.facts.set("partition_number", i64::from(number));
        }
        if let Some(id) = self.get("unique_id")
            && id != 0
        {
            device.uuid = Some(format!("GPU-{id:016x}"));
        }
        if let Some(capability) = self.get_u32("capability") {
            // Bits 22 to 25 hold the ASIC revision.
            device.revision = Some((capability >> 22) & 0xf);
        }
        let has_cpu = self.get("cpu_cores_count").unwrap_or(0) > 0;
        if has_cpu || device.arch.as_deref().is_some_and(is_apu) {
            device.integrated = Some(true);
        }
        device
    }

    /// `None` if sysfs does not tell.
    pub fn is_linked_to(&self, other: &Self) -> Option<bool> {
        if let Some(peers) = &self.xgmi_peers {
            return Some(peers.contains(&u64::from(other.number)));
        }
        // A hive is a set of GPUs that XGMI joins. 0 stands for none.
        let hive = self.get("hive_id")?;
        Some(hive != 0 && other.get("hive_id") == Some(hive))
    }

    fn arch(&self) -> Option<String> {
        let target = self.get("gfx_target_version")?;
        if !PLAUSIBLE_TARGETS.contains(&target) {
            return None;
        }
        Some(arch(target / 10_000, target / 100 % 100, target % 100))
    }

    fn pci_id(&self) -> Option<String> {
        report::pci_id(self.get_u32("vendor_id")?, self.get_u32("device_id")?)
    }

    fn compute_units(&self) -> Option<u32> {
        self.get_u32("simd_count")?.checked_div(self.get_u32("simd_per_cu")?)
    }

    /// `None` if no bank of the GPU's own memory is listed.
    fn memory_mib(&self) -> Option<u32> {
        let mut sizes = Vec::new();
        for bank in read_subfolders(&self.folder.join("mem_banks"))? {
            if let (Some(heap), Some(&size)) = (bank.get("heap_type"), bank.get("size_in_bytes"))
                && DEVICE_HEAPS.contains(heap)
            {
                sizes.push(size);
            }
        }
        report::mib(sizes.into_iter().reduce(u64::saturating_add)?)
    }

    /// The PCI address of the card, which all its partitions share.
    fn card_address(&self) -> Option<String> {
        // From the top: 8 bits of bus, 5 of device and 3 of function.
        let location = self.get_u32("location_id")?;
        let (bus, device) = ((location >> 8) & 0xff, (location >> 3) & 0x1f);
        // A card that has partitions is itself function 0.
        let function = if self.partition_number().is_some() { 0 } else { location & 0x7 };
        let domain = u32::try_from(self.get("domain").unwrap_or(0)).ok()?;
        Some(report::pci_address(domain, bus, device, function))
    }

    /// Its number on its card, which stands where the PCI function would. It is the same in every
    /// container. `None` for a card that cannot be partitioned.
    fn partition_number(&self) -> Option<u32> {
        let location = self.get_u32("location_id")?;
        PARTITIONABLE_TARGETS.contains(&self.get("gfx_target_version")?).then_some(location & 0x7)
    }

    fn shares_card_with(&self, other: &Self) -> bool {
        self.card_address() == other.card_address()
            && self.get("device_id") == other.get("device_id")
    }

    /// Infers the mode from how many nodes share the card, and how many compute dies each has.
    /// Where the card's PCI folder names the mode, that is used instead.
    fn partition_mode(&self, all_nodes: &[Self]) -> Option<&'static str> {
        let partitions = all_nodes.iter().filter(|node| node.shares_card_with(self)).count();
        let dies = self.get("num_xcc")?;
        match (partitions, dies) {
            (0 | 1, _) => None,
            (_, 1) => Some("CPX"),
            (2, 2..=4) => Some("DPX"),
            (3, 2) => Some("TPX"),
            (4, 2) => Some("QPX"),
            _ => None,
        }
    }
}

pub fn is_apu(arch: &str) -> bool {
    APUS.contains(&arch)
}

/// `gfx90a` for 9, 0 and 10.
pub fn arch(major: u64, minor: u64, stepping: u64) -> String {
    format!("gfx{major}{minor:x}{stepping:x}")
}

fn read_xgmi_peers(node_folder: &Path) -> Option<Vec<u64>> {
    let mut peers = Vec::new();
    for link in read_subfolders(&node_folder.join("io_links"))? {
        if link.get("type") == Some(&XGMI)
            && let Some(&peer) = link.get("node_to")
        {
            peers.push(peer);
        }
    }
    Some(peers)
}

/// Reads the `properties` file of a folder, and passes over lines that hold no number.
fn read_properties(folder: &Path) -> io::Result<Properties> {
    let mut properties = Properties::new();
    for line in fs::read_to_string(folder.join("properties"))?.lines() {
        if let Some((key, value)) = line.split_once(' ')
            && let Ok(value) = value.trim().parse()
        {
            properties.insert(key.to_owned(), value);
        }
    }
    Ok(properties)
}

/// The properties of each folder in a folder. Those that cannot be read are left out, since a link to
/// another container's GPU is one of them.
fn read_subfolders(folder: &Path) -> Option<Vec<Properties>> {
    let mut all = Vec::new();
    for entry in fs::read_dir(folder).ok()?.flatten() {
        if let Ok(properties) = read_properties(&entry.path()) {
            all.push(properties);
        }
    }
    Some(all)
}
