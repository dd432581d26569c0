//! From what is known of a device (a name, a PCI id, an architecture) to the parts that it may be.

mod ascend;
mod model;
mod spelling;

use hwpolicy_sdk::{Device, Problem};

use crate::catalogue::{Catalogue, Part, Vendor};
use crate::target::Target;
use spelling::Spelling;

/// What a name or a device turned out to be. Anything that is not certain is left out.
#[derive(Clone, Default)]
pub struct Identity<'c> {
    pub vendor: Option<&'c Vendor>,
    /// The parts that it may be. They are of one model, or else the model is unknown.
    parts: Vec<&'static Part>,
    /// The architecture, where something other than the model settles it.
    target: Option<Target>,
    /// A MIG profile or AMD partition mode.
    pub partition: Option<String>,
    /// A virtual GPU's profile, such as `24q`.
    pub virtual_profile: Option<String>,
    /// A size in the name that no part has, or `embedded`: the catalogue's figures are not its own.
    pub oddity: Option<String>,
}

impl<'c> Identity<'c> {
    /// Identifies a name. `vendor` is given when the platform is known.
    pub fn of_name(catalogue: &'c Catalogue, name: &str, vendor: Option<&'c Vendor>) -> Self {
        let vendors = vendor.map_or(catalogue.vendors.as_slice(), std::slice::from_ref);
        let letters = |text: &str| {
            text.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "")
        };
        let whole = letters(name);
        for vendor in vendors {
            if let Some((_, model)) =
                vendor.aliases.iter().find(|(alias, _)| letters(alias) == whole)
            {
                return Self {
                    vendor: Some(vendor),
                    parts: vendor.parts_of(model),
                    ..Self::default()
                };
            }
            if let Some(target) =
                Target::parse(vendor, name).filter(|t| vendor.arch(&t.name).is_some())
            {
                return Self { vendor: Some(vendor), target: Some(target), ..Self::default() };
            }
        }
        let spelling = Spelling::read(catalogue, name);
        let named = match (spelling.vendors.as_slice(), vendor) {
            ([], vendor) => vendor,
            ([named], None) => Some(*named),
            ([named], Some(given)) if named.id == given.id => vendor,
            _ => return Self { vendor, ..Self::default() },
        };
        let (vendor, parts) = model::find(catalogue, &spelling, named);
        let mut identity = Self {
            vendor,
            parts,
            target: spelling
                .chip_arch
                .map(|name| Target { name: name.into(), ..Target::default() }),
            partition: spelling.mig_profile.clone(),
            virtual_profile: spelling.virtual_profile.clone(),
            oddity: None,
        };
        if let Some(id) = &spelling.pci_device {
            identity.apply_pci_id(id, None);
        }
        spelling.variant_words().for_each(|word| identity.apply_variant(&word));
        identity
    }

    /// Identifies a device. What was probed outranks the catalogue, and a PCI id outranks a name.
    pub fn of_device(catalogue: &'c Catalogue, device: Device<'_>) -> Result<Self, Problem> {
        let Some(vendor) = catalogue.of_platform(device.platform()) else {
            return Ok(Self::default());
        };
        let text = |key| device.probed(key).as_text().filter(|text| !text.is_empty());
        let mut identity = match device.name() {
            Some(name) => Self::of_name(catalogue, name, Some(vendor)),
            None => Self { vendor: Some(vendor), ..Self::default() },
        };
        let pci_id = text("pci_id").and_then(|id| id.split_once(':'));
        if let Some((_, id)) = pci_id.filter(|(maker, _)| *maker == vendor.pci_vendor) {
            identity.apply_pci_id(id, text("pci_revision"));
        }
        if let Some(arch) = text("arch") {
            identity.target = Some(read_arch(vendor, arch, device.index())?);
        }
        if let Some(partition) = text("partition").filter(|mode| !mode.eq_ignore_ascii_case("SPX"))
        {
            identity.partition = Some(partition.into());
        }
        if identity.partition.is_none() {
            let number = |key| device.probed(key).as_integer::<u32>();
            identity.prefer(|part| Some(part.units) == number("units"));
            // Drivers and libraries report a few per cent less than the catalogue, or a little more.
            let close = |mib: u32, own: u32| mib.abs_diff(own) < own / 16;
            identity
                .prefer(|part| number("memory_mib").is_some_and(|mib| close(mib, part.memory_mib)));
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

    /// The architecture that carries its features, which some vendors' runtimes never report.
    pub fn arch(&self) -> Option<&str> {
        let own = self.target.as_ref().map(|target| target.name.as_str());
        own.or_else(|| self.agreed(|part| part.arch))
    }

    pub fn public_arch(&self) -> Option<&str> {
        self.arch().filter(|_| {
            self.target.is_some() || self.vendor.is_some_and(|v| !v.arch_prefix.is_empty())
        })
    }

    /// Whether the name is an architecture's, and no product's.
    pub fn is_bare_arch(&self, name: &str) -> bool {
        self.vendor.is_some_and(|vendor| Target::parse(vendor, name).is_some())
    }

    pub fn target(&self) -> Option<&Target> {
        self.target.as_ref()
    }

    pub fn traits(&self) -> &'static str {
        self.agreed(|part| part.traits).unwrap_or_default()
    }

    pub fn memory_mib(&self) -> Option<u32> {
        self.agreed(|part| part.memory_mib).filter(|_| self.is_whole() && self.oddity.is_none())
    }

    pub fn units(&self) -> Option<u32> {
        self.agreed(|part| part.units).filter(|_| self.is_whole() && self.oddity.is_none())
    }

    /// The words of the variant that all its possible parts share, such as `sxm` and `80gb`.
    pub fn variant(&self) -> Vec<&'static str> {
        let label = |part: &Part| {
            crate::catalogue::words(part.variant.split('/').next().unwrap_or_default())
        };
        let first = self.parts.first().into_iter().flat_map(|part| label(part));
        first
            .filter(|word| self.parts.iter().all(|part| label(part).any(|own| own == *word)))
            .collect()
    }

    fn is_whole(&self) -> bool {
        self.partition.is_none() && self.virtual_profile.is_none()
    }

    /// The value that every possible part has, unless it is the tables' blank.
    fn agreed<T: PartialEq + Default>(&self, read: impl Fn(&'static Part) -> T) -> Option<T> {
        let value = read(self.parts.first()?);
        (value != T::default() && self.parts.iter().all(|part| read(part) == value))
            .then_some(value)
    }

    /// Keeps only the parts that fit, if any does.
    fn prefer(&mut self, fits: impl Fn(&Part) -> bool) -> bool {
        // Several models are told apart by names and ids only: their figures are too alike.
        let narrows = self.model().is_some() && self.parts.iter().any(|part| fits(part));
        if narrows {
            self.parts.retain(|part| fits(part));
        }
        narrows
    }

    fn apply_variant(&mut self, word: &str) {
        let gigabytes = word.strip_suffix("gb").and_then(|number| number.parse::<u32>().ok());
        // With error correction on, a 48 GB board shows 45 GiB.
        let about =
            |gb: u32, mib: u32| (u64::from(gb) * 940..=u64::from(gb) * 1024).contains(&mib.into());
        let fits = self.prefer(|part| {
            part.variant.split([' ', '/']).any(|own| own == word)
                || part.variant.split('/').next() == Some("")
                    && gigabytes.is_some_and(|gb| about(gb, part.memory_mib))
        });
        if !fits && (gigabytes.is_some() || word == "embedded") {
            self.oddity = Some(word.into());
        }
    }

    fn apply_pci_id(&mut self, id: &str, revision: Option<&str>) {
        let listed = |entry: &str| match entry.split_once('/') {
            Some((own, own_revision)) => {
                own == id && revision.is_none_or(|given| given == own_revision)
            }
            None => entry == id,
        };
        let parts = self.vendor.map_or(&[][..], |vendor| vendor.parts).iter();
        let by_id: Vec<_> = parts.filter(|part| part.pci_ids.split(' ').any(listed)).collect();
        let named = |part: &&'static Part| self.parts.iter().any(|own| std::ptr::eq(*own, *part));
        let both: Vec<_> = by_id.iter().copied().filter(named).collect();
        // An id that models share by revision may belong to a model that the catalogue lacks.
        let sure = revision.is_some()
            || by_id.iter().all(|part| part.pci_ids.split(' ').any(|own| own == id));
        if !both.is_empty() {
            self.parts = both;
        } else if sure && !by_id.is_empty() {
            self.parts = by_id;
        } else if let Some(part) = by_id.first() {
            self.parts.clear();
            self.target = Some(Target { name: part.arch.into(), ..Target::default() });
        }
    }
}

fn read_arch(vendor: &Vendor, arch: &str, index: u32) -> Result<Target, Problem> {
    let Some(example) = vendor.public_archs().last() else {
        return Ok(Target { name: arch.to_ascii_lowercase(), ..Target::default() });
    };
    Target::parse(vendor, arch).ok_or_else(|| {
        Problem::new(format!(
            "devices[{index}].arch: `{arch}` is not a {} architecture; write one such as `{}`",
            vendor.platform, example.name
        ))
    })
}
