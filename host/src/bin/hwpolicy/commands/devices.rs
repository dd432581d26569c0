//! `hwpolicy devices`.

use anyhow::Result;
use hwpolicy::{DeviceSummary, device_list};

use crate::exit::Exit;
use crate::output::{self, Output, Table};
use crate::setup::Setup;

pub fn run(setup: &Setup, out: &mut Output) -> Result<Exit> {
    let list = setup.session_on_machine()?.devices()?;
    if out.is_json {
        out.json_rows(&list.visible);
    } else if list.visible.is_empty() {
        out.line("No accelerator is visible.");
    } else {
        table(list.visible).show(out);
    }
    out.flush();
    if !out.is_json {
        for (cause, devices) in &list.hidden {
            output::note(&format!("{cause} hides {}", device_list(devices)));
        }
        for note in &list.notes {
            output::note(note);
        }
    }
    output::faults(&list.faults);
    Ok(Exit::Success)
}

fn table(devices: Vec<DeviceSummary>) -> Table {
    let mut table =
        Table::new(["INDEX", "PLATFORM", "MODEL", "ARCH", "MEMORY", "UNITS", "PARTITION", "NAME"]);
    for device in devices {
        table.row([
            device.index.to_string(),
            device.platform.to_string(),
            or_dash(device.model),
            or_dash(device.arch),
            or_dash(device.memory_mib.map(|mib| format!("{mib} MiB"))),
            or_dash(device.units),
            or_dash(device.partition),
            or_dash(device.name),
        ]);
    }
    table
}

fn or_dash(fact: Option<impl ToString>) -> String {
    match fact {
        Some(known) => known.to_string(),
        None => "-".into(),
    }
}
