//! Takes one chunk of tests through the admitting and deciding policies, and checks their answers.

use std::mem;
use std::sync::Arc;

use itertools::izip;

use super::verdict::Verdict;
use super::{Instances, Judge};
use crate::engine::policy::Policy;
use crate::error::{Failure, Mistake};
use crate::sandbox::answers::{Decision, Outcome, Reply};
use crate::sandbox::requests::Test;
use crate::sandbox::{Role, World};

/// Where one test stands between two policies.
#[derive(Default)]
struct Pending<'e> {
    /// The answer so far, and the policy that gave it.
    answer: Option<(Reply<Decision>, &'e Policy)>,
    /// The first rule that a policy broke in answering this test.
    failure: Option<Failure>,
}

/// What became of a chunk.
pub(super) struct Decided {
    /// One for each test.
    pub answers: Vec<Result<Verdict, Mistake>>,
    /// Set if a policy failed a whole call, and so left every valid test undecided.
    pub failure: Option<Failure>,
}

impl Judge {
    pub(super) fn decide(&self, world: &Arc<World>, tests: &mut [Test], explain: bool) -> Decided {
        let mut instances = self.instances();
        let mut pending: Vec<Pending<'_>> = tests.iter().map(|_| Pending::default()).collect();
        let mut failure = self.admit(&mut instances, world, tests).err();

        // The first policy is asked even if admitting failed, so that a typo is still a mistake.
        for (turn, policy) in self.engine.with_role(Role::Decide).enumerate() {
            let so_far =
                if turn == 0 { Vec::new() } else { pending.iter().map(Pending::reply).collect() };
            let replies =
                instances.call(policy, |instance| instance.decide(world, tests, &so_far, explain));
            match replies {
                Ok(replies) => {
                    for (pending, reply, test) in izip!(&mut pending, replies, &*tests) {
                        if let Some(reply) = reply {
                            pending.update(reply, policy, test, self.visible());
                        }
                    }
                }
                Err(failed) => failure = failure.or(Some(failed)),
            }
            if failure.is_some() {
                break;
            }
        }

        let mut answers = Vec::with_capacity(tests.len());
        for (pending, test) in pending.into_iter().zip(&*tests) {
            answers.push(self.conclude(world, pending, test, failure.as_ref(), explain));
        }
        Decided { answers, failure }
    }

    /// Records every admitting policy's refusals in the tests.
    pub(super) fn admit(
        &self,
        instances: &mut Instances,
        world: &Arc<World>,
        tests: &mut [Test],
    ) -> Result<(), Failure> {
        // They are recorded at the end, so that no policy sees another's.
        let mut by_policy = Vec::new();
        for policy in self.engine.with_role(Role::Admit) {
            let by_test = instances.call(policy, |instance| instance.admit(world, tests))?;
            for refusal in by_test.iter().flatten() {
                let device = refusal.device;
                if device as usize >= self.machine.devices.len() {
                    let cause = format!("it withheld device {device}, which does not exist");
                    return Err(policy.failure(cause));
                }
            }
            by_policy.push(by_test);
        }
        for by_test in by_policy {
            for (test, refusals) in tests.iter_mut().zip(by_test) {
                for refusal in refusals {
                    test.withhold(refusal);
                }
            }
        }
        Ok(())
    }

    /// A test's final answer. A mistake outranks a failure, and a failure outranks a verdict.
    fn conclude(
        &self,
        world: &World,
        pending: Pending<'_>,
        test: &Test,
        failed_call: Option<&Failure>,
        explain: bool,
    ) -> Result<Verdict, Mistake> {
        let decided = match pending.answer {
            Some((Err(problem), policy)) => {
                return Err(self.mistake(policy, &problem, &test.needs));
            }
            Some((Ok(decision), policy)) => Some((decision, policy)),
            None => None,
        };
        if let Some(failure) = pending.failure.as_ref().or(failed_call) {
            return Ok(failure.clone().into());
        }
        let Some((decision, policy)) = decided else {
            let cause = "it is switched off, and no other policy gave a verdict";
            return Ok(Failure::new("require", cause).into());
        };
        let refusals = if explain { test.withheld() } else { &[] };
        Ok(self.verdict(world, policy, decision, refusals))
    }
}

impl<'e> Pending<'e> {
    fn reply(&self) -> Option<&Reply<Decision>> {
        self.answer.as_ref().map(|(reply, _)| reply)
    }

    /// Takes a policy's reply in place of the one so far, unless it breaks a rule.
    fn update(
        &mut self,
        mut reply: Reply<Decision>,
        policy: &'e Policy,
        test: &Test,
        visible: &[u32],
    ) {
        let earlier = match &mut self.answer {
            // No later policy can turn a mistake into a verdict.
            Some((Err(_), _)) => return,
            Some((Ok(earlier), _)) => Some(earlier),
            None => None,
        };
        if let Ok(decision) = &mut reply {
            if decision.outcome != Outcome::Run {
                decision.devices.clear();
            }
            if let Err(cause) = check(decision, earlier.as_deref(), test, visible) {
                self.failure.get_or_insert(policy.failure(cause));
                return;
            }
            if let Some(earlier) = earlier {
                earlier.observations.append(&mut decision.observations);
                decision.observations = mem::take(&mut earlier.observations);
            }
        }
        self.answer = Some((reply, policy));
    }
}

/// A decision may only tighten the earlier one, and choose among its devices in their order. The
/// error is what the policy did wrong.
fn check(
    decision: &Decision,
    earlier: Option<&Decision>,
    test: &Test,
    visible: &[u32],
) -> Result<(), String> {
    let mut offered = visible.iter();
    if let Some(earlier) = earlier {
        if decision.outcome < earlier.outcome {
            return Err(format!(
                "it turned {} into {}; a later policy can only tighten a verdict",
                earlier.outcome.name(),
                decision.outcome.name()
            ));
        }
        offered = earlier.devices.iter();
    }
    for &device in &decision.devices {
        // `any` uses up the devices that it passes, which is what checks the order.
        if !test.may_use(device) || !offered.any(|&next| next == device) {
            return Err(format!(
                "it chose device {device}, which does not exist, is not on offer or is out of order"
            ));
        }
    }
    Ok(())
}
