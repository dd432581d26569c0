//! The tables that `nvidia-smi` prints when it is given no option: GPUs, MIG devices and processes.
//!
//! ```text
//! |   0  NVIDIA H100 80GB HBM3          On  |   00000000:1A:00.0 Off |                    0 |
//! | N/A   34C    P0             71W /  700W |       0MiB /  81559MiB |      0%      Default |
//! |                                         |                        |             Disabled |
//! ```

mod rows;

use super::health::{self, Place};
use super::{Field, add_device, check_numbering, note_no_instances, parse_mib, set_versions};
use crate::machine::{Device, Machine, Platform};
use crate::platform::import::BadLine;
use rows::{Gpu, Instance, Tables};

/// It has no device if the text has no such table.
pub fn read(text: &str) -> Result<Machine, BadLine> {
    let tables = Tables::read(text);
    let mut machine = Machine::default();
    for gpu in &tables.gpus {
        add_gpu(&mut machine, &tables, gpu).map_err(|message| BadLine::new(gpu.line, message))?;
    }
    check_numbering(&mut machine, tables.gpus.iter().map(|gpu| gpu.number));
    if tables.is_repeated {
        machine.notes.push("cuda: the text has several tables, and only the first was read".into());
    }
    set_versions(&mut machine, tables.driver_version, tables.cuda_version);
    Ok(machine)
}

/// Adds the GPU itself or, if it is in MIG mode, its instances.
fn add_gpu(machine: &mut Machine, tables: &Tables<'_>, gpu: &Gpu<'_>) -> Result<(), String> {
    let Some(memory) = gpu.memory else {
        return Err("this GPU has no row with its memory; the table may be cut short".into());
    };
    if tables.has_mig_rows && gpu.mig_mode.is_none() {
        return Err("this GPU has no row with its MIG mode; the table may be cut short".into());
    }
    let is_in_mig_mode = gpu.mig_mode.is_some_and(|mode| mode.starts_with("Enabled"));
    let find = |place: &Place| match place.columns.first() {
        Some(&"compute_mode") => vec![gpu.compute_mode],
        Some(&"ecc.errors.uncorrected.volatile.total") => vec![gpu.ecc_errors],
        _ => Vec::new(),
    };
    let mut whole = Device::new(Platform::Cuda);
    whole.facts = health::facts(find, [gpu.name, memory, gpu.ecc_errors].into_iter());
    let shared = [(Field::Name, gpu.name), (Field::PciAddress, gpu.address)];

    let instances: Vec<&Instance<'_>> = tables.instances_of(gpu).collect();
    if instances.is_empty() {
        if is_in_mig_mode && tables.lists_every_instance() {
            note_no_instances(machine, gpu.number);
            return Ok(());
        }
        if is_in_mig_mode {
            whole.partition = Some("MIG".into());
        }
        whole.facts.set_known("processes", tables.process_count(gpu.number, None));
        return add_with_memory(machine, whole, &shared, memory);
    }
    for instance in instances {
        let mut device = whole.clone();
        device.partition = Some("MIG".into());
        device.instance = Some(format!("{}/{}", instance.ids.0, instance.ids.1));
        device.facts.set_known("processes", tables.process_count(gpu.number, Some(instance.ids)));
        let values = [&shared[..], &[(Field::Units, instance.units)]].concat();
        add_with_memory(machine, device, &values, instance.memory)?;
    }
    Ok(())
}

/// `memory` is a cell such as `15MiB / 11439MiB` or `Not Supported`.
fn add_with_memory(
    machine: &mut Machine,
    mut device: Device,
    values: &[(Field, &str)],
    memory: &str,
) -> Result<(), String> {
    let (used, total) = memory.split_once(" / ").unwrap_or(("", memory));
    if let (Some(used), Some(total)) = (parse_mib(used.trim()), parse_mib(total.trim())) {
        device.free_memory_mib = Some(total.saturating_sub(used));
    }
    add_device(machine, device, &[values, &[(Field::Memory, total)]].concat())
}
