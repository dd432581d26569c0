//! The standard catalogue, with what a project's configuration has added to it.

use std::collections::{BTreeMap, BTreeSet};

use hwpolicy_catalogue::{Board, VENDORS, Vendor};
use itertools::Itertools;

pub struct Catalogue {
    pub vendors: Vec<Vendor>,
    pub own_words: OwnWords,
    /// The features that `[devices.archs]` made up, such as `acme.fp6`.
    pub own_features: BTreeSet<&'static str>,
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
            vendors: VENDORS.to_vec(),
            own_words: OwnWords::default(),
            own_features: BTreeSet::new(),
            declared_platforms: Vec::new(),
        }
    }

    pub fn of_platform(&self, platform: &str) -> Option<&Vendor> {
        self.vendors.iter().find(|vendor| vendor.platform == platform)
    }

    pub fn model_ids(&self) -> Vec<String> {
        let boards = self.vendors.iter().flat_map(|vendor| vendor.boards);
        boards.map(|board| board.model).dedup().map(String::from).collect()
    }

    /// The names of the architectures that runtimes report. Nobody builds for an early stepping, so
    /// those are left out.
    pub fn arch_names(&self) -> Vec<String> {
        let archs = self.vendors.iter().flat_map(Vendor::public_archs);
        archs.filter(|arch| arch.stepping_of.is_none()).map(|arch| arch.name.into()).collect()
    }
}

/// What every one of these boards has, if they agree.
pub fn agreed<'b, T: PartialEq>(
    boards: impl IntoIterator<Item = &'b Board>,
    read: impl Fn(&'b Board) -> Option<T>,
) -> Option<T> {
    boards.into_iter().map(read).all_equal_value().ok()?
}

#[cfg(test)]
mod tests {
    use hwpolicy_catalogue::{INSTANCE_TYPES, bytes_sold_as};
    use hwpolicy_sdk::PLATFORMS;

    use super::*;
    use crate::identify::Identity;

    #[test]
    fn every_platform_has_a_table() {
        assert_eq!(VENDORS.iter().map(|vendor| vendor.platform).collect_vec(), PLATFORMS);
    }

    #[test]
    fn every_model_and_name_leads_to_its_own_board() {
        let catalogue = Catalogue::standard();
        for vendor in &catalogue.vendors {
            for board in vendor.boards {
                for name in [board.model].iter().chain(board.extras.names) {
                    let identity = Identity::of_name(&catalogue, name, Some(vendor));
                    // Alone, each of these is the name of a chip as well.
                    let is_ambiguous = ["910b", "gp100", "gv100"].contains(name);
                    let expected = if is_ambiguous { None } else { Some(board.model) };
                    assert_eq!(identity.model(), expected, "{name}");
                }
            }
        }
    }

    #[test]
    fn no_two_vendors_have_a_model_of_one_name() {
        assert_eq!(Catalogue::standard().model_ids().iter().duplicates().collect_vec(), [""; 0]);
    }

    #[test]
    fn a_board_has_about_the_memory_that_it_is_sold_with() {
        for board in VENDORS.iter().flat_map(|vendor| vendor.boards) {
            for &gigabytes in board.sold_gb {
                let (least, most) = bytes_sold_as(gigabytes).into_inner();
                let is_near = board.may_report_memory(least) || board.may_report_memory(most);
                assert!(is_near, "{} {gigabytes}", board.model);
            }
        }
    }

    #[test]
    fn every_instance_type_has_a_known_model() {
        let catalogue = Catalogue::standard();
        for instance in INSTANCE_TYPES {
            let identity = Identity::of_name(&catalogue, instance.name, None);
            assert_eq!(identity.instance.map(|found| found.name), Some(instance.name));
            assert!(identity.model().is_some(), "{}", instance.name);
            assert_eq!(identity.unlisted_variant, None, "{}", instance.name);
        }
    }
}
