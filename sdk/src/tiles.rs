//! Which of an Intel card's tiles count, when the runtime lists whole cards.

use crate::{Device, Machine};

impl Machine {
    /// These devices, with one tile standing for each Intel card under
    /// `ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE`. A card works only if all its tiles do, so a broken tile
    /// is preferred.
    ///
    /// [`enumerations`](Self::enumerations) applies this too. Unlike MIG's rules, it also holds for a
    /// lease, whose command inherits the variable.
    #[doc(hidden)]
    pub fn one_tile_of_each_card<'m>(&self, visible: Vec<Device<'m>>) -> Vec<Device<'m>> {
        if self.env("ZE_FLAT_DEVICE_HIERARCHY") != Some("COMPOSITE") {
            return visible;
        }
        let mut listed = Vec::new();
        for tiles in visible.chunk_by(|a, b| card(a).is_some() && card(a) == card(b)) {
            let broken = tiles.iter().find(|tile| tile.why_broken().is_some());
            listed.extend(broken.or(tiles.first()));
        }
        listed
    }
}

/// The PCI address of an Intel device's card.
fn card<'m>(device: &Device<'m>) -> Option<&'m str> {
    if device.platform() == "xpu" { device.probed("pci_address").as_text() } else { None }
}
