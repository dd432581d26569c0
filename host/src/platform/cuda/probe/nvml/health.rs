//! Reads a GPU's `facts` through NVML.
//!
//! A query that fails leaves its fact unknown, unless the driver answers that the GPU is lost or needs
//! a reset. That is then a fact too.

use super::api::{self, FabricInfo, FieldValue, Nvml};
use crate::platform::cuda::probe::{Capability, compute_mode};
use crate::platform::probe::ffi::{Handle, or_older};
use crate::platform::probe::readings::Readings;

impl Nvml {
    /// Reads all that a GPU's MIG instances share with it.
    pub(super) fn read_health(
        &self,
        gpu: Handle,
        capability: Option<Capability>,
        readings: &mut Readings,
    ) {
        let mut field = FieldValue::asking_for(api::FIELD_RECOVERY_ACTION);
        let asked = self.fields(gpu, 1, &mut field);
        readings.record("recovery_action", asked, |()| recovery_action(&field));

        if capability.is_some_and(|capability| !capability.remaps_rows()) {
            let is_pending = self.retirement_pending(gpu);
            readings.record("remap_pending", is_pending, |flag| Some(flag != 0));
        } else if let Some((_, _, is_pending, has_failed)) =
            readings.answer(self.remapped_rows(gpu))
        {
            readings.facts.set("remap_pending", is_pending != 0);
            readings.facts.set("remap_failed", has_failed != 0);
        }
        let errors = self.ecc_errors(gpu, api::UNCORRECTED_ERRORS, api::VOLATILE_COUNTER);
        readings.record_count("ecc_uncorrected", errors);

        let fabric = self.fabric(gpu).map(|versioned| versioned.info);
        readings.record("fabric", or_older(fabric, || self.old_fabric(gpu)), fabric_state);
        readings.record("compute_mode", self.compute_mode(gpu), compute_mode);
        readings.record("virtualization", self.virtualization(gpu), virtualization);

        let reasons = or_older(self.throttling(gpu), || self.old_throttling(gpu));
        readings.record_count("throttle_reasons", reasons);
        readings.record_count("pcie_width", self.pcie_width(gpu));
        readings.record_count("pcie_max_width", self.pcie_max_width(gpu));
    }

    /// Of a GPU or a MIG instance. We offer no room for the list, so we never learn whose they are.
    pub(super) fn process_count(&self, device: Handle) -> Option<i64> {
        let mut count = 0;
        match self.processes(device, &mut count, None) {
            Ok(()) => Some(count.into()),
            Err(error) if error.is_any_of(&[api::INSUFFICIENT_SIZE]) => Some(count.max(1).into()),
            Err(_) => None,
        }
    }
}

fn recovery_action(field: &FieldValue) -> Option<String> {
    match field.code {
        api::SUCCESS => {}
        api::RESET_REQUIRED => return Some("reset".into()),
        _ => return None,
    }
    let name = match field.value {
        api::RECOVERY_NONE => "none",
        api::RECOVERY_RESET => "reset",
        api::RECOVERY_REBOOT => "reboot",
        api::RECOVERY_DRAIN_P2P | api::RECOVERY_DRAIN_AND_RESET => "drain",
        newer => return Some(format!("number {newer}")),
    };
    Some(name.into())
}

/// `None` for a GPU that has no fabric to join. Its cluster's UUID tells nothing, since that is zero
/// on a healthy machine that is not part of a cluster.
fn fabric_state(fabric: FabricInfo) -> Option<&'static str> {
    match (fabric.state, fabric.status) {
        (api::FABRIC_NOT_STARTED, _) => Some("not-started"),
        (api::FABRIC_IN_PROGRESS, _) => Some("in-progress"),
        (api::FABRIC_COMPLETED, api::SUCCESS) => Some("completed"),
        (api::FABRIC_COMPLETED, api::NOT_SUPPORTED) => None,
        (api::FABRIC_COMPLETED, _) => Some("failed"),
        _ => None,
    }
}

/// The name of a `nvmlGpuVirtualizationMode_t`.
fn virtualization(mode: u32) -> Option<&'static str> {
    ["none", "pass-through", "vgpu", "host-vgpu", "host-vsga"].get(mode as usize).copied()
}
