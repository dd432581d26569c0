//! The PCI bus. When a probe finds no device, the bus tells whether there is none or the driver is
//! broken.

use std::fs;
use std::path::{Path, PathBuf};

use super::Driver;
use super::cause::Cause;
use super::report::Report;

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

    /// Whether it works, but for someone else. It does if it is bound for pass-through to a virtual
    /// machine, or if it has a driver whose device node was not given to this container.
    fn belongs_elsewhere(&self, has_device_node: bool) -> bool {
        match fs::read_link(self.folder.join("driver")) {
            Ok(module) => !has_device_node || module.ends_with("vfio-pci"),
            Err(_) => false,
        }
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
        Self { functions }
    }

    pub fn accelerators(&self, driver: &Driver) -> Vec<&Function> {
        self.functions.iter().filter(|function| (driver.is_accelerator)(function)).collect()
    }

    /// Adds a fault or a note if the bus has accelerators and the probe found none.
    pub fn explain_missing_devices(&self, driver: &Driver, root: &Path, report: &mut Report) {
        let accelerators = self.accelerators(driver);
        if accelerators.is_empty() || !report.devices.is_empty() || !report.faults.is_empty() {
            return;
        }
        let has_device_node = root.join(driver.device_node).exists();
        let all_belong_elsewhere =
            accelerators.iter().all(|function| function.belongs_elsewhere(has_device_node));
        let on_bus = format!("the PCI bus has {} of its accelerators", accelerators.len());
        if let Some(library_says) = &report.idle
            && !all_belong_elsewhere
        {
            report.faults.push(format!("{library_says}, but {on_bus}"));
        } else if report.notes.is_empty() {
            report.notes.push(format!("{on_bus}, but {}", Cause::DriverNotOffered));
        }
    }
}

/// Reads a sysfs file that holds a number such as `0x10de`.
pub fn read_hex(path: &Path) -> Option<u32> {
    let text = fs::read_to_string(path).ok()?;
    u32::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}
