//! Explains the accelerators that are on the machine and that a driver did not list.
//!
//! A driver that lists nothing may be dead, or this process may have been given nothing. The PCI bus
//! and the device nodes tell which. docs/probes.md has the table.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::Driver;
use super::bus::{Bus, Function};
use super::cause::Cause;
use super::readings::lost_device;
use super::report::Report;
use crate::machine::{Device, Platform};
use crate::platform::vendor;
use crate::sys;

/// Kernel drivers that keep a function for a virtual machine.
const PASS_THROUGH_DRIVERS: &[&str] = &["vfio-pci", "pci-stub"];

/// Whether the probe found one of the vendor's libraries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LibraryState {
    Installed,
    Missing,
    /// The platform needs none, or the probe was told to load none.
    NotLookedFor,
}

/// One platform, as seen from outside its driver.
pub struct Witness<'a> {
    pub platform: Platform,
    pub library: LibraryState,
    pub bus: &'a Bus,
    /// The folder that holds `dev`.
    pub root: &'a Path,
}

impl Witness<'_> {
    /// Adds a fault, a note or broken devices for what the report lacks.
    pub fn explain(&self, report: &mut Report) {
        if !report.faults.is_empty() {
            return;
        }
        let is_listed = |function: &Function| {
            let mut addresses = report.devices.iter().filter_map(|it| it.pci_address.as_ref());
            addresses.any(|address| function.is_at(address))
        };
        let mut unlisted = self.bus.accelerators(self.driver());
        unlisted.retain(|function| !is_listed(function));
        if report.devices.is_empty() {
            self.explain_empty_list(&unlisted, report);
        } else {
            self.explain_short_list(&unlisted, report);
        }
    }

    fn explain_empty_list(&self, on_bus: &[&Function], report: &mut Report) {
        if self.library == LibraryState::Missing
            && let Some(node) = self.given_nodes().first()
        {
            report.faults.push(format!("/dev/{node} is here, but {}", Cause::NoLibraryForNode));
            return;
        }
        if on_bus.is_empty() {
            return;
        }
        let bus_says = format!("the PCI bus has {} of its accelerators", on_bus.len());
        let is_any_ours = on_bus.iter().any(|function| !self.belongs_elsewhere(function));
        let are_all_driverless = on_bus.iter().all(|function| !self.has_vendors_driver(function));
        if let Some(library_says) = &report.idle
            && is_any_ours
        {
            report.faults.push(format!("{library_says}, but {bus_says}"));
        } else if are_all_driverless && on_bus.iter().any(|function| self.lacks_driver(function)) {
            report.faults.push(format!("{bus_says}, but {}", Cause::NoDriverBound));
        } else if report.notes.is_empty() {
            report.notes.push(format!("{bus_says}, but {}", Cause::DriverNotOffered));
        }
    }

    /// A function that is not listed has no number, so its devices go after the others.
    fn explain_short_list(&self, unlisted: &[&Function], report: &mut Report) {
        let devices_on_each = most_at_one_address(&report.devices);
        let is_any_bound = unlisted.iter().any(|function| self.has_vendors_driver(function));
        let should_list_all = is_any_bound && self.should_list_all(report, devices_on_each);
        for function in unlisted {
            let cause = if self.lacks_driver(function) {
                Cause::NoDriverBound
            } else if should_list_all && self.has_vendors_driver(function) {
                Cause::NotListed
            } else {
                continue;
            };
            let address = function.address();
            let place = address.as_deref().unwrap_or_default();
            let error = format!("the PCI bus has an accelerator at {place}, but {cause}");
            // This process was given only some devices, and nobody could have chosen this one.
            if is_any_bound && !should_list_all {
                report.notes.push(error);
                continue;
            }
            let mut device = lost_device(self.platform, error);
            device.pci_id = function.pci_id();
            device.pci_address = address;
            report.devices.extend(std::iter::repeat_n(device, devices_on_each));
        }
    }

    /// Whether this process has a node for every device that the vendor's driver took, and nothing in
    /// the report could account for one that it lacks.
    fn should_list_all(&self, report: &Report, devices_on_each: usize) -> bool {
        let is_any_unplaced = report.devices.iter().any(|device| device.pci_address.is_none());
        if report.is_masked || !report.notes.is_empty() || is_any_unplaced {
            return false;
        }
        let mut bound = self.bus.accelerators(self.driver());
        bound.retain(|function| self.has_vendors_driver(function));
        let given = self.given_nodes().len();
        given >= bound.len() * devices_on_each && given > cards_listed(report) * devices_on_each
    }

    fn driver(&self) -> &'static Driver {
        &vendor(self.platform).driver
    }

    /// Whether it is bound to a driver through which this machine could compute on it.
    fn has_vendors_driver(&self, function: &Function) -> bool {
        function.bound_driver().is_some_and(|name| {
            let name = name.as_str();
            !PASS_THROUGH_DRIVERS.contains(&name) && !self.driver().rivals.contains(&name)
        })
    }

    /// Whether it should have the vendor's driver, and has not. A display, or a card under a rival
    /// driver on a machine without the vendor's library, was never meant to compute.
    fn lacks_driver(&self, function: &Function) -> bool {
        if function.is_virtual() || function.is_boot_display() {
            return false;
        }
        match function.bound_driver() {
            Some(name) => {
                self.library == LibraryState::Installed
                    && self.driver().rivals.contains(&name.as_str())
            }
            None => true,
        }
    }

    /// Whether it is for someone else: a virtual machine, or a job that was given its device node.
    fn belongs_elsewhere(&self, function: &Function) -> bool {
        match function.bound_driver() {
            Some(name) if PASS_THROUGH_DRIVERS.contains(&name.as_str()) => true,
            Some(_) => self.has_vendors_driver(function) && !self.is_given_a_device(),
            None => function.is_virtual(),
        }
    }

    fn is_given_a_device(&self) -> bool {
        match self.driver().node_prefix {
            Some(_) => !self.given_nodes().is_empty(),
            None => self.root.join(self.driver().device_node).exists(),
        }
    }

    /// The nodes of single devices, such as `nvidia0`, that no cgroup keeps from this process.
    fn given_nodes(&self) -> Vec<String> {
        let Some(prefix) = self.driver().node_prefix else {
            return Vec::new();
        };
        let dev = self.root.join("dev");
        let entries = fs::read_dir(&dev).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let is_given = |name: &String| {
            let is_numbered =
                name.strip_prefix(prefix).is_some_and(|rest| rest.parse::<u32>().is_ok());
            is_numbered
                && !sys::can_open(&dev.join(name))
                    .is_err_and(|error| sys::is_denied_by_cgroup(&error))
        };
        names.filter(is_given).sorted().collect()
    }
}

fn cards_listed(report: &Report) -> usize {
    report.devices.iter().map(|device| &device.pci_address).unique().count()
}

/// How many tiles or partitions a function has, going by those that are listed. A MIG instance does
/// not count, since each GPU is divided its own way.
fn most_at_one_address(devices: &[Device]) -> usize {
    let fixed = devices.iter().filter(|device| device.instance.is_none());
    let counts = fixed.filter_map(|device| device.pci_address.as_ref()).counts();
    counts.into_values().max().unwrap_or(1)
}
