//! Huawei Ascend, through DCMI. No header is published, so every struct gets room to spare.

use crate::machine::{Device, Platform};
use crate::platform::probe::Driver;
use crate::platform::probe::library::{
    Buffer, CallError, Library, optional, output, plausible, text, vendor_api,
};
use crate::platform::probe::report::{self, Report};

pub const DRIVER: Driver = Driver {
    libraries: &[
        "libdcmi.so",
        "/usr/local/Ascend/driver/lib64/driver/libdcmi.so",
        "/usr/local/dcmi/libdcmi.so",
    ],
    obeys: &[],
    sysfs: &[],
    device_node: "dev/davinci_manager",
    // Huawei's servers also have a VGA chip of that vendor.
    is_accelerator: |function| function.vendor == 0x19e5 && function.class >> 8 == 0x12,
    read: |_| read().unwrap_or_else(Report::failed),
    remedies: &[
        (
            "no driver",
            "install the Ascend driver; in a container, pass /dev/davinci* and mount /usr/local/dcmi",
        ),
        ("no permission", "join the group that owns /dev/davinci*, usually `HwHiAiUser`"),
        (
            "could not be loaded",
            "add /usr/local/Ascend/driver/lib64/{common,driver} to LD_LIBRARY_PATH",
        ),
        ("in use", "another container holds the device; stop it, or turn on device sharing"),
    ],
};

const HARMLESS: &[i32] = &[-8002, -8013, -8255];
const MEANINGS: &[(i32, &str)] = &[
    (-8002, "no permission to use the driver"),
    (-8005, "internal driver error"),
    (-8006, "the driver timed out"),
    (-8008, "the device is lost"),
    (-8009, "a call into the kernel driver failed"),
    (-8012, "the device is not ready"),
    (-8020, "the device is in use"),
];

const MAX_CARDS: usize = 64;
const NPU: u32 = 0;
const CRITICAL_ALARM: u32 = 3;
const VIRTUAL_DIE: u32 = 1;
/// HCCS, SIO (between the dies of a package) and an HCCS switch.
const FAST_LINKS: &[i32] = &[3, 6, 7];
const UNKNOWN_LINK: i32 = 8;

vendor_api! {
    Dcmi, MEANINGS;
    init = dcmi_init();
    driver_version = dcmi_get_driver_version(version: &mut Buffer, length: u32);
    cards = dcmi_get_card_list(count: &mut i32, cards: &mut [i32; MAX_CARDS], room: i32);
    chips = dcmi_get_device_num_in_card(card: i32, count: &mut i32);
    kind = dcmi_get_device_type(card: i32, chip: i32, kind: &mut u32);
    logic_id = dcmi_get_device_logic_id(id: &mut i32, card: i32, chip: i32);
    health = dcmi_get_device_health(card: i32, chip: i32, health: &mut u32);
    info = dcmi_get_device_chip_info_v2(card: i32, chip: i32, info: &mut Buffer);
    old_info = dcmi_get_device_chip_info(card: i32, chip: i32, info: &mut Buffer);
    hbm = dcmi_get_device_hbm_info(card: i32, chip: i32, hbm: &mut Buffer);
    ddr = dcmi_get_device_memory_info_v3(card: i32, chip: i32, memory: &mut Buffer);
    pci = dcmi_get_device_pcie_info_v2(card: i32, chip: i32, pci: &mut Buffer);
    die = dcmi_get_device_die_v2(card: i32, chip: i32, kind: u32, id: &mut Buffer);
    link = dcmi_get_topo_info_by_device_id(card: i32, chip: i32, other_card: i32, other_chip: i32, kind: &mut i32);
}

