//! `nvidia-smi -L`, which is the only output that names MIG profiles.
//!
//! ```text
//! GPU 0: NVIDIA H200 (UUID: GPU-5a1c7e02-…)
//!   MIG 2g.35gb     Device  0: (UUID: MIG-c4e1d5b0-…)
//! ```

use std::collections::BTreeMap;

use super::{Field, add_device, check_numbering, runtime_uuid};
use crate::machine::{Device, Machine, Platform};
use crate::platform::import::BadLine;

const UUID_START: &str = "(UUID:";

struct Gpu<'a> {
    line: usize,
    name: &'a str,
    uuid: &'a str,
    instances: Vec<Instance<'a>>,
}

struct Instance<'a> {
    profile: &'a str,
    uuid: &'a str,
}

/// It has no device if the text has no such list.
pub fn read(text: &str) -> Result<Machine, BadLine> {
    let mut gpus: BTreeMap<u32, Gpu<'_>> = BTreeMap::new();
    let mut latest = None;
    for (line, content) in (1..).zip(text.lines()) {
        let Some((start, rest)) = content.split_once(UUID_START) else { continue };
        let uuid = rest.split(')').next().unwrap_or_default().trim();
        if let Some((number, name)) = gpu_heading(start) {
            // A list that is printed again replaces the first.
            let earlier = gpus.insert(number, Gpu { line, name, uuid, instances: Vec::new() });
            if earlier.is_some_and(|earlier| earlier.uuid != uuid) {
                let message =
                    format!("there is another GPU {number} above; give one machine's output");
                return Err(BadLine::new(line, message));
            }
            latest = Some(number);
        } else if let Some((_, after)) = start.split_once("MIG ") {
            let Some(gpu) = latest.and_then(|number| gpus.get_mut(&number)) else {
                return Err(BadLine::new(line, "this MIG instance has no `GPU` line above it"));
            };
            let profile = after.split_whitespace().next().unwrap_or("MIG");
            gpu.instances.push(Instance { profile, uuid });
        }
    }
    let mut machine = Machine::default();
    for gpu in gpus.values() {
        add_gpu(&mut machine, gpu).map_err(|message| BadLine::new(gpu.line, message))?;
    }
    check_numbering(&mut machine, gpus.keys().copied());
    Ok(machine)
}

/// The number and the name in `GPU 0: NVIDIA H200`, whatever a log has put before that.
fn gpu_heading(text: &str) -> Option<(u32, &str)> {
    text.match_indices("GPU ").find_map(|(offset, word)| {
        let (number, name) = text.get(offset + word.len()..)?.split_once(':')?;
        Some((number.parse().ok()?, name))
    })
}

fn add_gpu(machine: &mut Machine, gpu: &Gpu<'_>) -> Result<(), String> {
    let name = (Field::Name, gpu.name);
    if gpu.instances.is_empty() {
        return add_device(machine, Device::new(Platform::Cuda), &[name, (Field::Uuid, gpu.uuid)]);
    }
    for Instance { profile, uuid } in &gpu.instances {
        let mut device = Device::new(Platform::Cuda);
        device.partition = Some((*profile).into());
        device.parent = Some(runtime_uuid(gpu.uuid));
        // Before driver 470, an instance had no UUID of its own, and was `MIG-GPU-…/1/0`.
        if let Some((_, ids)) = uuid.split_once('/') {
            device.instance = Some(ids.into());
            add_device(machine, device, &[name])?;
        } else {
            add_device(machine, device, &[name, (Field::Uuid, uuid)])?;
        }
    }
    Ok(())
}
