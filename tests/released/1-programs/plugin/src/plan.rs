//! The kind of plan `tiers`: a group for each tier that is named.

use hwpolicy_sdk::{Group, Layout, Machine, Plan, PlanRequest, Problem};

use super::Acme;

impl Plan for Acme {
    fn kinds(&self) -> Vec<String> {
        vec!["tiers".to_owned()]
    }

    fn plan(&self, machine: &Machine, request: &PlanRequest) -> Option<Result<Layout, Problem>> {
        let device = machine.device(request.device)?;
        let Some(total) = device.fact("units").as_integer::<u32>() else {
            return Some(Err(Problem::undecided("the device's size is not known")));
        };
        let is_placed = request.option("placed").as_text() != Some("no");
        let mut groups = Vec::new();
        let mut start = 0;
        for item in &request.items {
            let Some((_, units)) = self.tiers.iter().find(|(tier, _)| tier == item) else {
                let problem = Problem::coded("invalid-value", "there is no such tier");
                return Some(Err(problem.with("nearest", "--kind tiers=gold")));
            };
            let group = if is_placed { Group::placed(start, *units) } else { Group::sized(*units) };
            groups.push(group.env("HWPOLICY_PLAN_TIER", item).with("tier", item.as_str()));
            start += units;
        }
        let mut layout = Layout::new("slices", total, groups)
            .with("ordinal", request.option("ordinal").clone())
            .with("commands", ["acme-ctl apply"]);
        if !is_placed {
            layout.exact = false;
            layout.warnings.push("the driver places the groups".into());
        }
        Some(Ok(layout))
    }
}
