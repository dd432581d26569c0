//! libcuda, as `cuda.h` declares it. No call here makes a context, but `cuInit` spoils later forks.

use crate::machine::{Device, Platform};
use crate::platform::probe::library::{Buffer, Library, output, plausible, text, vendor_api};
use crate::platform::probe::report::{self, Report};

const STUB: i32 = 34;
const NO_DEVICE: i32 = 100;

const MULTIPROCESSORS: i32 = 16;
const INTEGRATED: i32 = 18;
const MAJOR: i32 = 75;
const MINOR: i32 = 76;

const MEANINGS: &[(i32, &str)] = &[
    (STUB, "libcuda is a build stub"),
    (NO_DEVICE, "the driver found no GPU"),
    (802, "the system is not ready; is the fabric manager running?"),
    (803, "driver and library versions differ"),
    (804, "the CUDA compatibility package does not fit this GPU"),
    (999, "unknown driver error"),
];

vendor_api! {
    Cuda, MEANINGS;
    init = cuInit(flags: u32);
    count = cuDeviceGetCount(count: &mut i32);
    get = cuDeviceGet(device: &mut i32, ordinal: i32);
    name = cuDeviceGetName(name: &mut Buffer, length: i32, device: i32);
    uuid = cuDeviceGetUuid_v2(uuid: &mut Buffer, device: i32);
    memory = cuDeviceTotalMem_v2(bytes: &mut usize, device: i32);
    bus_id = cuDeviceGetPCIBusId(id: &mut Buffer, length: i32, device: i32);
    attribute = cuDeviceGetAttribute(value: &mut i32, attribute: i32, device: i32);
}

pub fn read(library: Library) -> Result<Report, String> {
    let cuda = Cuda(library);
    match cuda.init(0) {
        Err(error) if error.is(&[STUB, NO_DEVICE]) => return Ok(Report::idle(error)),
        started => started?,
    }
    let mut report = Report::default();
    for ordinal in 0..plausible(output(|count| cuda.count(count))?)? {
        match cuda.device(ordinal.cast_signed()) {
            Ok(device) => report.devices.push(device),
            Err(cause) => report.faults.push(format!("GPU {ordinal}: {cause}")),
        }
    }
    Ok(report)
}

impl Cuda {
    fn device(&self, ordinal: i32) -> Result<Device, String> {
        let handle = output(|device| self.get(device, ordinal))?;
        let attribute = |attribute| output(|value| self.attribute(value, attribute, handle));
        let mut device = Device::new(Platform::Cuda);
        device.name = text(256, |name, length| self.name(name, length.cast_signed(), handle))?;
        device.arch = Some(arch(attribute(MAJOR)?, attribute(MINOR)?)?);
        device.units = attribute(MULTIPROCESSORS)?.try_into().ok();
        device.integrated = (attribute(INTEGRATED)? == 1).then_some(true);
        device.memory_mib = report::mib(output(|bytes| self.memory(bytes, handle))? as u64);
        device.partition =
            device.name.as_deref().and_then(|name| Some(name.split_once("MIG ")?.1.into()));
        let kind = if device.partition.is_some() { "MIG" } else { "GPU" };
        device.uuid = output(|uuid| self.uuid(uuid, handle))
            .ok()
            .map(|uuid| format!("{kind}-{}", report::uuid(uuid.bytes(0, 16))));
        let address =
            text(32, |id, length| self.bus_id(id, length.cast_signed(), handle)).ok().flatten();
        device.pci_address = address.map(|address| address.to_ascii_lowercase());
        Ok(device)
    }
}

pub fn arch(major: i32, minor: i32) -> Result<String, String> {
    let is_plausible = (1..1000).contains(&major) && (0..10).contains(&minor);
    is_plausible
        .then(|| format!("sm_{major}{minor}"))
        .ok_or_else(|| format!("compute capability {major}.{minor} cannot be true"))
}
