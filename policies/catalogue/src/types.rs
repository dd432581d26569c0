//! The catalogue's records. The build script includes this file too.

use std::ops::RangeInclusive;

/// Features that every vendor's hardware may have. They are unknown unless an architecture says
/// otherwise. Any other feature is its own vendor's alone, and false elsewhere.
pub const NEUTRAL_FEATURES: &[&str] =
    &["matrix_cores", "bf16", "tf32", "fp8", "fp8_ocp", "fp8_fnuz", "fp4", "wave32", "wave64"];

const MIB: u64 = 1 << 20;

/// One platform's products. Intel has two of these, for its GPUs and for Gaudi.
#[derive(Clone, Copy, Debug)]
pub struct Vendor {
    /// The maker, such as `nvidia`.
    pub id: &'static str,
    /// Such as `cuda`.
    pub platform: &'static str,
    /// The first half of its PCI ids.
    pub pci_vendor: &'static str,
    /// Words that name the vendor and are no part of a model id.
    pub brands: &'static [&'static str],
    /// Words that name the vendor and start a model id.
    pub series: &'static [&'static str],
    /// The series that people leave out, as in `2080ti`.
    pub optional_series: &'static [&'static str],
    /// Words that make a different product for this vendor alone.
    pub qualifiers: &'static [&'static str],
    /// The code names that `lspci` shows. The longest comes first.
    pub chips: &'static [Chip],
    /// Other spellings of model ids, each with its model. They are words in requirements too.
    pub aliases: &'static [(&'static str, &'static str)],
    /// How the names of its architectures start. Empty where the runtime reports none.
    pub arch_prefix: &'static str,
    /// The features that no other vendor has.
    pub features: &'static [&'static str],
    /// Its integer facts, such as `MaxLdsSize`.
    pub numbers: &'static [&'static str],
    /// Its architectures.
    pub archs: &'static [Arch],
    /// Its boards. Those of one model are adjacent.
    pub boards: &'static [Board],
    /// Boards that were never sold under a name. Only their PCI ids tell them.
    pub unnamed_boards: &'static [Board],
}

/// A chip's code name.
#[derive(Clone, Copy, Debug)]
pub struct Chip {
    /// How the name starts, in lower case and without spaces.
    pub prefix: &'static str,
    /// Its architecture, if that is certain.
    pub arch: Option<&'static str>,
    /// Whether it is older than every board here, even one that was sold under the same name.
    pub is_too_old: bool,
}

/// An architecture.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arch {
    /// Such as `sm_90`.
    pub name: &'static str,
    /// The architecture that this is an early stepping of.
    pub stepping_of: Option<&'static str>,
    /// The family words that it answers to.
    pub families: &'static [&'static str],
    /// The default warp or wavefront size.
    pub warp: Option<u32>,
    /// Shared memory that a block can opt in to.
    pub shared_kib: Option<u32>,
    /// Whether all its devices are part of a CPU's package.
    pub is_integrated: bool,
    /// Whether a feature of its vendor's that `features` leaves out is absent. If not, it is unknown.
    pub is_surveyed: bool,
    /// Its features and numbers. A later entry outranks an earlier one.
    pub features: &'static [(&'static str, Support)],
    /// The device ids that have this architecture, and belong to no board here.
    pub pci_ids: &'static [u16],
}

/// Whether hardware has a feature, or else its value for a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Support {
    /// It has the feature.
    Has,
    /// It lacks it.
    Lacks,
    /// Nobody has confirmed either.
    Unconfirmed,
    /// The number's value.
    Number(u32),
}

/// One variant of a model. Its figures are one device's, where the board is several.
#[derive(Clone, Copy, Debug, Default)]
pub struct Board {
    /// Such as `h100`.
    pub model: &'static str,
    /// Its architecture.
    pub arch: Option<&'static str>,
    /// The words that tell it from the model's other boards. Its tuning key shows them.
    pub variant: &'static [&'static str],
    /// Whether people mean this board when they give the bare model.
    pub is_usual: bool,
    /// Whether tuning keys go by its model. See `data/keyed.toml`.
    pub is_keyed: bool,
    /// How it is fitted.
    pub form: Option<Form>,
    /// As `nvidia-smi` or the KFD driver shows it.
    pub memory_mib: Option<u32>,
    /// The sizes that it is sold as.
    pub sold_gb: &'static [u32],
    /// SMs, CUs or EUs.
    pub units: Option<u32>,
    /// Up to this many in one machine are all linked. It is 1 for a board with no links.
    pub linked: Option<u32>,
    /// Its PCI device ids.
    pub pci_ids: &'static [PciId],
    /// What few boards have.
    pub extras: &'static Extras,
}

