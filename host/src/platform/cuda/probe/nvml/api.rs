//! The parts of `nvml.h` that the probe uses.

use std::ffi::c_void;

use crate::platform::probe::cause::Cause;
use crate::platform::probe::ffi::{Chars, Handle, TextBuffer, vendor_api};
use crate::platform::probe::readings::Codes;

// Values of `nvmlReturn_t`.
pub const SUCCESS: i32 = 0;
pub const INVALID_ARGUMENT: i32 = 2;
pub const NOT_SUPPORTED: i32 = 3;
pub const NO_PERMISSION: i32 = 4;
pub const NOT_FOUND: i32 = 6;
pub const INSUFFICIENT_SIZE: i32 = 7;
pub const DRIVER_NOT_LOADED: i32 = 9;
pub const FUNCTION_NOT_FOUND: i32 = 13;
pub const GPU_IS_LOST: i32 = 15;
pub const RESET_REQUIRED: i32 = 16;
pub const BLOCKED_BY_SYSTEM: i32 = 17;
pub const NO_GPU: i32 = 28;

pub const CODES: Codes = Codes {
    harmless: &[NOT_SUPPORTED, NO_PERMISSION, NOT_FOUND, FUNCTION_NOT_FOUND, BLOCKED_BY_SYSTEM],
    lost: &[GPU_IS_LOST],
    needs_reset: &[RESET_REQUIRED],
};

/// What a MIG slot gives if it is empty, or if its instance belongs to another container.
pub const NO_INSTANCE: &[i32] = &[NOT_FOUND, INVALID_ARGUMENT, NO_PERMISSION, BLOCKED_BY_SYSTEM];

/// What a kind of MIG profile gives if the GPU lacks it, or the driver is older than it.
pub const NO_SUCH_PROFILE: &[i32] = &[NOT_SUPPORTED, INVALID_ARGUMENT];
/// More than `NVML_GPU_INSTANCE_PROFILE_COUNT`, which grows with each generation.
pub const MIG_PROFILE_KINDS: u32 = 24;
/// More than any profile has.
pub const MAX_PLACEMENTS: usize = 64;

pub const MIG_ENABLED: u32 = 1;
pub const P2P_OVER_NVLINK: u32 = 2;
pub const P2P_STATUS_OK: u32 = 0;
pub const P2P_STATUS_UNKNOWN: u32 = 6;
pub const FIELD_RECOVERY_ACTION: u32 = 230;
pub const UNCORRECTED_ERRORS: u32 = 1;
/// Counts errors since the driver was loaded, and not over the GPU's life.
pub const VOLATILE_COUNTER: u32 = 0;

// Values of `nvmlDeviceGpuRecoveryAction_t`.
pub const RECOVERY_NONE: u32 = 0;
pub const RECOVERY_RESET: u32 = 1;
pub const RECOVERY_REBOOT: u32 = 2;
pub const RECOVERY_DRAIN_P2P: u32 = 3;
pub const RECOVERY_DRAIN_AND_RESET: u32 = 4;

// Values of `nvmlGpuFabricState_t`.
pub const FABRIC_NOT_STARTED: u8 = 1;
pub const FABRIC_IN_PROGRESS: u8 = 2;
pub const FABRIC_COMPLETED: u8 = 3;

