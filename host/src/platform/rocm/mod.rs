//! AMD.

mod import;
mod probe;
mod visibility;

use super::{SchedulerNames, Vendor};

pub static VENDOR: Vendor = Vendor {
    driver: probe::DRIVER,
    visibility: visibility::VISIBILITY,
    importers: import::IMPORTERS,
    partition_variables: &["HSA_CU_MASK", "ROC_GLOBAL_CU_MASK"],
    schedulers: SchedulerNames {
        kubernetes_resource: "amd.com/gpu",
        kubernetes_models: &[],
        kubernetes_partitions: None,
        two_tile_models: None,
        slurm_flags: "amd_gpu_env",
        slurm_autodetect: Some("rsmi"),
    },
};
