//! How CANN reads `ASCEND_RT_VISIBLE_DEVICES`, and how to write it.

use crate::machine::{Device, Machine};
use crate::platform::visibility::{Filter, Visibility};

const VARIABLE: &str = "ASCEND_RT_VISIBLE_DEVICES";

pub const VISIBILITY: Visibility = Visibility {
    variables: &[VARIABLE],
    variable_prefixes: &[],
    filters: |_| vec![Filter::new(VARIABLE, select)],
    can_reorder: false,
    only_sets: None,
    masks: |selection| vec![vec![(VARIABLE, selection.positions())]],
};

/// A bad entry ends the list. CANN 8 refuses a list that does not ascend.
fn select(value: &str, devices: &[&Device], _: &Machine) -> Vec<usize> {
    let mut listed: Vec<usize> = Vec::new();
    for entry in value.split(',') {
        match entry.parse() {
            Ok(position) if position < devices.len() && !entry.starts_with('+') => {
                listed.push(position);
            }
            _ => break,
        }
    }
    if listed.is_sorted_by(|a, b| a < b) { listed } else { Vec::new() }
}
