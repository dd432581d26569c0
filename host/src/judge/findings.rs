//! A policy's verdict and findings, made safe to print and traced to their sources.

use std::borrow::Cow;

use super::{Finding, Judge, Outcome, Verdict};
use crate::printable;
use crate::sandbox::{Policy, Role, World, wit};

const MAX_REASON_BYTES: usize = 4096;

impl Judge {
    pub(super) fn verdict(&self, world: &World, policy: &Policy, verdict: wit::Verdict) -> Verdict {
        let mut reason = verdict.reason;
        reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
        if let Cow::Owned(safe) = printable(&reason) {
            reason = safe;
        }
        Verdict {
            outcome: Outcome::from_wit(verdict.outcome),
            reason,
            devices: verdict.devices,
            policy: policy.name.clone(),
            failure: None,
            more: crate::Fields::from_wit(verdict.more, &[]),
            findings: verdict
                .findings
                .into_iter()
                .map(|finding| self.finding(world, finding))
                .collect(),
        }
    }

    fn finding(&self, world: &World, finding: wit::Finding) -> Finding {
        let first = finding.subjects.first().copied().unwrap_or(u32::MAX);
        let devices: Vec<_> = finding
            .subjects
            .into_iter()
            .filter(|&index| (index as usize) < self.machine.devices.len())
            .collect();
        let subject = match world.subjects.get(first as usize) {
            Some(subject) if subject.kind == "fault" => format!("{} fault", subject.platform),
            Some(subject) if subject.kind == "cpu" => "cpu".into(),
            _ => crate::text::device_list(&devices),
        };
        // A word that no policy described is the first deciding policy's own, as `count` is.
        let own = || self.engine.with_role(Role::Decide).next().map(|(at, _)| (at, ""));
        let (at, source) = world.source(&finding.word, first).or_else(own).unwrap_or_default();
        let safe = |text: &str| printable(&format!("{text:.200}")).into_owned();
        Finding {
            condition: safe(&finding.condition),
            subject,
            devices,
            found: safe(&finding.found),
            holds: finding.holds,
            policy: self
                .engine
                .0
                .policies
                .get(at)
                .map(|policy| policy.name.to_string())
                .unwrap_or_default(),
            source: (!source.is_empty()).then(|| safe(source)),
        }
    }
}

/// A refusal's reason starts with the name of its policy.
pub(super) fn of_refusal(refusal: &wit::Withheld) -> Finding {
    let (policy, reason) = refusal.reason.split_once(": ").unwrap_or_default();
    Finding {
        condition: "admitted".into(),
        subject: crate::device_list(&[refusal.device]),
        devices: vec![refusal.device],
        found: printable(reason).into(),
        holds: Some(false),
        policy: policy.into(),
        source: None,
    }
}
