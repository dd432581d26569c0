//! Whether a marked test is skipped on this machine. Its resource never matters: that only routes it.

use hwpolicy_sdk::{Machine, Outcome};

use crate::entry::Entry;
use crate::rules::Rules;

/// An entry for which the machine shows too few devices.
struct Shortfall {
    reason: String,
    /// A broken driver may hide enough.
    is_doubtful: bool,
}

pub fn of(rules: &Rules, machine: &Machine, entries: &[Entry<'_>]) -> (Outcome, String) {
    let decided =
        if rules.is_strict { strict(machine, entries) } else { lenient(machine, entries) };
    match decided {
        None => (Outcome::Run, String::new()),
        Some(Shortfall { reason, is_doubtful: true }) => (Outcome::Undecided, reason),
        Some(Shortfall { reason, .. }) => (Outcome::Skip, reason),
    }
}

/// What a runner needs for the test to be of any use there.
pub fn requirement(entries: &[Entry<'_>]) -> Option<String> {
    let one = |entry: &Entry<'_>| match (entry.cards, entries.len()) {
        (..=1, _) => entry.platform.name.clone(),
        (cards, 1) => format!("{} and total >= {cards}", entry.platform.name),
        (cards, _) => format!("({} and total >= {cards})", entry.platform.name),
    };
    let all: Vec<_> = entries.iter().filter(|entry| entry.platform.is_probed()).map(one).collect();
    (!all.is_empty()).then(|| all.join(" or "))
}

/// Any entry for several cards can skip the test, on a machine of its platform. The last gives the reason.
fn lenient(machine: &Machine, entries: &[Entry<'_>]) -> Option<Shortfall> {
    let applies = |entry: &&Entry<'_>| {
        let is_here = machine.subjects().any(|subject| subject.platform() == entry.platform.name);
        entry.platform.skips && entry.cards != 1 && is_here
    };
    let short =
        entries.iter().filter(applies).filter_map(|entry| shortfall(machine, entry, entry.cards));
    short.max_by_key(|shortfall| !shortfall.is_doubtful)
}

/// Some entry must be met. A platform that is not probed is taken on trust.
fn strict(machine: &Machine, entries: &[Entry<'_>]) -> Option<Shortfall> {
    let check = |entry: &Entry<'_>| {
        shortfall(machine, entry, entry.cards.max(1)).filter(|_| entry.platform.is_probed())
    };
    entries.iter().map(check).collect::<Option<Vec<_>>>()?.into_iter().reduce(|a, b| Shortfall {
        reason: format!("{}; or {}", a.reason, b.reason),
        is_doubtful: a.is_doubtful || b.is_doubtful,
    })
}

fn shortfall(machine: &Machine, entry: &Entry<'_>, cards: i64) -> Option<Shortfall> {
    let platform = entry.platform.name.as_str();
    let found = machine.visible().filter(|device| device.platform() == platform).count();
    if found as i64 >= cards {
        return None;
    }
    let noun = if cards == 1 { "device" } else { "devices" };
    let mut reason = format!("needs {cards} {platform} {noun}; found {found}");
    let own = machine.devices().filter(|device| device.platform() == platform);
    let hidden: Vec<_> = own.filter_map(|device| device.hidden_by()).collect();
    if let Some(by) = hidden.first() {
        reason += &format!(" ({} more hidden by {by})", hidden.len());
    }
    let fault = machine.faults().find(|fault| fault.platform() == platform);
    if let Some(message) = fault.and_then(|fault| fault.fault()) {
        reason += &format!("; the {platform} probe failed: {message:.300}");
    }
    Some(Shortfall { reason, is_doubtful: fault.is_some() })
}
