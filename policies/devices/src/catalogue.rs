//! What is known about vendors' products, as one table a vendor. A new GPU is one new line.

mod amd;
mod amd_parts;
mod huawei;
mod intel;
mod moore_threads;
mod nvidia;
mod nvidia_parts;

use std::borrow::Cow;
use std::collections::BTreeMap;

use hwpolicy_sdk::PLATFORMS;
use itertools::Itertools;

/// Features that every vendor's hardware may have. Where a vendor's table has no row, they are
/// unknown; any other feature is its own vendor's alone, and false elsewhere.
pub const NEUTRAL_FEATURES: &[&str] =
    &["matrix_cores", "bf16", "tf32", "fp8", "fp8_ocp", "fp8_fnuz", "fp4", "wave32", "wave64"];

#[derive(Clone)]
pub struct Vendor {
    pub id: &'static str,
    pub platform: &'static str,
    pub pci_vendor: &'static str,
    /// Words that name the vendor and are no part of a model id.
    pub brands: &'static [&'static str],
    /// Words that name the vendor and start a model id.
    pub series: &'static [&'static str],
    /// The start of a chip's or board's code name, and its architecture if that is certain.
    pub chips: &'static [(&'static str, &'static str)],
    /// Other spellings of model ids. They are words in requirements too.
    pub aliases: Cow<'static, [(&'static str, &'static str)]>,
    /// How the names of its architectures start. Empty where the runtime reports none.
    pub arch_prefix: &'static str,
    pub archs: &'static [Arch],
    /// Names, and one cell for each column: `Y` has them, `.` lacks them, `?` is unconfirmed.
    pub features: &'static [(&'static str, &'static str)],
    /// A name, and one number for each column: [`NONE`] where it does not apply.
    pub numbers: &'static [(&'static str, &'static [i32])],
    pub parts: &'static [Part],
}

/// A cell of [`Vendor::numbers`] that does not apply.
pub const NONE: i32 = -1;
/// A cell of [`Vendor::numbers`] that is unconfirmed.
pub const UNSURE: i32 = -2;

#[derive(Clone, Copy)]
pub struct Arch {
    pub name: &'static str,
    /// Its column in the vendor's feature table. With none, its features are unknown.
    pub column: Option<usize>,
    /// The family words that it answers to.
    pub families: &'static str,
    /// The default warp or wavefront size, or 0 if unknown.
    pub warp: u32,
    /// Shared memory that a block can opt in to, or 0 if unknown.
    pub shared_kib: u32,
    /// Features that it has, or lacks (`-name`), whatever its column says.
    pub traits: &'static str,
}

impl Arch {
    /// An architecture of which only the name is known.
    pub const fn unconfirmed(name: &'static str) -> Self {
        Self { name, column: None, families: "", warp: 0, shared_kib: 0, traits: "" }
    }
}

const fn arch(
    name: &'static str,
    column: usize,
    families: &'static str,
    warp: u32,
    shared_kib: u32,
) -> Arch {
    Arch { name, column: Some(column), families, warp, shared_kib, traits: "" }
}

/// One variant of a model. Zero and empty text mean unknown.
#[derive(Clone, Copy)]
pub struct Part {
    pub model: &'static str,
    pub arch: &'static str,
    /// The words that tell it from the model's other parts. Those after a `/` are recognised in
    /// names, but are not part of its label.
    pub variant: &'static str,
    /// As `nvidia-smi` or the KFD driver shows it.
    pub memory_mib: u32,
    pub units: u32,
    /// Device ids, each with `/revision` where models share one.
    pub pci_ids: &'static str,
    /// Features that it has, or lacks (`-name`), whatever its architecture says.
    pub traits: &'static str,
    /// Whether people mean this part when they give the bare model.
    pub is_usual: bool,
}

pub const fn part(
    model: &'static str,
    arch: &'static str,
    variant: &'static str,
    memory_mib: u32,
    units: u32,
    pci_ids: &'static str,
) -> Part {
    Part { model, arch, variant, memory_mib, units, pci_ids, traits: "", is_usual: false }
}

impl Part {
    const fn with(mut self, traits: &'static str) -> Self {
        self.traits = traits;
        self
    }

