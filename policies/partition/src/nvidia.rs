//! NVIDIA: green contexts, and the MPS variables that come nearest for an unmodified process.

use hwpolicy_sdk::{Device, Group, Layout, PlanRequest, Problem, Value};

use crate::split::Resource;
use crate::{bad_value, item, with_nearest};

const WARNINGS: [&str; 2] = [
    "this is an estimate: the driver may make fewer groups, or refuse, because of the chip's layout",
    "green contexts do not isolate memory, bandwidth or faults; the MPS variables are caps that reserve \
     no SMs, and do nothing without an MPS daemon",
];

pub fn plan(device: Device<'_>, request: &PlanRequest) -> Result<Layout, Problem> {
    let usual = match device.fact("cc") {
        Value::Version(cc) => cc.first().map(|major| match major {
            ..7 => (1, 1),
            // 11.x is Tegra, which aligns to 2 whatever its generation.
            7 | 11 => (2, 2),
            8 => (2, 4),
            _ => (8, 8),
        }),
        _ => None,
    };
    let mut resource = Resource::of(device, "SMs", usual)?;
    resource.grain = if resource.alignment.is_multiple_of(2) { 2 } else { 1 };
    let total = resource.total;
    if let ("min-count", Some(least)) = (request.kind.as_str(), request.items.first())
        && item::number(least)? > total
    {
        let problem =
            bad_value(format!("group 1 fails: it needs {least} SMs, and the device has {total}"));
        return Err(with_nearest(
            problem,
            format!("--min-count {}", total - total % resource.alignment),
        ));
    }
    let memory_mib = device.fact("memory").as_size().map(|bytes| bytes >> 20);
    let ordinal = request.option("ordinal").as_integer::<u32>();
    let group = |size: u32| {
        let share = |whole: u64| (whole * u64::from(size) / total).max(1);
        let group =
            Group::sized(size).env("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", share(100).to_string());
        match ordinal.zip(memory_mib) {
            Some((gpu, mib)) => {
                group.env("CUDA_MPS_PINNED_DEVICE_MEM_LIMIT", format!("{gpu}={}MB", share(mib)))
            }
            None => group,
        }
    };
    let groups = resource.sizes(request)?.into_iter().map(group).collect();
    let warnings = WARNINGS.map(String::from).into();
    Ok(Layout { exact: false, warnings, ..Layout::new(resource.unit, total as u32, groups) })
}
