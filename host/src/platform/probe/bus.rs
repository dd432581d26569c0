//! The accelerators on the PCI bus, and the kernel module that each is bound to.

use std::fs;
use std::path::{Path, PathBuf};

use super::Driver;
use super::report;

const FUNCTIONS: &str = "sys/bus/pci/devices";
/// The PCI class of every kind of display controller, with or without an output.
pub const DISPLAY_CONTROLLER: u32 = 0x03;
/// The PCI class of a processing accelerator.
pub const ACCELERATOR: u32 = 0x12;
/// The subclass of a display controller that can drive a screen.
const VGA: u32 = 0x00;

/// A PCI function.
pub struct Function {
    pub vendor: u32,
    /// Its folder in sysfs, whose name is its address.
    folder: PathBuf,
}

impl Function {
    /// The number in one of its files, such as `device`.
    pub fn number(&self, file: &str) -> Option<u32> {
        read_hex(&self.folder.join(file))
    }

    pub fn class(&self) -> Option<u32> {
        self.class_and_subclass().map(|(class, _)| class)
    }

    fn class_and_subclass(&self) -> Option<(u32, u32)> {
        // The file holds three bytes: the class, the subclass and the programming interface.
        let code = self.number("class")?;
        Some((code >> 16, (code >> 8) & 0xff))
    }

    pub fn displays_or_computes(&self) -> bool {
        matches!(self.class(), Some(DISPLAY_CONTROLLER | ACCELERATOR))
    }

    pub fn is_at(&self, address: &str) -> bool {
        self.folder.ends_with(address)
    }

    pub fn is_vga(&self) -> bool {
        self.class_and_subclass() == Some((DISPLAY_CONTROLLER, VGA))
    }

    pub fn address(&self) -> Option<String> {
        Some(self.folder.file_name()?.to_str()?.to_owned())
    }

    pub fn pci_id(&self) -> Option<String> {
        report::pci_id(self.vendor, self.number("device")?)
    }

    /// The name of the kernel driver that it is bound to. A container sees the host's.
    pub fn bound_driver(&self) -> Option<String> {
        self.name_linked_as("driver")
    }

    pub fn iommu_group(&self) -> Option<u32> {
        self.name_linked_as("iommu_group")?.parse().ok()
    }

    fn name_linked_as(&self, link: &str) -> Option<String> {
        let target = fs::read_link(self.folder.join(link)).ok()?;
        Some(target.file_name()?.to_str()?.to_owned())
    }

    /// The name of its node under `/dev/dri`, such as `renderD128`.
    pub fn render_node(&self) -> Option<String> {
        let entries = fs::read_dir(self.folder.join("drm")).ok()?.flatten();
        let mut names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.find(|name| name.starts_with("renderD"))
    }

    /// Whether it is a share of another function, made for a virtual machine.
    pub fn is_virtual(&self) -> bool {
        self.folder.join("physfn").is_symlink()
    }

    /// Whether the machine started with its screen on it.
    pub fn is_boot_display(&self) -> bool {
        self.number("boot_vga") == Some(1)
    }
}

/// Every function, by address. A TPU's class does not say what it is, so none is left out for its class.
pub struct Bus {
    functions: Vec<Function>,
}

impl Bus {
    /// Reads sysfs under `root`. A bus that cannot be read has no functions.
    pub fn read(root: &Path) -> Self {
        let mut functions = Vec::new();
        for entry in fs::read_dir(root.join(FUNCTIONS)).into_iter().flatten().flatten() {
            let folder = entry.path();
            if let Some(vendor) = read_hex(&folder.join("vendor")) {
                functions.push(Function { vendor, folder });
            }
        }
        functions.sort_by(|a, b| a.folder.cmp(&b.folder));
        Self { functions }
    }

    /// The NUMA node that is nearest to the function at this address. `None` where sysfs gives -1.
    pub fn numa_node(&self, address: &str) -> Option<i64> {
        let function = self.functions.iter().find(|function| function.is_at(address))?;
        let text = fs::read_to_string(function.folder.join("numa_node")).ok()?;
        text.trim().parse::<u32>().ok().map(i64::from)
    }

    pub fn accelerators(&self, driver: &Driver) -> Vec<&Function> {
        self.functions.iter().filter(|function| (driver.is_accelerator)(function)).collect()
    }

    /// Whether it has a function of this vendor, class and subclass, which need be no accelerator.
    pub fn has_function(&self, vendor: u32, class: u32, subclass: u32) -> bool {
        let mut of_vendor = self.functions.iter().filter(|function| function.vendor == vendor);
        of_vendor.any(|function| function.class_and_subclass() == Some((class, subclass)))
    }
}

/// The sysfs folder of the function at this address.
pub fn folder(root: &Path, address: &str) -> PathBuf {
    root.join(FUNCTIONS).join(address)
}

/// Reads a sysfs file that holds a number such as `0x10de`.
pub fn read_hex(path: &Path) -> Option<u32> {
    let text = fs::read_to_string(path).ok()?;
    u32::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}

/// At most 200 characters of a sysfs file, trimmed. `None` if it is empty or cannot be read.
pub fn read_line(path: &Path) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let line = text.trim();
    if line.is_empty() { None } else { Some(format!("{line:.200}")) }
}
