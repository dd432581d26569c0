//! Whether a marked test is skipped on this machine.
//!
//! Only the platform and the number of cards count. A resource such as `H100` says which runner a
//! test should be sent to, and never skips it.

use hwpolicy_sdk::{Machine, Outcome};

use crate::entry::Entry;
use crate::rules::Rules;

/// An entry for which the machine shows too few devices.
struct Shortfall {
    reason: String,
    /// Whether there may be enough devices after all, as when the platform's probe failed.
    is_doubtful: bool,
}

/// The outcome, and the reason for any but `Run`. An item that `is_alone` is one platform's copy of
/// a test, and skips on every other.
pub fn of(
    rules: &Rules,
    machine: &Machine,
    entries: &[Entry<'_>],
    is_alone: bool,
) -> (Outcome, String) {
    if let [Entry { platform, .. }] = entries
        && is_alone
        && platform.is_probed()
        && !has_platform(machine, &platform.name)
    {
        return (
            Outcome::Skip,
            format!("needs {}; this machine has no such device", platform.name),
        );
    }
    let shortfall =
        if rules.is_strict { strict(machine, entries) } else { lenient(machine, entries) };
    match shortfall {
        None => (Outcome::Run, String::new()),
        Some(shortfall) if shortfall.is_doubtful => (Outcome::Undecided, shortfall.reason),
        Some(shortfall) => (Outcome::Skip, shortfall.reason),
    }
}

/// A hidden device counts, and so does a driver that is broken.
fn has_platform(machine: &Machine, platform: &str) -> bool {
    machine.subjects().any(|subject| subject.platform() == platform)
}

/// The default rule: an entry for several cards skips the test on a machine of its platform that
/// has too few. The last certain shortfall gives the reason, or else the last doubtful one.
fn lenient(machine: &Machine, entries: &[Entry<'_>]) -> Option<Shortfall> {
    let mut certain = None;
    let mut doubtful = None;
    for entry in entries {
        let platform = entry.platform;
        if !platform.skips || entry.cards == 1 || !has_platform(machine, &platform.name) {
            continue;
        }
        match shortfall(machine, &platform.name, entry.cards) {
            Some(shortfall) if shortfall.is_doubtful => doubtful = Some(shortfall),
            Some(shortfall) => certain = Some(shortfall),
            None => {}
        }
    }
    certain.or(doubtful)
}

/// The strict rule: the machine must meet one of the entries. A platform that the host does not
/// probe is taken to be met.
fn strict(machine: &Machine, entries: &[Entry<'_>]) -> Option<Shortfall> {
    if entries.is_empty() {
        return None;
    }
    let mut reasons = Vec::new();
    let mut is_doubtful = false;
    for entry in entries {
        if !entry.platform.is_probed() {
            return None;
        }
        let shortfall = shortfall(machine, &entry.platform.name, entry.cards.max(1))?;
        reasons.push(shortfall.reason);
        is_doubtful |= shortfall.is_doubtful;
    }
    Some(Shortfall { reason: reasons.join("; or "), is_doubtful })
}

/// Returns `None` if the machine shows at least `cards` devices of the platform.
fn shortfall(machine: &Machine, platform: &str, cards: i64) -> Option<Shortfall> {
    let visible: Vec<_> =
        machine.visible().filter(|device| device.platform() == platform).collect();
    let visible_count = visible.len();
    let enumerations = machine.enumerations(visible);
    let found = enumerations.iter().map(Vec::len).min()?;
    if found as i64 >= cards {
        return None;
    }
    let noun = if cards == 1 { "device" } else { "devices" };
    let mut reason = format!("needs {cards} {platform} {noun}; found {found}");

    if found < visible_count {
        let cause = match platform {
            "xpu" => "that COMPOSITE makes part of another's card",
            _ => "that CUDA does not list under MIG",
        };
        reason += &format!(" ({} more {cause})", visible_count - found);
    }
    let depends_on_driver = enumerations.iter().any(|listed| listed.len() as i64 >= cards);
    if depends_on_driver {
        reason += "; newer drivers list more, and this one's version is unknown";
    }

    let mut hiding_variables = Vec::new();
    for device in machine.devices() {
        if device.platform() == platform {
            hiding_variables.extend(device.hidden_by());
        }
    }
    if let Some(variable) = hiding_variables.first() {
        reason += &format!(" ({} more hidden by {variable})", hiding_variables.len());
    }

    let failed_probe = machine.faults().find(|fault| fault.platform() == platform);
    if let Some(probe) = failed_probe
        && let Some(message) = probe.fault()
    {
        reason += &format!("; the {platform} probe failed: {message:.300}");
    }
    Some(Shortfall { reason, is_doubtful: depends_on_driver || failed_probe.is_some() })
}
