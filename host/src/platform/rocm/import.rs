//! `rocminfo`.

use super::probe;
use crate::machine::{Device, Fault, Machine, Platform};
use crate::platform::import::{Importer, mentions};
use crate::platform::probe::report;

pub const IMPORTERS: &[Importer] = &[Importer { format: "rocminfo", read }];

const FAILURES: &[&str] = &["unable to open /dev/kfd", "hsa_status_error"];
const NO_DRIVER: &str = "module is not loaded";

/// The `key: value` lines of one agent, each with its line number. Keys are in lower case.
#[derive(Default)]
struct Agent<'a>(Vec<(usize, String, &'a str)>);

fn read(text: &str) -> Result<Machine, (usize, String)> {
    let (mut machine, mut agents) = (Machine::default(), Vec::<Agent<'_>>::new());
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        let lower = line.to_ascii_lowercase();
        if lower.strip_prefix("agent").is_some_and(|rest| rest.trim().parse::<u32>().is_ok()) {
            agents.push(Agent::default());
        } else if mentions(line, FAILURES) {
            machine.faults.push(Fault::new(Platform::Rocm, format!("{line:.300}")));
        } else if lower.contains(NO_DRIVER) {
            machine.notes.push("rocm: no driver is loaded".into());
        } else if let Some((_, rest)) = lower.split_once("rock module version ") {
            machine
                .driver
                .extend(rest.split(' ').next().map(|version| (Platform::Rocm, version.into())));
        } else if let Some(((key, value), agent)) = line.split_once(':').zip(agents.last_mut()) {
            agent.0.push((number, key.trim().to_ascii_lowercase(), value.trim()));
        }
    }
    if agents.is_empty() && machine.faults.is_empty() && machine.notes.is_empty() {
        return Err((1, "this is not the output of rocminfo: it has no `Agent 1`".into()));
    }
    if !agents.is_empty() && !mentions(text, &["*** done ***"]) {
        machine.notes.push("rocm: the output ends early, so devices may be missing".into());
    }
    let mut addresses = Vec::new();
    for agent in &agents {
        let line = agent.0.first().map_or(text.lines().count(), |(line, ..)| *line);
        let kind = agent
            .text("device type")
            .ok_or((line, "this agent has no `Device Type`; the output may be cut short".into()))?;
        if kind.eq_ignore_ascii_case("gpu") {
            machine.devices.push(agent.device()?);
            addresses.push(agent.number("bdfid")?);
        }
    }
    name_partitions(&mut machine.devices, &addresses);
    Ok(machine)
}

impl Agent<'_> {
    fn text(&self, key: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|(_, own, _)| own == key)
            .map(|(.., value)| *value)
            .filter(|value| !value.is_empty())
    }

    /// The decimal part of `29822(0x747e)`.
    fn number(&self, key: &str) -> Result<Option<u32>, (usize, String)> {
        let read = |(line, _, value): &(usize, String, &str)| {
            let digits = value.split('(').next().unwrap_or_default().trim();
            digits.parse().map_err(|_| (*line, format!("`{value:.60}` is not a whole number")))
        };
        self.0.iter().find(|(_, own, _)| own == key).map(read).transpose()
    }

    fn device(&self) -> Result<Device, (usize, String)> {
        let mut device = Device::new(Platform::Rocm);
        let own = self.text("name").unwrap_or_default().to_ascii_lowercase();
        // Only the ISA's name has the feature flags.
        let isas = self
            .0
            .iter()
            .filter_map(|(.., value)| Some(value.split_once("--")?.1.to_ascii_lowercase()));
        let mut isas = isas.filter(|isa| isa.split(':').next() == Some(&own));
        device.integrated = (probe::is_apu(&own)
            || self.text("memory properties").is_some_and(|all| mentions(all, &["apu"])))
        .then_some(true);
        device.arch = isas.next().or(Some(own.clone())).filter(|arch| arch.starts_with("gfx"));
        device.name = self.text("marketing name").map(String::from);
        device.uuid = self.text("uuid").map(uuid).filter(|uuid| uuid != "GPU-xx");
        device.pci_id = self.number("chip id")?.and_then(|id| report::pci_id(0x1002, id));
        device.revision = self.number("asic revision")?;
        device.units = self.number("compute unit")?;
        // The first pool is the device's memory in KiB, and the next ones are other views of it.
        device.memory_mib = self.number("size")?.map(|kib| kib >> 10);
        Ok(device)
    }
}

/// As the probe spells it: `GPU-` and lower-case digits.
fn uuid(value: &str) -> String {
    value.to_ascii_lowercase().replacen("gpu-", "GPU-", 1)
}

/// A card's partitions have its PCI address, with their own numbers in the function bits.
fn name_partitions(devices: &mut [Device], addresses: &[Option<u32>]) {
    for (device, address) in devices.iter_mut().zip(addresses) {
        let on_card = addresses
            .iter()
            .flatten()
            .filter(|other| Some(*other >> 3) == address.map(|own| own >> 3));
        let siblings = on_card.collect::<std::collections::BTreeSet<_>>().len();
        let mode = match (siblings, device.units) {
            (0 | 1, _) => continue,
            (_, Some(..=38)) => "CPX",
            (2, _) => "DPX",
            (3, _) => "TPX",
            _ => "QPX",
        };
        if device
            .arch
            .as_ref()
            .is_some_and(|arch| arch.starts_with("gfx94") || arch.starts_with("gfx95"))
        {
            device.partition = Some(mode.into());
        }
    }
}