fn meaning(code: i32) -> Option<&'static str> {
    let words = match code {
        NO_PERMISSION => Cause::NoPermission.words(),
        8 => "a power cable is not attached",
        DRIVER_NOT_LOADED => Cause::ModuleNotLoadedOrStub.words(),
        10 => "the driver timed out",
        11 => "the kernel found an interrupt fault",
        GPU_IS_LOST => Cause::GpuLost.words(),
        RESET_REQUIRED => Cause::NeedsReset.words(),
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

/// `nvmlFieldValue_t`.
#[derive(Default)]
#[repr(C)]
pub struct FieldValue {
    id: u32,
    _scope: u32,
    _timestamp: i64,
    _latency: i64,
    _value_type: u32,
    /// The call succeeds even if the field cannot be read. This says whether it was.
    pub code: i32,
    /// The low half of a union, which holds all of a small integer of any type.
    pub value: u32,
    _high_half: u32,
}

impl FieldValue {
    pub fn asking_for(id: u32) -> Self {
        // A library that leaves the struct alone has not read the field.
        Self { id, code: NOT_SUPPORTED, ..Self::default() }
    }
}

/// `nvmlGpuFabricInfo_t`.
#[derive(Default)]
#[repr(C)]
pub struct FabricInfo {
    _cluster_uuid: [u8; 16],
    /// A `nvmlReturn_t`. It means something only once the state is "completed".
    pub status: i32,
    _clique_id: u32,
    pub state: u8,
}

/// `nvmlGpuFabricInfo_v2_t`.
#[repr(C)]
pub struct VersionedFabricInfo {
    /// The caller says which struct it passes: its size, with its version in the top 8 bits.
    _version: u32,
    pub info: FabricInfo,
    _health_mask: u32,
}

impl Default for VersionedFabricInfo {
    fn default() -> Self {
        let version = size_of::<Self>() as u32 | (2 << 24);
        Self { _version: version, info: FabricInfo::default(), _health_mask: 0 }
    }
}

/// `nvmlGpuInstanceProfileInfo_v2_t`.
#[repr(C)]
pub struct ProfileInfo {
    _version: u32,
    pub id: u32,
    _p2p_and_slices_and_instances: [u32; 3],
    pub multiprocessors: u32,
    _engine_counts: [u32; 5],
    _memory_mb: u64,
    pub name: Chars<96>,
}

impl Default for ProfileInfo {
    fn default() -> Self {
        Self {
            _version: size_of::<Self>() as u32 | (2 << 24),
            id: 0,
            _p2p_and_slices_and_instances: [0; 3],
            multiprocessors: 0,
            _engine_counts: [0; 5],
            _memory_mb: 0,
            name: Chars::default(),
        }
    }
}

/// `nvmlGpuInstancePlacement_t`, in memory slices.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Placement {
    pub start: u32,
    pub size: u32,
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
    fn mig_profile = nvmlDeviceGetGpuInstanceProfileInfoV(gpu: Handle, kind: u32) -> (info: ProfileInfo);
    fn mig_placements = nvmlDeviceGetGpuInstancePossiblePlacements_v2(gpu: Handle, profile_id: u32, room: &mut [Placement; MAX_PLACEMENTS], count: &mut u32);
    fn attributes = nvmlDeviceGetAttributes_v2(instance: Handle) -> (attributes: Attributes);
    fn gpu_instance_id = nvmlDeviceGetGpuInstanceId(instance: Handle) -> (id: u32);
    fn compute_instance_id = nvmlDeviceGetComputeInstanceId(instance: Handle) -> (id: u32);
    fn p2p_status = nvmlDeviceGetP2PStatus(gpu: Handle, other: Handle, kind: u32) -> (status: u32);

    fn cuda_version = nvmlSystemGetCudaDriverVersion_v2() -> (version: i32);
    fn fields = nvmlDeviceGetFieldValues(gpu: Handle, count: i32, fields: &mut FieldValue);
    fn remapped_rows = nvmlDeviceGetRemappedRows(gpu: Handle)
        -> (corrected: u32, uncorrected: u32, is_pending: u32, has_failed: u32);
    fn retirement_pending = nvmlDeviceGetRetiredPagesPendingStatus(gpu: Handle) -> (is_pending: u32);
    fn ecc_errors = nvmlDeviceGetTotalEccErrors(gpu: Handle, kind: u32, counter: u32) -> (count: u64);
    fn fabric = nvmlDeviceGetGpuFabricInfoV(gpu: Handle) -> (fabric: VersionedFabricInfo);
    fn old_fabric = nvmlDeviceGetGpuFabricInfo(gpu: Handle) -> (fabric: FabricInfo);
    fn compute_mode = nvmlDeviceGetComputeMode(gpu: Handle) -> (mode: i32);
    fn processes = nvmlDeviceGetComputeRunningProcesses_v3(device: Handle, count: &mut u32, list: Option<&mut c_void>);
    fn throttling = nvmlDeviceGetCurrentClocksEventReasons(gpu: Handle) -> (reasons: u64);
    fn old_throttling = nvmlDeviceGetCurrentClocksThrottleReasons(gpu: Handle) -> (reasons: u64);
    fn pcie_width = nvmlDeviceGetCurrPcieLinkWidth(gpu: Handle) -> (lanes: u32);
    fn pcie_max_width = nvmlDeviceGetMaxPcieLinkWidth(gpu: Handle) -> (lanes: u32);
    fn virtualization = nvmlDeviceGetVirtualizationMode(gpu: Handle) -> (mode: u32);
}
