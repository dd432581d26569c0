//! The values that `nvidia-smi` prints, in any of its formats.

mod csv;
mod health;
mod list;
mod lost;
mod plain;
mod query;
mod table;
mod xml;

use std::fmt::Display;

use itertools::Itertools;

use super::probe::Capability;
use crate::machine::{Device, Fault, Machine, Platform};
use crate::platform::import::{BadLine, Importer, check_text, mentions};
use crate::platform::probe::cause::Cause;
use crate::platform::probe::report;

pub const IMPORTERS: &[Importer] = &[
    Importer { format: "nvidia-smi-xml", read: read_xml },
    Importer { format: "nvidia-smi-csv", read: csv::read },
    Importer { format: "nvidia-smi", read: plain::read },
];

/// What the tool prints in place of its whole output, or of one GPU's part.
const FAILURES: &[&str] = &[
    "nvidia-smi has failed",
    "nvidia-smi couldn't find",
    "failed to initialize nvml",
    lost::NO_HANDLE,
    "no devices were found",
];
/// What it may add on the line after one of those.
const SEQUELS: &[&str] =
    &["nvml library version", "failed to properly shut down nvml", "please also try adding"];
/// What it prints in place of a GPU's memory in a container that was given only MIG instances.
const NO_PERMISSION: &str = "insufficient permissions";
/// What it prints in place of a value when the driver failed, for a cause that it does not name.
const UNEXPLAINED_ERRORS: &[&str] = &["unknown error", "err!"];
/// What it prints there for a GPU that is lost, and for one that needs a reset.
const LOST: &str = "gpu is lost";
const NEEDS_RESET: &str = "requires reset";
/// What it prints in place of a value that a healthy GPU does not have.
const MISSING_VALUES: &[&str] =
    &["n/a", "not supported", NO_PERMISSION, "function not found", "deprecated"];

/// A key of a device that the tool can print.
#[derive(Clone, Copy)]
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

impl Field {
    /// Reads a value into the device. `None` if it is not what [`expected`](Self::expected) says.
    fn set(self, device: &mut Device, value: &str) -> Option<()> {
        match self {
            Self::Name => device.name = Some(value.into()),
            Self::Uuid => device.uuid = Some(runtime_uuid(value)),
            Self::Memory => device.memory_mib = Some(parse_mib(value)?),
            Self::FreeMemory => device.free_memory_mib = Some(parse_mib(value)?),
            Self::Units => device.units = Some(value.parse().ok()?),
            Self::PciId => {
                let ids = parse_hex(value)?;
                device.pci_id = report::pci_id(ids & 0xffff, ids >> 16);
            }
            Self::PciAddress => device.pci_address = Some(parse_pci_address(value)?),
            Self::Capability => device.arch = Some(parse_capability(value)?.arch()),
        }
        Some(())
    }

    fn expected(self) -> &'static str {
        match self {
            Self::Name | Self::Uuid => "text",
            Self::Memory | Self::FreeMemory => "a size such as `81559 MiB`",
            Self::Units => "a whole number",
            Self::PciId => "a PCI id such as `0x233010DE`",
            Self::PciAddress => "a PCI address such as `00000000:3B:00.0`",
            Self::Capability => "a compute capability such as `9.0`",
        }
    }
}

fn parse_mib(value: &str) -> Option<u32> {
    value.to_ascii_lowercase().trim_end_matches("mib").trim_end().parse().ok()
}

fn parse_hex(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits.to_ascii_lowercase().trim_start_matches("0x"), 16).ok()
}

fn parse_pci_address(value: &str) -> Option<String> {
    let (domain, bus, slot, function) = value.split([':', '.']).map(parse_hex).collect_tuple()?;
    Some(report::pci_address(domain?, bus?, slot?, function?))
}

fn parse_capability(value: &str) -> Option<Capability> {
    let (major, minor) = value.split_once('.')?;
    Capability::new(major.parse().ok()?, minor.parse().ok()?).ok()
}

