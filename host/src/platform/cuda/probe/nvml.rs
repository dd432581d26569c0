//! Lists NVIDIA's GPUs through NVML, which makes no context and ignores `CUDA_VISIBLE_DEVICES`.

mod api;
mod health;
mod mig;

use std::collections::BTreeMap;

use super::{Capability, cuda_version, mig_profile};
use crate::machine::{Device, Platform};
use crate::platform::probe::Context;
use crate::platform::probe::cause::Cause;
use crate::platform::probe::error::{CallError, ProbeError};
use crate::platform::probe::ffi::{Handle, plausible_count, read_text};
use crate::platform::probe::host::Meminfo;
use crate::platform::probe::library::Library;
use crate::platform::probe::links::{self, Unlinked};
use crate::platform::probe::readings::{Readings, lost_device};
use crate::platform::probe::report::{self, Report};
use api::{Memory, Nvml};

/// What NVLink could join.
#[derive(Clone, Copy)]
enum Endpoint {
    WholeGpu(Handle),
    /// A MIG instance, which has no links, or a GPU that we have no handle for.
    Nothing,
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
        let mut profiles_by_kind = BTreeMap::new();
        for index in 0..count {
            match self.gpu(index) {
                Ok(gpu) => {
                    let mut devices = self.devices_of(gpu, context);
                    for Unlinked { device, .. } in &mut devices {
                        // That takes many calls, so one GPU answers for all that are like it.
                        let kind = (device.pci_id.clone(), device.partition.is_some());
                        let profiles =
                            profiles_by_kind.entry(kind).or_insert_with(|| self.mig_profiles(gpu));
                        device.facts.set_known("mig_profiles", profiles.clone());
                    }
                    if devices.is_empty() {
                        report.notes.push(format!("GPU {index} {}", Cause::NoMigInstances));
                        report.facts.count_one("mig_without_instances");
                    }
                    found.extend(devices);
                }
                Err(error) if error.is_any_of(&[api::NO_PERMISSION, api::BLOCKED_BY_SYSTEM]) => {
                    let note = format!("GPU {index} is not offered to this process: {error}");
                    report.notes.push(note);
                }
                Err(error) => {
                    let device = lost_device(Platform::Cuda, error);
                    found.push(Unlinked { device, endpoint: Endpoint::Nothing });
                }
            }
        }
        links::ask_driver(&found, |from, to| self.are_linked(*from, *to), &mut report);
        Ok(report)
    }

    /// The GPU itself or, if it is in MIG mode, its instances.
    fn devices_of(&self, gpu: Handle, context: &Context<'_>) -> Vec<Unlinked<Endpoint>> {
        let mut readings = Readings::new(&api::CODES);
        let mut device = Device::new(Platform::Cuda);
        device.name = readings.essential(self.name_of(gpu)).flatten();
        device.uuid = readings.essential(self.uuid_of(gpu)).flatten();
        if let Some(pci) = readings.essential(self.pci(gpu)) {
            device.pci_address = Some(report::pci_address(pci.domain, pci.bus, pci.device, 0));
            device.pci_id = report::pci_id(pci.ids & 0xffff, pci.ids >> 16);
        }
        let capability = self.capability_of(gpu, &mut readings);
        device.arch = capability.map(Capability::arch);
        self.read_health(gpu, capability, &mut readings);

        if let Some((api::MIG_ENABLED, _pending)) = readings.answer(self.mig_mode(gpu)) {
            return self.instances_of(gpu, device, readings);
        }

        readings.facts.set_known("processes", self.process_count(gpu));
        if let Some(cores) = readings.answer(self.cores(gpu))
            && let Some(capability) = capability
        {
            device.units = capability.multiprocessors(cores);
        }
        match self.memory(gpu) {
            // Parts such as GB10 have no memory of their own.
            Err(error) if error.is_any_of(&[api::NOT_SUPPORTED]) => {
                set_system_memory(&mut device, context);
            }
            memory => set_memory(&mut device, readings.essential(memory)),
        }
        device.facts = readings.facts;
        vec![Unlinked { device, endpoint: Endpoint::WholeGpu(gpu) }]
    }

    fn capability_of(&self, gpu: Handle, readings: &mut Readings) -> Option<Capability> {
        let (major, minor) = readings.essential(self.capability(gpu))?;
        Capability::new(major, minor).inspect_err(|error| readings.fail(error)).ok()
    }

    /// If an error hides the instances, one device stands for them all.
    fn instances_of(
        &self,
        gpu: Handle,
        mut parent: Device,
        mut readings: Readings,
    ) -> Vec<Unlinked<Endpoint>> {
        parent.partition = Some("MIG".into());
        let mut devices = Vec::new();
        match self.instance_handles(gpu) {
            Ok(instances) => {
                for instance in instances {
                    devices.push(self.describe_instance(instance, &parent, readings.clone()));
                }
            }
            Err(error) => readings.fail(error),
        }
        if devices.is_empty() && readings.facts.error().is_some() {
            devices.push(Device { facts: readings.facts, ..parent });
        }
        devices.into_iter().map(|device| Unlinked { device, endpoint: Endpoint::Nothing }).collect()
    }

    fn instance_handles(&self, gpu: Handle) -> Result<Vec<Handle>, ProbeError> {
        let mut instances = Vec::new();
        for slot in 0..plausible_count(self.mig_slots(gpu)?)? {
            match self.mig_instance(gpu, slot) {
                Ok(instance) => instances.push(instance),
                Err(error) if error.is_any_of(api::NO_INSTANCE) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(instances)
    }

    /// An instance shares its GPU's architecture, PCI id, PCI address and health.
    fn describe_instance(
        &self,
        instance: Handle,
        parent: &Device,
        mut readings: Readings,
    ) -> Device {
        let mut device = parent.clone();
        device.parent = parent.uuid.clone();
        if let Some(name) = readings.essential(self.name_of(instance)).flatten() {
            if let Some(profile) = mig_profile(&name) {
                device.partition = Some(profile);
            }
            device.name = Some(name);
        }
        device.uuid = readings.essential(self.uuid_of(instance)).flatten();
        readings.facts.set_known("processes", self.process_count(instance));
        set_memory(&mut device, readings.essential(self.memory(instance)));
        if let Some(attributes) = readings.answer(self.attributes(instance)) {
            device.units = Some(attributes.multiprocessors);
        }
        if let Ok(gpu_instance) = self.gpu_instance_id(instance)
            && let Ok(compute_instance) = self.compute_instance_id(instance)
        {
            device.instance = Some(format!("{gpu_instance}/{compute_instance}"));
        }
        device.facts = readings.facts;
        device
    }

    fn name_of(&self, device: Handle) -> Result<Option<String>, CallError> {
        read_text(|name, length| self.name(device, name, length))
    }

    fn uuid_of(&self, device: Handle) -> Result<Option<String>, CallError> {
        read_text(|uuid, length| self.uuid(device, uuid, length))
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
