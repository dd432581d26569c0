//! Divides an AMD GPU among tenants by named tiers, and holds some CUs back for monitoring.

use hwpolicy_sdk::{Group, Layout, Machine, Plan, PlanRequest, Policy, Problem, Settings};

struct Tiers {
    /// The name of each tier, and its CUs.
    sizes: Vec<(String, u32)>,
    /// The first CUs, which no tenant gets.
    held_back: u32,
}

impl Policy for Tiers {
    fn configure(settings: &Settings) -> Result<Self, Problem> {
        let sizes: Vec<(String, u32)> = settings.entries("sizes")?;
        for (tier, size) in &sizes {
            if *size == 0 || size % 8 != 0 {
                let problem = Problem::new("a tier is a multiple of 8 CUs");
                return Err(problem.in_setting(&format!("sizes.{tier}")));
            }
        }
        Ok(Self { sizes, held_back: settings.get("held_back")?.unwrap_or(8) })
    }
}

impl Plan for Tiers {
    fn kinds(&self) -> Vec<String> {
        vec!["tiers".into()]
    }

    fn plan(&self, machine: &Machine, request: &PlanRequest) -> Option<Result<Layout, Problem>> {
        let device = machine.device(request.device)?;
        if device.platform() != "rocm" {
            return None;
        }
        let total = device.fact("units").as_integer();
        // The number by which HSA_CU_MASK names the device.
        let ordinal = request.option("ordinal").as_integer();
        let (Some(total), Some(ordinal)) = (total, ordinal) else {
            return Some(Err(Problem::undecided("the device is hidden, or its CUs are not known")));
        };
        Some(self.layout(total, ordinal, &request.items))
    }
}

impl Tiers {
    fn layout(&self, total: u32, ordinal: u32, tiers: &[String]) -> Result<Layout, Problem> {
        let mut groups = Vec::new();
        let mut start = self.held_back;
        for tier in tiers {
            let Some(&(_, size)) = self.sizes.iter().find(|(name, _)| name == tier) else {
                return Err(Problem::coded("invalid-value", format!("there is no tier `{tier}`")));
            };
            if size > total.saturating_sub(start) {
                let message = format!("`{tier}` does not fit");
                return Err(Problem::coded("invalid-resource-configuration", message));
            }
            let mask = format!("{ordinal}:{start}-{}", start + size - 1);
            let group = Group::placed(start, size).env("HSA_CU_MASK", mask);
            groups.push(group.with("tier", tier.as_str()));
            start += size;
        }
        Ok(Layout::new("CUs", total, groups))
    }
}

hwpolicy_sdk::export!(Tiers: plan);
