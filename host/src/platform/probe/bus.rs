//! The PCI bus, as a second witness to whether a platform is absent or broken.

use std::fs;
use std::path::{Path, PathBuf};

use super::Driver;
use super::report::Report;

/// A display controller or a processing accelerator.
pub struct Function {
    pub vendor: u32,
    /// Class and subclass: 0x0300 is VGA, 0x0302 a 3D controller, 0x1200 an accelerator.
    pub class: u32,
    folder: PathBuf,
}

impl Function {
    pub fn is_at(&self, address: &str) -> bool {
        self.folder.ends_with(address)
    }
}

pub struct Bus(Vec<Function>);

impl Bus {
    pub fn read(root: &Path) -> Self {
        let folders =
            fs::read_dir(root.join("sys/bus/pci/devices")).into_iter().flatten().flatten();
        let functions = folders.map(|entry| entry.path()).filter_map(|folder| {
            let class = Some(hex(&folder.join("class"))? >> 8)
                .filter(|class| [0x03, 0x12].contains(&(class >> 8)))?;
            Some(Function { vendor: hex(&folder.join("vendor"))?, class, folder })
        });
        Self(functions.collect())
    }

    pub fn accelerators(&self, driver: &Driver) -> impl Iterator<Item = &Function> {
        self.0.iter().filter(|function| (driver.is_accelerator)(function))
    }

    /// Adds a fault or a note where the bus has accelerators and the probe found none.
    pub fn witness(&self, driver: &Driver, root: &Path, report: &mut Report) {
        let count = self.accelerators(driver).count();
        if count == 0 || !report.devices.is_empty() || !report.faults.is_empty() {
            return;
        }
        // A working driver whose node is missing was not given to this container, and a device
        // that is bound for pass-through belongs to a virtual machine.
        let has_node = root.join(driver.device_node).exists();
        let is_elsewhere = |function: &Function| match fs::read_link(function.folder.join("driver"))
        {
            Ok(module) => !has_node || module.ends_with("vfio-pci"),
            Err(_) => false,
        };
        let seen = format!("the PCI bus has {count} of its accelerators");
        match &report.idle {
            Some(cause) if !self.accelerators(driver).all(is_elsewhere) => {
                report.faults.push(format!("{cause}, but {seen}"))
            }
            _ if report.notes.is_empty() => {
                report.notes.push(format!("{seen}, but no driver is offered to this process"))
            }
            _ => {}
        }
    }
}

/// Reads a sysfs file such as `0x10de`.
pub fn hex(path: &Path) -> Option<u32> {
    u32::from_str_radix(fs::read_to_string(path).ok()?.trim().trim_start_matches("0x"), 16).ok()
}
