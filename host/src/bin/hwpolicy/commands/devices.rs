//! `hwpolicy devices`.

use anyhow::Result;
use hwpolicy::device_list;

use crate::exit::Exit;
use crate::output::{self, Output, Table};
use crate::setup::Setup;

pub fn run(setup: &Setup, out: &mut Output) -> Result<Exit> {
    let list = setup.session_on_machine()?.devices()?;
    let devices = list.visible;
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
        for (cause, devices) in list.hidden {
            output::note(&format!("{cause} hides {}", device_list(&devices)));
        }
        list.notes.iter().for_each(|note| output::note(note));
    }
    output::faults(&list.faults);
    Ok(Exit::Success)
}
