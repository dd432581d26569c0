//! Intel.

mod probe;
mod selector;
mod visibility;

use super::{SchedulerNames, Vendor};

pub static VENDOR: Vendor = Vendor {
    driver: probe::DRIVER,
    visibility: visibility::VISIBILITY,
    importers: &[],
    partition_variables: &[],
    schedulers: SchedulerNames {
        kubernetes_resource: "gpu.intel.com/xe",
        slurm_flags: "intel_gpu_env",
        slurm_autodetect: Some("oneapi"),
    },
};
