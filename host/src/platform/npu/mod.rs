//! Huawei Ascend.

mod probe;
mod visibility;

use super::{SchedulerNames, Vendor};

pub static VENDOR: Vendor = Vendor {
    driver: probe::DRIVER,
    visibility: visibility::VISIBILITY,
    importers: &[],
    partition_variables: &[],
    schedulers: SchedulerNames {
        kubernetes_resource: "huawei.com/Ascend910",
        kubernetes_models: &[("310p", "huawei.com/Ascend310P"), ("950", "huawei.com/npu")],
        kubernetes_partitions: None,
        two_tile_models: None,
        slurm_flags: "no_gpu_env",
        slurm_autodetect: None,
    },
};
