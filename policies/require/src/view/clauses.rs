//! The parts of a reason that depend on the view alone, and so are written once for many tests.

use hwpolicy_sdk::Machine;

use crate::hardware::Hardware;

/// A reason tells of at most so many faults, reasons for being broken, devices that share one, and
/// causes for leaving devices out.
const MAX_FAULTS_TOLD: usize = 5;
const MAX_REASONS_TOLD: usize = 4;
const MAX_DEVICES_TOLD: usize = 16;
const MAX_CAUSES_TOLD: usize = 8;

pub fn of_faults(machine: &Machine) -> String {
    let mut clauses = String::new();
    for fault in machine.faults().take(MAX_FAULTS_TOLD) {
        let message = fault.fault().unwrap_or_default();
        clauses += &format!("; the {} probe failed: {message:.300}", fault.platform());
    }
    clauses
}

/// `; devices 1, 3 are broken: …`, for each reason that some of these devices have.
pub fn of_broken(hardware: &Hardware, devices: &[u32]) -> String {
    let mut by_reason: Vec<(&str, Vec<String>)> = Vec::new();
    for &index in devices {
        let Some(reason) = hardware.subject(index).and_then(|subject| subject.broken.as_deref())
        else {
            continue;
        };
        if let Some((_, indices)) = by_reason.iter_mut().find(|(known, _)| *known == reason) {
            indices.push(index.to_string());
        } else if by_reason.len() < MAX_REASONS_TOLD {
            by_reason.push((reason, vec![index.to_string()]));
        }
    }
    let mut clauses = String::new();
    for (reason, mut indices) in by_reason {
        if indices.len() > MAX_DEVICES_TOLD {
            indices.truncate(MAX_DEVICES_TOLD);
            indices.push("…".into());
        }
        let (noun, verb) = if indices.len() == 1 { ("device", "is") } else { ("devices", "are") };
        clauses += &format!("; {noun} {} {verb} broken: {reason:.300}", indices.join(", "));
    }
    clauses
}

/// How many devices were left out for each cause, in the order that the causes were met.
#[derive(Default)]
pub struct LeftOut {
    counts: Vec<(String, usize)>,
}

impl LeftOut {
    pub fn add(&mut self, count: usize, cause: &str) {
        match self.counts.iter_mut().find(|(known, _)| known == cause) {
            Some((_, so_far)) => *so_far += count,
            None if count > 0 => self.counts.push((cause.into(), count)),
            None => {}
        }
    }

    /// The words that follow the list of what was found. Empty if nothing was left out.
    pub fn clause(&self, has_found_some: bool) -> String {
        if self.counts.is_empty() {
            return String::new();
        }
        let more = if has_found_some { "more " } else { "" };
        let mut parts = Vec::new();
        for (cause, count) in self.counts.iter().take(MAX_CAUSES_TOLD) {
            parts.push(format!("{count} {more}{cause}"));
        }
        format!(" ({})", parts.join(", "))
    }
}
