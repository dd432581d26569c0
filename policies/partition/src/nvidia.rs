//! NVIDIA: green contexts, and the MPS variables that come nearest for an unmodified process.

use hwpolicy_sdk::{ComputeMode, Device, Group, Layout, PlanRequest, Problem, Value};

use crate::item;
use crate::refusal::{bad_value, with_nearest, wrong_type};
use crate::split::{Resource, SizeRules, round_down};

const WARNINGS: [&str; 2] = [
    "this is an estimate: the driver may make fewer groups, or refuse, because of the chip's layout",
    "green contexts do not isolate memory, bandwidth or faults; the MPS variables are caps that reserve \
     no SMs, and do nothing without an MPS daemon",
];

pub fn plan(device: Device<'_>, request: &PlanRequest) -> Result<Layout, Problem> {
    let is_for_processes = request.option("shared").as_text() == Some("true");
    if is_for_processes && device.compute_mode() == Some(ComputeMode::Exclusive) {
        return Err(wrong_type(format!(
            "device {} is in exclusive compute mode, so only one process can use it at a time",
            device.index()
        )));
    }
    let mut resource = Resource::of(device, "SMs", usual_rules(device))?;
    if resource.alignment.is_multiple_of(2) {
        resource.backfill_alignment = 2;
    }
    let total = resource.total;

    // CUDA refuses this, where HIP makes no groups.
    if request.kind == "min-count"
        && let Some(least) = request.items.first()
        && item::number(least)? > total
    {
        let message = format!("group 1 fails: it needs {least} SMs, and the device has {total}");
        let nearest = format!("--min-count {}", round_down(total, resource.alignment));
        return Err(with_nearest(bad_value(message), nearest));
    }

    let memory_bytes = device.fact("memory").as_size();
    let ordinal = request.option("ordinal").as_integer::<u32>();
    let mut layout = Layout::new(resource.unit, total as u32, Vec::new());
    for size in resource.sizes(request)? {
        let percent = share_of(100, size, total);
        let mut group =
            Group::sized(size).env("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", percent.to_string());
        if let (Some(gpu), Some(bytes)) = (ordinal, memory_bytes) {
            let mib = share_of(bytes >> 20, size, total);
            group = group.env("CUDA_MPS_PINNED_DEVICE_MEM_LIMIT", format!("{gpu}={mib}MB"));
            if is_for_processes {
                group = group.with("memory_mib", mib as i64);
            }
        }
        layout.groups.push(group);
    }
    layout.exact = false;
    layout.warnings = WARNINGS.map(String::from).into();
    Ok(layout)
}

/// The rules of the device's compute capability, if that is known.
fn usual_rules(device: Device<'_>) -> Option<SizeRules> {
    let Value::Version(cc) = device.fact("cc") else { return None };
    Some(match cc.first()? {
        ..7 => SizeRules { alignment: 1, minimum: 1 },
        // 11.x is Tegra, which aligns to 2 whatever its generation.
        7 | 11 => SizeRules { alignment: 2, minimum: 2 },
        8 => SizeRules { alignment: 2, minimum: 4 },
        _ => SizeRules { alignment: 8, minimum: 8 },
    })
}

/// The part of `amount` that falls to `size` SMs of `total`. It is never rounded down to nothing.
fn share_of(amount: u64, size: u32, total: u64) -> u64 {
    (amount * u64::from(size) / total).max(1)
}
