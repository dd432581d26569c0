//! Lists Gaudi cards from sysfs. It leaves the clock, power and EEPROM files alone, since reading
//! those calls the firmware.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::machine::{Device, Facts, Platform};
use crate::platform::probe::bus::{Function, read_hex, read_line};
use crate::platform::probe::cause::Cause;
use crate::platform::probe::error::ProbeError;
use crate::platform::probe::nodes::{self, Access};
use crate::platform::probe::readings::lost_device;
use crate::platform::probe::report::{self, Report};
use crate::platform::probe::{Context, Driver};

const PCI_VENDOR: u32 = 0x1da3;
/// The ids below this are Goya's and Greco's, which are no Gaudis.
const FIRST_DEVICE_ID: u32 = 0x1000;

/// Where a release of the driver keeps its cards.
struct Layout {
    class: &'static str,
    /// A card's folder is this and a number.
    prefix: &'static str,
    /// Where its attributes are in that folder.
    attributes: &'static str,
    /// Where its node is under `/dev`.
    nodes: &'static str,
}

const PRESENT: Layout =
    Layout { class: "sys/class/accel", prefix: "accel", attributes: "device", nodes: "accel/" };
const OLDER: Layout =
    Layout { class: "sys/class/habanalabs", prefix: "hl", attributes: "", nodes: "" };

pub const DRIVER: Driver = Driver {
    libraries: &[],
    libraries_elsewhere: &[],
    obeys: &[],
    sysfs: &[PRESENT.class],
    device_node: "dev/accel",
    node_prefix: None,
    rivals: &[],
    is_for_macos: false,
    is_accelerator,
    read,
    remedy,
};

fn is_accelerator(function: &Function) -> bool {
    function.vendor == PCI_VENDOR && function.number("device") >= Some(FIRST_DEVICE_ID)
}

fn remedy(cause: Cause) -> Option<&'static str> {
    let advice = match cause {
        Cause::DriverNotOffered => {
            "load the habanalabs module; in a container, set HABANA_VISIBLE_DEVICES"
        }
        Cause::NodeDenied => "let this user read and write the node",
        Cause::DeviceDisabled => "look in `dmesg`, then reload the habanalabs module or reboot",
        _ => return None,
    };
    Some(advice)
}

fn read(context: &Context<'_>) -> Result<Report, ProbeError> {
    let mut report = Report::default();
    for layout in [PRESENT, OLDER] {
        for (name, folder) in cards(context.root, &layout)? {
            let attributes = folder.join(layout.attributes);
            let Some(mut device) = gaudi_in(&folder, &attributes) else { continue };
            let node = format!("{}{name}", layout.nodes);
            match nodes::access(context.root, &node) {
                Access::Given => {}
                Access::Refused(why) => device.facts.fail(why),
                Access::NotGiven => {
                    report.notes.push(format!("/dev/{node} is not offered to this process"));
                    continue;
                }
            }
            report.driver = report.driver.or_else(|| read_line(&attributes.join("driver_ver")));
            report.devices.push(device);
        }
    }
    // A process that was given only some cards cannot tell whose the others are.
    if report.notes.is_empty() {
        add_unlisted_cards(context, &mut report);
    }
    Ok(report)
}

/// A card that the driver gave up on while it started is bound to it, and has no folder.
fn add_unlisted_cards(context: &Context<'_>, report: &mut Report) {
    let mut unlisted = context.bus().accelerators(&DRIVER);
    unlisted.retain(|card| {
        let may_be_it =
            |device: &Device| device.pci_address.as_ref().is_none_or(|at| card.is_at(at));
        card.bound_driver().is_some_and(|driver| driver == "habanalabs")
            && !report.devices.iter().any(may_be_it)
    });
    if report.devices.is_empty() && !unlisted.is_empty() {
        report.idle = Some("the driver lists no card".into());
        return;
    }
    for card in unlisted {
        let lost =
            lost_device(Platform::Hpu, format!("it is on the PCI bus, but {}", Cause::NotListed));
        report.devices.push(Device { pci_id: card.pci_id(), pci_address: card.address(), ..lost });
    }
}

/// The name and folder of each card, by number.
fn cards(root: &Path, layout: &Layout) -> Result<Vec<(String, PathBuf)>, ProbeError> {
    let entries = match fs::read_dir(root.join(layout.class)) {
        Ok(entries) => entries,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        Err(error) => return Err(ProbeError::Particular(format!("/{}: {error}", layout.class))),
    };
    let mut numbered = Vec::new();
    for entry in entries.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Some(Ok(number)) = name.strip_prefix(layout.prefix).map(str::parse::<u32>) {
            numbered.push((number, name, entry.path()));
        }
    }
    numbered.sort();
    Ok(numbered.into_iter().map(|(_, name, folder)| (name, folder)).collect())
}

/// `None` for another kind of card. Other vendors' NPUs are in the same class.
fn gaudi_in(folder: &Path, attributes: &Path) -> Option<Device> {
    let name = read_line(&attributes.join("device_type"));
    let vendor = read_hex(&folder.join("device/vendor"));
    let device_id = read_hex(&folder.join("device/device"));
    let is_gaudi = match &name {
        Some(name) => name.starts_with("GAUDI") && vendor.is_none_or(|it| it == PCI_VENDOR),
        None => vendor == Some(PCI_VENDOR) && device_id >= Some(FIRST_DEVICE_ID),
    };
    if !is_gaudi {
        return None;
    }
    let mut device = Device::new(Platform::Hpu);
    device.name = name;
    device.pci_id = device_id.and_then(|id| report::pci_id(PCI_VENDOR, id));
    device.pci_address = read_line(&attributes.join("pci_addr"));
    let module = read_line(&attributes.join("module_id")).and_then(|it| it.parse::<u32>().ok());
    device.facts.set_known("module_id", module.map(i64::from));
    if let Some(status) = read_line(&attributes.join("status")) {
        record_status(&status, &mut device.facts);
    }
    Some(device)
}

fn record_status(status: &str, facts: &mut Facts) {
    match status.to_ascii_lowercase().as_str() {
        "operational" => facts.set("recovery_action", "none"),
        "needs reset" => facts.set("recovery_action", "reset"),
        "disabled" => facts.fail(Cause::DeviceDisabled),
        // The other states pass. A Gaudi 2 is "in reset" for a while after every test.
        _ => {}
    }
}