/// What few boards have. The others share one empty record, which keeps the table small: a policy
/// copies all of its data each time that it starts.
#[derive(Clone, Copy, Debug)]
pub struct Extras {
    /// The architecture that a management library wrongly reports for it.
    pub misreported_arch: Option<&'static str>,
    /// Words like those of its variant, which no key shows.
    pub other_variant_words: &'static [&'static str],
    /// Names for it that no rule leads to, as letters and digits alone.
    pub names: &'static [&'static str],
    /// Whether tuning keys go by those names. See `data/keyed.toml`.
    pub are_names_keyed: bool,
    /// Whether some of its virtual GPUs' names end in a bare size, as `NVIDIA A10G-4` does.
    pub has_vgpus_without_class: bool,
    /// What stands for it in a virtual GPU's name, such as `a100d`.
    pub vgpu_name: Option<&'static str>,
    /// Where it differs from its architecture.
    pub features: &'static [(&'static str, Support)],
    /// Its MIG profiles, smallest first. Empty if it has none, or they are not known.
    pub mig: &'static [MigProfile],
    /// Its partition modes. Empty if it has none, or they are not known.
    pub modes: &'static [ComputeMode],
}

impl Default for &'static Extras {
    fn default() -> Self {
        &Extras {
            misreported_arch: None,
            other_variant_words: &[],
            names: &[],
            are_names_keyed: false,
            has_vgpus_without_class: false,
            vgpu_name: None,
            features: &[],
            mig: &[],
            modes: &[],
        }
    }
}

impl Board {
    /// The bytes of memory that it may have, if anything is known of that.
    pub fn memory(&self) -> Option<RangeInclusive<u64>> {
        if let Some(mib) = self.memory_mib {
            return Some(u64::from(mib) * MIB..=u64::from(mib) * MIB);
        }
        let smallest = bytes_sold_as(*self.sold_gb.iter().min()?);
        let largest = bytes_sold_as(*self.sold_gb.iter().max()?);
        Some(*smallest.start()..=*largest.end())
    }

    /// Whether a driver could report this much memory for it. Drivers and libraries report a few per
    /// cent less than the catalogue, or a little more.
    pub fn may_report_memory(&self, bytes: u64) -> bool {
        let Some(range) = self.memory() else { return true };
        let (least, most) = range.into_inner();
        (least - least / 12..most + most / 12).contains(&bytes)
    }

    /// Its entry for a PCI device id, of any revision.
    pub fn pci_id(&self, device: u16) -> Option<&'static PciId> {
        self.pci_ids.iter().find(|id| id.device == device)
    }
}

/// The bytes that a part may have if it is sold as so many GB. The box says GB for GiB, and error
/// correction takes a sixteenth of that, which leaves a little more than the decimal figure.
pub fn bytes_sold_as(gigabytes: u32) -> RangeInclusive<u64> {
    u64::from(gigabytes) * 1_000_000_000..=u64::from(gigabytes) << 30
}

/// How a board is fitted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// A plug-in card.
    Pcie,
    /// NVIDIA's module for HGX boards.
    Sxm,
    /// An OAM module, a superchip or the like.
    Module,
    /// A laptop's chip.
    Laptop,
    /// Part of the CPU's package.
    Integrated,
}

/// The second half of a PCI id.
#[derive(Clone, Copy, Debug)]
pub struct PciId {
    /// Such as `0x2330`.
    pub device: u16,
    /// Where models share an id, and differ in this.
    pub revision: Option<u8>,
    /// What the id says of a device.
    pub kind: IdKind,
    /// Whether tuning keys go by it. See `data/keyed.toml`.
    pub is_keyed: bool,
}

/// What a PCI id says of a device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IdKind {
    /// It is this board.
    Own,
    /// It is a virtual function of this board, which may be only a share of it.
    Virtual,
    /// It is another model, unless its name is this one's.
    Borrowed,
}

/// A kind of MIG instance.
#[derive(Clone, Copy, Debug)]
pub struct MigProfile {
    /// Such as `1g.10gb+me`.
    pub name: &'static str,
    /// The number that `nvidia-smi mig -cgi` takes.
    pub id: u32,
    /// How many memory slices it takes.
    pub size: u32,
    /// The memory slices at which it may start.
    pub starts: &'static [u32],
    /// Its SMs.
    pub sms: Option<u32>,
}

/// A way to make an AMD card several devices.
#[derive(Clone, Copy, Debug)]
pub struct ComputeMode {
    /// Such as `CPX`.
    pub name: &'static str,
    /// How many devices the card becomes.
    pub devices: u32,
    /// The memory modes that go with it, the usual one first.
    pub memory_modes: &'static [&'static str],
}

/// A cloud's kind of machine.
#[derive(Clone, Copy, Debug)]
pub struct InstanceType {
    /// As the cloud writes it, such as `p5.48xlarge`.
    pub name: &'static str,
    /// The name of its accelerator.
    pub device: &'static str,
    /// How many devices it has.
    pub count: u32,
    /// Whether all its devices are linked, or none is.
    pub is_linked: Option<bool>,
    /// The memory that it gets of a device that it shares.
    pub share_mib: Option<u32>,
    /// `x86_64` or `aarch64`.
    pub cpu_arch: Option<&'static str>,
    /// The least RAM that its kernel would report.
    pub ram_mib: Option<u32>,
}
