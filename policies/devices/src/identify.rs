//! From what is known of a device (a name, a PCI id, an architecture) to the parts that it may be.

mod ascend;
mod joined;
mod model;
mod spelling;

use hwpolicy_sdk::{Device, Problem};
use itertools::Itertools;

use crate::catalogue::{Catalogue, Part, Vendor, words};
use crate::target::Target;
use crate::text::{is_spelled, squash};
use spelling::Spelling;

/// What a name or a device turned out to be. Anything that is not certain is left out.
#[derive(Clone, Default)]
pub struct Identity<'c> {
    pub vendor: Option<&'c Vendor>,
    /// The parts that it may be. They are of one model, or else the model is unknown.
    parts: Vec<&'static Part>,
    /// The architecture, where something other than the model settles it.
    target: Option<Target>,
    /// The chip's own architecture, where the runtime was told to take it for `target`.
    silicon: Option<Target>,
    /// A MIG profile or AMD partition mode.
    pub partition: Option<String>,
    /// A virtual GPU's profile, such as `24q`.
    pub virtual_profile: Option<String>,
    /// A size in the name that no part has, or `embedded`. The catalogue's figures then do not apply.
    pub unlisted_variant: Option<String>,
}

impl<'c> Identity<'c> {
    /// Identifies a name. `given_vendor` is the device's, when its platform is known.
    pub fn of_name(catalogue: &'c Catalogue, name: &str, given_vendor: Option<&'c Vendor>) -> Self {
        let candidates = match given_vendor {
            Some(vendor) => std::slice::from_ref(vendor),
            None => &catalogue.vendors,
        };
        if let Some(identity) = Self::of_alias_or_arch(candidates, name) {
            return identity;
        }

        let spelling = Spelling::read(catalogue, name);
        let vendor = match (spelling.vendors.as_slice(), given_vendor) {
            ([], None) => model::guess_vendor(catalogue, &spelling),
            ([], Some(given)) => Some(given),
            ([named], None) => Some(*named),
            ([named], Some(given)) if named.id == given.id => Some(given),
            // The name points to several vendors, or not to the device's.
            _ => return Self { vendor: given_vendor, ..Self::default() },
        };
        let mut identity = Self {
            vendor,
            parts: Vec::new(),
            target: spelling.chip_arch.map(Target::named),
            silicon: None,
            partition: spelling.mig_profile.clone(),
            virtual_profile: spelling.virtual_profile.clone(),
            unlisted_variant: None,
        };
        if let Some(vendor) = vendor {
            identity.parts = model::parts(vendor, &spelling);
        }
        if let Some(id) = &spelling.pci_device {
            identity.apply_pci_id(id, None);
        }
        for word in spelling.variant_words() {
            identity.apply_variant(word);
        }
        identity
    }

    /// Identifies a name that is, as a whole, an alias or a listed architecture.
    fn of_alias_or_arch(vendors: &'c [Vendor], name: &str) -> Option<Self> {
        let squashed = squash(name);
        for vendor in vendors {
            for (alias, model) in vendor.aliases.iter() {
                if is_spelled(alias, &squashed) {
                    return Some(Self { parts: vendor.parts_of(model), ..Self::of_vendor(vendor) });
                }
            }
            if let Some(target) = Target::parse(vendor, name)
                && vendor.arch(&target.name).is_some()
            {
                return Some(Self { target: Some(target), ..Self::of_vendor(vendor) });
            }
        }
        None
    }

    fn of_vendor(vendor: &'c Vendor) -> Self {
        Self { vendor: Some(vendor), ..Self::default() }
    }

