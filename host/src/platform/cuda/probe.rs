//! NVIDIA: NVML first, and libcuda for what NVML cannot tell.

mod driver;
mod nvml;

pub use driver::arch;

use crate::machine::Device;
use crate::platform::probe::library::Library;
use crate::platform::probe::report::Report;
use crate::platform::probe::{Context, Driver};

/// On WSL 2 the real libraries are in a folder of their own. Names without `.1` are build stubs.
const LIBRARIES: &[&str] = &[
    "libnvidia-ml.so.1",
    "/usr/lib/wsl/lib/libnvidia-ml.so.1",
    "libcuda.so.1",
    "/usr/lib/wsl/lib/libcuda.so.1",
];

const NEEDS_CHILD: &str =
    "only libcuda can tell, and it is not started in the caller's process; give the probe a helper";

pub const DRIVER: Driver = Driver {
    libraries: LIBRARIES,
    obeys: &["CUDA_VISIBLE_DEVICES"],
    sysfs: &[],
    device_node: "dev/nvidiactl",
    is_accelerator: |function| function.vendor == 0x10de && function.class >> 8 == 0x03,
    read: |context| read(context).unwrap_or_else(Report::failed),
    remedies: &[
        (
            "versions differ",
            "the driver was updated while it ran; reboot, or reload the nvidia modules",
        ),
        ("not loaded", "run `modprobe nvidia`, and take any `stubs` folder off LD_LIBRARY_PATH"),
        ("build stub", "take the `stubs` folder off LD_LIBRARY_PATH"),
        ("no driver", "install NVIDIA's driver; in a container, start it with `--gpus`"),
        (
            "gave 999",
            "a container loses its GPUs when the host runs `systemctl daemon-reload`; restart it",
        ),
        ("no permission", "join the group that owns /dev/nvidia*"),
        (
            "has no instances",
            "make instances (`hwpolicy plan --mig` prints the commands), or turn MIG off",
        ),
        ("GPUs differ", "set CUDA_DEVICE_ORDER=PCI_BUS_ID"),
        (
            "did not answer",
            "turn on persistence mode, look in `dmesg`, or raise HWPOLICY_PROBE_SECONDS",
        ),
    ],
};

fn read(context: &Context<'_>) -> Result<Report, String> {
    let (nvml_names, cuda_names) = LIBRARIES.split_at(2);
    let libcuda = || match context.is_child {
        true => Library::open(cuda_names)?.map(driver::read).transpose(),
        false => Err(NEEDS_CHILD.into()),
    };
    let Some(library) = Library::open(nvml_names)? else {
        return Ok(libcuda()
            .map_err(|cause| format!("NVML is missing: {cause}"))?
            .unwrap_or_default());
    };
    let mut report = nvml::read(library, context)?;
    let by_bus = context.env.get("CUDA_DEVICE_ORDER").is_some_and(|order| order == "PCI_BUS_ID");
    if !by_bus && are_unlike(&report.devices) {
        let unsure = "the GPUs differ, so CUDA may number them otherwise than by PCI address";
        let mask = context.env.get("CUDA_VISIBLE_DEVICES");
        let order_matters =
            context.is_child || mask.is_some_and(|mask| mask.starts_with(char::is_numeric));
        match libcuda() {
            Ok(Some(cuda)) if !cuda.devices.is_empty() => {
                reorder(&mut report.devices, &cuda.devices)
            }
            Err(cause) if order_matters => report.faults.push(format!("{unsure}: {cause}")),
            _ => report.notes.push(format!("{unsure}; set CUDA_DEVICE_ORDER=PCI_BUS_ID")),
        }
    }
    Ok(report)
}

fn are_unlike(devices: &[Device]) -> bool {
    let kind = |device: &Device| {
        (device.pci_id.clone(), device.name.clone().filter(|_| device.parent.is_none()))
    };
    devices.iter().any(|device| devices.first().map(kind) != Some(kind(device)))
}

/// Puts the devices in libcuda's order, fastest first. Those that it does not list come last.
fn reorder(devices: &mut Vec<Device>, cuda: &[Device]) {
    let rank = |device: &Device| {
        cuda.iter().position(|own| own.pci_address == device.pci_address).unwrap_or(usize::MAX)
    };
    let mut moved: Vec<(u32, Device)> = (0..).zip(std::mem::take(devices)).collect();
    moved.sort_by_key(|(_, device)| rank(device));
    let olds: Vec<u32> = moved.iter().map(|(old, _)| *old).collect();
    for (_, mut device) in moved {
        if let Some(links) = &mut device.links {
            *links = (0..)
                .zip(&olds)
                .filter(|(_, old)| links.contains(old))
                .map(|(new, _)| new)
                .collect();
        }
        devices.push(device);
    }
}
