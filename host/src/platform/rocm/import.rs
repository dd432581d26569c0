//! The output of `rocminfo`. It lists "agents", each of which is a CPU, a GPU or a partition.

use std::collections::BTreeSet;

use super::probe::{self, PCI_VENDOR};
use crate::machine::{Device, Fault, Machine, Platform};
use crate::platform::import::{BadLine, Importer, check_text, mentions};
use crate::platform::probe::report;

pub const IMPORTERS: &[Importer] = &[Importer { format: "rocminfo", read }];

/// What the tool prints when the driver does not work.
const FAILURES: &[&str] = &["unable to open /dev/kfd", "hsa_status_error"];
const NO_DRIVER: &str = "module is not loaded";
const LAST_LINE: &str = "*** done ***";
/// The most compute units on one die. A partition that is no larger is one die, as in CPX mode.
const MAX_UNITS_ON_A_DIE: u32 = 38;

/// A line `Key: value` of an agent.
struct Entry<'a> {
    line: usize,
    /// In lower case.
    key: String,
    value: &'a str,
}

#[derive(Default)]
struct Agent<'a> {
    entries: Vec<Entry<'a>>,
}

struct Gpu {
    device: Device,
    /// From the top: 8 bits of PCI bus, 5 of device and 3 of function.
    location: Option<u32>,
}

fn read(text: &str) -> Result<Machine, BadLine> {
    let mut machine = Machine::default();
    let agents = read_lines(text, &mut machine);
    if agents.is_empty() && machine.faults.is_empty() && machine.notes.is_empty() {
        return Err(BadLine::new(1, "this is not the output of rocminfo: it has no `Agent 1`"));
    }
    if !agents.is_empty() && !mentions(text, &[LAST_LINE]) {
        machine.notes.push("rocm: the output ends early, so devices may be missing".into());
    }

    let mut gpus = Vec::new();
    for agent in &agents {
        let Some(device_type) = agent.text("device type") else {
            let line = match agent.entries.first() {
                Some(entry) => entry.line,
                None => text.lines().count(),
            };
            let message = "this agent has no `Device Type`; the output may be cut short";
            return Err(BadLine::new(line, message));
        };
        let name = agent.text("marketing name").or(agent.text("name")).unwrap_or_default();
        match device_type.to_ascii_lowercase().as_str() {
            "cpu" => {}
            "gpu" => gpus.push(Gpu { device: agent.device()?, location: agent.number("bdfid")? }),
            // The NPU in a Ryzen runs no HIP code.
            "dsp" | "aie" => {
                machine.notes.push(format!("rocm: `{name:.80}` is an NPU, and no GPU"))
            }
            // Hygon's fork of the tool lists its accelerators as DCUs.
            _ => {
                let message =
                    format!("`{name:.80}` is a {device_type:.20}, which we cannot describe");
                machine.faults.push(Fault::new(Platform::Rocm, message));
            }
        }
    }
    for gpu in &gpus {
        let partition = partition_mode(gpu, &gpus).map(String::from);
        machine.devices.push(Device { partition, ..gpu.device.clone() });
    }
    Ok(machine)
}

/// Gives the agents, and puts what the other lines say of the driver into the machine.
fn read_lines<'a>(text: &'a str, machine: &mut Machine) -> Vec<Agent<'a>> {
    let mut agents: Vec<Agent<'a>> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.trim();
        let lower = line.to_ascii_lowercase();
        if is_agent_heading(&lower) {
            agents.push(Agent::default());
        } else if mentions(line, FAILURES) {
            machine.faults.push(Fault::new(Platform::Rocm, format!("{line:.300}")));
        } else if lower.contains(NO_DRIVER) {
            machine.notes.push("rocm: no driver is loaded".into());
        } else if let Some((_, rest)) = lower.split_once("rock module version ") {
            let version = rest.split(' ').next().unwrap_or_default();
            machine.driver.insert(Platform::Rocm, version.into());
        } else if let Some((key, value)) = line.split_once(':')
            && let Some(agent) = agents.last_mut()
        {
            let key = key.trim().to_ascii_lowercase();
            agent.entries.push(Entry { line: number, key, value: value.trim() });
        }
    }
    agents
}

