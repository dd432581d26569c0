//! What the card's PCI folder adds to a KFD node.

use std::fs;
use std::path::Path;

use crate::machine::Device;
use crate::platform::probe::{bus, report};

/// libdrm's table of names, by device id and revision.
pub struct Names(String);

impl Names {
    pub fn read(root: &Path) -> Self {
        let paths = ["opt/amdgpu/share/libdrm/amdgpu.ids", "usr/share/libdrm/amdgpu.ids"];
        Self(
            paths
                .iter()
                .find_map(|path| fs::read_to_string(root.join(path)).ok())
                .unwrap_or_default(),
        )
    }

    fn find(&self, device: &Device) -> Option<String> {
        let wanted = [device.pci_id.as_ref()?.split_once(':')?.1, device.pci_revision.as_ref()?];
        self.0.lines().find_map(|line| {
            let mut cells = line.splitn(3, ',').map(str::trim);
            let matches = wanted
                .iter()
                .all(|wanted| cells.next().is_some_and(|cell| cell.eq_ignore_ascii_case(wanted)));
            cells.next().filter(|_| matches).map(String::from)
        })
    }
}

pub fn complete(device: &mut Device, root: &Path, names: &Names) {
    let Some(address) = &device.pci_address else { return };
    let folder = root.join("sys/bus/pci/devices").join(address);
    device.pci_revision =
        bus::hex(&folder.join("revision")).map(|revision| format!("{:02x}", revision & 0xff));
    device.name = names.find(device).or_else(|| line(&folder.join("product_name")));
    if let Some(mode) =
        line(&folder.join("current_compute_partition")).filter(|mode| mode.ends_with("PX"))
    {
        device.partition = Some(mode).filter(|mode| mode != "SPX");
    }
    // These files count the whole card, and only an APU's small reserved part.
    if device.partition.is_none() && device.integrated.is_none() {
        let bytes = |file| line(&folder.join(file))?.parse::<u64>().ok();
        let both = bytes("mem_info_vram_total").zip(bytes("mem_info_vram_used"));
        device.free_memory_mib =
            both.and_then(|(total, used)| report::mib(total.saturating_sub(used)));
    }
}

pub fn line(path: &Path) -> Option<String> {
    Some(format!("{:.200}", fs::read_to_string(path).ok()?.trim())).filter(|line| !line.is_empty())
}
