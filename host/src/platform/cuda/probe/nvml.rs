//! NVML, as `nvml.h` declares it. It makes no context and ignores `CUDA_VISIBLE_DEVICES`.

use crate::machine::{Device, Platform};
use crate::platform::probe::Context;
use crate::platform::probe::library::{
    Buffer, CallError, Handle, Library, optional, output, plausible, text, vendor_api,
};
use crate::platform::probe::report::{self, Report};

const NOT_SUPPORTED: i32 = 3;
const NO_PERMISSION: i32 = 4;
const NOT_FOUND: i32 = 6;
const DRIVER_NOT_LOADED: i32 = 9;
const FUNCTION_NOT_FOUND: i32 = 13;
const BLOCKED: i32 = 17;
const NO_GPU: i32 = 28;
const HARMLESS: &[i32] = &[NOT_SUPPORTED, NO_PERMISSION, NOT_FOUND, FUNCTION_NOT_FOUND];

const P2P_OVER_NVLINK: u32 = 2;
const P2P_UNKNOWN: u32 = 6;

const MEANINGS: &[(i32, &str)] = &[
    (NO_PERMISSION, "no permission to use the driver"),
    (8, "a power cable is not attached"),
    (DRIVER_NOT_LOADED, "the kernel module is not loaded, or the library is a build stub"),
    (10, "the driver timed out"),
    (11, "the kernel found an interrupt fault"),
    (15, "the GPU is lost"),
    (16, "the GPU needs a reset"),
    (BLOCKED, "the operating system blocks access to the GPU"),
    (18, "driver and library versions differ"),
    (27, "the system is not ready"),
    (NO_GPU, "the driver found no GPU"),
    (999, "unknown driver error"),
];

vendor_api! {
    Nvml, MEANINGS;
    init = nvmlInit_v2();
    shutdown = nvmlShutdown();
    driver_version = nvmlSystemGetDriverVersion(version: &mut Buffer, length: u32);
    count = nvmlDeviceGetCount_v2(count: &mut u32);
    handle = nvmlDeviceGetHandleByIndex_v2(index: u32, gpu: &mut Handle);
    name = nvmlDeviceGetName(device: Handle, name: &mut Buffer, length: u32);
    uuid = nvmlDeviceGetUUID(device: Handle, uuid: &mut Buffer, length: u32);
    pci = nvmlDeviceGetPciInfo_v3(gpu: Handle, info: &mut Buffer);
    memory = nvmlDeviceGetMemoryInfo(device: Handle, memory: &mut Buffer);
    capability = nvmlDeviceGetCudaComputeCapability(gpu: Handle, major: &mut i32, minor: &mut i32);
    cores = nvmlDeviceGetNumGpuCores(gpu: Handle, cores: &mut u32);
    mig_mode = nvmlDeviceGetMigMode(gpu: Handle, current: &mut u32, pending: &mut u32);
    mig_slots = nvmlDeviceGetMaxMigDeviceCount(gpu: Handle, count: &mut u32);
    mig_handle = nvmlDeviceGetMigDeviceHandleByIndex(gpu: Handle, slot: u32, instance: &mut Handle);
    attributes = nvmlDeviceGetAttributes_v2(instance: Handle, attributes: &mut Buffer);
    gpu_instance = nvmlDeviceGetGpuInstanceId(instance: Handle, id: &mut u32);
    compute_instance = nvmlDeviceGetComputeInstanceId(instance: Handle, id: &mut u32);
    p2p = nvmlDeviceGetP2PStatus(a: Handle, b: Handle, kind: u32, status: &mut u32);
}

pub fn read(library: Library, context: &Context<'_>) -> Result<Report, String> {
    let nvml = Nvml(library);
    match nvml.init() {
        Err(error) if error.is(&[DRIVER_NOT_LOADED, NO_GPU]) => return Ok(Report::idle(error)),
        started => started?,
    }
    let report = nvml.report(context);
    // A child is about to end, and releasing the GPUs can take seconds.
    if !context.is_child {
        nvml.shutdown().ok();
    }
    report
}

impl Nvml {
    fn report(&self, context: &Context<'_>) -> Result<Report, String> {
        let driver =
            text(80, |version, length| self.driver_version(version, length)).ok().flatten();
        let mut report = Report { driver, ..Report::default() };
        let count = plausible(output(|count| self.count(count))?)?;
        if count == 0 {
            report.idle = Some("the driver lists no GPU".into());
        }
        // Only whole GPUs have a handle here: MIG instances have no links.
        let mut found: Vec<(Option<Handle>, Device)> = Vec::new();
        for index in 0..count {
            match output(|gpu| self.handle(index, gpu)) {
                Err(error) if error.is(&[NO_PERMISSION, BLOCKED]) => {
                    report
                        .notes
                        .push(format!("GPU {index} is not offered to this process: {error}"));
                }
                gpu => match gpu.map_err(String::from).and_then(|gpu| self.devices(gpu, context)) {
                    Ok(devices) if devices.is_empty() => report
                        .notes
                        .push(format!("GPU {index} is in MIG mode and has no instances")),
                    Ok(devices) => found.extend(devices),
                    Err(cause) => report.faults.push(format!("GPU {index}: {cause}")),
                },
            }
        }
        let handles: Vec<_>;
        (handles, report.devices) = found.into_iter().unzip();
        report::link(&mut report.devices, |a, b| match handles.get(a)?.zip(*handles.get(b)?) {
            Some((a, b)) => {
                let status = output(|status| self.p2p(a, b, P2P_OVER_NVLINK, status)).ok();
                status.filter(|&status| status != P2P_UNKNOWN).map(|status| status == 0)
            }
            None => Some(false),
        });
        Ok(report)
    }