fn read() -> Result<Report, String> {
    let Some(dcmi) = Library::open(DRIVER.libraries)?.map(Dcmi) else {
        return Ok(Report::default());
    };
    dcmi.init()?;
    let driver = text(64, |version, length| dcmi.driver_version(version, length)).ok().flatten();
    let mut report = Report { driver, ..Report::default() };
    let mut cards = [0; MAX_CARDS];
    let count = plausible(output(|count| dcmi.cards(count, &mut cards, MAX_CARDS as i32))?)?;
    if count == 0 {
        report.idle = Some("the driver lists no card".into());
    }
    let mut found = Vec::new();
    for card in cards.into_iter().take(count as usize) {
        let chips =
            output(|count| dcmi.chips(card, count)).map_err(String::from).and_then(plausible);
        for chip in 0..chips
            .inspect_err(|cause| report.faults.push(format!("card {card}: {cause}")))
            .unwrap_or(0)
        {
            match dcmi.device(card, chip.cast_signed()) {
                Ok(device) => found
                    .extend(device.map(|(id, device)| ((id, card, chip.cast_signed()), device))),
                Err(cause) => report.faults.push(format!("card {card}, chip {chip}: {cause}")),
            }
        }
    }
    // The runtime counts by logic id, whereas card ids are arbitrary.
    found.sort_by_key(|(place, _)| *place);
    let places: Vec<_>;
    (places, report.devices) = found.into_iter().unzip();
    report::link(&mut report.devices, |a, b| {
        let (&(_, card, chip), &(_, other_card, other_chip)) = places.get(a).zip(places.get(b))?;
        let kind = output(|kind| dcmi.link(card, chip, other_card, other_chip, kind)).ok()?;
        (kind != UNKNOWN_LINK).then(|| FAST_LINKS.contains(&kind))
    });
    Ok(report)
}

impl Dcmi {
    /// The chip with its logic id, unless it is the card's controller.
    fn device(&self, card: i32, chip: i32) -> Result<Option<(i32, Device)>, String> {
        if optional(output(|kind| self.kind(card, chip, kind)), HARMLESS)?
            .is_some_and(|kind| kind != NPU)
        {
            return Ok(None);
        }
        if let Some(level @ CRITICAL_ALARM..) =
            optional(output(|health| self.health(card, chip, health)), HARMLESS)?
        {
            return Err(format!("it has a critical alarm, or has not started (health {level})"));
        }
        let info = match optional(output(|info| self.info(card, chip, info)), HARMLESS)? {
            Some(info) => info,
            None => output(|info| self.old_info(card, chip, info))?,
        };
        let mut device = Device::new(Platform::Npu);
        device.name = name(&info);
        device.units = Some(info.u32(96)).filter(|&cores| cores > 0);
        if let Some((total, free)) = self.memory_mib(card, chip)? {
            (device.memory_mib, device.free_memory_mib) =
                (total.try_into().ok(), free.try_into().ok());
        }
        if let Some(pci) = optional(output(|pci| self.pci(card, chip, pci)), HARMLESS)? {
            device.pci_id = report::pci_id(pci.u32(0), pci.u32(8));
            device.pci_address =
                Some(report::pci_address(pci.u32(16), pci.u32(20), pci.u32(24), pci.u32(28)));
        }
        device.uuid = output(|id| self.die(card, chip, VIRTUAL_DIE, id))
            .ok()
            .map(|id| [0, 4, 8, 12, 16].map(|at| format!("{:08x}", id.u32(at))).join("-"));
        Ok(Some((output(|id| self.logic_id(id, card, chip))?, device)))
    }

    /// Total and free. Inference chips have no HBM.
    fn memory_mib(&self, card: i32, chip: i32) -> Result<Option<(u64, u64)>, CallError> {
        match optional(output(|hbm| self.hbm(card, chip, hbm)), HARMLESS)? {
            Some(hbm) if hbm.u64(0) > 0 => {
                Ok(Some((hbm.u64(0), hbm.u64(0).saturating_sub(hbm.u64(16)))))
            }
            _ => Ok(optional(output(|ddr| self.ddr(card, chip, ddr)), HARMLESS)?
                .map(|ddr| (ddr.u64(0), ddr.u64(8)))),
        }
    }
}

/// As the runtime spells it. An A3's chip is plain `Ascend910`, with its number in another field.
fn name(info: &Buffer) -> Option<String> {
    let chip = info.text(32, 32)?;
    let chip = chip.trim_start_matches("Ascend");
    let number = info.text(100, 32).filter(|number| {
        !chip.contains(|c: char| c.is_alphabetic() || c == '_')
            && number.starts_with(char::is_numeric)
    });
    Some(format!("Ascend{chip}{}", number.map(|number| format!("_{number}")).unwrap_or_default()))
}
