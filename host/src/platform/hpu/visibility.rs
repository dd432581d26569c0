//! How Gaudi's PyTorch bridge reads `HABANA_VISIBLE_MODULES`, and how to write it.
//!
//! It lists module ids, which say where a card sits on its board. Their order is neither that of the
//! driver's numbers nor that of the PCI bus.

use crate::machine::{Device, Fact, Machine};
use crate::platform::mask::{Mask, Selection};
use crate::platform::probe::cause::Cause;
use crate::platform::visibility::entries::distinct_numbers;
use crate::platform::visibility::{Filter, Visibility};

const VARIABLE: &str = "HABANA_VISIBLE_MODULES";
/// It picks the card of one process, among those that are visible.
const OWN_MODULE: &str = "HLS_MODULE_ID";

pub const VISIBILITY: Visibility = Visibility {
    variables: &[VARIABLE, OWN_MODULE],
    variable_prefixes: &[],
    filters: |_| vec![Filter { variable: VARIABLE, select, doubt }],
    can_reorder: true,
    only_sets: None,
    masks,
};

/// The bridge fails on an empty list or a bad entry. Such a list shows every device, and puts each
/// in doubt.
fn select(value: &str, devices: &[&Device], _: &Machine) -> Vec<usize> {
    listed_devices(value, devices).unwrap_or_else(|| (0..devices.len()).collect())
}

fn doubt(value: &str, devices: &[&Device], _: usize) -> Option<Cause> {
    listed_devices(value, devices).is_none().then_some(Cause::BadModules)
}

fn listed_devices(value: &str, devices: &[&Device]) -> Option<Vec<usize>> {
    let position_of = |id| (0..devices.len()).find(|&at| module_id(devices, at) == Some(id));
    distinct_numbers(value)?.into_iter().map(position_of).collect()
}

/// On a machine that records no module ids, such as a short form, they are the positions.
fn module_id(devices: &[&Device], position: usize) -> Option<usize> {
    match devices.get(position)?.facts.get("module_id") {
        Some(&Fact::Integer(id)) => id.try_into().ok(),
        _ => devices.iter().all(|it| it.facts.get("module_id").is_none()).then_some(position),
    }
}

fn masks(selection: &Selection<'_>) -> Vec<Mask> {
    let ids = selection.list(|position| Some(module_id(&selection.devices, position)?.to_string()));
    let Some(ids) = ids else { return Vec::new() };
    let mut mask = vec![(VARIABLE, ids.clone())];
    // The job's choice must not lead the command to a card outside its lease.
    if let Some(inherited) = selection.inherited(OWN_MODULE)
        && !ids.split(',').any(|id| id == inherited)
    {
        mask.push((OWN_MODULE, ids.split(',').next().unwrap_or_default().into()));
    }
    vec![mask]
}