    /// The GPU, or its MIG instances.
    fn devices(
        &self,
        gpu: Handle,
        context: &Context<'_>,
    ) -> Result<Vec<(Option<Handle>, Device)>, String> {
        let mut device = self.identity(gpu)?;
        if let Some(pci) = optional(output(|info| self.pci(gpu, info)), HARMLESS)? {
            device.pci_address =
                Some(report::pci_address(pci.u32(16), pci.u32(20), pci.u32(24), 0));
            device.pci_id = report::pci_id(pci.u32(28) & 0xffff, pci.u32(28) >> 16);
        }
        let capability =
            optional(output(|(major, minor)| self.capability(gpu, major, minor)), HARMLESS)?;
        device.arch =
            capability.map(|(major, minor)| super::driver::arch(major, minor)).transpose()?;
        let mode =
            optional(output(|(current, pending)| self.mig_mode(gpu, current, pending)), HARMLESS)?;
        if mode.is_some_and(|(current, _)| current == 1) {
            return Ok(self
                .instances(gpu, &device)?
                .into_iter()
                .map(|instance| (None, instance))
                .collect());
        }
        let cores = optional(output(|cores| self.cores(gpu, cores)), HARMLESS)?;
        device.units = cores
            .zip(capability)
            .and_then(|(cores, capability)| multiprocessors(cores, capability));
        match output(|memory| self.memory(gpu, memory)) {
            // Parts such as GB10 have no memory of their own.
            Err(error) if error.is(&[NOT_SUPPORTED]) => {
                (device.memory_mib, device.free_memory_mib) = system_memory(context);
                device.integrated = Some(true);
            }
            memory => set_memory(&mut device, memory)?,
        }
        Ok(vec![(Some(gpu), device)])
    }

    fn identity(&self, handle: Handle) -> Result<Device, CallError> {
        let mut device = Device::new(Platform::Cuda);
        device.name =
            optional(text(96, |name, length| self.name(handle, name, length)), HARMLESS)?.flatten();
        device.uuid =
            optional(text(96, |uuid, length| self.uuid(handle, uuid, length)), HARMLESS)?.flatten();
        Ok(device)
    }

    fn instances(&self, gpu: Handle, parent: &Device) -> Result<Vec<Device>, String> {
        let mut instances = Vec::new();
        for slot in 0..plausible(output(|count| self.mig_slots(gpu, count))?)? {
            let handle = match output(|instance| self.mig_handle(gpu, slot, instance)) {
                Err(error) if error.is(&[NOT_FOUND, NO_PERMISSION]) => continue,
                handle => handle?,
            };
            let Device { name, uuid, .. } = self.identity(handle)?;
            let profile = name.as_deref().and_then(|name| Some(name.split_once("MIG ")?.1));
            let partition = Some(profile.unwrap_or("MIG").to_owned());
            let name = name.or_else(|| parent.name.clone());
            let mut instance =
                Device { name, uuid, partition, parent: parent.uuid.clone(), ..parent.clone() };
            set_memory(&mut instance, output(|memory| self.memory(handle, memory)))?;
            instance.units = optional(output(|all| self.attributes(handle, all)), HARMLESS)?
                .map(|all| all.u32(0));
            let ids = output(|id| self.gpu_instance(handle, id))
                .ok()
                .zip(output(|id| self.compute_instance(handle, id)).ok());
            instance.instance = ids.map(|(gpu, compute)| format!("{gpu}/{compute}"));
            instances.push(instance);
        }
        Ok(instances)
    }
}

fn set_memory(device: &mut Device, memory: Result<Buffer, CallError>) -> Result<(), CallError> {
    if let Some(memory) = optional(memory, HARMLESS)? {
        (device.memory_mib, device.free_memory_mib) =
            (report::mib(memory.u64(0)), report::mib(memory.u64(8)));
    }
    Ok(())
}

/// NVML counts a whole GPU in CUDA cores only.
fn multiprocessors(cores: u32, capability: (i32, i32)) -> Option<u32> {
    let each = match capability {
        (3, _) => 192,
        (6, 0) | (7, _) | (8, 0) => 64,
        (5, _) | (6, 1 | 2) | (8, 6..=9) | (9, 0) | (10 | 12, _) | (11, 0) => 128,
        _ => return None,
    };
    (cores > 0 && cores.is_multiple_of(each)).then_some(cores / each)
}

/// Total and available RAM, in MiB.
fn system_memory(context: &Context<'_>) -> (Option<u32>, Option<u32>) {
    let info = std::fs::read_to_string(context.root.join("proc/meminfo")).unwrap_or_default();
    let mib = |key| {
        let kib: u64 = info
            .lines()
            .find_map(|line| line.strip_prefix(key))?
            .split_whitespace()
            .next()?
            .parse()
            .ok()?;
        report::mib(kib << 10)
    };
    (mib("MemTotal:"), mib("MemAvailable:"))
}
