//! The parts of `nvml.h` that the probe uses.

use crate::platform::probe::cause::Cause;
use crate::platform::probe::ffi::{Chars, Handle, TextBuffer, vendor_api};

// Values of `nvmlReturn_t`.
pub const NOT_SUPPORTED: i32 = 3;
pub const NO_PERMISSION: i32 = 4;
pub const NOT_FOUND: i32 = 6;
pub const DRIVER_NOT_LOADED: i32 = 9;
pub const FUNCTION_NOT_FOUND: i32 = 13;
pub const BLOCKED_BY_SYSTEM: i32 = 17;
pub const NO_GPU: i32 = 28;

/// The codes that leave a fact unknown, and say nothing of the GPU's health.
pub const HARMLESS: &[i32] = &[NOT_SUPPORTED, NO_PERMISSION, NOT_FOUND, FUNCTION_NOT_FOUND];

pub const MIG_ENABLED: u32 = 1;
pub const P2P_OVER_NVLINK: u32 = 2;
pub const P2P_STATUS_OK: u32 = 0;
pub const P2P_STATUS_UNKNOWN: u32 = 6;

fn meaning(code: i32) -> Option<&'static str> {
    let words = match code {
        NO_PERMISSION => Cause::NoPermission.words(),
        8 => "a power cable is not attached",
        DRIVER_NOT_LOADED => Cause::ModuleNotLoadedOrStub.words(),
        10 => "the driver timed out",
        11 => "the kernel found an interrupt fault",
        15 => Cause::GpuLost.words(),
        16 => Cause::NeedsReset.words(),
        BLOCKED_BY_SYSTEM => "the operating system blocks access to the GPU",
        18 => Cause::VersionsDiffer.words(),
        27 => "the system is not ready",
        NO_GPU => "the driver found no GPU",
        999 => Cause::UnknownDriverError.words(),
        _ => return None,
    };
    Some(words)
}

/// `nvmlPciInfo_t`.
#[derive(Default)]
#[repr(C)]
pub struct PciInfo {
    _legacy_bus_id: Chars<16>,
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    /// The device id in the high 16 bits, and the vendor id in the low 16.
    pub ids: u32,
    _subsystem_ids: u32,
    _bus_id: Chars<32>,
}

/// `nvmlMemory_t`.
#[derive(Default)]
#[repr(C)]
pub struct Memory {
    pub total_bytes: u64,
    pub free_bytes: u64,
    _used_bytes: u64,
}

/// `nvmlDeviceAttributes_t`.
#[derive(Default)]
#[repr(C)]
pub struct Attributes {
    pub multiprocessors: u32,
    _engine_and_slice_counts: [u32; 7],
    _memory_mb: u64,
}

// A `device` here is a GPU or a MIG instance.
vendor_api! {
    struct Nvml, codes explained by meaning;
    fn init = nvmlInit_v2();
    fn shutdown = nvmlShutdown();
    fn driver_version = nvmlSystemGetDriverVersion(version: &mut TextBuffer<80>, length: u32);
    fn count = nvmlDeviceGetCount_v2() -> (count: u32);
    fn gpu = nvmlDeviceGetHandleByIndex_v2(index: u32) -> (gpu: Handle);
    fn name = nvmlDeviceGetName(device: Handle, name: &mut TextBuffer<96>, length: u32);
    fn uuid = nvmlDeviceGetUUID(device: Handle, uuid: &mut TextBuffer<96>, length: u32);
    fn pci = nvmlDeviceGetPciInfo_v3(gpu: Handle) -> (info: PciInfo);
    fn memory = nvmlDeviceGetMemoryInfo(device: Handle) -> (memory: Memory);
    fn capability = nvmlDeviceGetCudaComputeCapability(gpu: Handle) -> (major: i32, minor: i32);
    fn cores = nvmlDeviceGetNumGpuCores(gpu: Handle) -> (cores: u32);
    fn mig_mode = nvmlDeviceGetMigMode(gpu: Handle) -> (current: u32, pending: u32);
    fn mig_slots = nvmlDeviceGetMaxMigDeviceCount(gpu: Handle) -> (count: u32);
    fn mig_instance = nvmlDeviceGetMigDeviceHandleByIndex(gpu: Handle, slot: u32) -> (instance: Handle);
    fn attributes = nvmlDeviceGetAttributes_v2(instance: Handle) -> (attributes: Attributes);
    fn gpu_instance_id = nvmlDeviceGetGpuInstanceId(instance: Handle) -> (id: u32);
    fn compute_instance_id = nvmlDeviceGetComputeInstanceId(instance: Handle) -> (id: u32);
    fn p2p_status = nvmlDeviceGetP2PStatus(gpu: Handle, other: Handle, kind: u32) -> (status: u32);
}
