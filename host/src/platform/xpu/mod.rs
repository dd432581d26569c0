//! Intel.

mod probe;
mod selector;
mod visibility;

use super::{SchedulerNames, Vendor};

/// The resource is named for the kernel's driver, and the A, Flex and Max series have the older one.
const I915: &str = "gpu.intel.com/i915";

pub static VENDOR: Vendor = Vendor {
    driver: probe::DRIVER,
    visibility: visibility::VISIBILITY,
    importers: &[],
    partition_variables: &[],
    schedulers: SchedulerNames {
        kubernetes_resource: "gpu.intel.com/xe",
        kubernetes_models: &[("a", I915), ("flex", I915), ("max", I915)],
        kubernetes_partitions: None,
        two_tile_models: Some(&["max-1550"]),
        slurm_flags: "intel_gpu_env",
        slurm_autodetect: Some("oneapi"),
    },
};
