//! libcuda, as `cuda.h` declares it.
//!
//! No call here makes a context. But once a process has called `cuInit`, its forks cannot use CUDA,
//! so only a probe's child comes here.

use super::{Capability, compute_mode, cuda_version, mig_profile};
use crate::machine::{Device, Platform};
use crate::platform::probe::cause::Cause;
use crate::platform::probe::error::{CallError, ProbeError};
use crate::platform::probe::ffi::{TextBuffer, plausible_count, read_text, vendor_api};
use crate::platform::probe::library::Library;
use crate::platform::probe::readings::lost_device;
use crate::platform::probe::report::{self, Report};

// Values of `CUresult`.
const STUB_LIBRARY: i32 = 34;
const NO_DEVICE: i32 = 100;

// Values of `CUdevice_attribute`.
const MULTIPROCESSOR_COUNT: i32 = 16;
const INTEGRATED: i32 = 18;
const COMPUTE_MODE: i32 = 20;
const CAPABILITY_MAJOR: i32 = 75;
const CAPABILITY_MINOR: i32 = 76;

fn meaning(code: i32) -> Option<&'static str> {
    let words = match code {
        STUB_LIBRARY => Cause::BuildStub.words(),
        NO_DEVICE => "the driver found no GPU",
        802 => Cause::FabricNotReady.words(),
        803 => Cause::VersionsDiffer.words(),
        804 => "the CUDA compatibility package does not fit this GPU",
        999 => Cause::UnknownDriverError.words(),
        _ => return None,
    };
    Some(words)
}

/// `CUdevice`.
type Gpu = i32;

vendor_api! {
    struct Cuda, codes explained by meaning;
    fn init = cuInit(flags: u32);
    fn cuda_version = cuDriverGetVersion() -> (version: i32);
    fn count = cuDeviceGetCount() -> (count: i32);
    fn gpu = cuDeviceGet(gpu: &mut Gpu, ordinal: i32);
    fn name = cuDeviceGetName(name: &mut TextBuffer<256>, length: i32, gpu: Gpu);
    fn uuid = cuDeviceGetUuid_v2(uuid: &mut [u8; 16], gpu: Gpu);
    fn total_memory = cuDeviceTotalMem_v2(bytes: &mut usize, gpu: Gpu);
    fn pci_address = cuDeviceGetPCIBusId(address: &mut TextBuffer<32>, length: i32, gpu: Gpu);
    fn get_attribute = cuDeviceGetAttribute(value: &mut i32, attribute: i32, gpu: Gpu);
}

/// Starts the driver, as every CUDA program does first.
pub fn start(library: Library) -> Result<(), CallError> {
    Cuda(library).init(0)
}

pub fn read(library: Library) -> Result<Report, ProbeError> {
    let cuda = Cuda(library);
    match cuda.init(0) {
        Ok(()) => {}
        Err(error) if error.is_any_of(&[STUB_LIBRARY, NO_DEVICE]) => {
            return Ok(Report::idle(error));
        }
        Err(error) => return Err(error.into()),
    }
    let mut report = Report::default();
    report.facts.set_known("driver_cuda", cuda.cuda_version().ok().and_then(cuda_version));
    for ordinal in 0..plausible_count(cuda.count()?)? {
        match cuda.device(ordinal.cast_signed()) {
            Ok(device) => report.devices.push(device),
            Err(error) => report.devices.push(lost_device(Platform::Cuda, error)),
        }
    }
    Ok(report)
}

impl Cuda {
    fn device(&self, ordinal: i32) -> Result<Device, ProbeError> {
        let mut gpu = 0;
        self.gpu(&mut gpu, ordinal)?;

        let mut device = Device::new(Platform::Cuda);
        device.name = read_text(|name, length| self.name(name, length.cast_signed(), gpu))?;
        device.partition = device.name.as_deref().and_then(mig_profile);

        let major = self.attribute(CAPABILITY_MAJOR, gpu)?;
        let minor = self.attribute(CAPABILITY_MINOR, gpu)?;
        device.arch = Some(Capability::new(major, minor)?.arch());
        device.units = u32::try_from(self.attribute(MULTIPROCESSOR_COUNT, gpu)?).ok();
        if self.attribute(INTEGRATED, gpu)? == 1 {
            device.integrated = Some(true);
        }

        let mode = self.attribute(COMPUTE_MODE, gpu).ok();
        device.facts.set_known("compute_mode", mode.and_then(compute_mode));

        let mut bytes = 0;
        self.total_memory(&mut bytes, gpu)?;
        device.memory_mib = report::mib(bytes as u64);

        let mut uuid = [0; 16];
        if self.uuid(&mut uuid, gpu).is_ok() {
            let prefix = if device.partition.is_some() { "MIG" } else { "GPU" };
            device.uuid = Some(format!("{prefix}-{}", report::uuid(uuid)));
        }
        let address = read_text(|text, length| self.pci_address(text, length.cast_signed(), gpu));
        if let Ok(Some(address)) = address {
            device.pci_address = Some(address.to_ascii_lowercase());
        }
        Ok(device)
    }

    fn attribute(&self, attribute: i32, gpu: Gpu) -> Result<i32, CallError> {
        let mut value = 0;
        self.get_attribute(&mut value, attribute, gpu)?;
        Ok(value)
    }
}
