//! The machine as one test sees it: the devices that it can use, in groups of alike ones.

use std::collections::BTreeMap;

use hwpolicy_sdk::{Device, Machine, Test};

use crate::hardware::{Hardware, Subject};
use crate::truth::{Bounds, Truth};

/// A reason tells of at most this many faults, and this many causes for leaving devices out.
const MAX_FAULTS_TOLD: usize = 5;
const MAX_CAUSES_TOLD: usize = 8;

/// What a requirement is judged against.
pub struct View {
    pub groups: Vec<DeviceGroup>,
    /// Whether a device counts only if all before it in its group do.
    pub is_leading: bool,
    /// The devices that the test can use, in visible order.
    pub order: Vec<u32>,
    /// For reasons: what was left out, as in ` (6 more hidden by CUDA_VISIBLE_DEVICES)`.
    pub left_out: String,
    /// For reasons: what is broken, as in `; the cuda probe failed: …`.
    pub faults: String,
}

/// Devices that can meet a requirement together.
pub struct DeviceGroup {
    pub kind: GroupKind,
    /// Subject indices, in visible order. The group of a fault or of the CPU holds its stand-in.
    pub members: Vec<u32>,
    /// What a reason calls each member.
    pub label: String,
    pub is_mig: bool,
    /// The value of `total`: the usable devices of the group's platform, alike or not.
    pub total: Bounds,
    /// The most that a match on this group can be: `Unknown` where a fault makes any match doubtful.
    pub best_possible: Truth,
}

#[derive(Clone, Copy, PartialEq)]
pub enum GroupKind {
    /// Alike accelerators.
    Devices,
    /// Whatever a broken driver hides: any number of unknown devices, perhaps none.
    Fault,
    /// It is judged only when there is no accelerator to use.
    Cpu,
}

impl View {
    pub fn new(machine: &Machine, hardware: &Hardware, test: &Test) -> Self {
        let mut left_out = LeftOut::default();
        for device in machine.devices() {
            if let Some(cause) = device.hidden_by() {
                left_out.add(format!("hidden by {cause}"));
            }
        }
        let mut visible: Vec<Device<'_>> = machine.visible().collect();
        if let Some(among) = test.among() {
            visible.retain(|device| among.contains(&device.index()));
        }

        // A withheld GPU is still visible, so an integrated one does not step into its place.
        let has_discrete = visible.iter().any(|&device| !is_integrated(hardware, device));
        let mut usable = Vec::new();
        let mut totals = BTreeMap::new();
        // A leading test cannot step over a withheld device, so `total` ends at the first one.
        let mut blocked_platforms = Vec::new();
        for &device in &visible {
            let refusal = test.withheld().iter().find(|refusal| refusal.device == device.index());
            if let Some(refusal) = refusal {
                left_out.add(format!("withheld by {}", refusal.reason));
                if test.is_leading() {
                    blocked_platforms.push(device.platform());
                }
            } else if has_discrete && is_integrated(hardware, device) {
                left_out.add("left out as integrated".into());
            } else {
                usable.push(device);
                if !blocked_platforms.contains(&device.platform()) {
                    *totals.entry(device.platform()).or_insert(0) += 1;
                }
            }
        }

        let mut groups = Grouping { machine, hardware, usable: &usable, totals }.groups();
        if test.is_leading() {
            keep_leading(&mut groups, &visible, &mut left_out);
        }
        Self {
            groups,
            is_leading: test.is_leading(),
            order: usable.iter().map(Device::index).collect(),
            left_out: left_out.clause(!usable.is_empty()),
            faults: fault_clauses(machine),
        }
    }

    /// The groups of real devices.
    pub fn device_groups(&self) -> impl Iterator<Item = &DeviceGroup> {
        self.groups.iter().filter(|group| group.kind == GroupKind::Devices)
    }
}

/// Sorts the devices that a test can use into groups.
struct Grouping<'a> {
    machine: &'a Machine,
    hardware: &'a Hardware,
    usable: &'a [Device<'a>],
    /// By platform, the devices that `total` counts.
    totals: BTreeMap<&'a str, usize>,
}

