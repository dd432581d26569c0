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
    let list =
        |items: &[String]| (!items.is_empty()).then(|| items.join(", ")).into_iter().collect();
    let visible = (!diagnosis.visible.is_empty()).then(|| device_list(&diagnosis.visible));
    let hidden = diagnosis
        .hidden
        .iter()
        .map(|(cause, devices)| format!("{} by {cause}", device_list(devices)));
    let sections: [(_, Vec<String>); 8] = [
        ("found", list(&diagnosis.found)),
        ("not found", list(&diagnosis.missing)),
        ("driver", diagnosis.driver.iter().cloned().collect()),
        ("visible", visible.into_iter().collect()),
        ("hidden", hidden.collect()),
        ("fault", diagnosis.faults.clone()),
        ("note", diagnosis.notes.clone()),
        ("remedy", diagnosis.remedies.clone()),
    ];
    for (label, lines) in sections {
        let label = out.paint(FAINT, &format!("{label:9}"));
        lines.iter().for_each(|line| out.line(format_args!("  {label}  {}", printable(line))));
    }
}
