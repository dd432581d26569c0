//! Apple's GPUs, which PyTorch reaches through Metal Performance Shaders.

mod probe;

use super::mask::Mask;
use super::visibility::Visibility;
use super::{SchedulerNames, Vendor};

pub static VENDOR: Vendor = Vendor {
    driver: probe::DRIVER,
    // A Mac has one device, and no variable hides it.
    visibility: Visibility {
        variables: &[],
        variable_prefixes: &[],
        filters: |_| Vec::new(),
        can_reorder: false,
        only_sets: None,
        masks: |_| vec![Mask::new()],
    },
    importers: &[],
    partition_variables: &[],
    schedulers: SchedulerNames {
        kubernetes_resource: "",
        kubernetes_models: &[],
        kubernetes_partitions: None,
        two_tile_models: None,
        slurm_flags: "no_gpu_env",
        slurm_autodetect: None,
    },
};
