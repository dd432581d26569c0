//! The standard policy that divides a device. docs/partitions.md has the rules.

mod amd;
mod amd_modes;
mod boards;
mod item;
mod mig;
mod mig_profiles;
mod nvidia;
mod refusal;
mod selector;
mod split;

use hwpolicy_sdk::{Layout, Machine, Plan, PlanRequest, Policy, Problem, Settings};

use refusal::wrong_type;

/// The `partition` policy.
pub struct Partition;

impl Policy for Partition {
    fn configure(_: &Settings) -> Result<Self, Problem> {
        Ok(Self)
    }
}

impl Plan for Partition {
    fn kinds(&self) -> Vec<String> {
        ["groups", "min-count", "equal", "mig", "modes"].map(String::from).into()
    }

    fn plan(&self, machine: &Machine, request: &PlanRequest) -> Option<Result<Layout, Problem>> {
        let device = machine.device(request.device)?;
        Some(match (request.kind.as_str(), device.platform()) {
            ("mig", "cuda") => mig::plan(machine, device, &request.items),
            ("mig", platform) => {
                Err(wrong_type(format!("MIG is NVIDIA's, and this is a {platform} device")))
            }
            ("modes", "cuda") if request.items.is_empty() => mig::profiles(device),
            ("modes", "cuda") => Err(wrong_type("partition modes are AMD's; ask for MIG profiles")),
            ("modes", "rocm") => amd_modes::plan(machine, device, request.items.first()),
            (_, "cuda") => nvidia::plan(device, request),
            (_, "rocm") => amd::plan(machine, device, request),
            (_, platform) => Err(wrong_type(format!(
                "only cuda and rocm devices can be divided, not {platform}"
            ))),
        })
    }
}

hwpolicy_sdk::export!(Partition: plan);