    /// Identifies a device. What was probed outranks the catalogue, and a PCI id outranks a name.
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
        if let Some(pci_id) = probed_text(device, "pci_id")
            && let Some((pci_vendor, pci_device)) = pci_id.split_once(':')
            && pci_vendor == vendor.pci_vendor
        {
            identity.apply_pci_id(pci_device, probed_text(device, "pci_revision"));
        }
        if let Some(arch) = probed_text(device, "arch") {
            identity.target = Some(read_arch(vendor, arch, device.index())?);
        }
        if let Some(arch) = probed_text(device, "hardware_arch") {
            identity.silicon = Some(Target::parse(vendor, arch).unwrap_or(Target::named(arch)));
        }
        if let Some(partition) = probed_partition(device) {
            identity.partition = Some(partition.into());
        }
        // A partition's figures say nothing of which part the whole card is.
        if identity.partition.is_none() {
            if let Some(units) = device.probed("units").as_integer::<u32>() {
                identity.prefer(|part| part.units == units);
            }
            // Drivers and libraries report a few per cent less than the catalogue, or a little more.
            if let Some(mib) = device.probed("memory_mib").as_integer::<u32>() {
                identity.prefer(|part| mib.abs_diff(part.memory_mib) < part.memory_mib / 16);
            }
        }
        Ok(identity)
    }

    /// Takes a bare `H100` for the part that people mean by it.
    pub fn assume_usual(mut self) -> Self {
        self.prefer(|part| part.is_usual);
        self
    }

    pub fn model(&self) -> Option<&'static str> {
        self.agreed(|part| part.model)
    }

    /// The architecture that carries its features. `HSA_OVERRIDE_GFX_VERSION` changes the code that
    /// the runtime loads, but gives the chip nothing that it lacks.
    pub fn hardware_arch(&self) -> Option<&str> {
        match &self.silicon {
            Some(silicon) => Some(&silicon.name),
            None => self.arch(),
        }
    }

    /// The architecture that it runs code for, which some vendors' runtimes never report.
    pub fn arch(&self) -> Option<&str> {
        match &self.target {
            Some(target) => Some(&target.name),
            None => self.agreed(|part| part.arch),
        }
    }

    /// The architecture, if it is one that a runtime reports.
    pub fn public_arch(&self) -> Option<&str> {
        let is_reported = self.target.is_some() || self.vendor.is_some_and(Vendor::reports_archs);
        if is_reported { self.arch() } else { None }
    }

    /// Whether all but their figures are the same: memory, units and revision.
    pub fn is_same_kind(&self, other: &Self) -> bool {
        self.vendor.map(|vendor| vendor.id) == other.vendor.map(|vendor| vendor.id)
            && self.hardware_arch() == other.hardware_arch()
            && self.public_arch() == other.public_arch()
            && self.model() == other.model()
            && self.has_xnack() == other.has_xnack()
            && self.traits() == other.traits()
    }

    /// Whether the name is an architecture's, and no product's.
    pub fn is_bare_arch(&self, name: &str) -> bool {
        match self.vendor {
            Some(vendor) => Target::parse(vendor, name).is_some(),
            None => false,
        }
    }

    /// The silicon's revision, where the architecture was written with one.
    pub fn revision(&self) -> Option<u32> {
        self.target.as_ref()?.revision
    }

    /// Whether the architecture was written with `:xnack+`.
    pub fn has_xnack(&self) -> bool {
        self.target.as_ref().is_some_and(|target| target.xnack)
    }

    /// The part's features that differ from its architecture's; see [`Part::traits`].
    pub fn traits(&self) -> &'static str {
        self.agreed(|part| part.traits).unwrap_or_default()
    }

    pub fn memory_mib(&self) -> Option<u32> {
        if self.has_listed_figures() { self.agreed(|part| part.memory_mib) } else { None }
    }

    pub fn units(&self) -> Option<u32> {
        if self.has_listed_figures() { self.agreed(|part| part.units) } else { None }
    }

    /// The words of the variant that all its possible parts share, such as `sxm` and `80gb`.
    pub fn variant(&self) -> Vec<&'static str> {
        let Some((first, others)) = self.parts.split_first() else { return Vec::new() };
        let mut shared: Vec<&str> = words(first.label()).collect();
        for part in others {
            shared.retain(|word| words(part.label()).contains(word));
        }
        shared
    }

    /// Whether it is a whole part that the catalogue lists, and so has that part's memory and units.
    fn has_listed_figures(&self) -> bool {
        self.partition.is_none()
            && self.virtual_profile.is_none()
            && self.unlisted_variant.is_none()
    }

    /// The value that every possible part has. Zero and empty text are unknown in the tables.
    fn agreed<T: PartialEq + Default>(&self, read: fn(&'static Part) -> T) -> Option<T> {
        let value = self.parts.iter().copied().map(read).all_equal_value().ok()?;
        if value == T::default() { None } else { Some(value) }
    }

    /// Keeps only the parts that fit, if any does. Returns whether any did.
    fn prefer(&mut self, fits: impl Fn(&Part) -> bool) -> bool {
        // Several models are told apart by names and ids only: their figures are too alike.
        if self.model().is_none() || !self.parts.iter().any(|part| fits(part)) {
            return false;
        }
        self.parts.retain(|part| fits(part));
        true
    }

    /// Narrows the parts by a word of the name, such as `pcie` or `80gb`.
    fn apply_variant(&mut self, word: &str) {
        let fits = self.prefer(|part| fits_variant(part, word));
        if !fits && (gigabytes(word).is_some() || word == "embedded") {
            self.unlisted_variant = Some(word.into());
        }
    }

    /// Narrows the parts by the device half of a PCI id, or replaces them if the name disagrees.
    fn apply_pci_id(&mut self, id: &str, revision: Option<&str>) {
        let Some(vendor) = self.vendor else { return };
        let mut by_id = Vec::new();
        let mut by_id_and_name = Vec::new();
        for part in vendor.parts {
            if has_pci_id(part, id, revision) {
                by_id.push(part);
                if self.parts.iter().any(|named| std::ptr::eq(*named, part)) {
                    by_id_and_name.push(part);
                }
            }
        }
        let Some(first) = by_id.first() else { return };

        // Some models share an id and differ in revision. Without the revision, the device may be
        // a model that the catalogue lacks, and only its architecture is certain.
        let is_certain =
            revision.is_some() || by_id.iter().all(|part| part.pci_ids.split(' ').contains(&id));
        if !by_id_and_name.is_empty() {
            self.parts = by_id_and_name;
        } else if is_certain {
            self.parts = by_id;
        } else {
            self.parts.clear();
            self.target = Some(Target::named(first.arch));
        }
    }
}