/// Whether a line in lower case is `agent` and a number.
fn is_agent_heading(line: &str) -> bool {
    match line.strip_prefix("agent") {
        Some(number) => number.trim().parse::<u32>().is_ok(),
        None => false,
    }
}

impl Agent<'_> {
    /// The first entry with this key. Later ones belong to the agent's pools and ISAs.
    fn entry(&self, key: &str) -> Option<&Entry<'_>> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    fn text(&self, key: &str) -> Option<&str> {
        let value = self.entry(key)?.value;
        if value.is_empty() { None } else { Some(value) }
    }

    /// The decimal part of a value such as `29822(0x747e)`.
    fn number(&self, key: &str) -> Result<Option<u32>, BadLine> {
        let Some(Entry { line, value, .. }) = self.entry(key) else {
            return Ok(None);
        };
        let digits = value.split('(').next().unwrap_or_default();
        match digits.trim().parse() {
            Ok(number) => Ok(Some(number)),
            Err(_) => Err(BadLine::new(*line, format!("`{value:.60}` is not a whole number"))),
        }
    }

    fn device(&self) -> Result<Device, BadLine> {
        let mut device = Device::new(Platform::Rocm);
        // A GPU's `Name` is its architecture.
        let arch = self.text("name").unwrap_or_default().to_ascii_lowercase();
        let memory_properties = self.text("memory properties").unwrap_or_default();
        if probe::is_apu(&arch) || mentions(memory_properties, &["apu"]) {
            device.integrated = Some(true);
        }
        if arch.starts_with("gfx") {
            device.arch = Some(self.arch_with_features(&arch).unwrap_or(arch));
        }
        for entry in ["name", "marketing name", "uuid"].iter().filter_map(|key| self.entry(key)) {
            check_text(entry.value).map_err(|message| BadLine::new(entry.line, message))?;
        }
        device.name = self.text("marketing name").map(String::from);
        device.uuid = self.uuid();
        let is_amds = self.text("vendor name").is_none_or(|vendor| mentions(vendor, &["amd"]));
        if let Some(device_id) = self.number("chip id")?
            && is_amds
        {
            device.pci_id = report::pci_id(PCI_VENDOR, device_id);
        }
        device.revision = self.number("asic revision")?;
        device.units = self.number("compute unit")?;
        // The first pool is the device's memory in KiB, and the next ones are other views of it.
        if let Some(kib) = self.number("size")? {
            device.memory_mib = Some(kib >> 10);
        }
        Ok(device)
    }

    /// Only the name of an ISA has the feature flags: `amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-`.
    fn arch_with_features(&self, arch: &str) -> Option<String> {
        for entry in &self.entries {
            if let Some((_, target)) = entry.value.split_once("--") {
                let target = target.to_ascii_lowercase();
                if target.split(':').next() == Some(arch) {
                    return Some(target);
                }
            }
        }
        None
    }

    /// As the probe spells it: `GPU-` and lower-case digits. A GPU that has none prints `GPU-XX`.
    fn uuid(&self) -> Option<String> {
        let uuid = self.text("uuid")?.to_ascii_lowercase().replacen("gpu-", "GPU-", 1);
        if uuid == "GPU-xx" { None } else { Some(uuid) }
    }
}

/// Infers the mode from its size, or from how many agents share the card. `None` for a whole card. A
/// container with one larger partition shows neither, and the catalogue tells that by its units.
fn partition_mode(gpu: &Gpu, all_gpus: &[Gpu]) -> Option<&'static str> {
    let arch = gpu.device.arch.as_ref()?;
    if !arch.starts_with("gfx94") && !arch.starts_with("gfx95") {
        return None;
    }
    if gpu.device.units.is_some_and(|units| units <= MAX_UNITS_ON_A_DIE) {
        return Some("CPX");
    }
    // A card's partitions have its PCI address, with their own numbers in the function bits.
    let card = gpu.location? >> 3;
    let mut partitions = BTreeSet::new();
    for other in all_gpus {
        if let Some(location) = other.location
            && location >> 3 == card
        {
            partitions.insert(location);
        }
    }
    match partitions.len() {
        0 | 1 => None,
        2 => Some("DPX"),
        3 => Some("TPX"),
        _ => Some("QPX"),
    }
}
