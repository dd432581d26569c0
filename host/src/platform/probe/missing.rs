//! Explains the accelerators that are on the machine and that a driver did not list.
//!
//! A driver that lists nothing may be dead, or this process may have been given nothing. The PCI bus
//! and the device nodes tell which. docs/probes.md has the table.

use std::iter::repeat_n;
use std::path::Path;

use itertools::Itertools;

use super::Driver;
use super::bus::{Bus, Function};
use super::cause::Cause;
use super::nodes::Nodes;
use super::readings::lost_device;
use super::report::Report;
use crate::machine::{Device, Platform};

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
    pub driver: &'static Driver,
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
        let mut unlisted = self.bus.accelerators(self.driver);
        unlisted.retain(|function| !is_listed(function));
        if report.devices.is_empty() {
            self.explain_empty_list(&unlisted, report);
        } else if !unlisted.is_empty() {
            self.explain_short_list(&unlisted, report);
        }
    }

    fn explain_empty_list(&self, on_bus: &[&Function], report: &mut Report) {
        if self.library == LibraryState::Missing
            && let Some(node) = self.nodes().given().first()
        {
            report.faults.push(format!("/dev/{node} is here, but {}", Cause::NoLibraryForNode));
            return;
        }
        if on_bus.is_empty() {
            return;
        }
        let bus_says = format!("the PCI bus has {} of its accelerators", on_bus.len());
        let bound = self.with_vendors_driver(on_bus);
        // Where some have their driver, all that matters is whether this job was given one of those.
        let is_any_ours = if bound.is_empty() {
            !on_bus.iter().all(|function| is_for_a_virtual_machine(function))
        } else {
            self.nodes().may_reach_any(&bound)
        };
        if let Some(library_says) = &report.idle
            && is_any_ours
        {
            report.faults.push(format!("{library_says}, but {bus_says}"));
        } else if bound.is_empty() && on_bus.iter().any(|function| self.lacks_driver(function)) {
            report.faults.push(format!("{bus_says}, but {}", Cause::NoDriverBound));
        } else if report.notes.is_empty() {
            report.notes.push(format!("{bus_says}, but {}", Cause::DriverNotOffered));
        }
    }

    /// A function that is not listed has no number, so its devices go after the others.
    fn explain_short_list(&self, unlisted: &[&Function], report: &mut Report) {
        let devices_on_each = most_at_one_address(&report.devices);
        let spare_nodes = self.spare_nodes(report, devices_on_each);
        let is_given_all =
            spare_nodes >= self.with_vendors_driver(unlisted).len() * devices_on_each;
        if is_given_all {
            for function in unlisted {
                let cause = if self.lacks_driver(function) {
                    Cause::NoDriverBound
                } else if self.has_vendors_driver(function) {
                    Cause::NotListed
                } else {
                    continue;
                };
                let device = self.stand_in(function, on_bus_but(function, cause), &report.devices);
                report.devices.extend(repeat_n(device, devices_on_each));
            }
            return;
        }
        // This job was given some of the devices that work, so one with no driver is not among its own.
        for function in unlisted.iter().filter(|function| self.lacks_driver(function)) {
            report.notes.push(on_bus_but(function, Cause::NoDriverBound));
        }
        // A node does not say which function it is for, so these devices have no address.
        let error = format!("/dev has a node for it, but {}", Cause::NotListed);
        report.devices.extend(repeat_n(lost_device(self.platform, error), spare_nodes));
    }

    /// A broken device for a function. It is taken to be divided as the listed ones of its model are.
    fn stand_in(&self, function: &Function, error: String, listed: &[Device]) -> Device {
        let pci_id = function.pci_id();
        let alike = listed.iter().find(|other| other.pci_id == pci_id && other.instance.is_none());
        Device {
            partition: alike.and_then(|other| other.partition.clone()),
            pci_address: function.address(),
            pci_id,
            ..lost_device(self.platform, error)
        }
    }

    /// How many more device nodes this process has than the driver lists devices. It is 0 if
    /// something in the report could account for them.
    fn spare_nodes(&self, report: &Report, devices_on_each: usize) -> usize {
        let is_any_unplaced = report.devices.iter().any(|device| device.pci_address.is_none());
        if report.is_masked || !report.notes.is_empty() || is_any_unplaced {
            return 0;
        }
        self.nodes().given().len().saturating_sub(cards_listed(report) * devices_on_each)
    }

    fn nodes(&self) -> Nodes<'_> {
        Nodes { root: self.root, driver: self.driver }
    }

    fn with_vendors_driver<'f>(&self, functions: &[&'f Function]) -> Vec<&'f Function> {
        functions.iter().copied().filter(|function| self.has_vendors_driver(function)).collect()
    }

    /// Whether it is bound to a driver through which this machine could compute on it.
    fn has_vendors_driver(&self, function: &Function) -> bool {
        function.bound_driver().is_some_and(|name| {
            let name = name.as_str();
            !PASS_THROUGH_DRIVERS.contains(&name) && !self.driver.rivals.contains(&name)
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
                    && self.driver.rivals.contains(&name.as_str())
            }
            None => true,
        }
    }
}

fn on_bus_but(function: &Function, cause: Cause) -> String {
    let address = function.address().unwrap_or_default();
    format!("the PCI bus has an accelerator at {address}, but {cause}")
}

fn is_for_a_virtual_machine(function: &Function) -> bool {
    match function.bound_driver() {
        Some(name) => PASS_THROUGH_DRIVERS.contains(&name.as_str()),
        None => function.is_virtual(),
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
