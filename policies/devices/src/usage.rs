//! The words for how a device is being used: `idle` and `exclusive`.

use hwpolicy_sdk::{ComputeMode, Description, Device};

/// The memory that a driver takes of a device with no process, besides a hundredth of it. An H100
/// shows about 0.5 GiB as used, and an Ascend 910B about 3.3 GiB.
const DRIVER_MIB: u64 = 1 << 10;
const ASCEND_DRIVER_MIB: u64 = 4 << 10;

pub fn describe(device: Device<'_>, description: &mut Description) {
    description.set("idle", is_idle(device));
    description.set("exclusive", is_exclusive(device));
}

fn is_idle(device: Device<'_>) -> Option<bool> {
    if device.processes()? > 0 {
        return Some(false);
    }
    // A container may not see others' processes, but it does see the memory that they take. A
    // desktop takes memory too, and is no compute process, so we cannot tell.
    if has_memory_in_use(device) { None } else { Some(true) }
}

fn has_memory_in_use(device: Device<'_>) -> bool {
    // An integrated GPU's figures are those of the whole machine's RAM.
    if device.probed("integrated").as_flag() == Some(true) {
        return false;
    }
    let total = device.probed("memory_mib").as_integer::<u64>();
    let free = device.probed("free_memory_mib").as_integer::<u64>();
    let (Some(total), Some(free)) = (total, free) else { return false };
    let drivers_own = if device.platform() == "npu" { ASCEND_DRIVER_MIB } else { DRIVER_MIB };
    total.saturating_sub(free) > drivers_own + total / 100
}

fn is_exclusive(device: Device<'_>) -> Option<bool> {
    match device.compute_mode() {
        // Only NVIDIA has compute modes.
        None if device.platform() != "cuda" => Some(false),
        None | Some(ComputeMode::Other) => None,
        Some(mode) => Some(mode == ComputeMode::Exclusive),
    }
}
