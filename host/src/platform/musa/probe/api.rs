//! The parts of Moore Threads' `mtml.h` that the probe uses.
//!
//! Each struct here stops after the last field that we read. The rest of the library's struct lands
//! in the spare room that `vendor_api!` gives every output.

use crate::platform::probe::cause::Cause;
use crate::platform::probe::ffi::{Chars, Handle, TextBuffer, vendor_api};
use crate::platform::probe::readings::Codes;

pub const DRIVER_NOT_LOADED: i32 = 1;
const NOT_SUPPORTED: i32 = 4;
const NO_PERMISSION: i32 = 5;
const NOT_FOUND: i32 = 7;

/// MTML has no code of its own for a lost GPU, nor for one that needs a reset.
pub const CODES: Codes =
    Codes { harmless: &[NOT_SUPPORTED, NO_PERMISSION, NOT_FOUND], lost: &[], needs_reset: &[] };

pub const LINK_DOWN: u32 = 0;

// Which ECC counter is meant.
pub const UNCORRECTED_ERRORS: u32 = 1;
pub const VOLATILE_COUNTER: u32 = 0;
pub const IN_DRAM: u32 = 1;

fn meaning(code: i32) -> Option<&'static str> {
    let words = match code {
        DRIVER_NOT_LOADED => Cause::ModuleNotLoaded.words(),
        2 => "the driver failed",
        NO_PERMISSION => Cause::NoPermission.words(),
        9 => Cause::DriverTooOld.words(),
        10 => Cause::DriverTooNew.words(),
        11 => "the driver timed out",
        12 => "the device is busy",
        999 => Cause::UnknownDriverError.words(),
        _ => return None,
    };
    Some(words)
}

#[derive(Default)]
#[repr(C)]
pub struct PciInfo {
    _address: Chars<32>,
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    /// The vendor id and the device id, 16 bits each. Their order is not documented.
    pub ids: u32,
    _subsystem_id: u32,
    _bus_width: u32,
    _max_speed: f32,
    _speed: f32,
    pub max_width: u32,
    pub width: u32,
}

#[derive(Default)]
#[repr(C)]
pub struct LinkSpec {
    _version: u32,
    _bandwidth: u32,
    pub link_count: u32,
}

vendor_api! {
    struct Mtml, codes explained by meaning;
    fn init = mtmlLibraryInit() -> (library: Handle);
    fn shutdown = mtmlLibraryShutDown(library: Handle);
    fn system = mtmlLibraryInitSystem(library: Handle) -> (system: Handle);
    fn driver_version = mtmlSystemGetDriverVersion(system: Handle, version: &mut TextBuffer<80>, length: u32);
    fn count = mtmlLibraryCountDevice(library: Handle) -> (count: u32);
    fn gpu = mtmlLibraryInitDeviceByIndex(library: Handle, index: u32) -> (gpu: Handle);
    fn name = mtmlDeviceGetName(gpu: Handle, name: &mut TextBuffer<32>, length: u32);
    fn uuid = mtmlDeviceGetUUID(gpu: Handle, uuid: &mut TextBuffer<48>, length: u32);
    fn pci = mtmlDeviceGetPciInfo(gpu: Handle) -> (info: PciInfo);
    fn memory = mtmlDeviceInitMemory(gpu: Handle) -> (memory: Handle);
    fn total_bytes = mtmlMemoryGetTotal(memory: Handle) -> (bytes: u64);
    fn used_bytes = mtmlMemoryGetUsed(memory: Handle) -> (bytes: u64);
    fn ecc_errors = mtmlMemoryGetEccErrorCounter(memory: Handle, kind: u32, counter: u32, place: u32)
        -> (count: u64);
    fn retirement_pending = mtmlMemoryGetRetiredPagesPendingStatus(memory: Handle) -> (flag: u32);
    fn link_spec = mtmlDeviceGetMtLinkSpec(gpu: Handle) -> (spec: LinkSpec);
    fn link_state = mtmlDeviceGetMtLinkState(gpu: Handle, link: u32) -> (state: u32);
    fn link_peer = mtmlDeviceGetMtLinkRemoteDevice(gpu: Handle, link: u32) -> (peer: Handle);
}
