//! `hwpolicy doctor`.

use anyhow::Result;
use hwpolicy::{Diagnosis, Health, device_list, printable};

use crate::exit::Exit;
use crate::output::{BAD, FAINT, GOOD, Output, WARN};
use crate::setup::Setup;

pub fn run(setup: &Setup, out: &mut Output) -> Result<Exit> {
    let all = setup.session_on_machine()?.doctor()?;
    for diagnosis in &all {
        if out.is_json { out.json(diagnosis) } else { show(diagnosis, out) }
    }
    let is_broken = all.iter().any(|diagnosis| diagnosis.health == Health::Broken);
    Ok(if is_broken { Exit::Undecided } else { Exit::Success })
}

fn show(diagnosis: &Diagnosis, out: &mut Output) {
    let health = match diagnosis.health {
        Health::Working => out.paint(GOOD, "working"),
        Health::Hidden => out.paint(WARN, "hidden"),
        Health::Absent => out.paint(FAINT, "absent"),
        _ => out.paint(BAD, "broken"),
    };
    out.line(format_args!("{}: {health}", diagnosis.platform));
    if !diagnosis.found.is_empty() {
        show_line("found", &diagnosis.found.join(", "), out);
    }
    if !diagnosis.missing.is_empty() {
        show_line("not found", &diagnosis.missing.join(", "), out);
    }
    if let Some(version) = &diagnosis.driver {
        show_line("driver", version, out);
    }
    if !diagnosis.visible.is_empty() {
        show_line("visible", &device_list(&diagnosis.visible), out);
    }
    for (cause, devices) in &diagnosis.hidden {
        show_line("hidden", &format!("{} by {cause}", device_list(devices)), out);
    }
    for (cause, devices) in &diagnosis.withheld {
        show_line("withheld", &format!("{} by {cause}", device_list(devices)), out);
    }
    for fault in &diagnosis.faults {
        show_line("fault", fault, out);
    }
    for note in &diagnosis.notes {
        show_line("note", note, out);
    }
    for remedy in &diagnosis.remedies {
        show_line("remedy", remedy, out);
    }
}

fn show_line(label: &str, text: &str, out: &mut Output) {
    let label = out.paint(FAINT, &format!("{label:9}"));
    out.line(format_args!("  {label}  {}", printable(text)));
}
