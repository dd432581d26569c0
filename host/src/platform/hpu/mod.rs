//! Intel Gaudi.

mod probe;
mod visibility;

use super::{SchedulerNames, Vendor};

pub static VENDOR: Vendor = Vendor {
    driver: probe::DRIVER,
    visibility: visibility::VISIBILITY,
    importers: &[],
    partition_variables: &[],
    schedulers: SchedulerNames {
        kubernetes_resource: "habana.ai/gaudi",
        kubernetes_models: &[],
        kubernetes_partitions: None,
        two_tile_models: None,
        slurm_flags: "no_gpu_env",
        slurm_autodetect: None,
    },
};
