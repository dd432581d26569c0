//! Takes tests through the admitting and deciding policies, and checks what each answers.

use std::sync::Arc;

use super::verdict::context;
use super::{CHUNK, Instances, Judge, Outcome, Test, Verdict};
use crate::sandbox::{Role, World, wit};
use crate::{Failure, Mistake};

const MAX_REQUIREMENT_BYTES: usize = 128 << 10;
/// A chunk ends early once its requirements are this long together.
const CHUNK_BYTES: usize = 32 << 10;

/// Where one test stands between policies.
#[derive(Default)]
struct Standing {
    /// The position of the policy that gave the answer so far.
    decider: usize,
    failure: Option<Failure>,
}

impl Judge {
    /// Whether a test runs here. A requirement that is mistyped is a mistake on every machine.
    pub fn eval(&self, test: impl Into<Test>) -> Result<Verdict, Mistake> {
        self.one(test.into(), false)
    }

    /// The same, with each condition's [`Finding`](crate::Finding).
    pub fn explain(&self, test: impl Into<Test>) -> Result<Verdict, Mistake> {
        self.one(test.into(), true)
    }

    /// One answer for each test. It is faster than a call for each.
    pub fn eval_all(
        &self,
        tests: impl IntoIterator<Item = impl Into<Test>>,
    ) -> Vec<Result<Verdict, Mistake>> {
        self.all(tests.into_iter().map(Into::into), false)
    }

    /// The same, with findings.
    pub fn explain_all(
        &self,
        tests: impl IntoIterator<Item = impl Into<Test>>,
    ) -> Vec<Result<Verdict, Mistake>> {
        self.all(tests.into_iter().map(Into::into), true)
    }

    fn one(&self, test: Test, explain: bool) -> Result<Verdict, Mistake> {
        self.all(std::iter::once(test), explain)
            .pop()
            .unwrap_or_else(|| Err(Mistake::new("no test was given")))
    }

    fn all(
        &self,
        tests: impl Iterator<Item = Test>,
        explain: bool,
    ) -> Vec<Result<Verdict, Mistake>> {
        let options =
            if explain { vec![("explain".into(), wit::Value::Flag(true))] } else { Vec::new() };
        let mut answers = Vec::with_capacity(tests.size_hint().0);
        let mut world = self.world();
        let mut tests = tests.map(|test| test.0).peekable();
        while tests.peek().is_some() {
            let (mut chunk, mut bytes) = (Vec::new(), 0);
            while chunk.len() < CHUNK
                && bytes < CHUNK_BYTES
                && let Some(test) = tests.next_if(|test| test.needs.len() <= MAX_REQUIREMENT_BYTES)
            {
                bytes += test.needs.len();
                chunk.push(test);
            }
            match &world {
                _ if chunk.is_empty() => {
                    answers.extend(tests.next().map(|_| {
                        Err(Mistake::new("the requirement is longer than the limit of 128 KiB"))
                    }));
                }
                Err(failure) => answers.extend(chunk.iter().map(|_| Ok(failure.clone().into()))),
                // A policy that loops would cost its whole fuel again for each later chunk.
                Ok(known) => {
                    world = self.chunk(known, chunk, &options, &mut answers).map(|()| *known)
                }
            }
        }
        answers
    }

