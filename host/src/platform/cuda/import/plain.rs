//! What people paste: `nvidia-smi`'s table, `-L` or `-q`, and often more than one of them.

use super::{finish, list, query, table, take_failures};
use crate::machine::{Device, Machine};
use crate::platform::import::BadLine;

pub fn read(text: &str) -> Result<Machine, BadLine> {
    let mut failures = Machine::default();
    let text = take_failures(text, &mut failures);
    let (queried, tabled, listed) = (query::read(&text)?, table::read(&text)?, list::read(&text)?);

    // `-q` says the most, unless it was asked for a part alone.
    let has_names = queried.devices.iter().any(|device| device.name.is_some());
    let in_order = if has_names { [queried, tabled] } else { [tabled, queried] };
    let mut machine = match in_order.into_iter().find(has_gpu) {
        Some(machine) => with_names_from(listed, machine),
        None => listed,
    };
    // The tool's own words for a lost GPU say more than the gap that it leaves.
    if !failures.faults.is_empty() {
        machine.faults = failures.faults;
    }
    if !has_gpu(&machine) && machine.faults.is_empty() {
        let message = "this has no GPU as `nvidia-smi`, `nvidia-smi -L` or `nvidia-smi -q` prints \
                       one; for XML or CSV, give `nvidia-smi-xml` or `nvidia-smi-csv`";
        return Err(BadLine::new(1, message));
    }
    finish(&mut machine);
    Ok(machine)
}

/// A GPU that is in MIG mode and has no instances is no device.
fn has_gpu(machine: &Machine) -> bool {
    !machine.devices.is_empty() || machine.facts.get("mig_without_instances").is_some()
}

/// `-L` has whole names, UUIDs and MIG profiles, which the other outputs lack or cut short.
fn with_names_from(listed: Machine, mut machine: Machine) -> Machine {
    if listed.devices.is_empty() {
        return machine;
    }
    if listed.devices.len() < machine.devices.len() {
        machine.notes.push("cuda: the output of -L has fewer devices, and was not read".into());
        return machine;
    }
    let has_same_devices = listed.devices.len() == machine.devices.len()
        && machine.devices.iter().zip(&listed.devices).all(|(own, listed)| may_be(own, listed));
    if !has_same_devices {
        // The other output was cut short, or was asked for one GPU.
        return Machine { devices: listed.devices, faults: listed.faults, ..machine };
    }
    for (device, listed) in machine.devices.iter_mut().zip(listed.devices) {
        device.name = listed.name;
        device.uuid = listed.uuid;
        device.parent = listed.parent;
        device.partition = listed.partition;
    }
    machine
}

/// Whether a device, whose name may end in dots, agrees with one that `-L` listed.
fn may_be(device: &Device, listed: &Device) -> bool {
    let name_start = device.name.as_deref().unwrap_or_default().trim_end_matches('.');
    device.partition.is_some() == listed.partition.is_some()
        && listed.name.as_ref().is_some_and(|name| name.starts_with(name_start))
}
