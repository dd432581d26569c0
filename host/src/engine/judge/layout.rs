//! A partition plan, and what a policy's answer must be to become one.

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use crate::platform::vendors;
use crate::sandbox::answers::{Layout, LayoutGroup};
use crate::text::shortened;
use crate::value::Fields;

/// A plan may set any variable that starts with this, so that a plugin can tell its tests something.
const PLUGIN_PREFIX: &str = "HWPOLICY_PLAN_";
const MAX_VALUE_BYTES: usize = 4096;
const MAX_WARNINGS: usize = 64;
/// Of a warning, or of the name of the unit.
const MAX_TEXT_CHARS: usize = 1000;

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
        let remainder = remainder(&groups, total)?;
        check_ranges(&groups, total)?;
        let mut warnings = Vec::new();
        for warning in layout.warnings.iter().take(MAX_WARNINGS) {
            warnings.push(shortened(warning, MAX_TEXT_CHARS));
        }
        let reserved =
            ["groups", "remainder", "exact", "device", "unit", "total", "warnings", "error"];
        Ok(Self {
            groups,
            remainder,
            exact: layout.exact,
            device,
            unit: shortened(&layout.unit, MAX_TEXT_CHARS),
            total,
            warnings,
            more: layout.more.without(&reserved),
        })
    }
}

/// The units that no group has.
fn remainder(groups: &[Group], total: u32) -> Result<u32, String> {
    let mut left = total;
    for group in groups {
        if group.units > left {
            return Err(format!("its groups hold more than the {total} units there are"));
        }
        left -= group.units;
    }
    Ok(left)
}

/// Checks that no two ranges overlap, and that all lie within the device.
fn check_ranges(groups: &[Group], total: u32) -> Result<(), String> {
    let mut first_free = 0;
    for &(start, size) in groups.iter().flat_map(|group| &group.ranges).sorted() {
        if start < first_free {
            return Err(format!("its groups overlap at unit {start}"));
        }
        match start.checked_add(size) {
            Some(end) if end <= total => first_free = end,
            _ => return Err(format!("a group reaches past unit {total}")),
        }
    }
    Ok(())
}

/// `allowed` are the variables that it may set.
fn checked_group(group: LayoutGroup, allowed: &[&str]) -> Result<Group, String> {
    for (variable, value) in &group.env {
        let is_for_plugin = variable.starts_with(PLUGIN_PREFIX)
            && variable.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_for_plugin && !allowed.contains(&variable.as_str()) {
            return Err(format!(
                "its plan sets {variable:.100}; a plan may set only {} and {PLUGIN_PREFIX}*",
                allowed.join(", ")
            ));
        }
        if value.len() > MAX_VALUE_BYTES || value.contains(char::is_control) {
            return Err(format!(
                "its value for {variable:.100} is too long, or holds a control character"
            ));
        }
    }
    let placed: u64 = group.ranges.iter().map(|&(_, size)| u64::from(size)).sum();
    let ranges_disagree = !group.ranges.is_empty() && placed != u64::from(group.size);
    if group.size == 0 || ranges_disagree {
        return Err(format!("a group of {} units is empty, or has ranges of {placed}", group.size));
    }
    Ok(Group {
        units: group.size,
        env: group.env.into_iter().collect(),
        ranges: group.ranges,
        more: group.more.without(&["units", "env", "ranges"]),
    })
}
