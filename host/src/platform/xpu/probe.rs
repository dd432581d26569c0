//! Lists Intel's GPUs through Level Zero. A card with several tiles gives one device for each.

mod api;
mod sysman;

use super::visibility::{self, fails_the_driver};
use crate::machine::{Device, Platform};
use crate::platform::probe::bus::{self, Function};
use crate::platform::probe::cause::Cause;
use crate::platform::probe::error::ProbeError;
use crate::platform::probe::ffi::Handle;
use crate::platform::probe::library::Library;
use crate::platform::probe::readings::Readings;
use crate::platform::probe::report::{self, Report};
use crate::platform::probe::{Context, Driver};
use api::{DeviceProperties, LevelZero, list_handles};

const PCI_VENDOR: u32 = 0x8086;
/// Nearly every Intel CPU has graphics, always at this address.
const CPU_GRAPHICS_ADDRESS: &str = "0000:00:02.0";

pub const DRIVER: Driver = Driver {
    libraries: &["libze_loader.so.1"],
    libraries_elsewhere: &["ze_loader.dll"],
    obeys: &[visibility::VARIABLE],
    sysfs: &[],
    device_node: "dev/dri",
    node_prefix: None,
    rivals: &[],
    is_for_macos: false,
    is_accelerator,
    read,
    remedy,
};

fn is_accelerator(function: &Function) -> bool {
    function.vendor == PCI_VENDOR
        && function.class() == Some(bus::DISPLAY_CONTROLLER)
        && !function.is_at(CPU_GRAPHICS_ADDRESS)
}

fn remedy(cause: Cause) -> Option<&'static str> {
    let advice = match cause {
        Cause::DriverNotOffered | Cause::LoaderFoundNothing => {
            "install Intel's compute runtime (libze-intel-gpu1); in a container, pass /dev/dri"
        }
        Cause::NoPermission => "join the group that owns /dev/dri/renderD*, usually `render`",
        Cause::MaskEntryIsNoNumber | Cause::BadSelector => "unset or correct the variable",
        _ => return None,
    };
    Some(advice)
}

fn read(context: &Context<'_>) -> Result<Report, ProbeError> {
    // A child runs without the variable. Here the driver would end the caller's process.
    if context.env.get(visibility::VARIABLE).is_some_and(|mask| fails_the_driver(mask)) {
        return Ok(Report::failed(Cause::MaskEntryIsNoNumber));
    }
    let Some(library) = Library::open(DRIVER.libraries)? else {
        return Ok(Report::default());
    };
    let level_zero = LevelZero(library);
    match level_zero.init(api::INIT_FLAG_GPU_ONLY) {
        Ok(()) => level_zero.report(context),
        Err(error) if error.is_any_of(&[api::UNINITIALIZED]) => Ok(Report::idle(error)),
        Err(error) => Err(error.into()),
    }
}

impl LevelZero {
    fn report(&self, context: &Context<'_>) -> Result<Report, ProbeError> {
        // The driver applies `ZE_AFFINITY_MASK` itself, and only a child runs without the variable.
        let mut report = Report { is_masked: !context.is_child, ..Report::default() };
        for driver in list_handles(|count, drivers| self.drivers(count, drivers))? {
            for card in list_handles(|count, cards| self.cards(driver, count, cards))? {
                report.devices.extend(self.devices_of(card));
            }
            if report.driver.is_none() && !report.devices.is_empty() {
                report.driver = self.version_of(driver);
            }
        }
        // A process can start Sysman in only one of two ways, and the caller may need the other.
        if context.is_child && !report.devices.is_empty() {
            self.add_recovery_actions(&mut report.devices).ok();
        }
        let mask_may_hide_all = report.is_masked && context.env.contains_key(visibility::VARIABLE);
        if report.devices.is_empty() && !mask_may_hide_all {
            report.idle = Some("the driver lists no GPU".into());
        }
        Ok(report)
    }

    fn version_of(&self, driver: Handle) -> Option<String> {
        let version = self.driver_properties(driver).ok()?.version;
        Some(format!("{}.{}.{}", version >> 24, (version >> 16) & 0xff, version & 0xffff))
    }

    /// A card's tiles, or else the card. With `ZE_FLAT_DEVICE_HIERARCHY=FLAT` the driver lists each
    /// tile as a card already.
    fn devices_of(&self, card: Handle) -> Vec<Device> {
        let mut readings = Readings::new(&api::CODES);
        let mut tiles = Vec::new();
        match list_handles(|count, tiles| self.tiles(card, count, tiles)) {
            Ok(listed) => tiles = listed,
            Err(error) => readings.fail(error),
        }
        if tiles.is_empty() {
            tiles.push(card);
        }
        let pci = readings.answer(self.pci(card));
        let address =
            pci.map(|pci| report::pci_address(pci.domain, pci.bus, pci.device, pci.function));
        let mut devices = Vec::new();
        for tile in tiles {
            if let Some(device) = self.device(tile, readings.clone()) {
                devices.push(Device { pci_address: address.clone(), ..device });
            }
        }
        devices
    }

    /// `None` if it is no GPU. The readings start as its card's.
    fn device(&self, tile: Handle, mut readings: Readings) -> Option<Device> {
        let mut device = match readings.essential(self.properties(tile)) {
            Some((properties, _)) if properties.device_type != api::DEVICE_TYPE_GPU => return None,
            Some((properties, eu_count)) => describe(&properties, eu_count),
            None => Device::new(Platform::Xpu),
        };
        // It has no answer but its code, which says whether the device is lost.
        readings.answer(self.status(tile));
        device.memory_mib = self.memory_mib(tile, &mut readings);
        device.facts = readings.facts;
        Some(device)
    }

    /// The size of all of a tile's memory modules together. `None` if the driver lists none.
    fn memory_mib(&self, tile: Handle, readings: &mut Readings) -> Option<u32> {
        let mut count = api::MAX_MEMORY_MODULES as u32;
        let modules = readings.essential(self.memory_modules(tile, &mut count))?;
        let sizes = modules.iter().take(count as usize).map(|module| module.total_bytes);
        sizes.reduce(u64::saturating_add).and_then(report::mib)
    }
}

fn describe(properties: &DeviceProperties, eu_count: u32) -> Device {
    let mut device = Device::new(Platform::Xpu);
    device.name = properties.name.text();
    device.uuid = Some(report::uuid(properties.uuid));
    device.pci_id = report::pci_id(properties.vendor_id, properties.device_id);
    if eu_count > 0 {
        device.units = Some(eu_count);
    }
    if properties.flags & api::DEVICE_FLAG_INTEGRATED != 0 {
        device.integrated = Some(true);
    }
    device
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_driver_is_not_started_under_a_mask_that_it_throws_on() {
        let env = &[(visibility::VARIABLE.into(), "all".into())].into();
        let context = Context::new("/".as_ref(), env, false, false);
        assert_eq!(read(&context).unwrap().faults, [Cause::MaskEntryIsNoNumber.words()]);
    }
}
