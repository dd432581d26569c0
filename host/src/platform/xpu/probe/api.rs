//! The parts of Level Zero's `ze_api.h` and `zes_api.h` that the probe uses.

use std::ptr;

use crate::machine::MAX_DEVICES;
use crate::platform::probe::cause::Cause;
use crate::platform::probe::error::{CallError, ProbeError};
use crate::platform::probe::ffi::{Chars, Handle, Padded, plausible_count, vendor_api};
use crate::platform::probe::readings::Codes;

// Values of `ze_result_t`.
const DEVICE_LOST: i32 = 0x7000_0001;
const REQUIRES_RESET: i32 = 0x7000_0006;
const NO_PERMISSION: i32 = 0x7001_0000;
pub const UNINITIALIZED: i32 = 0x7800_0001;
const UNSUPPORTED_VERSION: i32 = 0x7800_0002;
const UNSUPPORTED_FEATURE: i32 = 0x7800_0003;

pub const CODES: Codes = Codes {
    harmless: &[UNSUPPORTED_VERSION, UNSUPPORTED_FEATURE, NO_PERMISSION],
    lost: &[DEVICE_LOST],
    needs_reset: &[REQUIRES_RESET],
};

pub const INIT_FLAG_GPU_ONLY: u32 = 1;
pub const DEVICE_TYPE_GPU: u32 = 1;
pub const DEVICE_FLAG_INTEGRATED: u32 = 1;

// Values of `ze_structure_type_t`.
const DRIVER_PROPERTIES: u32 = 0x1;
const DEVICE_PROPERTIES: u32 = 0x3;
const MEMORY_PROPERTIES: u32 = 0x7;
const EU_COUNT: u32 = 0x10005;
const PCI_PROPERTIES: u32 = 0x10008;

// Values of `zes_structure_type_t`.
const SYSMAN_PCI_PROPERTIES: u32 = 0x2;
const SYSMAN_STATE: u32 = 0x15;

/// The most memory modules that we ask a device about.
pub const MAX_MEMORY_MODULES: usize = 6;

fn meaning(code: i32) -> Option<&'static str> {
    let cause = match code {
        UNINITIALIZED => Cause::LoaderFoundNothing,
        DEVICE_LOST => Cause::GpuLost,
        REQUIRES_RESET => Cause::NeedsReset,
        NO_PERMISSION => Cause::NoPermission,
        _ => return None,
    };
    Some(cause.words())
}

/// How every struct starts. The caller says in it which struct it passes.
#[repr(C)]
struct Header<const STRUCTURE_TYPE: u32> {
    _structure_type: u32,
    /// The address of an extension, or 0.
    next: usize,
}

impl<const STRUCTURE_TYPE: u32> Default for Header<STRUCTURE_TYPE> {
    fn default() -> Self {
        Self { _structure_type: STRUCTURE_TYPE, next: 0 }
    }
}

/// `ze_driver_properties_t`.
#[derive(Default)]
#[repr(C)]
pub struct DriverProperties {
    _header: Header<DRIVER_PROPERTIES>,
    _uuid: [u8; 16],
    /// From the top: 8 bits of major version, 8 of minor version and 16 of build number.
    pub version: u32,
}

/// `ze_device_properties_t`.
#[derive(Default)]
#[repr(C)]
pub struct DeviceProperties {
    header: Header<DEVICE_PROPERTIES>,
    pub device_type: u32,
    pub vendor_id: u32,
    pub device_id: u32,
    pub flags: u32,
    _subdevice_id: u32,
    _core_clock_rate: u32,
    _max_allocation_bytes: u64,
    _max_hardware_contexts: u32,
    _max_command_queue_priority: u32,
    _threads_per_eu: u32,
    _eu_simd_width: u32,
    _eus_per_subslice: u32,
    _subslices_per_slice: u32,
    _slices: u32,
    _timer_resolution: u64,
    _timestamp_valid_bits: u32,
    _kernel_timestamp_valid_bits: u32,
    pub uuid: [u8; 16],
    pub name: Chars<256>,
}

