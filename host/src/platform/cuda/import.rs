//! The values that `nvidia-smi` prints, whether in XML or CSV.

mod csv;
mod xml;

use super::probe;
use crate::machine::{Device, Fault, Machine, Platform};
use crate::platform::import::{Importer, mentions};
use crate::platform::probe::report;

pub const IMPORTERS: &[Importer] = &[
    Importer { format: "nvidia-smi-xml", read: xml::read },
    Importer { format: "nvidia-smi-csv", read: csv::read },
];

/// What it prints in place of its output, or of one GPU's.
const FAILURES: &[&str] = &[
    "nvidia-smi has failed",
    "failed to initialize nvml",
    "unable to determine the device handle",
    "no devices were found",
];
const BROKEN_VALUES: &[&str] = &["gpu is lost", "requires reset", "unknown error", "err!"];
const MISSING_VALUES: &[&str] =
    &["n/a", "not supported", "insufficient permissions", "function not found", "deprecated"];

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Name,
    Uuid,
    PciId,
    PciAddress,
    Memory,
    FreeMemory,
    Units,
    Capability,
}

/// The tool's complaints as faults, and the rest of the text with its lines where they were.
fn split_failures(text: &str) -> (Machine, String) {
    let (mut machine, mut rest) = (Machine::default(), String::new());
    for line in text.lines() {
        if !line.trim_start().starts_with('<') && mentions(line, FAILURES) {
            machine.faults.push(Fault::new(Platform::Cuda, format!("{:.300}", line.trim())));
        } else if !mentions(line, &["nvml library version"]) {
            rest += line;
        }
        rest.push('\n');
    }
    (machine, rest)
}

fn is_missing(value: &str) -> bool {
    value.trim().is_empty() || mentions(value, MISSING_VALUES)
}

/// Adds a device, or a fault if a value says that it is broken. The error is a value that cannot be read.
fn add(machine: &mut Machine, mut device: Device, values: &[(Field, &str)]) -> Result<(), String> {
    if let Some((_, value)) = values.iter().find(|(_, value)| mentions(value, BROKEN_VALUES)) {
        machine
            .faults
            .push(Fault::new(Platform::Cuda, format!("a GPU reports {:.100}", value.trim())));
        return Ok(());
    }
    for &(field, value) in values.iter().filter(|(_, value)| !is_missing(value)) {
        let value = value.trim();
        set(&mut device, field, value)
            .ok_or_else(|| format!("`{value:.60}` is not {}", expected(field)))?;
    }
    machine.devices.push(device);
    Ok(())
}

fn set(device: &mut Device, field: Field, value: &str) -> Option<()> {
    let lower = value.to_ascii_lowercase();
    let mib = || lower.trim_end_matches("mib").trim_end().parse().ok();
    let hex = |digits: &str| u32::from_str_radix(digits.trim_start_matches("0x"), 16).ok();
    match field {
        Field::Name => device.name = Some(value.into()),
        Field::Uuid => device.uuid = Some(uuid(value)),
        Field::Memory => device.memory_mib = Some(mib()?),
        Field::FreeMemory => device.free_memory_mib = Some(mib()?),
        Field::Units => device.units = Some(value.parse().ok()?),
        Field::PciId => {
            device.pci_id = hex(&lower).map(|id| report::pci_id(id & 0xffff, id >> 16))?
        }
        Field::PciAddress => {
            let parts: Vec<_> = lower.split([':', '.']).map(hex).collect::<Option<_>>()?;
            let [domain, bus, slot, function] = parts.try_into().ok()?;
            device.pci_address = Some(report::pci_address(domain, bus, slot, function));
        }
        Field::Capability => {
            let (major, minor) = value.split_once('.')?;
            device.arch = Some(probe::arch(major.parse().ok()?, minor.parse().ok()?).ok()?);
        }
    }
    Some(())
}

/// As `CUDA_VISIBLE_DEVICES` must spell it.
fn uuid(value: &str) -> String {
    value.trim().to_ascii_lowercase().replacen("gpu-", "GPU-", 1).replacen("mig-", "MIG-", 1)
}

fn expected(field: Field) -> &'static str {
    match field {
        Field::Memory | Field::FreeMemory => "a size such as `81559 MiB`",
        Field::PciId => "a PCI id such as `0x233010DE`",
        Field::PciAddress => "a PCI address such as `00000000:3B:00.0`",
        Field::Capability => "a compute capability such as `9.0`",
        _ => "a whole number",
    }
}

/// Notes what the tool cannot tell.
fn finish(mut machine: Machine, driver: Option<&str>) -> Machine {
    machine.driver.extend(
        driver
            .filter(|version| !is_missing(version))
            .map(|version| (Platform::Cuda, version.trim().into())),
    );
    if machine
        .devices
        .iter()
        .any(|device| machine.devices.first().is_some_and(|first| first.name != device.name))
    {
        machine.notes.push(
            "cuda: the GPUs differ, and are in the PCI bus's order, which may not be CUDA's".into(),
        );
    }
    machine
}
