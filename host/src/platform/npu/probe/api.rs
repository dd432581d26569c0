//! The parts of Huawei's `dcmi_interface_api.h` and `dcmi_interface_api_v2.h` that the probe uses.
//!
//! Each struct here stops after the last field that we read. The rest of the library's struct lands
//! in the spare room that `vendor_api!` gives every output.

use crate::platform::probe::cause::Cause;
use crate::platform::probe::ffi::{Chars, TextBuffer, vendor_api};
use crate::platform::probe::readings::Codes;

const NO_PERMISSION: i32 = -8002;
const DEVICE_LOST: i32 = -8008;
const NOT_SUPPORTED_IN_CONTAINER: i32 = -8013;
pub const NOT_SUPPORTED: i32 = -8255;

pub const CODES: Codes = Codes {
    harmless: &[NO_PERMISSION, NOT_SUPPORTED_IN_CONTAINER, NOT_SUPPORTED],
    lost: &[DEVICE_LOST],
    needs_reset: &[],
};

pub const MAX_CARDS: usize = 64;
/// The type of a chip that computes. A card may also have a controller.
pub const CHIP_TYPE_NPU: u32 = 0;
pub const DIE_TYPE_VIRTUAL: u32 = 1;

// Kinds of memory.
pub const DDR: u32 = 0;
pub const HBM: u32 = 2;

/// The function that lists processes takes no length. Huawei's own callers give it room for 32.
pub const MAX_PROCESSES: usize = 256;
/// For each process, its id and the size of its memory.
pub type Processes = [[u64; 2]; MAX_PROCESSES];

// Kinds of link between two chips.
pub const LINK_HCCS: i32 = 3;
/// Between the dies of one package.
pub const LINK_SIO: i32 = 6;
pub const LINK_HCCS_SWITCH: i32 = 7;
pub const LINK_UNKNOWN: i32 = 8;

fn meaning(code: i32) -> Option<&'static str> {
    let words = match code {
        NO_PERMISSION => Cause::NoPermission.words(),
        -8005 => "internal driver error",
        -8006 => "the driver timed out",
        DEVICE_LOST => Cause::DeviceLost.words(),
        -8009 => "a call into the kernel driver failed",
        -8012 => "the device is not ready",
        -8020 => Cause::DeviceInUse.words(),
        _ => return None,
    };
    Some(words)
}

#[derive(Default)]
#[repr(C)]
pub struct ChipInfo {
    _chip_type: Chars<32>,
    /// Such as `910B2` or `Ascend910`.
    pub name: Chars<32>,
    _version: Chars<32>,
    pub cores: u32,
    /// Such as `9382`. Only the newer of the two functions fills it in.
    pub npu_name: Chars<32>,
}

#[derive(Default)]
#[repr(C)]
pub struct HbmInfo {
    pub total_mib: u64,
    _frequency: u32,
    pub used_mib: u64,
}

#[derive(Default)]
#[repr(C)]
pub struct DdrInfo {
    pub total_mib: u64,
    pub free_mib: u64,
}

#[derive(Default)]
#[repr(C)]
pub struct PciInfo {
    pub vendor_id: u32,
    _subsystem_vendor_id: u32,
    pub device_id: u32,
    _subsystem_device_id: u32,
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    pub function: u32,
}

#[derive(Default)]
#[repr(C)]
pub struct EccInfo {
    pub is_enabled: i32,
    _single_bit_errors: u32,
    /// These are the errors that cannot be corrected.
    pub double_bit_errors: u32,
}

vendor_api! {
    struct Dcmi, codes explained by meaning;
    fn init = dcmi_init();
    fn driver_version = dcmi_get_driver_version(version: &mut TextBuffer<64>, length: u32);
    fn cards = dcmi_get_card_list(count: &mut i32, cards: &mut [i32; MAX_CARDS], room: i32);
    fn chip_count = dcmi_get_device_num_in_card(card: i32) -> (count: i32);
    fn chip_type = dcmi_get_device_type(card: i32, chip: i32) -> (chip_type: u32);
    fn logic_id = dcmi_get_device_logic_id(id: &mut i32, card: i32, chip: i32);
    fn health = dcmi_get_device_health(card: i32, chip: i32) -> (level: u32);
    fn chip_info = dcmi_get_device_chip_info_v2(card: i32, chip: i32) -> (info: ChipInfo);
    fn old_chip_info = dcmi_get_device_chip_info(card: i32, chip: i32) -> (info: ChipInfo);
    fn hbm = dcmi_get_device_hbm_info(card: i32, chip: i32) -> (info: HbmInfo);
    fn ddr = dcmi_get_device_memory_info_v3(card: i32, chip: i32) -> (info: DdrInfo);
    fn pci = dcmi_get_device_pcie_info_v2(card: i32, chip: i32) -> (info: PciInfo);
    fn die_id = dcmi_get_device_die_v2(card: i32, chip: i32, die_type: u32) -> (id: [u32; 5]);
    fn link = dcmi_get_topo_info_by_device_id(card: i32, chip: i32, other_card: i32, other_chip: i32)
        -> (kind: i32);
    fn ecc = dcmi_get_device_ecc_info(card: i32, chip: i32, memory: u32) -> (info: EccInfo);
    fn processes = dcmi_get_device_resource_info(card: i32, chip: i32, list: &mut Processes) -> (count: u32);

    fn init_v2 = dcmiv2_init();
    fn chips_v2 = dcmiv2_get_device_list(ids: &mut [i32; MAX_CARDS], count: &mut i32, room: i32);
    fn chip_type_v2 = dcmiv2_get_device_type(id: i32) -> (chip_type: u32);
    fn health_v2 = dcmiv2_get_device_health(id: i32) -> (level: u32);
    fn chip_info_v2 = dcmiv2_get_device_chip_info(id: i32) -> (info: ChipInfo);
    fn hbm_v2 = dcmiv2_get_device_hbm_info(id: i32) -> (info: HbmInfo);
    fn pci_v2 = dcmiv2_get_device_pcie_info(id: i32) -> (info: PciInfo);
    fn die_id_v2 = dcmiv2_get_device_die_id(id: i32, die_type: u32) -> (die: [u32; 5]);
    fn ecc_v2 = dcmiv2_get_device_ecc_info(id: i32, memory: u32) -> (info: EccInfo);
    fn processes_v2 = dcmiv2_get_device_proc_mem_info(id: i32, list: &mut Processes) -> (count: u32);
}
