//! The accelerators on the PCI bus, and the kernel module that each is bound to.

use std::fs;
use std::path::{Path, PathBuf};

use super::Driver;
use super::report;

/// The PCI class of every kind of display controller, with or without an output.
pub const DISPLAY_CONTROLLER: u32 = 0x03;
/// The PCI class of a processing accelerator.
pub const ACCELERATOR: u32 = 0x12;
/// The subclass of a display controller that can drive a screen.
const VGA: u32 = 0x00;

/// A PCI function whose class is [`DISPLAY_CONTROLLER`] or [`ACCELERATOR`].
pub struct Function {
    pub vendor: u32,
    pub class: u32,
    subclass: u32,
    /// Its folder in sysfs, whose name is its address.
    folder: PathBuf,
}

impl Function {
    /// `None` for a function of another class, or one that cannot be read.
    fn read(folder: PathBuf) -> Option<Self> {
        // The file holds three bytes: the class, the subclass and the programming interface.
        let class_code = read_hex(&folder.join("class"))?;
        let class = class_code >> 16;
        if class != DISPLAY_CONTROLLER && class != ACCELERATOR {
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

    /// Whether it is a share of another function, made for a virtual machine.
    pub fn is_virtual(&self) -> bool {
        self.folder.join("physfn").is_symlink()
    }

    /// Whether the machine started with its screen on it.
    pub fn is_boot_display(&self) -> bool {
        read_hex(&self.folder.join("boot_vga")) == Some(1)
    }
}

pub struct Bus {
    functions: Vec<Function>,
}

impl Bus {
    /// Reads sysfs under `root`. A bus that cannot be read has no functions.
    pub fn read(root: &Path) -> Self {
        let mut functions = Vec::new();
        if let Ok(entries) = fs::read_dir(root.join("sys/bus/pci/devices")) {
            for entry in entries.flatten() {
                if let Some(function) = Function::read(entry.path()) {
                    functions.push(function);
                }
            }
        }
        functions.sort_by(|a, b| a.folder.cmp(&b.folder));
        Self { functions }
    }

    pub fn accelerators(&self, driver: &Driver) -> Vec<&Function> {
        self.functions.iter().filter(|function| (driver.is_accelerator)(function)).collect()
    }
}

/// Reads a sysfs file that holds a number such as `0x10de`.
pub fn read_hex(path: &Path) -> Option<u32> {
    let text = fs::read_to_string(path).ok()?;
    u32::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}
