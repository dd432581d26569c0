//! A GPU's `facts`, from the values that `nvidia-smi` prints in either format.
//!
//! The tool's spellings change between releases, so a value that cannot be read is unknown, and no
//! mistake.

use super::{LOST, NEEDS_RESET, is_complaint, is_missing, parse_hex};
use crate::machine::Facts;
use crate::platform::import::mentions;

/// Where each format has one value.
pub struct Place {
    /// The names of its column in CSV.
    pub columns: &'static [&'static str],
    /// Its paths under `<gpu>` in XML.
    pub paths: &'static [&'static str],
}

const fn place(columns: &'static [&'static str], paths: &'static [&'static str]) -> Place {
    Place { columns, paths }
}

const RECOVERY_ACTION: Place = place(&["gpu_recovery_action"], &["gpu_recovery_action"]);
/// Older drivers have these two flags in its place.
const RESET_REQUIRED: Place =
    place(&["reset_status.reset_required"], &["gpu_reset_status/reset_required"]);
const DRAIN_RECOMMENDED: Place = place(
    &["reset_status.drain_and_reset_recommended"],
    &["gpu_reset_status/drain_and_reset_recommended"],
);
const REMAP_FAILED: Place =
    place(&["remapped_rows.failure"], &["remapped_rows/remapped_row_failure"]);
const REMAP_PENDING: Place = place(
    &["remapped_rows.pending", "retired_pages.pending"],
    &["remapped_rows/remapped_row_pending", "retired_pages/pending_retirement"],
);
const FABRIC_STATE: Place = place(&["fabric.state"], &["fabric/state"]);
const FABRIC_STATUS: Place = place(&["fabric.status"], &["fabric/status"]);
const COMPUTE_MODE: Place = place(&["compute_mode"], &["compute_mode"]);
const VIRTUALIZATION: Place = place(&[], &["gpu_virtualization_mode/virtualization_mode"]);
const THROTTLE_REASONS: Place =
    place(&["clocks_event_reasons.active", "clocks_throttle_reasons.active"], &[]);
const COUNTS: &[(&str, Place)] = &[
    (
        "ecc_uncorrected",
        place(
            &["ecc.errors.uncorrected.volatile.total"],
            &["ecc_errors/volatile/double_bit/total"],
        ),
    ),
    (
        "pcie_width",
        place(
            &["pcie.link.width.current"],
            &["pci/pci_gpu_link_info/link_widths/current_link_width"],
        ),
    ),
    (
        "pcie_max_width",
        place(&["pcie.link.width.max"], &["pci/pci_gpu_link_info/link_widths/max_link_width"]),
    ),
];

/// Reads a GPU's facts. `find` gives the values that the output has at a place, and `all_values` is
/// all that it says of the GPU, since a complaint may stand in place of any value.
pub fn facts<'a>(
    find: impl Fn(&Place) -> Vec<&'a str>,
    all_values: impl Iterator<Item = &'a str>,
) -> Facts {
    let value = |place: &Place| find(place).into_iter().find(|value| is_plain(value)).map(plain);
    let flag = |place: &Place| match value(place)?.as_str() {
        "yes" | "1" => Some(true),
        "no" | "0" => Some(false),
        _ => None,
    };

    let mut facts = Facts::default();
    let older_action = match (flag(&RESET_REQUIRED), flag(&DRAIN_RECOMMENDED)) {
        (Some(true), _) => Some("reset".into()),
        (_, Some(true)) => Some("drain".into()),
        (Some(false), _) => Some("none".into()),
        _ => None,
    };
    let action = value(&RECOVERY_ACTION).map(recovery_action);
    facts.set_known("recovery_action", action.or(older_action));
    facts.set_known("remap_failed", flag(&REMAP_FAILED));
    facts.set_known("remap_pending", flag(&REMAP_PENDING));
    // The status is itself an error code, so there "Unknown Error" is a value like any other.
    let status = find(&FABRIC_STATUS).into_iter().find(|status| !is_missing(status));
    facts.set_known("fabric", fabric(value(&FABRIC_STATE), status.map(plain)));
    facts.set_known("compute_mode", value(&COMPUTE_MODE).map(compute_mode));
    facts.set_known("virtualization", value(&VIRTUALIZATION));
    let reasons = value(&THROTTLE_REASONS).as_deref().and_then(parse_hex);
    facts.set_known("throttle_reasons", reasons.map(i64::from));
    for (key, place) in COUNTS {
        // A link's width is written as `16x`.
        let count = value(place).and_then(|text| text.trim_end_matches('x').parse::<u32>().ok());
        facts.set_known(key, count.map(i64::from));
    }
    for value in all_values {
        if mentions(value, &[NEEDS_RESET]) {
            facts.set("recovery_action", "reset");
        } else if mentions(value, &[LOST]) {
            facts.set("error", "nvidia-smi says: GPU is lost");
        }
    }
    facts
}

/// Whether it is a value, and not what the tool prints when it has none.
fn is_plain(value: &str) -> bool {
    !is_missing(value) && !is_complaint(value) && !value.trim().starts_with('[')
}

/// `in-progress` for `In Progress`.
fn plain(value: &str) -> String {
    format!("{:.100}", value.trim()).to_ascii_lowercase().replace([' ', '_'], "-")
}

/// `drain` for `drain-and-reset`, and so on. An action that we do not know stays as it is.
fn recovery_action(action: String) -> String {
    match ["drain", "reboot", "reset"].into_iter().find(|name| action.contains(name)) {
        Some(name) => name.into(),
        None => action,
    }
}

fn compute_mode(mode: String) -> String {
    if mode.starts_with("exclusive") { "exclusive".into() } else { mode }
}

/// A registration that failed is "completed" too, with the failure as its status.
fn fabric(state: Option<String>, status: Option<String>) -> Option<String> {
    let state = state?;
    let has_failed = status.is_some_and(|status| !status.ends_with("success"));
    Some(if state == "completed" && has_failed { "failed".into() } else { state })
}
