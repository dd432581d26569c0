//! The facts that a card's PCI folder has and its KFD node lacks.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::usage::GpuUsage;
use crate::machine::Device;
use crate::platform::probe::bus::{self, read_line};
use crate::platform::probe::report;

/// libdrm's table of model names. A row is a device id, a revision and a name, with commas between.
pub struct Names {
    table: String,
}

impl Names {
    /// Prefers the table of AMD's own packages to the distribution's. Without either it is empty.
    pub fn read(root: &Path) -> Self {
        for path in ["opt/amdgpu/share/libdrm/amdgpu.ids", "usr/share/libdrm/amdgpu.ids"] {
            if let Ok(table) = fs::read_to_string(root.join(path)) {
                return Self { table };
            }
        }
        Self { table: String::new() }
    }

    fn name_of(&self, device: &Device) -> Option<String> {
        let (_vendor_id, device_id) = device.pci_id.as_ref()?.split_once(':')?;
        let revision = device.pci_revision.as_ref()?;
        for row in self.table.lines() {
            let cells = row.splitn(3, ',').map(str::trim);
            if let Some((listed_id, listed_revision, name)) = cells.collect_tuple()
                && listed_id.eq_ignore_ascii_case(device_id)
                && listed_revision.eq_ignore_ascii_case(revision)
            {
                return Some(name.to_owned());
            }
        }
        None
    }
}

/// Adds the name, the PCI revision, the partition modes and the free memory.
pub fn add_facts(device: &mut Device, root: &Path, names: &Names, usage: Option<GpuUsage>) {
    let Some(address) = &device.pci_address else {
        return;
    };
    let folder = bus::folder(root, address);
    if let Some(revision) = bus::read_hex(&folder.join("revision")) {
        device.pci_revision = Some(format!("{:02x}", revision & 0xff));
    }
    device.name = names.name_of(device).or_else(|| read_line(&folder.join("product_name")));
    if let Some(mode) = read_line(&folder.join("current_compute_partition"))
        && mode.ends_with("PX")
    {
        // SPX is the mode of a card that is not partitioned.
        device.partition = if mode == "SPX" { None } else { Some(mode) };
    }
    device.facts.set_known("memory_modes", read_line(&folder.join("available_memory_partition")));
    // The files count the whole card's memory, and of an APU's only the small reserved part.
    if device.partition.is_none() && device.integrated.is_none() {
        device.free_memory_mib = free_memory_mib(device, &folder, usage);
    }
}

fn free_memory_mib(device: &Device, folder: &Path, usage: Option<GpuUsage>) -> Option<u32> {
    let total = read_number(&folder.join("mem_info_vram_total"))?;
    // An MI300A shares its memory with its CPU, and only KFD counts it.
    if total == 0 {
        return Some(device.memory_mib?.saturating_sub(report::mib(usage?.bytes)?));
    }
    let used = read_number(&folder.join("mem_info_vram_used"))?;
    report::mib(total.saturating_sub(used))
}

/// Reads a sysfs file that holds a decimal number.
pub fn read_number(path: &Path) -> Option<u64> {
    read_line(path)?.parse().ok()
}
