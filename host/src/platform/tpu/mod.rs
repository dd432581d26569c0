//! Google's TPUs. A device is what JAX counts, so some chips are two.

mod chips;
mod probe;
mod visibility;

use super::{SchedulerNames, Vendor};

pub static VENDOR: Vendor = Vendor {
    driver: probe::DRIVER,
    visibility: visibility::VISIBILITY,
    importers: &[],
    partition_variables: &[],
    schedulers: SchedulerNames {
        kubernetes_resource: "google.com/tpu",
        kubernetes_models: &[],
        kubernetes_partitions: None,
        two_tile_models: Some(&["tpu-v2", "tpu-v3", "tpu-7x"]),
        slurm_flags: "no_gpu_env",
        slurm_autodetect: None,
    },
};