/// `ze_eu_count_ext_t`. The figures in [`DeviceProperties`] multiply to a maximum, which also counts
/// units that are fused off.
#[derive(Default)]
#[repr(C)]
struct EuCount {
    _header: Header<EU_COUNT>,
    total: u32,
}

/// `ze_device_memory_properties_t`. The driver fills in an array of these, so its size must be exact.
#[derive(Default)]
#[repr(C)]
pub struct MemoryProperties {
    _header: Header<MEMORY_PROPERTIES>,
    _flags: u32,
    _max_clock_rate: u32,
    _max_bus_width: u32,
    pub total_bytes: u64,
    _name: Chars<256>,
}

/// `ze_pci_ext_properties_t`.
#[derive(Default)]
#[repr(C)]
pub struct PciProperties {
    _header: Header<PCI_PROPERTIES>,
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    pub function: u32,
    _generation: i32,
    _width: i32,
    _max_bandwidth: i64,
}

/// `zes_pci_properties_t`, as far as the address.
#[derive(Default)]
#[repr(C)]
pub struct SysmanPciProperties {
    _header: Header<SYSMAN_PCI_PROPERTIES>,
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    pub function: u32,
}

/// `zes_device_state_t`.
#[derive(Default)]
#[repr(C)]
pub struct SysmanState {
    _header: Header<SYSMAN_STATE>,
    /// A bit for each reason to reset the card: it is wedged, or a repair of its memory waits.
    pub reset_reasons: u32,
    _repair_status: u32,
}

pub type Handles = [Handle; MAX_DEVICES];

// Each `count` goes in as the room in the list, and comes back as the number that were listed.
vendor_api! {
    struct LevelZero, codes explained by meaning;
    fn init = zeInit(flags: u32);
    fn drivers = zeDriverGet(count: &mut u32, drivers: Option<&mut Handles>);
    fn driver_properties = zeDriverGetProperties(driver: Handle) -> (properties: DriverProperties);
    fn cards = zeDeviceGet(driver: Handle, count: &mut u32, cards: Option<&mut Handles>);
    fn tiles = zeDeviceGetSubDevices(card: Handle, count: &mut u32, tiles: Option<&mut Handles>);
    fn fill_properties = zeDeviceGetProperties(device: Handle, properties: &mut Padded<DeviceProperties>);
    fn status = zeDeviceGetStatus(device: Handle);
    fn memory_modules = zeDeviceGetMemoryProperties(device: Handle, count: &mut u32)
        -> (modules: [MemoryProperties; MAX_MEMORY_MODULES]);
    fn pci = zeDevicePciGetPropertiesExt(device: Handle) -> (properties: PciProperties);

    fn init_sysman = zesInit(flags: u32);
    fn sysman_drivers = zesDriverGet(count: &mut u32, drivers: Option<&mut Handles>);
    fn sysman_cards = zesDeviceGet(driver: Handle, count: &mut u32, cards: Option<&mut Handles>);
    fn sysman_pci = zesDevicePciGetProperties(card: Handle) -> (properties: SysmanPciProperties);
    fn sysman_state = zesDeviceGetState(card: Handle) -> (state: SysmanState);
}

impl LevelZero {
    /// A device's properties, and its number of EUs. That is 0 if the driver is too old to tell.
    pub fn properties(&self, device: Handle) -> Result<(DeviceProperties, u32), CallError> {
        let mut eu_count = EuCount::default();
        let mut properties = Padded::<DeviceProperties>::default();
        properties.value.header.next = ptr::from_mut(&mut eu_count).expose_provenance();
        self.fill_properties(device, &mut properties)?;
        Ok((properties.value, eu_count.total))
    }
}

/// Calls a listing function twice, as Level Zero wants: for the count, and then for the handles.
pub fn list_handles(
    call: impl Fn(&mut u32, Option<&mut Handles>) -> Result<(), CallError>,
) -> Result<Vec<Handle>, ProbeError> {
    let mut count = 0;
    call(&mut count, None)?;
    if plausible_count(count)? == 0 {
        return Ok(Vec::new());
    }
    let mut handles = [Handle::default(); MAX_DEVICES];
    call(&mut count, Some(&mut handles))?;
    Ok(handles.into_iter().take(count as usize).collect())
}
