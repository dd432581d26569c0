//! NVIDIA: NVML first, and libcuda for what NVML cannot tell.

mod capability;
mod libcuda;
mod nvml;

pub use capability::Capability;

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::machine::Device;
use crate::platform::probe::bus::{self, Function};
use crate::platform::probe::cause::Cause;
use crate::platform::probe::error::ProbeError;
use crate::platform::probe::library::Library;
use crate::platform::probe::links;
use crate::platform::probe::report::Report;
use crate::platform::probe::{Context, Driver};

const PCI_VENDOR: u32 = 0x10de;
// The PCI class and subclass of an NVSwitch.
const BRIDGE: u32 = 0x06;
const OTHER_BRIDGE: u32 = 0x80;

// On WSL 2 the real libraries are in a folder of their own. Names without `.1` are build stubs.
const NVML: [&str; 2] = ["libnvidia-ml.so.1", "/usr/lib/wsl/lib/libnvidia-ml.so.1"];
const LIBCUDA: [&str; 2] = ["libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1"];

pub const DRIVER: Driver = Driver {
    libraries: &[NVML[0], NVML[1], LIBCUDA[0], LIBCUDA[1]],
    libraries_elsewhere: &["nvcuda.dll", "nvml.dll", "libcuda.dylib"],
    obeys: &["CUDA_VISIBLE_DEVICES"],
    sysfs: &[],
    device_node: "dev/nvidiactl",
    node_prefix: Some("nvidia"),
    rivals: &["nouveau", "NovaCore"],
    is_for_macos: false,
    is_accelerator,
    read,
    remedy,
};

fn is_accelerator(function: &Function) -> bool {
    function.vendor == PCI_VENDOR && function.class() == Some(bus::DISPLAY_CONTROLLER)
}

fn remedy(cause: Cause) -> Option<&'static str> {
    let advice = match cause {
        Cause::VersionsDiffer => {
            "the driver was updated while it ran; reboot, or reload the nvidia modules"
        }
        Cause::ModuleNotLoadedOrStub | Cause::ModuleNotLoaded => {
            "run `modprobe nvidia`, and take any `stubs` folder off LD_LIBRARY_PATH"
        }
        Cause::BuildStub => "take the `stubs` folder off LD_LIBRARY_PATH",
        Cause::DriverNotOffered => {
            "install NVIDIA's driver; in a container, start it with `--gpus`"
        }
        Cause::UnknownDriverError => {
            "a container loses its GPUs when the host runs `systemctl daemon-reload`; restart it"
        }
        Cause::NoDriverBound => {
            "blacklist nouveau, run `modprobe nvidia`, and look in `dmesg` for why it did not take the GPU"
        }
        Cause::NoLibraryForNode => {
            "add the driver's libraries to LD_LIBRARY_PATH; on GKE they are in /usr/local/nvidia/lib64"
        }
        Cause::CudaMissing => {
            "install the driver's libcuda; in a container, add `compute` to NVIDIA_DRIVER_CAPABILITIES"
        }
        Cause::FabricNotReady | Cause::SwitchWithoutLinks => {
            "start nvidia-fabricmanager, of the driver's own version, and read its log"
        }
        Cause::CudaUnknownError => {
            "reload the nvidia_uvm module, or reboot; in a container, check that it has /dev/nvidia-uvm"
        }
        Cause::CudaCannotStart => {
            "look in `dmesg`, and check LD_LIBRARY_PATH for a libcuda that is not the driver's own"
        }
        Cause::NoPermission => "join the group that owns /dev/nvidia*",
        Cause::NoMigInstances => {
            "turn MIG off, or make instances; `hwpolicy plan --mig PROFILES --machine MODEL` prints the commands"
        }
        Cause::GpusDiffer => "set CUDA_DEVICE_ORDER=PCI_BUS_ID",
        Cause::NoAnswer => {
            "turn on persistence mode, look in `dmesg`, or raise HWPOLICY_PROBE_SECONDS"
        }
        _ => return None,
    };
    Some(advice)
}

fn read(context: &Context<'_>) -> Result<Report, ProbeError> {
    let Some(library) = Library::open(&NVML)? else {
        return read_libcuda(context)
            .map_err(|error| ProbeError::Particular(format!("NVML is missing: {error}")));
    };
    let mut report = nvml::read(library, context)?;
    if !is_in_address_order(context.env, &report.devices) {
        put_in_cuda_order(&mut report, context);
    }
    doubt_links_behind_a_switch(&mut report, context);
    if context.is_thorough && !report.devices.is_empty() {
        check_that_cuda_starts(&mut report, context);
    }
    Ok(report)
}

/// On an HGX A100 whose fabric manager is down, NVML says that no two GPUs can be linked, and gives no
/// other sign. But an NVSwitch links them all, so their links are unknown.
fn doubt_links_behind_a_switch(report: &mut Report, context: &Context<'_>) {
    let whole = report.devices.iter().filter(|device| device.partition.is_none());
    let links: Vec<&Vec<u32>> = whole.filter_map(|device| device.links.as_ref()).collect();
    let is_none_linked = links.len() >= 2 && links.iter().all(|links| links.is_empty());
    if is_none_linked && context.bus().has_function(PCI_VENDOR, BRIDGE, OTHER_BRIDGE) {
        for device in report.devices.iter_mut().filter(|device| device.partition.is_none()) {
            device.links = None;
        }
        report.notes.push(format!("{}, so their links are unknown", Cause::SwitchWithoutLinks));
    }
}

