//! Lists Huawei's Ascend chips through DCMI.

mod api;

use itertools::Itertools;

use crate::machine::{Device, Platform};
use crate::platform::probe::bus::{self, Function};
use crate::platform::probe::cause::Cause;
use crate::platform::probe::error::{CallError, ProbeError};
use crate::platform::probe::ffi::{optional, plausible_count, read_text};
use crate::platform::probe::library::Library;
use crate::platform::probe::report::{self, Report, Unlinked};
use crate::platform::probe::{Context, Driver};
use api::{ChipInfo, Dcmi, HARMLESS, MAX_CARDS};

const PCI_VENDOR: u32 = 0x19e5;

pub const DRIVER: Driver = Driver {
    libraries: &[
        "libdcmi.so",
        "/usr/local/Ascend/driver/lib64/driver/libdcmi.so",
        "/usr/local/dcmi/libdcmi.so",
    ],
    obeys: &[],
    sysfs: &[],
    device_node: "dev/davinci_manager",
    is_accelerator,
    read,
    remedy,
};

fn is_accelerator(function: &Function) -> bool {
    // Huawei's servers also have a VGA chip of this vendor.
    function.vendor == PCI_VENDOR && function.class == bus::ACCELERATOR
}

fn remedy(cause: Cause) -> Option<&'static str> {
    let advice = match cause {
        Cause::DriverNotOffered => {
            "install the Ascend driver; in a container, pass /dev/davinci* and mount /usr/local/dcmi"
        }
        Cause::NoPermission => "join the group that owns /dev/davinci*, usually `HwHiAiUser`",
        Cause::LibraryNotLoaded => {
            "add /usr/local/Ascend/driver/lib64/{common,driver} to LD_LIBRARY_PATH"
        }
        Cause::DeviceInUse => {
            "another container holds the device; stop it, or turn on device sharing"
        }
        _ => return None,
    };
    Some(advice)
}

/// Which chip is meant. These sort as the runtime counts, which is by logic id. Card ids are arbitrary.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ChipId {
    logic_id: i32,
    card: i32,
    chip: i32,
}

fn read(_context: &Context<'_>) -> Result<Report, ProbeError> {
    let Some(library) = Library::open(DRIVER.libraries)? else {
        return Ok(Report::default());
    };
    let dcmi = Dcmi(library);
    dcmi.init()?;
    dcmi.report()
}

impl Dcmi {
    fn report(&self) -> Result<Report, ProbeError> {
        let version = read_text(|version, length| self.driver_version(version, length));
        let mut report = Report { driver: version.unwrap_or_default(), ..Report::default() };
        let cards = self.card_ids()?;
        if cards.is_empty() {
            report.idle = Some("the driver lists no card".into());
        }
        let mut found = Vec::new();
        for card in cards {
            let chip_count = match self.chips_on(card) {
                Ok(count) => count,
                Err(error) => {
                    report.faults.push(format!("card {card}: {error}"));
                    continue;
                }
            };
            for chip in 0..chip_count {
                match self.device(card, chip) {
                    Ok(Some(device)) => found.push(device),
                    Ok(None) => {}
                    Err(error) => report.faults.push(format!("card {card}, chip {chip}: {error}")),
                }
            }
        }
        found.sort_by_key(|unlinked| unlinked.endpoint);
        report.devices = report::with_links(&found, |from, to| self.are_linked(from, to));
        Ok(report)
    }

    fn card_ids(&self) -> Result<Vec<i32>, ProbeError> {
        let mut count = 0;
        let mut cards = [0; MAX_CARDS];
        self.cards(&mut count, &mut cards, MAX_CARDS as i32)?;
        let count = plausible_count(count)?;
        Ok(cards.into_iter().take(count as usize).collect())
    }

    fn chips_on(&self, card: i32) -> Result<i32, ProbeError> {
        Ok(plausible_count(self.chip_count(card)?)?.cast_signed())
    }

    /// `None` if the chip is the card's controller.
    fn device(&self, card: i32, chip: i32) -> Result<Option<Unlinked<ChipId>>, ProbeError> {
        if let Some(chip_type) = optional(self.chip_type(card, chip), HARMLESS)?
            && chip_type != api::CHIP_TYPE_NPU
        {
            return Ok(None);
        }
        if let Some(level) = optional(self.health(card, chip), HARMLESS)?
            && level >= api::HEALTH_CRITICAL_ALARM
        {
            let message = format!("it has a critical alarm, or has not started (health {level})");
            return Err(ProbeError::Particular(message));
        }

        let info = match optional(self.chip_info(card, chip), HARMLESS)? {
            Some(info) => info,
            None => self.old_chip_info(card, chip)?,
        };
        let mut device = Device::new(Platform::Npu);
        device.name = runtime_name(&info);
        if info.cores > 0 {
            device.units = Some(info.cores);
        }
        self.read_memory(card, chip, &mut device)?;
        if let Some(pci) = optional(self.pci(card, chip), HARMLESS)? {
            device.pci_id = report::pci_id(pci.vendor_id, pci.device_id);
            let address = report::pci_address(pci.domain, pci.bus, pci.device, pci.function);
            device.pci_address = Some(address);
        }
        if let Ok(words) = self.die_id(card, chip, api::DIE_TYPE_VIRTUAL) {
            device.uuid = Some(format!("{:08x}", words.iter().format("-")));
        }

        let mut logic_id = 0;
        self.logic_id(&mut logic_id, card, chip)?;
        Ok(Some(Unlinked { device, endpoint: ChipId { logic_id, card, chip } }))
    }

    /// Reads the chip's HBM or, since inference chips have none, its DDR.
    fn read_memory(&self, card: i32, chip: i32, device: &mut Device) -> Result<(), CallError> {
        if let Some(hbm) = optional(self.hbm(card, chip), HARMLESS)?
            && hbm.total_mib > 0
        {
            device.memory_mib = u32::try_from(hbm.total_mib).ok();
            device.free_memory_mib = u32::try_from(hbm.total_mib.saturating_sub(hbm.used_mib)).ok();
        } else if let Some(ddr) = optional(self.ddr(card, chip), HARMLESS)? {
            device.memory_mib = u32::try_from(ddr.total_mib).ok();
            device.free_memory_mib = u32::try_from(ddr.free_mib).ok();
        }
        Ok(())
    }

    /// `None` if the driver cannot tell.
    fn are_linked(&self, from: &ChipId, to: &ChipId) -> Option<bool> {
        match self.link(from.card, from.chip, to.card, to.chip) {
            Ok(api::LINK_HCCS | api::LINK_SIO | api::LINK_HCCS_SWITCH) => Some(true),
            Ok(api::LINK_UNKNOWN) | Err(_) => None,
            Ok(_) => Some(false),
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
