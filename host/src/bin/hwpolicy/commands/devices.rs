//! `hwpolicy devices`.

use anyhow::Result;
use hwpolicy::{DeviceSummary, device_list};

use crate::common::TestContext;
use crate::exit::Exit;
use crate::output::{self, Output, Table};
use crate::setup::Setup;

pub fn run(context: &TestContext, setup: &Setup, out: &mut Output) -> Result<Exit> {
    let list = setup.session_on_machine()?.devices_for(&context.any_test())?;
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
    setup.show_ailments();
    output::faults(&list.faults);
    Ok(Exit::Success)
}

fn table(devices: Vec<DeviceSummary>) -> Table {
    let mut headings =
        vec!["INDEX", "PLATFORM", "MODEL", "ARCH", "MEMORY", "UNITS", "PARTITION", "NAME"];
    let has_broken = devices.iter().any(|device| device.broken.is_some());
    if has_broken {
        headings.push("BROKEN");
    }
    if devices.iter().any(|device| device.withheld.is_some()) {
        headings.push("WITHHELD BY");
    }
    let mut table = Table::new(headings);
    for device in devices {
        let mut cells = vec![
            device.index.to_string(),
            device.platform.to_string(),
            or_dash(device.model),
            or_dash(device.arch),
            or_dash(device.memory_mib.map(|mib| format!("{mib} MiB"))),
            or_dash(device.units),
            or_dash(device.partition),
            or_dash(device.name),
        ];
        if has_broken {
            cells.push(if device.broken.is_some() { "yes" } else { "no" }.into());
        }
        cells.extend(device.withheld);
        table.row(cells);
    }
    table
}

fn or_dash(fact: Option<impl ToString>) -> String {
    match fact {
        Some(known) => known.to_string(),
        None => "-".into(),
    }
}
