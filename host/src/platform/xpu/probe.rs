//! Intel, through Level Zero's core as `ze_api.h` declares it. A device is one tile.

use crate::machine::{Device, MAX_DEVICES, Platform};
use crate::platform::probe::library::{
    Buffer, CallError, Handle, Library, optional, output, plausible, vendor_api,
};
use crate::platform::probe::report::{self, Report};
use crate::platform::probe::{Context, Driver};

pub const DRIVER: Driver = Driver {
    libraries: &["libze_loader.so.1"],
    obeys: &["ZE_AFFINITY_MASK"],
    sysfs: &[],
    device_node: "dev/dri",
    // Nearly every Intel CPU has graphics, always at this address.
    is_accelerator: |function| {
        function.vendor == 0x8086 && function.class >> 8 == 0x03 && !function.is_at("0000:00:02.0")
    },
    read: |context| read(context).unwrap_or_else(Report::failed),
    remedies: &[
        (
            "no driver",
            "install Intel's compute runtime (libze-intel-gpu1); in a container, pass /dev/dri",
        ),
        ("no permission", "join the group that owns /dev/dri/renderD*, usually `render`"),
    ],
};

const UNINITIALIZED: i32 = 0x7800_0001;
const HARMLESS: &[i32] = &[0x7800_0002, 0x7800_0003];
const MEANINGS: &[(i32, &str)] = &[
    (UNINITIALIZED, "the loader found no driver or no GPU"),
    (0x7000_0001, "the GPU is lost"),
    (0x7000_0006, "the GPU needs a reset"),
    (0x7001_0000, "no permission to use the driver"),
];

const GPU: u32 = 1;
const INTEGRATED: u32 = 1;
// Each struct starts with its type.
const DRIVER_PROPERTIES: u32 = 1;
const DEVICE_PROPERTIES: u32 = 3;
const MEMORY_PROPERTIES: u32 = 7;
const PCI_PROPERTIES: u32 = 0x10008;
const MEMORY_PROPERTIES_BYTES: usize = 296;

type Handles = [Handle; MAX_DEVICES];

vendor_api! {
    LevelZero, MEANINGS;
    init = zeInit(flags: u32);
    drivers = zeDriverGet(count: &mut u32, drivers: Option<&mut Handles>);
    driver_properties = zeDriverGetProperties(driver: Handle, properties: &mut Buffer);
    cards = zeDeviceGet(driver: Handle, count: &mut u32, cards: Option<&mut Handles>);
    tiles = zeDeviceGetSubDevices(card: Handle, count: &mut u32, tiles: Option<&mut Handles>);
    properties = zeDeviceGetProperties(device: Handle, properties: &mut Buffer);
    memory = zeDeviceGetMemoryProperties(device: Handle, count: &mut u32, modules: &mut Buffer);
    pci = zeDevicePciGetPropertiesExt(device: Handle, properties: &mut Buffer);
}

fn read(context: &Context<'_>) -> Result<Report, String> {
    let Some(ze) = Library::open(DRIVER.libraries)?.map(LevelZero) else {
        return Ok(Report::default());
    };
    match ze.init(GPU) {
        Err(error) if error.is(&[UNINITIALIZED]) => return Ok(Report::idle(error)),
        started => started?,
    }
    let mut report = Report { is_masked: !context.is_child, ..Report::default() };
    for driver in list(|count, all| ze.drivers(count, all))? {
        for (index, card) in
            list(|count, all| ze.cards(driver, count, all))?.into_iter().enumerate()
        {
            match ze.devices(card) {
                Ok(tiles) => report.devices.extend(tiles),
                Err(cause) => report.faults.push(format!("GPU {index}: {cause}")),
            }
        }
        if report.driver.is_none() && !report.devices.is_empty() {
            let version = filled(DRIVER_PROPERTIES, |all| ze.driver_properties(driver, all))
                .map(|all| all.u32(32));
            report.driver =
                version.ok().map(|v| format!("{}.{}.{}", v >> 24, v >> 16 & 0xff, v & 0xffff));
        }
    }
    if report.devices.is_empty()
        && !(report.is_masked && context.env.contains_key("ZE_AFFINITY_MASK"))
    {
        report.idle = Some("the driver lists no GPU".into());
    }
    Ok(report)
}

impl LevelZero {
    /// A card's tiles, or else the card. Some hierarchies list the tiles as cards already.
    fn devices(&self, card: Handle) -> Result<Vec<Device>, String> {
        let tiles = list(|count, all| self.tiles(card, count, all))?;
        let address = optional(filled(PCI_PROPERTIES, |pci| self.pci(card, pci)), HARMLESS)?
            .map(|pci| report::pci_address(pci.u32(16), pci.u32(20), pci.u32(24), pci.u32(28)));
        let mut devices = Vec::new();
        for handle in if tiles.is_empty() { vec![card] } else { tiles } {
            let own = filled(DEVICE_PROPERTIES, |all| self.properties(handle, all))?;
            if own.u32(16) != GPU {
                continue;
            }
            let mut device = Device::new(Platform::Xpu);
            device.name = own.text(112, 256);
            device.uuid = Some(report::uuid(own.bytes(96, 16)));
            device.pci_id = report::pci_id(own.u32(20), own.u32(24));
            device.pci_address = address.clone();
            device.integrated = (own.u32(28) & INTEGRATED != 0).then_some(true);
            device.units = [64, 68, 72]
                .into_iter()
                .try_fold(1, |eus, at| own.u32(at).checked_mul(eus))
                .filter(|&eus| eus > 0);
            device.memory_mib =
                optional(self.memory_bytes(handle), HARMLESS)?.flatten().and_then(report::mib);
            devices.push(device);
        }
        Ok(devices)
    }

    fn memory_bytes(&self, device: Handle) -> Result<Option<u64>, CallError> {
        let starts = (0..6).map(|module| module * MEMORY_PROPERTIES_BYTES);
        let mut modules =
            starts.clone().fold(Buffer::default(), |all, at| all.with_u32(at, MEMORY_PROPERTIES));
        let mut count = starts.len() as u32;
        self.memory(device, &mut count, &mut modules)?;
        Ok(starts.take(count as usize).map(|at| modules.u64(at + 32)).reduce(u64::saturating_add))
    }
}

/// Asks for the count, and then for that many handles.
fn list(
    call: impl Fn(&mut u32, Option<&mut Handles>) -> Result<(), CallError>,
) -> Result<Vec<Handle>, String> {
    let mut count = plausible(output(|count| call(count, None))?)?;
    let mut handles = [Handle::default(); MAX_DEVICES];
    if count > 0 {
        call(&mut count, Some(&mut handles))?;
    }
    Ok(handles.into_iter().take(count as usize).collect())
}

fn filled(
    kind: u32,
    call: impl FnOnce(&mut Buffer) -> Result<(), CallError>,
) -> Result<Buffer, CallError> {
    let mut buffer = Buffer::default().with_u32(0, kind);
    call(&mut buffer).map(|()| buffer)
}
