//! Lists NVIDIA's GPUs through NVML, which makes no context and ignores `CUDA_VISIBLE_DEVICES`.

mod api;
mod health;

use super::{Capability, cuda_version, mig_profile};
use crate::machine::{Device, Platform};
use crate::platform::probe::Context;
use crate::platform::probe::cause::Cause;
use crate::platform::probe::error::{CallError, ProbeError};
use crate::platform::probe::ffi::{Handle, optional, plausible_count, read_text};
use crate::platform::probe::host::Meminfo;
use crate::platform::probe::library::Library;
use crate::platform::probe::report::{self, Report, Unlinked};
use api::{HARMLESS, Memory, Nvml};

/// What NVLink could join.
#[derive(Clone, Copy)]
enum Endpoint {
    WholeGpu(Handle),
    /// It has no links.
    MigInstance,
}

pub fn read(library: Library, context: &Context<'_>) -> Result<Report, ProbeError> {
    let nvml = Nvml(library);
    match nvml.init() {
        Ok(()) => {}
        Err(error) if error.is_any_of(&[api::DRIVER_NOT_LOADED, api::NO_GPU]) => {
            return Ok(Report::idle(error));
        }
        Err(error) => return Err(error.into()),
    }
    let report = nvml.report(context);
    // A child is about to end, and releasing the GPUs can take seconds.
    if !context.is_child {
        nvml.shutdown().ok();
    }
    report
}

impl Nvml {
    fn report(&self, context: &Context<'_>) -> Result<Report, ProbeError> {
        let version = read_text(|version, length| self.driver_version(version, length));
        let mut report = Report { driver: version.unwrap_or_default(), ..Report::default() };
        report.facts.set_known("driver_cuda", self.cuda_version().ok().and_then(cuda_version));
        let count = plausible_count(self.count()?)?;
        if count == 0 {
            report.idle = Some("the driver lists no GPU".into());
        }
        let mut found = Vec::new();
        for index in 0..count {
            let devices = match self.gpu(index) {
                Ok(gpu) => self.devices_of(gpu, context),
                Err(error) if error.is_any_of(&[api::NO_PERMISSION, api::BLOCKED_BY_SYSTEM]) => {
                    let note = format!("GPU {index} is not offered to this process: {error}");
                    report.notes.push(note);
                    continue;
                }
                Err(error) => Err(error.into()),
            };
            match devices {
                Ok(devices) if devices.is_empty() => {
                    report.notes.push(format!("GPU {index} {}", Cause::NoMigInstances));
                }
                Ok(devices) => found.extend(devices),
                Err(error) => report.faults.push(format!("GPU {index}: {error}")),
            }
        }
        report.devices = report::with_links(&found, |from, to| self.are_linked(*from, *to));
        Ok(report)
    }

    /// The GPU itself or, if it is in MIG mode, its instances.
    fn devices_of(
        &self,
        gpu: Handle,
        context: &Context<'_>,
    ) -> Result<Vec<Unlinked<Endpoint>>, ProbeError> {
        let mut device = Device::new(Platform::Cuda);
        device.name = self.name_of(gpu)?;
        device.uuid = self.uuid_of(gpu)?;
        if let Some(pci) = optional(self.pci(gpu), HARMLESS)? {
            device.pci_address = Some(report::pci_address(pci.domain, pci.bus, pci.device, 0));
            device.pci_id = report::pci_id(pci.ids & 0xffff, pci.ids >> 16);
        }
        let capability = match optional(self.capability(gpu), HARMLESS)? {
            Some((major, minor)) => Some(Capability::new(major, minor)?),
            None => None,
        };
        device.arch = capability.map(Capability::arch);
        device.facts = self.health(gpu, capability);

        if let Some((api::MIG_ENABLED, _pending)) = optional(self.mig_mode(gpu), HARMLESS)? {
            return self.instances_of(gpu, &device);
        }

        device.facts.set_known("processes", self.process_count(gpu));
        if let Some(cores) = optional(self.cores(gpu), HARMLESS)?
            && let Some(capability) = capability
        {
            device.units = capability.multiprocessors(cores);
        }
        match self.memory(gpu) {
            // Parts such as GB10 have no memory of their own.
            Err(error) if error.is_any_of(&[api::NOT_SUPPORTED]) => {
                set_system_memory(&mut device, context);
            }
            memory => set_memory(&mut device, optional(memory, HARMLESS)?),
        }
        Ok(vec![Unlinked { device, endpoint: Endpoint::WholeGpu(gpu) }])
    }

