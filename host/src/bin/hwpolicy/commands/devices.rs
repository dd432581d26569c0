//! `hwpolicy devices`.

use anyhow::Result;
use hwpolicy::{Judge, device_list};

use crate::Exit;
use crate::output::{self, Output, Table};
use crate::setup::Setup;

pub fn run(setup: &Setup<'_>, out: &mut Output) -> Result<Exit> {
    let judge = setup.judge()?;
    let devices = judge.devices()?;
    if out.is_json {
        devices.iter().for_each(|device| out.json(device));
    } else if devices.is_empty() {
        out.line("No accelerator is visible.");
    } else {
        let mut table = Table::new([
            "INDEX",
            "PLATFORM",
            "MODEL",
            "ARCH",
            "MEMORY",
            "UNITS",
            "PARTITION",
            "NAME",
        ]);
        for device in devices {
            let memory = device.memory_mib.map(|mib| format!("{mib} MiB"));
            let units = device.units.map(|units| units.to_string());
            let known = [device.index.to_string(), device.platform.to_string()].map(Some);
            let cells = known.into_iter().chain([
                device.model,
                device.arch,
                memory,
                units,
                device.partition,
                device.name,
            ]);
            table.row(cells.map(|cell| cell.unwrap_or_else(|| "-".into())));
        }
        table.show(out);
    }
    out.flush();
    if !out.is_json {
        hidden(&judge).iter().chain(&judge.machine().notes).for_each(|note| output::note(note));
    }
    warn_of_faults(judge.machine());
    Ok(Exit::Success)
}

/// A line for each variable that hides devices.
pub fn hidden(judge: &Judge) -> Vec<String> {
    let mut by_cause = std::collections::BTreeMap::<_, Vec<u32>>::new();
    for (index, _) in (0..).zip(&judge.machine().devices) {
        judge
            .hidden_by(index)
            .into_iter()
            .for_each(|cause| by_cause.entry(cause).or_default().push(index));
    }
    let line = |(cause, devices): (&str, Vec<u32>)| {
        let value =
            judge.machine().env.get(cause).map(|value| format!("={value}")).unwrap_or_default();
        format!("{cause}{value} hides {}", device_list(&devices))
    };
    by_cause.into_iter().map(line).collect()
}

/// A list that a broken driver cut short must not look whole.
pub fn warn_of_faults(machine: &hwpolicy::Machine) {
    for fault in &machine.faults {
        output::warning(&fault.to_string());
    }
}