    /// Adds an answer for each test. The error is a failure that will recur.
    fn chunk(
        &self,
        world: &Arc<World>,
        mut tests: Vec<wit::Test>,
        options: &wit::Pairs,
        out: &mut Vec<Result<Verdict, Mistake>>,
    ) -> Result<(), Failure> {
        let mut instances = self.instances();
        let mut standings: Vec<Standing> = tests.iter().map(|_| Standing::default()).collect();
        let mut so_far: Vec<Option<wit::Answer>> = Vec::new();
        let mut failed = self.admit(&mut instances, world, &mut tests).err();
        for (at, policy) in self.engine.with_role(Role::Decide) {
            let answers = instances.with(&self.engine, (at, policy), |instance| {
                instance.call_each(Some(world), tests.len(), |exports, store| {
                    exports.decide()?.call_decide(store, &tests, &so_far, options)
                })
            });
            so_far.resize_with(tests.len(), || None);
            let answers = answers.unwrap_or_else(|failure| {
                failed.get_or_insert(failure);
                Vec::new()
            });
            for ((answer, test), (slot, standing)) in
                answers.into_iter().zip(&tests).zip(so_far.iter_mut().zip(&mut standings))
            {
                let Some(answer) = answer.filter(|_| !matches!(slot, Some(Err(_)))) else {
                    continue;
                };
                match self.accept(test, slot, answer) {
                    Ok(()) => standing.decider = at,
                    Err(cause) => {
                        standing.failure =
                            standing.failure.take().or_else(|| Some(policy.failure(cause)))
                    }
                }
            }
            if failed.is_some() {
                break;
            }
        }
        so_far.resize_with(tests.len(), || None);
        out.extend(tests.iter().zip(so_far).zip(standings).map(|((test, answer), standing)| {
            let decider = self.engine.0.policies.get(standing.decider);
            match (answer.zip(decider), standing.failure.or_else(|| failed.clone())) {
                (Some((Err(problem), policy)), _) => {
                    Err(self.mistake(policy, problem, &test.needs))
                }
                (_, Some(failure)) => Ok(failure.into()),
                (Some((Ok(verdict), policy)), None) => {
                    let refusals = test
                        .context
                        .iter()
                        .flat_map(|context| &context.withheld)
                        .filter(|_| !options.is_empty());
                    let mut verdict = self.verdict(world, policy, verdict);
                    verdict.findings.splice(..0, refusals.map(super::findings::of_refusal));
                    Ok(verdict)
                }
                (None, None) => Ok(Failure::new(
                    "require",
                    "it is switched off, and no other policy gave a verdict",
                )
                .into()),
            }
        }));
        failed.filter(|failure| failure.is_out_of_fuel).map_or(Ok(()), Err)
    }

    /// Records every policy's refusals in the tests.
    pub(super) fn admit(
        &self,
        instances: &mut Instances,
        world: &Arc<World>,
        tests: &mut [wit::Test],
    ) -> Result<(), Failure> {
        let mut all = Vec::new();
        for (at, policy) in self.engine.with_role(Role::Admit) {
            let refusals = instances.with(&self.engine, (at, policy), |instance| {
                instance.call_each(Some(world), tests.len(), |exports, store| {
                    exports.admit()?.call_admit(store, tests)
                })
            })?;
            if let Some(bad) = refusals
                .iter()
                .flatten()
                .find(|refusal| refusal.device as usize >= self.machine.devices.len())
            {
                return Err(policy
                    .failure(format!("it withheld device {}, which does not exist", bad.device)));
            }
            all.push((policy, refusals));
        }
        for (policy, refusals) in all {
            for (test, refusals) in tests.iter_mut().zip(refusals) {
                for wit::Withheld { device, reason } in refusals {
                    let withheld = &mut context(test).withheld;
                    if withheld.iter().all(|earlier| earlier.device != device) {
                        withheld.push(wit::Withheld {
                            device,
                            reason: format!("{}: {reason:.200}", policy.name),
                        });
                    }
                }
            }
        }
        Ok(())
    }

    /// Replaces the answer so far, unless the new one is looser or names devices that it may not.
    fn accept(
        &self,
        test: &wit::Test,
        slot: &mut Option<wit::Answer>,
        mut answer: wit::Answer,
    ) -> Result<(), String> {
        if let Ok(verdict) = &mut answer {
            let earlier = slot.as_mut().and_then(|earlier| earlier.as_mut().ok());
            let outcome = Outcome::from_wit(verdict.outcome);
            if let Some(was) = earlier
                .as_ref()
                .map(|earlier| Outcome::from_wit(earlier.outcome))
                .filter(|was| outcome < *was)
            {
                return Err(format!(
                    "it turned {} into {}; a later policy can only tighten a verdict",
                    was.name(),
                    outcome.name()
                ));
            }
            if outcome != Outcome::Run {
                verdict.devices.clear();
            }
            let offered = earlier.as_ref().map_or(&self.view.visible, |earlier| &earlier.devices);
            let mut in_order = offered.iter();
            let is_refused = |device: &u32| {
                test.context.as_ref().is_some_and(|context| {
                    context.withheld.iter().any(|refusal| refusal.device == *device)
                        || context.among.as_ref().is_some_and(|among| !among.contains(device))
                })
            };
            if let Some(bad) = verdict
                .devices
                .iter()
                .find(|device| is_refused(device) || !in_order.any(|own| own == *device))
            {
                return Err(format!(
                    "it chose device {bad}, which does not exist, is not on offer or is out of order"
                ));
            }
            if let Some(earlier) = earlier {
                verdict.findings.splice(..0, std::mem::take(&mut earlier.findings));
            }
        }
        *slot = Some(answer);
        Ok(())
    }
}
