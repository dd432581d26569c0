//! Keeps the place of a GPU for which `nvidia-smi` printed only an error line.
//!
//! The line names the GPU by its number, its PCI address or both:
//!
//! ```text
//! Unable to determine the device handle for GPU2: 0000:3B:00.0: Unknown Error
//! Unable to determine the device handle for GPU0000:3B:00.0: Unknown Error
//! ```

use itertools::Itertools;

use super::parse_pci_address;
use crate::machine::{Device, Machine, Platform};
use crate::platform::cuda::visibility::gpus;
use crate::platform::probe::readings::lost_device;

pub const NO_HANDLE: &str = "unable to determine the device handle";

struct LostGpu {
    number: Option<usize>,
    address: Option<String>,
}

/// Each error line has become a fault. This turns it into a device, if a listed GPU comes after it.
/// If none does, the tool may have stopped there, so the fault stays: any number of GPUs may follow.
pub fn put_in_their_places(machine: &mut Machine) {
    let faults = std::mem::take(&mut machine.faults);
    // Output that was appended to a file repeats the line.
    for fault in faults.into_iter().unique_by(|fault| fault.message.clone()) {
        if let Some(lost) = LostGpu::named_in(&fault.message)
            && let Some(position) = lost.position_among(&machine.devices)
        {
            let mut device = lost_device(Platform::Cuda, fault.message);
            device.pci_address = lost.address;
            machine.devices.insert(position, device);
        } else {
            machine.faults.push(fault);
        }
    }
}

impl LostGpu {
    fn named_in(message: &str) -> Option<Self> {
        let message = message.to_ascii_lowercase();
        let (_, rest) = message.split_once(NO_HANDLE)?;
        let names = rest.strip_prefix(" for gpu")?.split(": ").map(str::trim);
        Some(Self {
            number: names.clone().next()?.parse().ok(),
            address: names.take(2).find_map(parse_pci_address),
        })
    }

    /// The position of the first device that comes after it. The tool lists GPUs by address.
    fn position_among(&self, devices: &[Device]) -> Option<usize> {
        if self.address.is_some() && devices.iter().all(|device| device.pci_address.is_some()) {
            return devices.iter().position(|device| device.pci_address > self.address);
        }
        let devices: Vec<&Device> = devices.iter().collect();
        Some(gpus(&devices).get(self.number?)?.start)
    }
}