    const fn usual(mut self) -> Self {
        self.is_usual = true;
        self
    }

    /// The words of its variant that a tuning key shows.
    pub fn label(&self) -> &'static str {
        self.variant.split('/').next().unwrap_or_default()
    }
}

impl Vendor {
    pub fn arch(&self, name: &str) -> Option<&'static Arch> {
        self.archs.iter().find(|arch| arch.name == name)
    }

    /// Whether its runtime has names for architectures. Intel's and Huawei's have none.
    pub fn reports_archs(&self) -> bool {
        !self.arch_prefix.is_empty()
    }

    /// The architectures that its runtime reports. Other vendors' exist only to carry features.
    pub fn public_archs(&self) -> &'static [Arch] {
        if self.reports_archs() { self.archs } else { &[] }
    }

    /// One part of each model. A model's parts are adjacent.
    pub fn models(&self) -> impl Iterator<Item = &'static Part> + use<> {
        self.parts.iter().dedup_by(|a, b| a.model == b.model)
    }

    pub fn model(&self, model: &str) -> Option<&'static Part> {
        self.parts.iter().find(|part| part.model == model)
    }

    pub fn parts_of(&self, model: &str) -> Vec<&'static Part> {
        self.parts.iter().filter(|part| part.model == model).collect()
    }

    /// The family words of all its architectures, in alphabetical order.
    pub fn families(&self) -> Vec<&'static str> {
        self.archs.iter().flat_map(|arch| words(arch.families)).sorted_unstable().dedup().collect()
    }
}

/// The words in a table's cell.
pub fn words(cell: &'static str) -> impl Iterator<Item = &'static str> {
    cell.split_ascii_whitespace()
}

pub struct Catalogue {
    pub vendors: [Vendor; PLATFORMS.len()],
    pub own_words: OwnWords,
    /// The platforms that the configuration adds, which have no vendor here.
    pub declared_platforms: Vec<String>,
}

/// The words that a project's configuration added.
#[derive(Default)]
pub struct OwnWords {
    /// Each one's spelling, by its folded form.
    pub all: BTreeMap<String, String>,
    /// Those that are also a later release's word, folded, with the model that the project means.
    pub hiding: Vec<(String, &'static str)>,
}

impl Catalogue {
    pub fn standard() -> Self {
        Self {
            vendors: [
                nvidia::VENDOR,
                amd::VENDOR,
                intel::VENDOR,
                huawei::VENDOR,
                moore_threads::VENDOR,
            ],
            own_words: OwnWords::default(),
            declared_platforms: Vec::new(),
        }
    }

    pub fn of_platform(&self, platform: &str) -> Option<&Vendor> {
        self.vendors.iter().find(|vendor| vendor.platform == platform)
    }

    pub fn model_ids(&self) -> Vec<String> {
        self.vendors.iter().flat_map(Vendor::models).map(|part| part.model.into()).collect()
    }

    /// The names of the architectures that runtimes report.
    pub fn arch_names(&self) -> Vec<String> {
        self.vendors.iter().flat_map(Vendor::public_archs).map(|arch| arch.name.into()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_platform_has_a_table() {
        assert_eq!(Catalogue::standard().vendors.map(|vendor| vendor.platform), PLATFORMS);
    }

    #[test]
    fn every_row_has_a_cell_for_every_column() {
        for vendor in Catalogue::standard().vendors {
            let columns =
                vendor.archs.iter().filter_map(|arch| arch.column).max().map_or(0, |last| last + 1);
            for (names, cells) in vendor.features {
                assert_eq!(cells.len(), columns, "{names}");
            }
            for (name, cells) in vendor.numbers {
                assert_eq!(cells.len(), columns, "{name}");
            }
        }
    }

    #[test]
    fn parts_are_adjacent_and_have_a_known_architecture() {
        let mut seen = std::collections::BTreeSet::new();
        for vendor in Catalogue::standard().vendors {
            for model in vendor.models() {
                assert!(seen.insert(model.model), "{} is listed twice", model.model);
                assert!(
                    model.arch.is_empty() || vendor.arch(model.arch).is_some(),
                    "{}",
                    model.model
                );
            }
        }
    }
}
