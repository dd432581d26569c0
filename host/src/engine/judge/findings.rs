//! A policy's verdict and findings, made safe to print and traced to their sources.

use std::borrow::Cow;

use super::Judge;
use super::verdict::{Finding, Verdict};
use crate::engine::policy::Policy;
use crate::sandbox::answers::{Decision, Observation};
use crate::sandbox::requests::Withheld;
use crate::sandbox::{Role, World};
use crate::text::{device_list, printable, shortened};

const MAX_REASON_BYTES: usize = 4096;
/// Of each text in a finding.
const MAX_FINDING_CHARS: usize = 200;

impl Judge {
    /// Each of `refusals` becomes a finding, before the policies' own.
    pub(super) fn verdict(
        &self,
        world: &World,
        policy: &Policy,
        decision: Decision,
        refusals: &[Withheld],
    ) -> Verdict {
        let mut reason = decision.reason;
        reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
        if let Cow::Owned(safe) = printable(&reason) {
            reason = safe;
        }
        let mut findings: Vec<Finding> = refusals.iter().map(of_refusal).collect();
        for observation in decision.observations {
            findings.push(self.finding(world, observation));
        }
        Verdict {
            outcome: decision.outcome,
            reason,
            devices: decision.devices,
            policy: policy.name().clone(),
            failure: None,
            more: decision.more.into_fields(),
            findings,
        }
    }

    fn finding(&self, world: &World, observation: Observation) -> Finding {
        // All its subjects are alike, so the first one speaks for them.
        let first = observation.subjects.first().copied().unwrap_or(u32::MAX);
        let mut devices = observation.subjects;
        devices.retain(|&index| (index as usize) < self.machine.devices.len());
        let (policy, source) = match world.source(&observation.word, first) {
            Some((position, source)) => (self.engine.policies().get(position), source),
            // A word that no policy described is the first deciding policy's own, as `count` is.
            None => (self.engine.with_role(Role::Decide).next(), ""),
        };
        Finding {
            condition: shortened(&observation.condition, MAX_FINDING_CHARS),
            subject: self.stand_in_name(first).unwrap_or_else(|| device_list(&devices)),
            devices,
            found: shortened(&observation.found, MAX_FINDING_CHARS),
            holds: observation.holds,
            policy: policy.map(|policy| policy.name().to_string()).unwrap_or_default(),
            source: if source.is_empty() {
                None
            } else {
                Some(shortened(source, MAX_FINDING_CHARS))
            },
        }
    }

    /// What to call a subject that is no device. After the devices come the faults, and then the CPU.
    fn stand_in_name(&self, subject: u32) -> Option<String> {
        let past_devices = (subject as usize).checked_sub(self.machine.devices.len())?;
        match self.machine.faults.get(past_devices) {
            Some(fault) => Some(format!("{} fault", fault.platform)),
            None if past_devices == self.machine.faults.len() => Some("cpu".into()),
            None => None,
        }
    }
}

fn of_refusal(refusal: &Withheld) -> Finding {
    Finding {
        condition: "admitted".into(),
        subject: device_list(&[refusal.device]),
        devices: vec![refusal.device],
        found: printable(&refusal.reason).into(),
        holds: Some(false),
        policy: refusal.policy.to_string(),
        source: None,
    }
}
