//! Takes one chunk of tests through the deciding policies, and checks their answers.

use std::mem;

use itertools::izip;

use super::Judge;
use super::loops::Loops;
use super::verdict::Verdict;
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
    /// Whether a policy failed a whole call, and so left every valid test undecided.
    pub has_failed_call: bool,
}

impl Judge {
    pub(super) fn decide(
        &self,
        world: &World,
        tests: &mut [Test],
        explain: bool,
        loops: &mut Loops,
    ) -> Decided {
        let mut pending: Vec<Pending<'_>> = tests.iter().map(|_| Pending::default()).collect();
        let mut failure = self.admit(tests, loops).err();

        // The first policy is asked even if admitting failed, so that a typo is still a mistake.
        for policy in self.engine.with_role(Role::Decide) {
            let asked = loops.guard(policy, Role::Decide, tests.len(), || {
                self.ask(policy, tests, &mut pending, explain)
            });
            failure = failure.or(asked.err());
            if failure.is_some() {
                break;
            }
        }

        let mut answers = Vec::with_capacity(tests.len());
        for (pending, test) in pending.into_iter().zip(&*tests) {
            answers.push(self.conclude(world, pending, test, failure.as_ref(), explain));
        }
        Decided { answers, has_failed_call: failure.is_some() }
    }

    /// Lets the deciding policies after the first tighten a decision that `policy` made in its place.
    pub(super) fn review(
        &self,
        world: &World,
        test: Test,
        decision: Decision,
        policy: &Policy,
    ) -> Result<Verdict, Mistake> {
        let mut tests = [test];
        let mut pending = [Pending { answer: Some((Ok(decision), policy)), failure: None }];
        let mut failure = None;
        for later in self.engine.with_role(Role::Decide).skip(1) {
            failure = self.ask(later, &mut tests, &mut pending, false).err();
            if failure.is_some() {
                break;
            }
        }
        let ([test], [pending]) = (tests, pending);
        self.conclude(world, pending, &test, failure.as_ref(), false)
    }

    /// Puts the tests to one deciding policy, and takes its replies.
    fn ask<'e>(
        &self,
        policy: &'e Policy,
        tests: &mut [Test],
        pending: &mut [Pending<'e>],
        explain: bool,
    ) -> Result<(), Failure> {
        let first = self.engine.with_role(Role::Decide).next();
        let is_first = first.is_some_and(|first| first.position == policy.position);
        let so_far =
            if is_first { Vec::new() } else { pending.iter().map(Pending::reply).collect() };
        let replies =
            self.call(policy, |instance, world| instance.decide(world, tests, &so_far, explain))?;
        for (pending, reply, test) in izip!(pending, replies, &*tests) {
            if let Some(reply) = reply {
                pending.update(reply, policy, test, self);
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
                return Err(self.engine.mistake(policy, &problem, &test.needs));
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
        judge: &Judge,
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
            if let Err(cause) = check(decision, earlier.as_deref(), test, judge) {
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
    judge: &Judge,
) -> Result<(), String> {
    if let Some(ailment) = judge.first_breakage(&decision.devices) {
        return Err(format!("it chose a device that no test may have; {ailment}"));
    }
    let mut offered = judge.visible().iter();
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
