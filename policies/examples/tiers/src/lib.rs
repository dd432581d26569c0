//! Divides an AMD GPU among tenants by named tiers, and holds some CUs back for monitoring.

use hwpolicy_sdk::{Group, Layout, Machine, Plan, PlanRequest, Policy, Problem, Settings};

struct Tiers {
    sizes: Vec<(String, u32)>,
    held_back: u32,
}

impl Policy for Tiers {
    fn configure(settings: &Settings) -> Result<Self, Problem> {
        let sizes: Vec<(String, u32)> = settings.entries("sizes")?;
        if let Some((tier, _)) = sizes.iter().find(|(_, size)| *size == 0 || size % 8 != 0) {
            return Err(
                Problem::new("a tier is a multiple of 8 CUs").in_setting(&format!("sizes.{tier}"))
            );
        }
        Ok(Self { sizes, held_back: settings.get("held_back")?.unwrap_or(8) })
    }
}

impl Plan for Tiers {
    fn kinds(&self) -> Vec<String> {
        vec!["tiers".into()]
    }

    fn plan(&self, machine: &Machine, request: &PlanRequest) -> Option<Result<Layout, Problem>> {
        let device = machine.device(request.device).filter(|device| device.platform() == "rocm")?;
        let known = device.fact("units").as_integer().zip(request.option("ordinal").as_integer());
        let known =
            known.ok_or(Problem::undecided("the device is hidden, or its CUs are not known"));
        Some(known.and_then(|(total, gpu)| self.layout(total, gpu, &request.items)))
    }
}

impl Tiers {
    fn layout(&self, total: u32, gpu: u32, tiers: &[String]) -> Result<Layout, Problem> {
        let (mut groups, mut start) = (Vec::new(), self.held_back);
        for tier in tiers {
            let size = self.sizes.iter().find(|(own, _)| own == tier).map(|(_, size)| *size);
            let size =
                size.ok_or(Problem::coded("invalid-value", format!("there is no tier `{tier}`")))?;
            let end = start.checked_add(size).filter(|&end| end <= total).ok_or_else(|| {
                Problem::coded("invalid-resource-configuration", format!("`{tier}` does not fit"))
            })?;
            let mask = format!("{gpu}:{start}-{}", end - 1);
            groups.push(Group::placed(start, size).env("HSA_CU_MASK", mask).with("tier", &**tier));
            start = end;
        }
        Ok(Layout::new("CUs", total, groups))
    }
}

hwpolicy_sdk::export!(Tiers: plan);