impl Grouping<'_> {
    /// The groups of devices in the order of their first members, then the CPU, then the faults.
    fn groups(&self) -> Vec<DeviceGroup> {
        let mut groups: Vec<DeviceGroup> = Vec::new();
        let mut positions = BTreeMap::new();
        for &device in self.usable {
            // MIG instances never pair up, so each is a group of its own.
            let key = match subject(self.hardware, device) {
                Some(subject) if !subject.is_mig => subject.first_alike,
                _ => device.index(),
            };
            let position = *positions.entry(key).or_insert(groups.len());
            match groups.get_mut(position) {
                Some(group) => group.members.push(device.index()),
                None => groups.push(self.start_group(GroupKind::Devices, device)),
            }
        }
        if self.usable.is_empty()
            && let Some(cpu) = self.machine.subjects().last()
        {
            groups.push(self.start_group(GroupKind::Cpu, cpu));
        }
        for fault in self.machine.faults() {
            groups.push(self.start_group(GroupKind::Fault, fault));
        }
        groups
    }

    fn start_group(&self, kind: GroupKind, first: Device<'_>) -> DeviceGroup {
        let platform = first.platform();
        let mut total = self.totals.get(platform).copied().unwrap_or(0);
        if kind == GroupKind::Fault {
            // This group is judged on the supposition that the fault hides at least one device.
            total += 1;
        }
        let is_platform_faulty = self.machine.faults().any(|fault| fault.platform() == platform);

        // The CPU and integrated GPUs are used only where there is no discrete accelerator, and any
        // fault may be hiding one.
        let is_discrete = kind == GroupKind::Devices && !is_integrated(self.hardware, first);
        let is_doubtful = !is_discrete && self.machine.faults().next().is_some();

        let (label, is_mig) = match subject(self.hardware, first) {
            Some(subject) => (subject.label.clone(), subject.is_mig),
            None => (String::new(), false),
        };
        DeviceGroup {
            kind,
            members: vec![first.index()],
            label,
            is_mig,
            total: Bounds::exactly(total).unbounded_if(is_platform_faulty),
            best_possible: if is_doubtful { Truth::Unknown } else { Truth::True },
        }
    }
}

fn subject<'a>(hardware: &'a Hardware, device: Device<'_>) -> Option<&'a Subject> {
    hardware.subjects.get(device.index() as usize)
}

fn is_integrated(hardware: &Hardware, device: Device<'_>) -> bool {
    subject(hardware, device).is_some_and(|subject| subject.is_integrated)
}

/// Cuts each group down to the devices that a leading test would reach, and drops it if none is left.
fn keep_leading(groups: &mut Vec<DeviceGroup>, visible: &[Device<'_>], left_out: &mut LeftOut) {
    for group in groups.iter_mut() {
        if group.kind == GroupKind::Devices {
            let reached = leading_count(&group.members, visible);
            for _ in group.members.split_off(reached) {
                left_out.add("behind a different device, which the test would use first".into());
            }
        }
    }
    groups.retain(|group| !group.members.is_empty());
}

/// How many of their platform's visible devices, from the first one on, are these members.
fn leading_count(members: &[u32], visible: &[Device<'_>]) -> usize {
    let Some(first) = visible.iter().find(|device| members.first() == Some(&device.index())) else {
        return 0;
    };
    let of_platform = visible.iter().filter(|device| device.platform() == first.platform());
    of_platform.zip(members).take_while(|(device, member)| device.index() == **member).count()
}

fn fault_clauses(machine: &Machine) -> String {
    let mut clauses = String::new();
    for fault in machine.faults().take(MAX_FAULTS_TOLD) {
        let message = fault.fault().unwrap_or_default();
        clauses += &format!("; the {} probe failed: {message:.300}", fault.platform());
    }
    clauses
}

/// How many devices were left out for each cause, in the order that the causes were met.
#[derive(Default)]
struct LeftOut {
    counts: Vec<(String, usize)>,
}

impl LeftOut {
    fn add(&mut self, cause: String) {
        match self.counts.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, count)) => *count += 1,
            None => self.counts.push((cause, 1)),
        }
    }

    /// The words that follow the list of what was found. Empty if nothing was left out.
    fn clause(&self, has_found_some: bool) -> String {
        if self.counts.is_empty() {
            return String::new();
        }
        let more = if has_found_some { "more " } else { "" };
        let mut parts = Vec::new();
        for (cause, count) in self.counts.iter().take(MAX_CAUSES_TOLD) {
            parts.push(format!("{count} {more}{cause}"));
        }
        format!(" ({})", parts.join(", "))
    }
}
