//! Lists Huawei's Ascend chips through DCMI.

mod api;
mod chip;

use itertools::Itertools;

use crate::machine::Platform;
use crate::platform::probe::bus::{self, Function};
use crate::platform::probe::cause::Cause;
use crate::platform::probe::error::{CallError, ProbeError};
use crate::platform::probe::ffi::{plausible_count, read_text};
use crate::platform::probe::library::Library;
use crate::platform::probe::links::{self, Unlinked};
use crate::platform::probe::readings::{Readings, lost_device};
use crate::platform::probe::report::Report;
use crate::platform::probe::{Context, Driver};
use api::{Dcmi, MAX_CARDS};
use chip::Chip;

const PCI_VENDOR: u32 = 0x19e5;

pub const DRIVER: Driver = Driver {
    libraries: &[
        "libdcmi.so",
        "/usr/local/Ascend/driver/lib64/driver/libdcmi.so",
        "/usr/local/dcmi/libdcmi.so",
    ],
    libraries_elsewhere: &[],
    obeys: &[],
    sysfs: &[],
    device_node: "dev/davinci_manager",
    node_prefix: Some("davinci"),
    rivals: &[],
    is_for_macos: false,
    is_accelerator,
    read,
    remedy,
};

fn is_accelerator(function: &Function) -> bool {
    // Huawei's servers also have a VGA chip of this vendor.
    function.vendor == PCI_VENDOR && function.class() == Some(bus::ACCELERATOR)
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

/// Which chip is meant. The runtime counts by logic id, and card ids are arbitrary.
#[derive(Clone, Copy)]
struct ChipId {
    /// A lost chip may not tell it.
    logic_id: Option<i32>,
    card: i32,
    chip: i32,
}

fn read(context: &Context<'_>) -> Result<Report, ProbeError> {
    let Some(library) = Library::open(DRIVER.libraries)? else {
        return Ok(Report::default());
    };
    let dcmi = Dcmi(library);
    let first_error = match dcmi.init() {
        Ok(()) => return dcmi.report(),
        Err(error) => error,
    };
    // Huawei's own tools also try the two interfaces in this order.
    let lacks_first = matches!(first_error, CallError::NoSuchFunction { .. })
        || first_error.is_any_of(&[api::NOT_SUPPORTED]);
    match dcmi.init_v2() {
        Ok(()) => dcmi.report_v2(),
        Err(error @ CallError::Failed { .. }) if lacks_first => {
            Ok(DRIVER.report_of_failed_start(error, context))
        }
        Err(_) => Ok(DRIVER.report_of_failed_start(first_error, context)),
    }
}

impl Dcmi {
    /// The second interface tells neither the driver's version nor the links.
    fn report_v2(&self) -> Result<Report, ProbeError> {
        let mut count = 0;
        let mut ids = [0; MAX_CARDS];
        self.chips_v2(&mut ids, &mut count, MAX_CARDS as i32)?;
        let ids = ids.into_iter().take(plausible_count(count)? as usize);
        let mut report = Report::default();
        for id in ids.sorted() {
            let mut readings = Readings::new(&api::CODES);
            if let Some(mut device) = self.describe(Chip::ById(id), &mut readings) {
                device.facts = readings.facts;
                report.devices.push(device);
            }
        }
        if report.devices.is_empty() {
            report.idle = Some("the driver lists no chip".into());
        }
        Ok(report)
    }

    fn report(&self) -> Result<Report, ProbeError> {
        let version = read_text(|version, length| self.driver_version(version, length));
        let mut report = Report { driver: version.unwrap_or_default(), ..Report::default() };
        let cards = self.card_ids()?;
        if cards.is_empty() {
            report.idle = Some("the driver lists no card".into());
        }
        let mut found = Vec::new();
        let mut lost_cards = Vec::new();
        let mut most_on_a_card = 1;
        for card in cards {
            match self.devices_on(card) {
                Ok(devices) => {
                    most_on_a_card = most_on_a_card.max(devices.len());
                    found.extend(devices);
                }
                Err(error) => lost_cards.push((card, error)),
            }
        }
        // A machine's cards are alike, so a lost one has as many chips as the others.
        for (card, error) in lost_cards {
            for chip in (0..).take(most_on_a_card) {
                let device = lost_device(Platform::Npu, format!("card {card}: {error}"));
                found.push(Unlinked { device, endpoint: ChipId { logic_id: None, card, chip } });
            }
        }
        put_in_logic_order(&mut found);
        links::ask_driver(&found, |from, to| self.are_linked(from, to), &mut report);
        Ok(report)
    }

    fn card_ids(&self) -> Result<Vec<i32>, ProbeError> {
        let mut count = 0;
        let mut cards = [0; MAX_CARDS];
        self.cards(&mut count, &mut cards, MAX_CARDS as i32)?;
        let count = plausible_count(count)?;
        Ok(cards.into_iter().take(count as usize).collect())
    }

    fn devices_on(&self, card: i32) -> Result<Vec<Unlinked<ChipId>>, ProbeError> {
        let count = plausible_count(self.chip_count(card)?)?.cast_signed();
        Ok((0..count).filter_map(|chip| self.device(card, chip)).collect())
    }

    /// `None` if the chip is the card's controller.
    fn device(&self, card: i32, chip: i32) -> Option<Unlinked<ChipId>> {
        let mut readings = Readings::new(&api::CODES);
        let mut device = self.describe(Chip::OnCard(card, chip), &mut readings)?;
        // No mask can name a chip without its logic id, so here even a refusal is an error.
        let mut logic_id = 0;
        let asked = self.logic_id(&mut logic_id, card, chip);
        let logic_id = asked.inspect_err(|error| readings.fail(error)).ok().map(|()| logic_id);
        device.facts = readings.facts;
        Some(Unlinked { device, endpoint: ChipId { logic_id, card, chip } })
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

/// Sorts the chips as the runtime counts. One with no logic id takes the lowest that no other has.
fn put_in_logic_order(chips: &mut [Unlinked<ChipId>]) {
    let taken: Vec<i32> = chips.iter().filter_map(|chip| chip.endpoint.logic_id).collect();
    let mut free_ids = (0..).filter(|id| !taken.contains(id));
    for chip in chips.iter_mut() {
        if chip.endpoint.logic_id.is_none() {
            chip.endpoint.logic_id = free_ids.next();
        }
    }
    chips.sort_by_key(|chip| chip.endpoint.logic_id);
}
