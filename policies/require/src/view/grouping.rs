//! Sorts the devices that a test can use into groups of alike ones, and counts them for `total`.

use std::collections::BTreeMap;

use hwpolicy_sdk::{Device, Machine};

use super::{DeviceGroup, GroupKind, is_integrated};
use crate::hardware::Hardware;
use crate::truth::{Bounds, Truth};

/// Give it the devices in visible order.
pub struct Grouping<'a> {
    machine: &'a Machine,
    hardware: &'a Hardware,
    is_leading: bool,
    usable: Vec<Device<'a>>,
    /// By platform.
    totals: BTreeMap<&'a str, Total>,
}

/// The devices of one platform that `total` counts.
#[derive(Clone, Copy, Default)]
struct Total {
    certain: usize,
    /// The certain ones, and those that would count if none were broken.
    possible: usize,
    /// A leading test cannot step over a withheld device, so nothing counts after one.
    is_blocked: bool,
}

impl<'a> Grouping<'a> {
    pub fn new(machine: &'a Machine, hardware: &'a Hardware, is_leading: bool) -> Self {
        Self { machine, hardware, is_leading, usable: Vec::new(), totals: BTreeMap::new() }
    }

    pub fn add(&mut self, device: Device<'a>) {
        self.usable.push(device);
        let total = self.totals.entry(device.platform()).or_default();
        if total.is_blocked {
            return;
        }
        let is_behind_broken = self.is_leading && total.certain < total.possible;
        if !is_behind_broken && !self.hardware.is_broken(device.index()) {
            total.certain += 1;
        }
        total.possible += 1;
    }

    pub fn add_withheld(&mut self, device: Device<'a>) {
        self.totals.entry(device.platform()).or_default().is_blocked = self.is_leading;
    }

    /// The indices of the devices that were added.
    pub fn order(&self) -> Vec<u32> {
        self.usable.iter().map(Device::index).collect()
    }

    /// The groups of devices in the order of their first members, then the CPU, then the faults.
    pub fn groups(&self) -> Vec<DeviceGroup> {
        let mut groups = self.device_groups();
        let stand_in_group = |kind, stand_in: Device<'_>| DeviceGroup {
            members: vec![stand_in.index()],
            ..self.empty_group(kind, stand_in)
        };
        if self.usable.is_empty()
            && let Some(cpu) = self.machine.subjects().last()
        {
            groups.push(stand_in_group(GroupKind::Cpu, cpu));
        }
        for fault in self.machine.faults() {
            groups.push(stand_in_group(GroupKind::Fault, fault));
        }
        groups
    }

    fn device_groups(&self) -> Vec<DeviceGroup> {
        let mut groups = Vec::new();
        let mut positions = BTreeMap::new();
        for &device in &self.usable {
            positions.entry(self.key(device)).or_insert_with(|| {
                groups.push(self.empty_group(GroupKind::Devices, device));
                groups.len() - 1
            });
        }
        // All groups must exist by now, since a broken device may join one that starts after it.
        for &device in &self.usable {
            let own_key = self.key(device);
            let other_keys = match self.hardware.subject(device.index()) {
                Some(subject) => subject.perhaps_alike.as_slice(),
                None => &[],
            };
            for key in other_keys.iter().chain([&own_key]) {
                if let Some(&position) = positions.get(key)
                    && let Some(group) = groups.get_mut(position)
                    && (!group.is_mig || *key == own_key)
                {
                    group.members.push(device.index());
                }
            }
        }
        groups
    }

    /// Devices with the same key are in one group. MIG instances never pair up.
    fn key(&self, device: Device<'_>) -> u32 {
        match self.hardware.subject(device.index()) {
            Some(subject) if !subject.is_mig => subject.first_alike,
            _ => device.index(),
        }
    }

    /// A group for subjects like this one.
    fn empty_group(&self, kind: GroupKind, example: Device<'_>) -> DeviceGroup {
        let platform = example.platform();
        let Total { certain, possible, .. } =
            self.totals.get(platform).copied().unwrap_or_default();
        // A group is judged on the supposition that at least one of its devices is there, and works.
        let total = match kind {
            GroupKind::Devices => Bounds::between(certain.max(1), possible.max(1)),
            GroupKind::Fault => Bounds::exactly(certain + 1),
            GroupKind::Cpu => Bounds::exactly(0),
        };
        let is_platform_faulty = self.machine.faults().any(|fault| fault.platform() == platform);

        // The CPU and integrated GPUs are used only where there is no discrete accelerator, and any
        // fault may be hiding one.
        let is_discrete = kind == GroupKind::Devices && !is_integrated(self.hardware, example);
        let is_doubtful = !is_discrete && self.machine.faults().next().is_some();

        let (label, is_mig) = match self.hardware.subject(example.index()) {
            Some(subject) => (subject.label.clone(), subject.is_mig),
            None => (String::new(), false),
        };
        DeviceGroup {
            kind,
            members: Vec::new(),
            label,
            is_mig,
            total: total.unbounded_if(is_platform_faulty),
            best_possible: if is_doubtful { Truth::Unknown } else { Truth::True },
        }
    }
}