/// If CUDA does not start, no device can be used, and each gets that as its `error`.
fn check_that_cuda_starts(report: &mut Report, context: &Context<'_>) {
    if !context.is_child {
        let note = "whether CUDA starts is unknown, since the probe has no helper to try it in";
        report.notes.push(note.into());
        return;
    }
    if let Err(error) = start_cuda() {
        report.fail_every_device(&format!("{}: {error}", Cause::CudaCannotStart));
    }
}

fn start_cuda() -> Result<(), ProbeError> {
    match Library::open(&LIBCUDA)? {
        Some(library) => Ok(libcuda::start(library)?),
        None => Err(ProbeError::Particular(Cause::CudaMissing.to_string())),
    }
}

/// What libcuda lists. The report is empty if libcuda is not installed.
fn read_libcuda(context: &Context<'_>) -> Result<Report, ProbeError> {
    if !context.is_child {
        let message = "only libcuda can tell, and it is not started in the caller's process; \
                       give the probe a helper";
        return Err(ProbeError::Particular(message.into()));
    }
    match Library::open(&LIBCUDA)? {
        Some(library) => libcuda::read(library),
        None => Ok(Report::default()),
    }
}

/// NVML lists GPUs by PCI address. So does CUDA if it is told to, or if all are of one model.
pub fn is_in_address_order<'d>(
    env: &BTreeMap<String, String>,
    devices: impl IntoIterator<Item = &'d Device>,
) -> bool {
    if env.get("CUDA_DEVICE_ORDER").is_some_and(|order| order == "PCI_BUS_ID") {
        return true;
    }
    // A device with an error may lack its name, and does not count.
    let described = devices.into_iter().filter(|device| device.facts.error().is_none());
    described.map(|device| (&device.pci_id, model_name(device))).all_equal()
}

/// `None` for a MIG instance, whose name depends on its size.
fn model_name(device: &Device) -> Option<&str> {
    if device.parent.is_some() { None } else { device.name.as_deref() }
}

/// CUDA numbers unlike GPUs fastest first, and only libcuda knows which that is. If it cannot be
/// asked, the report gets a fault or a note.
fn put_in_cuda_order(report: &mut Report, context: &Context<'_>) {
    let mask_has_indices = match context.env.get("CUDA_VISIBLE_DEVICES") {
        Some(mask) => mask.starts_with(char::is_numeric),
        None => false,
    };
    let doubt =
        format!("{}, so CUDA may number them otherwise than by PCI address", Cause::GpusDiffer);
    match read_libcuda(context) {
        Ok(libcuda) if !libcuda.devices.is_empty() => {
            reorder(&mut report.devices, &libcuda.devices);
        }
        // In a child, an error means that libcuda is broken. Elsewhere it was never asked, and that
        // only matters if the mask picks devices by their numbers.
        Err(error) if context.is_child || mask_has_indices => {
            report.faults.push(format!("{doubt}: {error}"));
        }
        _ => {
            report.notes.push(format!("{doubt}; set CUDA_DEVICE_ORDER=PCI_BUS_ID"));
        }
    }
}

/// Sorts the devices as libcuda lists them, with those that it does not list last, and renumbers
/// their links to match.
fn reorder(devices: &mut Vec<Device>, cuda_order: &[Device]) {
    let mut numbered: Vec<(u32, Device)> = (0..).zip(devices.drain(..)).collect();
    numbered.sort_by_key(|(_, device)| rank_in(cuda_order, device));
    *devices = links::renumbered(numbered);
}

fn rank_in(cuda_order: &[Device], device: &Device) -> usize {
    let position = cuda_order.iter().position(|listed| listed.pci_address == device.pci_address);
    position.unwrap_or(usize::MAX)
}

/// The profile in the name of a MIG instance: `3g.40gb` in `NVIDIA H100 80GB HBM3 MIG 3g.40gb`.
fn mig_profile(name: &str) -> Option<String> {
    let (_, profile) = name.split_once("MIG ")?;
    Some(profile.to_owned())
}

/// `12.8` for 12080, which is how both libraries give the newest CUDA that the driver runs.
fn cuda_version(number: i32) -> Option<String> {
    if !(1000..100_000).contains(&number) {
        return None;
    }
    Some(format!("{}.{}", number / 1000, number % 1000 / 10))
}

/// The name of a `nvmlComputeMode_t` or a `CUcomputemode`, which are numbered alike.
fn compute_mode(number: i32) -> Option<&'static str> {
    match number {
        0 => Some("default"),
        // The first is for one thread, and the second for one process.
        1 | 3 => Some("exclusive"),
        2 => Some("prohibited"),
        _ => None,
    }
}