/// The device's MIG profile or AMD partition mode. AMD's SPX mode is the whole card.
pub fn probed_partition(device: Device<'_>) -> Option<&str> {
    probed_text(device, "partition").filter(|mode| !mode.eq_ignore_ascii_case("SPX"))
}

fn probed_text<'m>(device: Device<'m>, key: &str) -> Option<&'m str> {
    device.probed(key).as_text().filter(|text| !text.is_empty())
}

fn has_pci_id(part: &Part, id: &str, revision: Option<&str>) -> bool {
    for entry in part.pci_ids.split(' ') {
        let is_match = match (entry.split_once('/'), revision) {
            (None, _) => entry == id,
            (Some((listed_id, _)), None) => listed_id == id,
            (Some(listed), Some(revision)) => listed == (id, revision),
        };
        if is_match {
            return true;
        }
    }
    false
}

fn fits_variant(part: &Part, word: &str) -> bool {
    if part.variant.split([' ', '/']).contains(&word) {
        return true;
    }
    // A part with no label answers to its size. With error correction on, 48 GB shows as 45 GiB.
    match gigabytes(word) {
        Some(gb) if part.label().is_empty() => {
            (gb * 940..=gb * 1024).contains(&u64::from(part.memory_mib))
        }
        _ => false,
    }
}

/// The number in a word such as `80gb`.
fn gigabytes(word: &str) -> Option<u64> {
    let number: u32 = word.strip_suffix("gb")?.parse().ok()?;
    Some(number.into())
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