    fn instances_of(
        &self,
        gpu: Handle,
        parent: &Device,
    ) -> Result<Vec<Unlinked<Endpoint>>, ProbeError> {
        let mut instances = Vec::new();
        for slot in 0..plausible_count(self.mig_slots(gpu)?)? {
            match self.mig_instance(gpu, slot) {
                Ok(instance) => {
                    let device = self.describe_instance(instance, parent)?;
                    instances.push(Unlinked { device, endpoint: Endpoint::MigInstance });
                }
                // The slot is empty, or its instance belongs to another container.
                Err(error) if error.is_any_of(&[api::NOT_FOUND, api::NO_PERMISSION]) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(instances)
    }

    /// An instance shares its GPU's architecture, PCI id, PCI address and health.
    fn describe_instance(&self, instance: Handle, parent: &Device) -> Result<Device, CallError> {
        let mut device = parent.clone();
        device.parent = parent.uuid.clone();
        device.partition = Some("MIG".into());
        if let Some(name) = self.name_of(instance)? {
            if let Some(profile) = mig_profile(&name) {
                device.partition = Some(profile);
            }
            device.name = Some(name);
        }
        device.uuid = self.uuid_of(instance)?;
        device.facts.set_known("processes", self.process_count(instance));
        set_memory(&mut device, optional(self.memory(instance), HARMLESS)?);
        if let Some(attributes) = optional(self.attributes(instance), HARMLESS)? {
            device.units = Some(attributes.multiprocessors);
        }
        if let Ok(gpu_instance) = self.gpu_instance_id(instance)
            && let Ok(compute_instance) = self.compute_instance_id(instance)
        {
            device.instance = Some(format!("{gpu_instance}/{compute_instance}"));
        }
        Ok(device)
    }

    fn name_of(&self, device: Handle) -> Result<Option<String>, CallError> {
        let name = read_text(|name, length| self.name(device, name, length));
        Ok(optional(name, HARMLESS)?.flatten())
    }

    fn uuid_of(&self, device: Handle) -> Result<Option<String>, CallError> {
        let uuid = read_text(|uuid, length| self.uuid(device, uuid, length));
        Ok(optional(uuid, HARMLESS)?.flatten())
    }

    /// `None` if the driver cannot tell.
    fn are_linked(&self, from: Endpoint, to: Endpoint) -> Option<bool> {
        let (Endpoint::WholeGpu(from), Endpoint::WholeGpu(to)) = (from, to) else {
            return Some(false);
        };
        match self.p2p_status(from, to, api::P2P_OVER_NVLINK) {
            Ok(api::P2P_STATUS_UNKNOWN) | Err(_) => None,
            Ok(status) => Some(status == api::P2P_STATUS_OK),
        }
    }
}

fn set_memory(device: &mut Device, memory: Option<Memory>) {
    if let Some(memory) = memory {
        device.memory_mib = report::mib(memory.total_bytes);
        device.free_memory_mib = report::mib(memory.free_bytes);
    }
}

/// For a GPU that shares the machine's RAM.
fn set_system_memory(device: &mut Device, context: &Context<'_>) {
    let meminfo = Meminfo::read(context.root);
    device.memory_mib = meminfo.total_mib();
    device.free_memory_mib = meminfo.available_mib();
    device.integrated = Some(true);
}
