//! A `<gpu>`'s facts, with those that XML spreads over several elements.

use roxmltree::Node;

use super::{element_at, value_at};
use crate::machine::Facts;
use crate::platform::cuda::import::health::{self, Place};

/// How the name of each reason's element ends, in the order of their bits in NVML's mask.
const THROTTLE_REASONS: &[&str] = &[
    "gpu_idle",
    "applications_clocks_setting",
    "sw_power_cap",
    "hw_slowdown",
    "sync_boost",
    "sw_thermal_slowdown",
    "hw_thermal_slowdown",
    "hw_power_brake_slowdown",
    "display_clocks_setting",
];

/// All that a GPU's MIG instances share with it.
pub fn of_gpu(gpu: Node<'_, '_>) -> Facts {
    let find = |place: &Place| place.paths.iter().filter_map(|path| value_at(gpu, path)).collect();
    // A process may be called anything.
    let sections =
        gpu.children().filter(|section| !section.tag_name().name().ends_with("processes"));
    let texts = sections.flat_map(|section| section.descendants()).filter(Node::is_text);
    let mut facts = health::facts(find, texts.filter_map(|node| node.text()));
    facts.set_known("ecc_uncorrected", uncorrected_errors(gpu));
    facts.set_known("throttle_reasons", throttle_reasons(gpu));
    facts
}

/// The compute processes of a GPU, or of one of its MIG instances.
pub fn process_count(gpu: Node<'_, '_>, instance: Option<Node<'_, '_>>) -> Option<i64> {
    let list = element_at(gpu, "processes")?;
    // In place of a list, the tool may say that it has none.
    if list.text().is_some_and(|text| !text.trim().is_empty()) {
        return None;
    }
    let mut count = 0;
    for process in list.children().filter(Node::is_element) {
        // The types are C for compute, G for graphics and M for MPS, and mixes such as `C+G`.
        let is_graphics =
            value_at(process, "type").is_some_and(|kind| kind.eq_ignore_ascii_case("g"));
        if !is_graphics && instance.is_none_or(|instance| may_run_on(process, instance)) {
            count += 1;
        }
    }
    Some(count)
}

fn may_run_on(process: Node<'_, '_>, instance: Node<'_, '_>) -> bool {
    ["gpu_instance_id", "compute_instance_id"]
        .iter()
        .all(|id| value_at(process, id).is_none_or(|own| Some(own) == value_at(instance, id)))
}

/// Newer releases give no total, but a count for each kind of memory.
fn uncorrected_errors(gpu: Node<'_, '_>) -> Option<i64> {
    let mut counts = Vec::new();
    for counter in element_at(gpu, "ecc_errors/volatile")?.children() {
        if counter.tag_name().name().contains("_uncorrectable")
            && let Some(text) = counter.text()
            && let Ok(count) = text.trim().parse::<u32>()
        {
            counts.push(i64::from(count));
        }
    }
    if counts.is_empty() { None } else { Some(counts.iter().sum()) }
}

fn throttle_reasons(gpu: Node<'_, '_>) -> Option<i64> {
    let list =
        element_at(gpu, "clocks_event_reasons").or(element_at(gpu, "clocks_throttle_reasons"))?;
    let mut mask = None;
    for reason in list.children() {
        let tag = reason.tag_name().name();
        let Some(bit) = THROTTLE_REASONS.iter().position(|end| tag.ends_with(end)) else {
            continue;
        };
        match reason.text().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "active" => mask = Some(mask.unwrap_or(0) | (1 << bit)),
            "not active" => mask = mask.or(Some(0)),
            _ => {}
        }
    }
    mask
}
