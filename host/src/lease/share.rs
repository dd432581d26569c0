//! One of a device's equal groups, perhaps inside a group that a parent holds.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::parent::Parent;
use crate::engine::judge::{Group, Judge};
use crate::error::{Error, Mistake};
use crate::machine::Device;
use crate::sandbox::requests::{PlanRequest, Test};

/// Lists each division, outermost first: `1/2,0/4` is the first quarter of the second half.
const PATH_VARIABLE: &str = "HWPOLICY_SHARE_PATH";

/// A part of a device. With no division it is the whole.
#[derive(Clone, Debug, Default)]
pub struct Share {
    divisions: Vec<Division>,
}

#[derive(Clone, Copy, Debug)]
struct Division {
    /// From 0.
    group: u32,
    groups: u32,
}

impl Share {
    /// The part that this process is confined to. `None` if it is in a share, and cannot tell which.
    pub fn inherited(parent: Option<&Parent>) -> Option<Self> {
        let mut share = Self::default();
        let Some(parent) = parent.filter(|parent| parent.scope.shares() > 0) else {
            return Some(share);
        };
        if parent.is_stand_in {
            return None;
        }
        for division in std::env::var(PATH_VARIABLE).ok()?.split(',') {
            let (group, groups) = division.split_once('/')?;
            share = share.divided(group.parse().ok()?, groups.parse().ok()?);
        }
        Some(share)
    }

    /// One of this many equal groups of it.
    pub fn divided(mut self, group: u32, groups: u32) -> Self {
        self.divisions.push(Division { group, groups });
        self
    }

    pub fn is_whole(&self) -> bool {
        self.divisions.is_empty()
    }

    /// Its size and its variables on one device.
    pub fn group(&self, judge: &Judge, test: &Test, device: u32) -> Result<Group, Error> {
        let planned = |request: PlanRequest, position: u32| {
            let plan = judge.plan(&request.for_test(test.clone()).device(device))?;
            let group = plan.groups.into_iter().nth(position as usize);
            group.ok_or_else(|| Error::from(Mistake::new("the plan has too few groups")))
        };
        let equal = |count: u32| PlanRequest::new("equal", [count]).option("shared", count > 1);
        if let &[Division { group, groups }] = self.divisions.as_slice() {
            return planned(equal(groups), group);
        }

        // Sizes are rounded down, so one of many equal groups may begin in a neighbour's share. The
        // start is therefore added up, a division at a time.
        let (mut count, mut start) = (1_u32, 0_u32);
        let mut innermost = None;
        for division in &self.divisions {
            count = count.saturating_mul(division.groups);
            let first = innermost.insert(planned(equal(count), 0)?);
            start = start.saturating_add(first.units.saturating_mul(division.group));
        }
        match innermost {
            Some(first) if start == 0 || first.ranges.is_empty() => Ok(first),
            Some(first) => planned(PlanRequest::new("groups", [start, first.units]), 1),
            None => planned(equal(1), 0),
        }
    }

    /// The variables that tell a command which share it has.
    pub fn variables(&self) -> BTreeMap<&'static str, String> {
        let Some(innermost) = self.divisions.last() else { return BTreeMap::new() };
        let mut path = self.divisions.iter().map(|at| format!("{}/{}", at.group, at.groups));
        [("HWPOLICY_SHARE", innermost.group.to_string()), (PATH_VARIABLE, path.join(","))].into()
    }
}

/// Records for the policies that a job has only this group of the device.
pub fn confine(device: &mut Device, group: &Group) {
    device.facts.set("share_units", i64::from(group.units));
    device.facts.set_known("share_memory_mib", group.more.get("memory_mib").as_integer());
}
