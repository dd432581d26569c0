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
    pub class: u32,
    subclass: u32,
    /// Its folder in sysfs, whose name is its address.
    folder: PathBuf,
}

impl Function {
    /// `None` for a function of another class, or one that cannot be read.
    fn read(folder: PathBuf, classes: &[u32]) -> Option<Self> {
        // The file holds three bytes: the class, the subclass and the programming interface.
        let class_code = read_hex(&folder.join("class"))?;
        let class = class_code >> 16;
        if !classes.contains(&class) {
            return None;
        }
        let vendor = read_hex(&folder.join("vendor"))?;
        Some(Self { vendor, class, subclass: (class_code >> 8) & 0xff, folder })
    }

    pub fn is_at(&self, address: &str) -> bool {
        self.folder.ends_with(address)
    }

    pub fn is_vga(&self) -> bool {
        self.class == DISPLAY_CONTROLLER && self.subclass == VGA
    }

    pub fn address(&self) -> Option<String> {
        Some(self.folder.file_name()?.to_str()?.to_owned())
    }

    pub fn pci_id(&self) -> Option<String> {
        report::pci_id(self.vendor, read_hex(&self.folder.join("device"))?)
    }

    /// The name of the kernel driver that it is bound to. A container sees the host's.
    pub fn bound_driver(&self) -> Option<String> {
        let link = fs::read_link(self.folder.join("driver")).ok()?;
        Some(link.file_name()?.to_str()?.to_owned())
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
        read_hex(&self.folder.join("boot_vga")) == Some(1)
    }
}

/// The functions whose class is [`DISPLAY_CONTROLLER`] or [`ACCELERATOR`].
pub struct Bus {
    functions: Vec<Function>,
}

impl Bus {
    /// Reads sysfs under `root`. A bus that cannot be read has no functions.
    pub fn read(root: &Path) -> Self {
        let mut functions = read_functions(root, &[DISPLAY_CONTROLLER, ACCELERATOR]);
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
}

/// The sysfs folder of the function at this address.
pub fn folder(root: &Path, address: &str) -> PathBuf {
    root.join(FUNCTIONS).join(address)
}

/// Whether the bus has a function of this vendor, class and subclass, which need be no accelerator.
pub fn has_function(root: &Path, vendor: u32, class: u32, subclass: u32) -> bool {
    let of_class = read_functions(root, &[class]);
    of_class.iter().any(|function| function.vendor == vendor && function.subclass == subclass)
}

fn read_functions(root: &Path, classes: &[u32]) -> Vec<Function> {
    let Ok(entries) = fs::read_dir(root.join(FUNCTIONS)) else {
        return Vec::new();
    };
    entries.flatten().filter_map(|entry| Function::read(entry.path(), classes)).collect()
}

/// Reads a sysfs file that holds a number such as `0x10de`.
pub fn read_hex(path: &Path) -> Option<u32> {
    let text = fs::read_to_string(path).ok()?;
    u32::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}
