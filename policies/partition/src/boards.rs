//! Finds a device's entries in the catalogue.

use hwpolicy_catalogue::{Board, Form, PciId};
use hwpolicy_sdk::Device;

/// The boards that agree with all that is known of the device.
pub fn candidates(device: Device<'_>) -> Vec<&'static Board> {
    let Some(vendor) = hwpolicy_catalogue::vendor(device.platform()) else { return Vec::new() };
    let has_its_id = |board: &&Board| pci_id(device, board).is_some();
    let mut boards = match device.fact("model").as_text() {
        Some(model) => vendor.boards_of(model),
        None => vendor.unnamed_boards.iter().filter(has_its_id).collect(),
    };
    if boards.iter().any(has_its_id) {
        boards.retain(has_its_id);
    }
    if device.has("sxm") == Some(true) {
        boards.retain(|board| board.form == Some(Form::Sxm));
    } else if device.has("pcie") == Some(true) {
        boards.retain(|board| board.form == Some(Form::Pcie));
    }
    boards
}

/// The board's entry for the device's PCI id.
pub fn pci_id(device: Device<'_>, board: &Board) -> Option<&'static PciId> {
    let vendor = hwpolicy_catalogue::vendor(device.platform())?;
    board.pci_id(vendor.pci_device(device.probed("pci_id").as_text()?)?)
}