/// A UUID as `CUDA_VISIBLE_DEVICES` must spell it: the prefix in upper case, and the rest in lower.
fn runtime_uuid(value: &str) -> String {
    value.trim().to_ascii_lowercase().replacen("gpu-", "GPU-", 1).replacen("mig-", "MIG-", 1)
}

fn is_missing(value: &str) -> bool {
    value.trim().is_empty() || mentions(value, MISSING_VALUES)
}

fn is_complaint(value: &str) -> bool {
    mentions(value, UNEXPLAINED_ERRORS) || mentions(value, &[LOST, NEEDS_RESET])
}

/// Makes a fault of each of the tool's complaints, and gives the rest of the text. A line that is
/// taken out leaves a blank one, so that line numbers stay true.
fn take_failures(text: &str, machine: &mut Machine) -> String {
    let mut rest = String::new();
    for line in text.lines() {
        let is_xml = line.trim_start().starts_with('<');
        let follows_failure = !machine.faults.is_empty() && mentions(line, SEQUELS);
        if !is_xml && mentions(line, FAILURES) {
            machine.faults.push(Fault::new(Platform::Cuda, format!("{:.300}", line.trim())));
        } else if !follows_failure {
            rest.push_str(line);
        }
        rest.push('\n');
    }
    rest
}

/// Adds a device with these values. The error names a value that cannot be read.
fn add_device(
    machine: &mut Machine,
    mut device: Device,
    values: &[(Field, &str)],
) -> Result<(), String> {
    for &(field, value) in values {
        let value = value.trim();
        check_text(value)?;
        if matches!(field, Field::Memory) && mentions(value, &[NO_PERMISSION]) {
            device.partition.get_or_insert("MIG".into());
        }
        if is_complaint(value) {
            // A GPU that works can always say what it is, whereas a sensor may fail by itself.
            if mentions(value, UNEXPLAINED_ERRORS) && device.facts.get("error").is_none() {
                device.facts.set("error", format!("nvidia-smi says: {value:.100}"));
            }
            continue;
        }
        if !is_missing(value) && field.set(&mut device, value).is_none() {
            return Err(format!("`{value:.60}` is not {}", field.expected()));
        }
    }
    machine.devices.push(device);
    Ok(())
}

fn read_xml(text: &str) -> Result<Machine, BadLine> {
    let mut failures = Machine::default();
    let text = take_failures(text, &mut failures);
    if !failures.faults.is_empty() && !text.contains("<nvidia_smi_log") {
        return Ok(failures);
    }
    let mut machine = xml::read(&text)?;
    machine.faults = failures.faults;
    finish(&mut machine);
    Ok(machine)
}

/// The tool numbers GPUs from 0. If one is left out, as by `-i` or a bad paste, it is unknown.
fn check_numbering(machine: &mut Machine, numbers: impl Iterator<Item = u32>) {
    if let Some((missing, _)) = (0..).zip(numbers).find(|(expected, number)| expected != number) {
        machine.faults.push(Fault::new(Platform::Cuda, format!("the text lacks GPU {missing}")));
    }
}

fn note_no_instances(machine: &mut Machine, gpu: impl Display) {
    machine.notes.push(format!("cuda: GPU {gpu} {}", Cause::NoMigInstances));
    machine.facts.count_one("mig_without_instances");
}

fn set_versions(machine: &mut Machine, driver: Option<&str>, cuda: Option<&str>) {
    if let Some(version) = driver
        && !is_missing(version)
    {
        machine.driver.insert(Platform::Cuda, version.trim().into());
    }
    if let Some(version) = cuda
        && let Some((Ok(major), Ok(minor))) =
            version.split('.').map(str::parse::<u32>).collect_tuple()
    {
        machine.facts.set("driver_cuda", format!("{major}.{minor}"));
    }
}

/// Adds the lost GPUs, and a note if CUDA may number the devices otherwise than the tool.
fn finish(machine: &mut Machine) {
    lost::put_in_their_places(machine);
    if !machine.devices.iter().filter_map(|device| device.name.as_ref()).all_equal() {
        machine.notes.push(format!(
            "cuda: {}, and are in the PCI bus's order, which may not be CUDA's",
            Cause::GpusDiffer
        ));
    }
}
