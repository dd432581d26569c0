//! What is known about accelerators. The `devices` and `partition` policies both read it.
//!
//! The facts are in the TOML files under `data/`, which the build script turns into the tables here.
//! docs/developing.md says how to add a board.

mod squash;
mod types;

pub use squash::squash;
pub use types::*;

use types::{Form::*, IdKind::*, Support::*};

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

/// The vendor whose devices a platform drives.
pub fn vendor(platform: &str) -> Option<&'static Vendor> {
    VENDORS.iter().find(|vendor| vendor.platform == platform)
}

/// Reads one half of a PCI id, which is four hexadecimal digits.
pub fn pci_half(text: &str) -> Option<u16> {
    let is_half = text.len() == 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_half { u16::from_str_radix(text, 16).ok() } else { None }
}

impl Vendor {
    /// One of its architectures.
    pub fn arch(&self, name: &str) -> Option<&'static Arch> {
        self.archs.iter().find(|arch| arch.name == name)
    }

    /// Whether two architectures are the same, or are steppings of one chip.
    pub fn is_same_chip(&self, a: &str, b: &str) -> bool {
        let is_stepping =
            |early, late| self.arch(early).and_then(|it| it.stepping_of) == Some(late);
        a == b || is_stepping(a, b) || is_stepping(b, a)
    }

    /// Whether its runtime has names for architectures. Only NVIDIA's, AMD's and Moore Threads' have.
    pub fn reports_archs(&self) -> bool {
        !self.arch_prefix.is_empty()
    }

    /// The architectures that its runtime reports. Other vendors' exist only to carry features.
    pub fn public_archs(&self) -> &'static [Arch] {
        if self.reports_archs() { self.archs } else { &[] }
    }

    /// The boards of each model.
    pub fn models(&self) -> impl Iterator<Item = &'static [Board]> + use<> {
        self.boards.chunk_by(|a, b| a.model == b.model)
    }

    /// The boards of one model.
    pub fn boards_of(&self, model: &str) -> Vec<&'static Board> {
        self.boards.iter().filter(|board| board.model == model).collect()
    }

    /// The family words of all its architectures, in alphabetical order.
    pub fn families(&self) -> Vec<&'static str> {
        let mut families: Vec<&str> = Vec::new();
        for arch in self.archs {
            families.extend(arch.families);
        }
        families.sort_unstable();
        families.dedup();
        families
    }

    /// The device half of a PCI id such as `10de:2330`, if the id is this vendor's.
    pub fn pci_device(&self, pci_id: &str) -> Option<u16> {
        let (vendor, device) = pci_id.split_once(':')?;
        if vendor.eq_ignore_ascii_case(self.pci_vendor) { pci_half(device) } else { None }
    }
}
