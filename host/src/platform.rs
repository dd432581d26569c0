//! What differs between vendors, and the code that they share.
//!
//! Each vendor has a folder, and all that the rest of the crate knows of it is the [`Vendor`] in its
//! `mod.rs`. Nothing here gives a verdict. docs/developing.md says how to add a platform.

mod cuda;
mod hpu;
mod mps;
mod musa;
mod npu;
mod rocm;
mod tpu;
mod xpu;

pub(crate) mod collected;
mod import;
pub(crate) mod mask;
pub(crate) mod probe;
pub(crate) mod snapshot;
pub(crate) mod visibility;

use crate::machine::Platform;
use crate::machine::list::for_all_platforms;
use import::Importer;
use probe::Driver;
use visibility::Visibility;

/// All that the host knows about one platform.
pub(crate) struct Vendor {
    /// How to find its devices on a live machine.
    pub driver: Driver,
    /// How its runtime hides devices from a process.
    pub visibility: Visibility,
    /// The tools whose output `hwpolicy snapshot --from` converts.
    pub importers: &'static [Importer],
    /// The variables that confine a process to a part of a device. A plan may set these.
    pub partition_variables: &'static [&'static str],
    pub schedulers: SchedulerNames,
}

/// What schedulers call a platform's devices.
#[derive(Debug)]
pub(crate) struct SchedulerNames {
    /// The resource that its Kubernetes device plugin offers. Empty if we do not know it.
    pub kubernetes_resource: &'static str,
    /// The start of each model id that it offers under another name, with that name.
    pub kubernetes_models: &'static [(&'static str, &'static str)],
    /// The start of the name under which it may offer a partition. The profile follows.
    pub kubernetes_partitions: Option<&'static str>,
    /// If a device is a tile and schedulers count cards: the models whose cards have two.
    pub two_tile_models: Option<&'static [&'static str]>,
    /// The `Flags` of a line in Slurm's `gres.conf`, which choose the variable that Slurm sets.
    pub slurm_flags: &'static str,
    /// The `AutoDetect` of such a line, if Slurm can find the devices itself.
    pub slurm_autodetect: Option<&'static str>,
}

impl SchedulerNames {
    pub fn kubernetes_resource_of(&self, model: &str) -> &'static str {
        match self.kubernetes_models.iter().find(|(start, _)| model.starts_with(start)) {
            Some((_, resource)) => resource,
            None => self.kubernetes_resource,
        }
    }
}

macro_rules! declare_vendor {
    ($($variant:ident = $folder:ident, $doc:literal;)+) => {
        /// The description in the platform's folder. `None` for a site's own platform.
        fn vendor(platform: Platform) -> Option<&'static Vendor> {
            match platform {
                $(Platform::$variant => Some(&$folder::VENDOR),)+
                Platform::Site(_) => None,
            }
        }
    };
}

for_all_platforms!(declare_vendor);

/// Every vendor, in the order of [`Platform::ALL`].
pub(crate) fn vendors() -> impl Iterator<Item = &'static Vendor> {
    Platform::ALL.iter().copied().filter_map(vendor)
}

fn visibility_of(platform: Platform) -> &'static Visibility {
    vendor(platform).map_or(&collected::VISIBILITY, |vendor| &vendor.visibility)
}

pub(crate) fn scheduler_names(platform: Platform) -> &'static SchedulerNames {
    vendor(platform).map_or(&collected::SCHEDULER_NAMES, |vendor| &vendor.schedulers)
}
