//! Identifies a name.

use hwpolicy_catalogue::{Board, ComputeMode, Vendor};

use super::spelling::Spelling;
use super::{Identity, cut, form_named, instance, model};
use crate::catalogue::Catalogue;
use crate::target::Target;
use crate::text::{gigabytes, is_number, is_spelled, squash};

/// A number after a model may be a count of devices up to this, so it is never taken for a size.
const LARGEST_LIKELY_COUNT: u32 = 8;

/// How the words start that give a connector's or a memory's generation, as in `sxm5` and `hbm3e`.
const GENERATION_WORDS: &[&str] = &["sxm", "pcie", "gen", "hbm", "gddr"];

impl<'c> Identity<'c> {
    /// `given_vendor` is the device's, when its platform is known.
    pub fn of_name(catalogue: &'c Catalogue, name: &str, given_vendor: Option<&'c Vendor>) -> Self {
        let vendors = match given_vendor {
            Some(vendor) => std::slice::from_ref(vendor),
            None => &catalogue.vendors,
        };
        if let Some(identity) = Self::of_alias_or_arch(vendors, name) {
            return identity;
        }
        if let Some(instance) = instance::find(name) {
            let device = Self::of_product(catalogue, instance.device, given_vendor).assume_usual();
            let virtual_profile = instance.share_mib.map(|mib| mib.div_ceil(1024).to_string());
            return Self { instance: Some(instance), virtual_profile, ..device };
        }
        if instance::has_shape_of_one(name) {
            return Self { vendor: given_vendor, ..Self::default() };
        }
        Self::of_product(catalogue, name, given_vendor)
    }

    /// Identifies a name that is, as a whole, an alias or a listed architecture.
    fn of_alias_or_arch(vendors: &'c [Vendor], name: &str) -> Option<Self> {
        let squashed = squash(name);
        for vendor in vendors {
            for (alias, model) in vendor.aliases {
                if is_spelled(alias, &squashed) {
                    return Some(Self {
                        boards: vendor.boards_of(model),
                        ..Self::of_vendor(vendor)
                    });
                }
            }
            if let Some(target) = Target::parse_listed(vendor, name) {
                return Some(Self { target: Some(target), ..Self::of_vendor(vendor) });
            }
        }
        None
    }

    fn of_product(catalogue: &'c Catalogue, name: &str, given_vendor: Option<&'c Vendor>) -> Self {
        let spelling = Spelling::read(catalogue, name);
        let vendor = match (spelling.vendors.as_slice(), given_vendor) {
            ([], None) => model::guess_vendor(catalogue, &spelling),
            ([], Some(given)) => Some(given),
            ([named], None) => Some(*named),
            ([named], Some(given)) if named.id == given.id => Some(given),
            // The name points to several vendors, or not to the device's.
            _ => return Self { vendor: given_vendor, ..Self::default() },
        };
        let chip_arch = spelling.chip.and_then(|chip| chip.arch);
        let mut identity = Self {
            vendor,
            target: spelling.arch.clone().or(chip_arch.map(Target::named)),
            partition: spelling.mig_profile.clone(),
            named_size: spelling.sizes.last().cloned(),
            ..Self::default()
        };
        if let Some(vendor) = vendor {
            let reading = match spelling.cut {
                Some(place) => cut::read(vendor, &spelling, place),
                None => model::read(vendor, &spelling),
            };
            identity.boards = reading.boards;
            identity.unread = reading.unread;
            identity.has_unkeyed_evidence = reading.is_by_unkeyed_name;
        }
        identity.unread.extend(spelling.after_mig_profile.iter().cloned());
        if let Some(device) = spelling.pci_device {
            identity.apply_pci_id_in_name(device);
        }
        if vendor.is_some_and(|vendor| vendor.platform == "cuda") {
            identity.apply_virtual_profile(&spelling);
        }
        for word in spelling.variant_words() {
            identity.apply_variant(word);
        }
        identity.apply_size_without_unit();
        identity.unread.retain(|word| !is_understood(word, &identity.boards));
        identity
    }

    /// Narrows the boards by a word of the name, such as `pcie` or `80gb`. `cpx` names a partition.
    fn apply_variant(&mut self, word: &str) {
        self.named_form = form_named(word).or(self.named_form);
        let is_partition = |mode: &ComputeMode| mode.devices > 1 && is_spelled(mode.name, word);
        if self.boards.iter().any(|board| board.extras.modes.iter().any(is_partition)) {
            self.partition = Some(word.to_ascii_uppercase());
        }
        let fits = self.prefer(|board| fits_variant(board, word));
        if !fits && (gigabytes(word).is_some() || word == "embedded") {
            self.unlisted_variant = Some(word.into());
        }
    }

    /// Reads the 80 of `a100_80`, which is a size that the model is sold in.
    fn apply_size_without_unit(&mut self) {
        let Some(Ok(number)) = self.unread.last().map(|word| word.parse::<u32>()) else { return };
        let is_size = self.boards.iter().any(|board| board.sold_gb.contains(&number));
        if is_size && number > LARGEST_LIKELY_COUNT {
            self.unread.pop();
            self.apply_variant(&format!("{number}gb"));
        }
    }

    /// A number in the name that may be a count, a size or a share of the board. It may be dressed as
    /// a count is, as in `2x`, `x2`, `2gpus` and a TPU's `2x4`.
    pub fn stray_number(&self) -> Option<&str> {
        for word in &self.unread {
            let bare = word.trim_end_matches("gpus").trim_end_matches("gpu").trim_matches('x');
            if bare.split('x').all(is_number) {
                return Some(bare);
            }
        }
        None
    }
}

fn fits_variant(board: &Board, word: &str) -> bool {
    if board.variant.contains(&word) || board.extras.other_variant_words.contains(&word) {
        return true;
    }
    // A board with no variant answers to its size. With error correction on, 48 GB shows as 45 GiB.
    match (gigabytes(word), board.memory_mib) {
        (Some(gb), Some(mib)) if board.variant.is_empty() => {
            (u64::from(gb) * 940..=u64::from(gb) * 1024).contains(&u64::from(mib))
        }
        _ => false,
    }
}

fn is_understood(word: &str, boards: &[&Board]) -> bool {
    let is_generation = |start: &&str| word.strip_prefix(start).is_some_and(|rest| rest.len() <= 2);
    GENERATION_WORDS.iter().any(is_generation)
        || boards.iter().any(|board| fits_variant(board, word))
}
