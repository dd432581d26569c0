//! Which devices a process sees.
//!
//! Each vendor's folder has the rules by which its runtime reads its variables. They disagree on
//! nearly every edge: docs/machines.md has the table.

pub(super) mod entries;

use std::collections::BTreeMap;

use super::mask::{Mask, Selection};
use super::probe::cause::Cause;
use super::{collected, vendors, visibility_of};
use crate::machine::{Device, Machine, Platform};

/// How one vendor's runtime hides devices.
pub(crate) struct Visibility {
    /// The variables that change what a process sees. A snapshot records them.
    pub variables: &'static [&'static str],
    /// It also records every variable whose name starts with one of these.
    pub variable_prefixes: &'static [&'static str],
    /// The filters that the runtime applies, in order. Each numbers the devices that the one
    /// before it left.
    pub filters: fn(&Machine) -> Vec<Filter>,
    /// Whether a variable can also put the devices in another order.
    pub can_reorder: bool,
    /// Where a mask cannot show just any devices: the sets that it can, as positions, smallest first.
    pub only_sets: Option<OnlySets>,
    /// The masks that may show just the selected devices, best first.
    pub masks: fn(&Selection<'_>) -> Vec<Mask>,
}

/// One variable, and how a runtime reads it.
pub(crate) struct Filter {
    pub variable: &'static str,
    /// Gives the positions in `devices` that the variable's value shows, in the runtime's order.
    pub select: Select,
    /// Says why the runtime may not give the process the device at a position that `select` gave.
    pub doubt: fn(value: &str, devices: &[&Device], position: usize) -> Option<Cause>,
}

type OnlySets = fn(devices: &[&Device]) -> Vec<Vec<usize>>;

type Select = fn(value: &str, devices: &[&Device], machine: &Machine) -> Vec<usize>;

impl Filter {
    /// One whose choice is never in doubt.
    pub fn new(variable: &'static str, select: Select) -> Self {
        Self { variable, select, doubt: |_, _, _| None }
    }
}

/// Whether a snapshot records this environment variable.
pub(super) fn is_recorded(variable: &str) -> bool {
    vendors().any(|vendor| {
        let Visibility { variables, variable_prefixes, .. } = vendor.visibility;
        variables.contains(&variable)
            || variable_prefixes.iter().any(|prefix| variable.starts_with(prefix))
    })
}

fn is_vendors_mask(variable: &str) -> bool {
    // A runtime reads some variables only if they are set.
    let mut machine = Machine::default();
    machine.env.insert(variable.into(), String::new());
    vendors().any(|vendor| {
        (vendor.visibility.filters)(&machine).iter().any(|filter| filter.variable == variable)
    })
}

impl Machine {
    /// Whether this variable picks devices, as opposed to changing how they are counted or used.
    pub(super) fn is_mask(&self, variable: &str) -> bool {
        self.is_sites_variable(variable) || is_vendors_mask(variable)
    }

    fn is_sites_variable(&self, variable: &str) -> bool {
        self.variables.values().any(|known| known.name() == variable)
    }

    /// Those of this process's variables that a snapshot of this machine records.
    pub(crate) fn recorded_env(&self) -> BTreeMap<String, String> {
        let mut recorded = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            if let Ok(name) = name.into_string()
                && (is_recorded(&name) || self.is_sites_variable(&name))
            {
                recorded.insert(name, value.to_string_lossy().into_owned());
            }
        }
        recorded
    }

    /// The indices of the devices that its variables let a process see, in that order.
    pub fn visible(&self) -> Vec<u32> {
        View::of(self, None).visible
    }
}

/// A machine's devices as a process sees them.
pub(crate) struct View {
    /// Device indices. Each platform's are in its runtime's order, and take the places that those
    /// devices have in the machine.
    pub visible: Vec<u32>,
    /// For each device, the variable or option that hides it.
    pub hidden_by: Vec<Option<&'static str>>,
    /// The devices that a variable may not really show, each with the reason.
    pub doubts: BTreeMap<u32, &'static str>,
    /// For each platform, the devices that its first filter leaves.
    after_first_filter: Vec<Vec<u32>>,
}

impl View {
    /// With `only`, the devices of every other platform are hidden.
    pub fn of(machine: &Machine, only: Option<Platform>) -> Self {
        let mut view = Self {
            visible: Vec::new(),
            hidden_by: vec![None; machine.devices.len()],
            doubts: BTreeMap::new(),
            after_first_filter: Vec::new(),
        };
        // Pairs of a place in the machine, and the device that a process sees there.
        let mut placed: Vec<(u32, u32)> = Vec::new();
        for platform in machine.platforms() {
            let mut indices = machine.indices_of(platform);
            if only.is_some_and(|only| only != platform) {
                indices = view.keep(&indices, &[], "--platform");
            }
            let shown = view.apply_filters(machine, platform, indices);
            let mut places = shown.clone();
            places.sort_unstable();
            placed.extend(places.into_iter().zip(shown));
        }
        placed.sort_unstable();
        view.visible = placed.into_iter().map(|(_, index)| index).collect();
        view
    }

    /// The number by which a variable such as `HSA_CU_MASK` names a device.
    pub fn ordinal(&self, device: u32) -> Option<u32> {
        for indices in &self.after_first_filter {
            if let Some(position) = indices.iter().position(|&index| index == device) {
                return position.try_into().ok();
            }
        }
        None
    }

    /// Gives those of a platform's devices that its variables show.
    fn apply_filters(
        &mut self,
        machine: &Machine,
        platform: Platform,
        mut indices: Vec<u32>,
    ) -> Vec<u32> {
        let mut filters = (visibility_of(platform).filters)(machine);
        filters.extend(machine.variables.get(&platform).copied().map(collected::filter));
        for (depth, filter) in filters.into_iter().enumerate() {
            if let Some(value) = machine.env.get(filter.variable) {
                let devices = machine.devices_at(&indices);
                let kept = (filter.select)(value, &devices, machine);
                indices = self.keep(&indices, &kept, filter.variable);
                for (&position, &index) in kept.iter().zip(&indices) {
                    if let Some(doubt) = (filter.doubt)(value, &devices, position) {
                        self.doubts.insert(index, doubt.words());
                    }
                }
            }
            if depth == 0 {
                self.after_first_filter.push(indices.clone());
            }
        }
        indices
    }

    /// Gives the devices at the `kept` positions, and records that `cause` hides the others.
    fn keep(&mut self, indices: &[u32], kept: &[usize], cause: &'static str) -> Vec<u32> {
        for (position, &index) in indices.iter().enumerate() {
            if !kept.contains(&position)
                && let Some(hidden_by) = self.hidden_by.get_mut(index as usize)
            {
                *hidden_by = Some(cause);
            }
        }
        kept.iter().filter_map(|&position| indices.get(position).copied()).collect()
    }
}
