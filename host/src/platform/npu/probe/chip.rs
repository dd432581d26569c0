//! Describes one chip, through either of DCMI's two interfaces.

use itertools::Itertools;

use super::api::{self, ChipInfo, Dcmi};
use crate::machine::{Device, Platform};
use crate::platform::probe::error::CallError;
use crate::platform::probe::readings::Readings;
use crate::platform::probe::report;

/// How a chip is named in a call, which also says which interface to call.
#[derive(Clone, Copy)]
pub enum Chip {
    /// The first interface takes a card's id, and the chip's number on that card.
    OnCard(i32, i32),
    /// The second, which the Ascend 950 needs, takes its logic id.
    ById(i32),
}

impl Dcmi {
    /// `None` if the chip is a card's controller. The device's facts are left in `readings`.
    pub(super) fn describe(&self, chip: Chip, readings: &mut Readings) -> Option<Device> {
        let chip_type = match chip {
            Chip::OnCard(card, chip) => self.chip_type(card, chip),
            Chip::ById(id) => self.chip_type_v2(id),
        };
        if readings.essential(chip_type).is_some_and(|known| known != api::CHIP_TYPE_NPU) {
            return None;
        }
        self.read_alarm(chip, readings);

        let mut device = Device::new(Platform::Npu);
        if let Some(info) = self.info_of(chip, readings) {
            device.name = runtime_name(&info);
            if info.cores > 0 {
                device.units = Some(info.cores);
            }
        }
        self.read_memory(chip, &mut device, readings);
        readings.record_count("processes", self.process_count(chip));

        let (pci, die_id) = match chip {
            Chip::OnCard(card, chip) => {
                (self.pci(card, chip), self.die_id(card, chip, api::DIE_TYPE_VIRTUAL))
            }
            Chip::ById(id) => (self.pci_v2(id), self.die_id_v2(id, api::DIE_TYPE_VIRTUAL)),
        };
        if let Some(pci) = readings.answer(pci) {
            device.pci_id = report::pci_id(pci.vendor_id, pci.device_id);
            let address = report::pci_address(pci.domain, pci.bus, pci.device, pci.function);
            device.pci_address = Some(address);
        }
        if let Ok(words) = die_id {
            device.uuid = Some(format!("{:08x}", words.iter().format("-")));
        }
        Some(device)
    }

    fn read_alarm(&self, chip: Chip, readings: &mut Readings) {
        let level = match chip {
            Chip::OnCard(card, chip) => self.health(card, chip),
            Chip::ById(id) => self.health_v2(id),
        };
        let Some(level) = readings.essential(level) else { return };
        // These levels leave the chip usable.
        match ["none", "minor", "major"].get(level as usize) {
            Some(&alarm) => readings.facts.set("alarm", alarm),
            None => readings
                .fail(format!("it has a critical alarm, or has not started (health {level})")),
        }
    }

    fn info_of(&self, chip: Chip, readings: &mut Readings) -> Option<ChipInfo> {
        match chip {
            Chip::OnCard(card, chip) => {
                let info = readings.answer(self.chip_info(card, chip));
                info.or_else(|| readings.essential(self.old_chip_info(card, chip)))
            }
            Chip::ById(id) => readings.essential(self.chip_info_v2(id)),
        }
    }

    /// Reads the chip's HBM or, since inference chips have none, its DDR.
    fn read_memory(&self, chip: Chip, device: &mut Device, readings: &mut Readings) {
        let hbm = match chip {
            Chip::OnCard(card, chip) => self.hbm(card, chip),
            Chip::ById(id) => self.hbm_v2(id),
        };
        if let Some(hbm) = readings.essential(hbm)
            && hbm.total_mib > 0
        {
            device.memory_mib = u32::try_from(hbm.total_mib).ok();
            device.free_memory_mib = u32::try_from(hbm.total_mib.saturating_sub(hbm.used_mib)).ok();
            self.read_ecc(chip, api::HBM, readings);
        } else if let Chip::OnCard(card, number) = chip
            && let Some(ddr) = readings.essential(self.ddr(card, number))
        {
            device.memory_mib = u32::try_from(ddr.total_mib).ok();
            device.free_memory_mib = u32::try_from(ddr.free_mib).ok();
            self.read_ecc(chip, api::DDR, readings);
        }
    }

    fn read_ecc(&self, chip: Chip, memory: u32, readings: &mut Readings) {
        let info = match chip {
            Chip::OnCard(card, chip) => self.ecc(card, chip, memory),
            Chip::ById(id) => self.ecc_v2(id, memory),
        };
        if let Some(info) = readings.answer(info)
            && info.is_enabled != 0
        {
            readings.facts.set("ecc_uncorrected", i64::from(info.double_bit_errors));
        }
    }

    /// The list that comes with the count is dropped unread.
    fn process_count(&self, chip: Chip) -> Result<u32, CallError> {
        let mut list: api::Processes = [[0; 2]; api::MAX_PROCESSES];
        match chip {
            Chip::OnCard(card, chip) => self.processes(card, chip, &mut list),
            Chip::ById(id) => self.processes_v2(id, &mut list),
        }
    }
}

/// The chip's name as the runtime spells it: `Ascend910B2`, or `Ascend910_9382`.
fn runtime_name(info: &ChipInfo) -> Option<String> {
    let name = info.name.text()?;
    let model = name.trim_start_matches("Ascend");
    // An A3's chip is plain `Ascend910`, and has its number in another field.
    let names_its_variant = model.contains(char::is_alphabetic) || model.contains('_');
    if !names_its_variant
        && let Some(number) = info.npu_name.text()
        && number.starts_with(char::is_numeric)
    {
        return Some(format!("Ascend{model}_{number}"));
    }
    Some(format!("Ascend{model}"))
}
