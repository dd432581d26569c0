//! One folder of the KFD topology. Keys come and go between kernels, so each may be missing.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::machine::{Device, Platform};
use crate::platform::probe::report;

const XGMI: u64 = 11;
/// Heap types: the frame buffer's public and private parts.
const DEVICE_HEAPS: [u64; 2] = [1, 2];
/// KFD lists a modern APU as it does a card, so only its target version tells.
const APUS: &[&str] = &[
    "gfx902", "gfx909", "gfx90c", "gfx1013", "gfx1033", "gfx1035", "gfx1036", "gfx1037", "gfx1103",
    "gfx1150", "gfx1151", "gfx1152", "gfx1153",
];

type Properties = HashMap<String, u64>;

pub struct Node {
    pub number: u32,
    folder: PathBuf,
    properties: Properties,
    /// The nodes reached by XGMI, if the links can be read.
    xgmi: Option<Vec<u64>>,
}

impl Node {
    pub fn read(topology: &Path, number: u32) -> io::Result<Self> {
        let folder = topology.join(number.to_string());
        let properties = properties(&folder)?;
        let to_node = |link: Properties| {
            link.get("node_to").copied().filter(|_| link.get("type") == Some(&XGMI))
        };
        let xgmi = children(&folder.join("io_links"))
            .map(|links| links.into_iter().filter_map(to_node).collect());
        Ok(Self { number, folder, properties, xgmi })
    }

    pub fn get(&self, key: &str) -> Option<u64> {
        self.properties.get(key).copied()
    }

    /// `all` is every GPU node, among which are this one's sibling partitions.
    pub fn device(&self, all: &[Self]) -> Device {
        let small = |key| u32::try_from(self.get(key)?).ok();
        let target =
            self.get("gfx_target_version").filter(|target| (10_000..1_000_000).contains(target));
        let mut device = Device::new(Platform::Rocm);
        device.arch = target.map(|target| arch(target / 10_000, target / 100 % 100, target % 100));
        device.uuid =
            self.get("unique_id").filter(|&id| id != 0).map(|id| format!("GPU-{id:016x}"));
        device.pci_id = small("vendor_id")
            .zip(small("device_id"))
            .and_then(|(vendor, own)| report::pci_id(vendor, own));
        device.pci_address = self.card_address();
        device.memory_mib = self.memory().and_then(report::mib);
        device.units = small("simd_count")
            .zip(small("simd_per_cu"))
            .and_then(|(simds, each)| simds.checked_div(each));
        device.revision = small("capability").map(|capability| capability >> 22 & 15);
        let has_cpu = self.get("cpu_cores_count") > Some(0);
        device.integrated = (has_cpu || device.arch.as_deref().is_some_and(is_apu)).then_some(true);
        device.partition = self.partition_mode(all).map(String::from);
        device
    }

    pub fn is_linked_to(&self, other: &Self) -> Option<bool> {
        match &self.xgmi {
            Some(nodes) => Some(nodes.contains(&other.number.into())),
            None => self.get("hive_id").map(|hive| hive != 0 && other.get("hive_id") == Some(hive)),
        }
    }

    fn memory(&self) -> Option<u64> {
        let banks = children(&self.folder.join("mem_banks"))?;
        let own = banks
            .iter()
            .filter(|bank| bank.get("heap_type").is_some_and(|heap| DEVICE_HEAPS.contains(heap)));
        own.filter_map(|bank| bank.get("size_in_bytes").copied()).reduce(u64::saturating_add)
    }

    /// A partition has its number in the function bits, which are 0 for the card itself.
    fn card_address(&self) -> Option<String> {
        let location = u32::try_from(self.get("location_id")?).ok()?;
        let can_partition = self
            .get("gfx_target_version")
            .is_some_and(|target| (90_400..100_000).contains(&target));
        let function = if can_partition { 0 } else { location & 7 };
        let domain = self.get("domain").unwrap_or(0).try_into().ok()?;
        Some(report::pci_address(domain, location >> 8 & 0xff, location >> 3 & 0x1f, function))
    }

    /// From how many nodes share the card. The card's own file outranks this.
    fn partition_mode(&self, all: &[Self]) -> Option<&'static str> {
        let card = |node: &Self| (node.card_address(), node.get("device_id"));
        let siblings = all.iter().filter(|node| card(node) == card(self)).count();
        match (self.get("num_xcc")?, siblings) {
            (_, 0 | 1) => None,
            (1, _) => Some("CPX"),
            (2..=4, 2) => Some("DPX"),
            (2, 3) => Some("TPX"),
            (2, 4) => Some("QPX"),
            _ => None,
        }
    }
}

pub fn is_apu(arch: &str) -> bool {
    APUS.contains(&arch)
}

pub fn arch(major: u64, minor: u64, step: u64) -> String {
    format!("gfx{major}{minor:x}{step:x}")
}

fn properties(folder: &Path) -> io::Result<Properties> {
    let text = fs::read_to_string(folder.join("properties"))?;
    let pairs = text.lines().filter_map(|line| line.split_once(' '));
    Ok(pairs.filter_map(|(key, value)| Some((key.into(), value.trim().parse().ok()?))).collect())
}

/// The properties of each folder in a folder. A link to another container's GPU cannot be read.
fn children(folder: &Path) -> Option<Vec<Properties>> {
    Some(
        fs::read_dir(folder)
            .ok()?
            .flatten()
            .filter_map(|entry| properties(&entry.path()).ok())
            .collect(),
    )
}
