//! Identifies a device from all that was probed of it.

use hwpolicy_catalogue::{Board, ComputeMode, Vendor};
use hwpolicy_sdk::{Device, Problem};

use super::{Identity, form_named};
use crate::catalogue::Catalogue;
use crate::describe::MIB;
use crate::target::Target;

/// The snapshot keys that identification reads.
pub const IDENTIFYING_KEYS: &[&str] = &[
    "name",
    "arch",
    "hardware_arch",
    "pci_id",
    "pci_revision",
    "partition",
    "memory_mib",
    "units",
    "facts.form_factor",
    "facts.virtualization",
];

/// What was probed of a device, which any board that it is must agree with.
#[derive(Clone, Default)]
pub struct Evidence {
    /// The runtime's architecture, and the chip's own if that is another. Either may agree.
    pub archs: Vec<String>,
    pub memory_mib: Option<u32>,
    pub units: Option<u32>,
}

impl Evidence {
    pub fn rules_out(&self, vendor: &Vendor, board: &Board) -> bool {
        self.rules_out_arch(vendor, board) || self.rules_out_figures(board)
    }

    pub fn rules_out_arch(&self, vendor: &Vendor, board: &Board) -> bool {
        let Some(listed) = board.arch.filter(|_| vendor.reports_archs()) else { return false };
        let agrees = |probed: &String| {
            vendor.is_same_chip(probed, listed) || board.extras.misreported_arch == Some(probed)
        };
        !self.archs.is_empty() && !self.archs.iter().any(agrees)
    }

    fn rules_out_figures(&self, board: &Board) -> bool {
        if self.partition_of(board).is_some() {
            return false;
        }
        let has_other_units = self.units.zip(board.units).is_some_and(|(one, other)| one != other);
        has_other_units
            || self.memory_mib.is_some_and(|mib| !board.may_report_memory(u64::from(mib) * MIB))
    }

    /// The mode in which the board's devices have this many units. Not every tool names the mode.
    fn partition_of(&self, board: &Board) -> Option<&'static ComputeMode> {
        let (part, whole) = self.units.zip(board.units)?;
        board.extras.modes.iter().find(|mode| mode.devices > 1 && whole / mode.devices == part)
    }
}

impl<'c> Identity<'c> {
    /// What was probed outranks the catalogue. A PCI id outranks a name, unless the rest disagrees.
    ///
    /// # Errors
    ///
    /// If the device's `arch` is not written as its vendor writes architectures.
    pub fn of_device(catalogue: &'c Catalogue, device: Device<'_>) -> Result<Self, Problem> {
        let Some(vendor) = catalogue.of_platform(device.platform()) else {
            return Ok(Self::default());
        };
        let mut identity = match device.name() {
            Some(name) => Self::of_name(catalogue, name, Some(vendor)),
            None => Self::of_vendor(vendor),
        };
        if let Some(partition) = probed_partition(device) {
            identity.partition = Some(partition.into());
        }
        let target = match probed_text(device, "arch") {
            Some(arch) => Some(read_arch(vendor, arch, device.index())?),
            None => None,
        };
        if let Some(arch) = probed_text(device, "hardware_arch") {
            identity.silicon = Some(Target::parse(vendor, arch).unwrap_or(Target::named(arch)));
        }

        let archs = target.iter().chain(&identity.silicon).map(|arch| arch.name.clone()).collect();
        let mut evidence = Evidence { archs, ..Evidence::default() };
        // A share's figures say nothing of which board the whole card is.
        let is_virtual = device.facts().get("virtualization").as_text() == Some("vgpu");
        if identity.partition.is_none() && identity.virtual_profile.is_none() && !is_virtual {
            evidence.memory_mib = device.probed("memory_mib").as_integer();
            evidence.units = device.probed("units").as_integer();
        }

        if let Some(id) = probed_text(device, "pci_id").and_then(|id| vendor.pci_device(id)) {
            let revision = probed_text(device, "pci_revision");
            let revision = revision.and_then(|text| u8::from_str_radix(text, 16).ok());
            identity.apply_pci_id(id, revision, &evidence);
        }
        identity.settle_model(vendor, &evidence);
        identity.settle_board(&evidence);
        if let Some(form) = device.facts().get("form_factor").as_text().and_then(form_named) {
            identity.prefer(|board| board.form == Some(form));
            identity.named_form = Some(form);
        }
        if let Some(target) = target {
            identity.target = identity.corrected(target);
        }
        Ok(identity)
    }

    /// Tells apart the models of a name or id that several share, as 104 CUs tell an MI250.
    fn settle_model(&mut self, vendor: &Vendor, evidence: &Evidence) {
        let fits = |board: &&Board| !evidence.rules_out(vendor, board);
        if self.model().is_none() && self.boards.iter().any(fits) {
            self.boards.retain(fits);
            self.has_unkeyed_evidence = true;
        }
    }

    /// Tells apart the boards of one model, and a partition from the whole board.
    fn settle_board(&mut self, evidence: &Evidence) {
        if let Some(mode) = self.agreed(|board| Some(evidence.partition_of(board)?.name)) {
            self.partition = Some(mode.into());
            return;
        }
        if let Some(units) = evidence.units {
            self.prefer(|board| board.units == Some(units));
        }
        if let Some(mib) = evidence.memory_mib {
            self.prefer(|board| board.memory_mib.is_some_and(|it| mib.abs_diff(it) < it / 16));
        }
    }

    /// The probed architecture, unless it is one that this board is known to give in error.
    fn corrected(&self, probed: Target) -> Option<Target> {
        let is_wrong = self.agreed(|board| board.extras.misreported_arch) == Some(&probed.name);
        if is_wrong { None } else { Some(probed) }
    }
}

/// The device's MIG profile or AMD partition mode. AMD's SPX mode is the whole card.
pub fn probed_partition(device: Device<'_>) -> Option<&str> {
    probed_text(device, "partition").filter(|mode| !mode.eq_ignore_ascii_case("SPX"))
}

fn probed_text<'m>(device: Device<'m>, key: &str) -> Option<&'m str> {
    device.probed(key).as_text().filter(|text| !text.is_empty())
}

fn read_arch(vendor: &Vendor, arch: &str, index: u32) -> Result<Target, Problem> {
    // A vendor whose runtime reports no architecture has no spelling to check against.
    let Some(example) = vendor.public_archs().last() else {
        return Ok(Target::named(&arch.to_ascii_lowercase()));
    };
    match Target::parse(vendor, arch) {
        Some(target) => Ok(target),
        None => Err(Problem::new(format!(
            "devices[{index}].arch: `{arch}` is not a {} architecture; write one such as `{}`",
            vendor.platform, example.name
        ))),
    }
}
