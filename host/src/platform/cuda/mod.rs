//! NVIDIA.

mod import;
mod probe;
pub(super) mod visibility;

use super::{SchedulerNames, Vendor};

pub static VENDOR: Vendor = Vendor {
    driver: probe::DRIVER,
    visibility: visibility::VISIBILITY,
    importers: import::IMPORTERS,
    partition_variables: &[
        "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
        "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT",
        "CUDA_MPS_SM_PARTITION",
    ],
    schedulers: SchedulerNames {
        kubernetes_resource: "nvidia.com/gpu",
        kubernetes_models: &[],
        kubernetes_partitions: Some("nvidia.com/mig-"),
        two_tile_models: None,
        slurm_flags: "nvidia_gpu_env",
        slurm_autodetect: Some("nvml"),
    },
};
