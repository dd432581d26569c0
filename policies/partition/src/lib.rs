//! The standard policy that divides a device. docs/partitions.md has the rules.

mod amd;
mod amd_modes;
mod item;
mod mig;
mod mig_tables;
mod nvidia;
mod split;

use hwpolicy_sdk::{Device, Layout, Machine, Plan, PlanRequest, Policy, Problem, Settings};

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

fn bad_value(message: impl Into<String>) -> Problem {
    Problem::coded("invalid-value", message)
}

fn wrong_type(message: impl Into<String>) -> Problem {
    Problem::coded("invalid-resource-type", message)
}

fn does_not_fit(message: impl Into<String>) -> Problem {
    Problem::coded("invalid-resource-configuration", message)
}

/// Adds the nearest request that would work, as command-line options.
fn with_nearest(mut problem: Problem, nearest: String) -> Problem {
    problem.message += &format!("; the nearest request that works is {nearest}");
    problem.with("nearest", nearest)
}

/// How a vendor's tool is told which card to change. Ids come from a snapshot, and go into a
/// command only if a shell would leave them alone.
fn selector(machine: &Machine, device: Device<'_>, keys: &[&str]) -> String {
    let is_plain = |id: &&str| {
        id.starts_with(char::is_alphanumeric)
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "-:.".contains(c))
    };
    let id = keys.iter().filter_map(|key| device.probed(key).as_text()).find(is_plain);
    let earlier = machine.devices().take(device.index() as usize);
    let position = earlier.filter(|other| other.platform() == device.platform()).count();
    id.map_or(position.to_string(), String::from)
}
