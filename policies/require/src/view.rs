//! The machine as one test sees it: the devices that it can use, in groups of alike ones.

mod clauses;
mod grouping;

use hwpolicy_sdk::{Device, Machine, Test};

use crate::hardware::Hardware;
use crate::truth::{Bounds, Truth};
use clauses::LeftOut;
use grouping::Grouping;

/// What a requirement is judged against.
pub struct View {
    pub groups: Vec<DeviceGroup>,
    /// Whether a device counts only if all before it in its group do.
    pub is_leading: bool,
    /// The devices that are judged, broken ones too, in visible order.
    pub order: Vec<u32>,
    /// Those of them that are broken. Each is a device that would perhaps qualify.
    pub broken: Vec<u32>,
    /// For reasons: what was left out, as in ` (6 more hidden by CUDA_VISIBLE_DEVICES)`.
    pub left_out: String,
    /// For reasons: the broken devices and drivers, as in `; the cuda probe failed: …`.
    pub troubles: String,
}

/// Devices that can meet a requirement together.
pub struct DeviceGroup {
    pub kind: GroupKind,
    /// Subject indices, in visible order. The group of a fault or of the CPU holds its stand-in.
    /// A broken device of an unknown kind is in every group that it could belong to.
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
    /// One view for each way in which the runtime may list the devices. There are two only where
    /// MIG makes that depend on a driver whose version is unknown.
    pub fn all(machine: &Machine, hardware: &Hardware, test: &Test) -> Vec<Self> {
        let mut visible: Vec<Device<'_>> = machine.visible().collect();
        if let Some(among) = test.among() {
            visible.retain(|device| among.contains(&device.index()));
        }
        let count_with_all_tiles = visible.len();
        let visible = machine.one_tile_of_each_card(visible);
        let visible_count = visible.len();
        let enumerations =
            if test.is_leased() { vec![visible] } else { machine.enumerations(visible) };

        let mut views = Vec::new();
        for listed in enumerations {
            let mut left_out = LeftOut::default();
            for device in machine.devices() {
                if let Some(cause) = device.hidden_by() {
                    left_out.add(1, &format!("hidden by {cause}"));
                }
            }
            let tiles_left_out = count_with_all_tiles - visible_count;
            left_out.add(tiles_left_out, "that COMPOSITE makes part of another's card");
            left_out.add(visible_count - listed.len(), "that CUDA does not list under MIG");
            let without_instances = machine.mig_without_instances().unwrap_or(0);
            left_out.add(without_instances, "in MIG mode with no instances");
            views.push(Self::new(machine, hardware, test, &listed, left_out));
        }
        views
    }

    fn new(
        machine: &Machine,
        hardware: &Hardware,
        test: &Test,
        listed: &[Device<'_>],
        mut left_out: LeftOut,
    ) -> Self {
        // A withheld or broken GPU is still visible, so an integrated one does not step into its place.
        let has_discrete = listed.iter().any(|&device| !is_integrated(hardware, device));
        let mut grouping = Grouping::new(machine, hardware, test.is_leading());
        for &device in listed {
            let refusal = test.withheld().iter().find(|refusal| refusal.device == device.index());
            if let Some(refusal) = refusal {
                left_out.add(1, &format!("withheld by {}", refusal.reason));
                grouping.add_withheld(device);
            } else if has_discrete && is_integrated(hardware, device) {
                left_out.add(1, "left out as integrated");
            } else {
                grouping.add(device);
            }
        }

        let mut groups = grouping.groups();
        let order = grouping.order();
        if test.is_leading() {
            keep_leading(&mut groups, listed);
            for index in &order {
                if !groups.iter().any(|group| group.members.contains(index)) {
                    left_out.add(1, "behind a different device, which the test would use first");
                }
            }
        }
        let mut broken = order.clone();
        broken.retain(|&index| {
            hardware.is_broken(index) && groups.iter().any(|group| group.members.contains(&index))
        });
        Self {
            groups,
            is_leading: test.is_leading(),
            left_out: left_out.clause(!order.is_empty()),
            troubles: clauses::of_broken(hardware, &order) + &clauses::of_faults(machine),
            order,
            broken,
        }
    }

    /// The groups of real devices.
    pub fn device_groups(&self) -> impl Iterator<Item = &DeviceGroup> {
        self.groups.iter().filter(|group| group.kind == GroupKind::Devices)
    }
}

fn is_integrated(hardware: &Hardware, device: Device<'_>) -> bool {
    hardware.subject(device.index()).is_some_and(|subject| subject.is_integrated)
}

/// Cuts each group down to the devices that a leading test would reach, and drops it if none is left.
fn keep_leading(groups: &mut Vec<DeviceGroup>, listed: &[Device<'_>]) {
    for group in groups.iter_mut() {
        if group.kind == GroupKind::Devices {
            group.members.truncate(leading_count(&group.members, listed));
        }
    }
    groups.retain(|group| !group.members.is_empty());
}

/// How many of their platform's listed devices, from the first one on, are these members.
fn leading_count(members: &[u32], listed: &[Device<'_>]) -> usize {
    let Some(first) = listed.iter().find(|device| members.first() == Some(&device.index())) else {
        return 0;
    };
    let of_platform = listed.iter().filter(|device| device.platform() == first.platform());
    of_platform.zip(members).take_while(|(device, member)| device.index() == **member).count()
}
