//! What the machine itself records of a device. It outranks the catalogue.

use hwpolicy_sdk::{Description, Device, Machine, Value};

use super::{MIB, is_cpu, size};
use crate::identify::probed_partition;
use crate::usage;

pub fn describe(machine: &Machine, device: Device<'_>) -> Description {
    let mut description = device.describe("machine").with(device.platform(), true);
    if is_cpu(device) {
        return description;
    }
    description.set("driver", machine.driver(device.platform()).map_or(Value::Unknown, version));
    description.set("free_memory", size(device.probed("free_memory_mib").as_integer(), MIB));
    if let Some(mib) = device.probed("memory_mib").as_integer() {
        description.set("memory", size(Some(mib), MIB));
    }
    for key in ["units", "revision"] {
        if let Some(number) = device.probed(key).as_integer::<u32>() {
            description.set(key, number);
        }
    }
    if !device.is_real() {
        description.set("partitioned", Value::Unknown);
        description.set("integrated", Value::Unknown);
    } else if let Some(partition) = probed_partition(device) {
        description.set("partitioned", true);
        description.set("partition", partition);
    } else if device.error().is_some() {
        description.set("partitioned", Value::Unknown);
    }
    usage::describe(device, &mut description);
    describe_share(device, &mut description);
    if let Some(is_integrated) = device.probed("integrated").as_flag() {
        description.set("integrated", is_integrated);
    }
    description
}

/// A job that is confined to a share of a device has only that share's figures.
fn describe_share(device: Device<'_>, description: &mut Description) {
    if let Some(units) = device.facts().get("share_units").as_integer::<u32>() {
        description.set("units", units);
    }
    if let Some(limit) = device.facts().get("share_memory_mib").as_integer::<u32>() {
        let free = device.probed("free_memory_mib").as_integer::<u32>();
        description.set("memory", size(Some(limit), MIB));
        description.set("free_memory", size(free.map(|free| free.min(limit)), MIB));
    }
}

/// The leading numbers of a driver's version: `24.1.rc2` is 24.1.
pub fn version(text: &str) -> Value {
    let numbers =
        text.trim().split(|c: char| c != '.' && !c.is_ascii_digit()).next().unwrap_or_default();
    let parts: Vec<u32> = numbers.split('.').map_while(|part| part.parse().ok()).collect();
    if parts.is_empty() { Value::Unknown } else { Value::Version(parts) }
}
