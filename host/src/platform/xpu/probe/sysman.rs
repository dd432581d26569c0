//! Reads whether a card needs a reset through Sysman, Level Zero's interface for managing cards.
//!
//! Sysman has handles of its own, so its cards are matched with the devices by PCI address.

use super::api::{LevelZero, list_handles};
use crate::machine::Device;
use crate::platform::probe::error::{CallError, ProbeError};
use crate::platform::probe::ffi::Handle;
use crate::platform::probe::report;

impl LevelZero {
    /// An error, as from a loader that is older than `zesInit`, leaves the fact unknown.
    pub(super) fn add_recovery_actions(&self, devices: &mut [Device]) -> Result<(), ProbeError> {
        self.init_sysman(0)?;
        for driver in list_handles(|count, drivers| self.sysman_drivers(count, drivers))? {
            for card in list_handles(|count, cards| self.sysman_cards(driver, count, cards))? {
                self.add_recovery_action(card, devices).ok();
            }
        }
        Ok(())
    }

    fn add_recovery_action(&self, card: Handle, devices: &mut [Device]) -> Result<(), CallError> {
        let pci = self.sysman_pci(card)?;
        let address = report::pci_address(pci.domain, pci.bus, pci.device, pci.function);
        let action = if self.sysman_state(card)?.reset_reasons == 0 { "none" } else { "reset" };
        for tile in devices {
            // A tile may have asked for a reset itself.
            let is_known = tile.facts.get("recovery_action").is_some();
            if tile.pci_address.as_ref() == Some(&address) && !is_known {
                tile.facts.set("recovery_action", action);
            }
        }
        Ok(())
    }
}
