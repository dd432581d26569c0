//! A partition plan, and what a policy's answer must be to become one.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::platform::vendors;
use crate::sandbox::answers::{Layout, LayoutGroup};
use crate::text::shortened;
use crate::value::Fields;

/// For a plugin's word to its own tests.
const OWN_PREFIX: &str = "HWPOLICY_PLAN_";

/// A device, divided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Plan {
    /// In the request's order. They never overlap.
    pub groups: Vec<Group>,
    /// The units that no group has.
    pub remainder: u32,
    /// False when the driver may divide the device otherwise.
    pub exact: bool,
    /// The device's index.
    pub device: u32,
    /// What sizes count: `CUs`, `SMs` or `memory slices`.
    pub unit: String,
    /// The device's units.
    pub total: u32,
    /// Safe to print.
    pub warnings: Vec<String>,
    /// The policy's further fields, such as `commands`.
    #[serde(flatten)]
    pub more: Fields,
}

/// One part of a device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Group {
    /// Its size.
    pub units: u32,
    /// The variables that confine a process to it.
    pub env: BTreeMap<String, String>,
    /// The start and size of each run of units. Empty where only the driver knows.
    pub ranges: Vec<(u32, u32)>,
    /// The policy's further fields, such as `mask` or `profile`.
    #[serde(flatten)]
    pub more: Fields,
}

impl Plan {
    /// The error is what the policy did wrong.
    pub(super) fn checked(device: u32, layout: Layout) -> Result<Self, String> {
        // Any other variable could make a child load code, or see hidden devices.
        let allowed: Vec<&str> =
            vendors().flat_map(|vendor| vendor.partition_variables).copied().collect();
        let mut groups = Vec::new();
        for group in layout.groups {
            groups.push(checked_group(group, &allowed)?);
        }
        let total = layout.total;
        let remainder = groups.iter().try_fold(total, |left, group| left.checked_sub(group.units));
        let remainder = remainder
            .ok_or_else(|| format!("its groups hold more than the {total} units there are"))?;
        let mut ranges: Vec<_> = groups.iter().flat_map(|group| &group.ranges).collect();
        ranges.sort_unstable();
        ranges.into_iter().try_fold(0, |free, &(start, size)| {
            if start < free {
                return Err(format!("its groups overlap at unit {start}"));
            }
            start
                .checked_add(size)
                .filter(|&end| end <= total)
                .ok_or_else(|| format!("a group reaches past unit {total}"))
        })?;
        let safe = |text: &String| shortened(text, 1000);
        let reserved =
            ["groups", "remainder", "exact", "device", "unit", "total", "warnings", "error"];
        Ok(Self {
            groups,
            remainder,
            exact: layout.exact,
            device,
            unit: safe(&layout.unit),
            total,
            warnings: layout.warnings.iter().take(64).map(safe).collect(),
            more: layout.more.without(&reserved),
        })
    }
}

/// `allowed` are the variables that it may set.
fn checked_group(group: LayoutGroup, allowed: &[&str]) -> Result<Group, String> {
    for (variable, value) in &group.env {
        let is_own = variable.starts_with(OWN_PREFIX)
            && variable.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_own && !allowed.contains(&variable.as_str()) {
            return Err(format!(
                "its plan sets {variable:.100}; a plan may set only {} and {OWN_PREFIX}*",
                allowed.join(", ")
            ));
        }
        if value.len() > 4096 || value.contains(char::is_control) {
            return Err(format!(
                "its value for {variable:.100} is too long, or holds a control character"
            ));
        }
    }
    let placed: u64 = group.ranges.iter().map(|&(_, size)| u64::from(size)).sum();
    if group.size == 0 || !group.ranges.is_empty() && placed != u64::from(group.size) {
        return Err(format!("a group of {} units is empty, or has ranges of {placed}", group.size));
    }
    Ok(Group {
        units: group.size,
        env: group.env.into_iter().collect(),
        ranges: group.ranges,
        more: group.more.without(&["units", "env", "ranges"]),
    })
}
