//! Lists TPUs from the PCI bus. It never loads libtpu, which takes the chips for its process.

use std::path::Path;

use super::chips::{self, ChipKind};
use crate::machine::{Device, Platform};
use crate::platform::probe::bus::Function;
use crate::platform::probe::cause::Cause;
use crate::platform::probe::error::ProbeError;
use crate::platform::probe::links::{self, Unlinked};
use crate::platform::probe::nodes::{self, Access};
use crate::platform::probe::report::Report;
use crate::platform::probe::{Context, Driver};

pub const DRIVER: Driver = Driver {
    libraries: &[],
    libraries_elsewhere: &[],
    obeys: &[],
    sysfs: &[],
    device_node: "dev/vfio",
    node_prefix: Some("accel"),
    rivals: &[],
    is_for_macos: false,
    is_accelerator,
    read,
    remedy,
};

/// A chip's further functions are its other cores.
fn is_accelerator(function: &Function) -> bool {
    chips::kind_of(function).is_some() && function.address().is_some_and(|at| at.ends_with(".0"))
}

fn remedy(cause: Cause) -> Option<&'static str> {
    let advice = match cause {
        Cause::DriverNotOffered | Cause::ChipNotOffered => {
            "give the container every chip's node under /dev/vfio, or its /dev/accelN"
        }
        Cause::NodeDenied => "let this user read and write the node",
        _ => return None,
    };
    Some(advice)
}

struct Chip<'b> {
    function: &'b Function,
    kind: &'static ChipKind,
    /// Newer chips are opened as `/dev/vfio/GROUP`.
    iommu_group: Option<u32>,
    access: Access,
}

fn read(context: &Context<'_>) -> Result<Report, ProbeError> {
    let mut chips = Vec::new();
    for (position, function) in context.bus().accelerators(&DRIVER).into_iter().enumerate() {
        if let Some(kind) = chips::kind_of(function) {
            let iommu_group = function.iommu_group();
            let access = access_to(context.root, position, iommu_group);
            chips.push(Chip { function, kind, iommu_group, access });
        }
    }
    // The probe then tells a container without TPUs from a host without their driver.
    if chips.iter().all(|chip| chip.access == Access::NotGiven) {
        return Ok(Report::default());
    }
    // This is tpu-info's order. A mask can only number the chips that the process was given.
    chips.sort_by_key(|chip| (chip.access == Access::NotGiven, chip.iommu_group));

    let mut found = Vec::new();
    for chip in &chips {
        found.extend(chip.devices().into_iter().map(|device| Unlinked { device, endpoint: () }));
    }
    // A host's chips form one mesh.
    let devices = links::with_links(&found, |(), ()| Some(true));
    let mut report = Report { devices, ..Report::default() };
    if chips.iter().any(|chip| chip.kind.may_be_more) {
        report.faults.push("whether each chip is one device or two is unconfirmed".into());
    }
    Ok(report)
}

fn access_to(root: &Path, position: usize, iommu_group: Option<u32>) -> Access {
    let by_vfio = iommu_group.map(|group| nodes::access(root, &format!("vfio/{group}")));
    match by_vfio {
        None | Some(Access::NotGiven) => nodes::access(root, &format!("accel{position}")),
        Some(access) => access,
    }
}

impl Chip<'_> {
    fn devices(&self) -> Vec<Device> {
        let mut device = Device::new(Platform::Tpu);
        device.name = self.kind.name.map(String::from);
        device.pci_id = self.function.pci_id();
        device.pci_address = self.function.address();
        match &self.access {
            Access::Given => {}
            // It is probably another container's, but nobody has confirmed that libtpu thinks so.
            Access::NotGiven => device.facts.fail(Cause::ChipNotOffered),
            Access::Refused(why) => device.facts.fail(why),
        }
        vec![device; self.kind.devices]
    }
}
