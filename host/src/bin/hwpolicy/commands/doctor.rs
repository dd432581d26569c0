//! `hwpolicy doctor`.

use anyhow::Result;
use hwpolicy::{Checkup, DeviceHealth, Diagnosis, Fact, Health, device_list, printable};

use crate::exit::Exit;
use crate::output::{BAD, FAINT, GOOD, Output, WARN};
use crate::setup::Setup;

pub fn run(setup: &Setup, out: &mut Output) -> Result<Exit> {
    // The diagnosis makes its own probe, so the session must not make an ordinary one first.
    let session =
        if setup.options.is_live() { setup.session()? } else { setup.session_on_machine()? };
    let all = session.doctor()?;
    for diagnosis in &all {
        if out.is_json { out.json(diagnosis) } else { show(diagnosis, out) }
    }
    session.check_expectation()?;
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
    for device in &diagnosis.devices {
        show_device(device, out);
    }
    let checked = checked_on_all(&diagnosis.devices);
    if !checked.is_empty() {
        show_line("checked", &checked.join(", "), out);
    }
    for fault in &diagnosis.faults {
        show_line("fault", fault, out);
    }
    for note in &diagnosis.notes {
        show_line("note", note, out);
    }
    for remedy in &diagnosis.remedies {
        let mut ailments = diagnosis.devices.iter().flat_map(|device| &device.ailments);
        let is_shown = ailments.any(|ailment| ailment.remedy.as_ref() == Some(remedy));
        if !is_shown {
            show_line("remedy", remedy, out);
        }
    }
}

fn show_device(device: &Checkup, out: &mut Output) {
    let health = match device.health {
        DeviceHealth::Working => out.paint(GOOD, "working"),
        DeviceHealth::Warning => out.paint(WARN, "warning"),
        DeviceHealth::Broken => out.paint(BAD, "broken"),
        _ => out.paint(FAINT, "health unknown"),
    };
    let mut details = Vec::new();
    details.extend(device.name.clone());
    if !device.is_visible {
        details.push("hidden".into());
    }
    match device.facts.get("processes") {
        Some(Fact::Integer(1)) => details.push("1 process".into()),
        Some(Fact::Integer(count @ 2..)) => details.push(format!("{count} processes")),
        _ => {}
    }
    let label = out.paint(FAINT, &format!("device {:<2}", device.index));
    let details =
        if details.is_empty() { String::new() } else { format!(" ({})", details.join(", ")) };
    out.line(format_args!("  {label}  {health}{}", printable(&details)));

    for holder in &device.holders {
        show_line("  held by", holder, out);
    }
    for ailment in &device.ailments {
        let label = if ailment.is_broken { "  broken" } else { "  warning" };
        show_line(label, &format!("by {}: {}", ailment.policy, ailment.reason), out);
        if let Some(remedy) = &ailment.remedy {
            show_line("  remedy", remedy, out);
        }
    }
}

/// The checks that every working device has passed.
fn checked_on_all(devices: &[Checkup]) -> Vec<String> {
    let mut working = devices.iter().filter(|device| device.health == DeviceHealth::Working);
    let mut checked = working.next().map(|first| first.checked.clone()).unwrap_or_default();
    for device in working {
        checked.retain(|check| device.checked.contains(check));
    }
    checked
}

fn show_line(label: &str, text: &str, out: &mut Output) {
    let label = out.paint(FAINT, &format!("{label:9}"));
    out.line(format_args!("  {label}  {}", printable(text)));
}
