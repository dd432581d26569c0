//! One machine, as the policies see it.

mod archs;
mod decide;
mod devices;
mod diagnosis;
mod findings;
mod layout;
mod marks;
mod name;
mod plan;
mod sets;
mod subjects;
mod verdict;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

pub use archs::ArchVerdict;
pub use devices::DeviceSummary;
pub use diagnosis::{Diagnosis, Health};
pub use layout::{Group, Plan};
pub use marks::{Mark, MarkRequest, Marking};
pub use plan::PlanRequest;
pub use verdict::{Finding, Outcome, Test, Verdict};

use crate::platform::visibility::View;
use crate::sandbox::{Instance, Policy, Role, World, lock, wit};
use crate::{Engine, Error, Failure, Machine, Mistake, Platform};

/// Requests cross into a policy in chunks of this many, which bounds its memory and its answer.
const CHUNK: usize = 256;

/// Answers questions about one machine. Threads may share it; they take turns.
///
/// Every answer is a function of the machine, the configuration and the request.
pub struct Judge {
    engine: Engine,
    machine: Machine,
    view: View,
    /// A describing policy's failure leaves nothing to judge by.
    world: Result<Arc<World>, Failure>,
    instances: Mutex<Instances>,
}

/// A slot for each policy. An instance starts at first use, and again after a failure.
struct Instances(Vec<Option<Instance>>);

impl Instances {
    fn with<T>(
        &mut self,
        engine: &Engine,
        (at, policy): (usize, &Policy),
        calls: impl FnOnce(&mut Instance) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let slot = self.0.get_mut(at).ok_or_else(|| policy.failure("it is not loaded"))?;
        let instance = match slot {
            Some(instance) => instance,
            None => slot.insert(policy.start(&engine.0.sandbox).map_err(|error| match error {
                Error::Failure(failure) => failure,
                other => {
                    policy.failure(format!("it refused settings that it had accepted: {other}"))
                }
            })?),
        };
        let answer = calls(instance);
        if answer.is_err() {
            *slot = None;
        }
        answer
    }
}

impl Judge {
    pub(crate) fn new(
        engine: &Engine,
        machine: Machine,
        only: Option<Platform>,
        expect: Option<&str>,
    ) -> Result<Self, Error> {
        let mut machine = crate::platform::snapshot::checked(machine)?;
        machine.faults.retain(|fault| only.is_none_or(|only| only == fault.platform));
        let view = View::of(&machine, only);
        let mut instances = Instances(engine.0.policies.iter().map(|_| None).collect());
        let world = subjects::world(&engine.0.config, &machine, &view, expect);
        let world = match describe(engine, &mut instances, world) {
            Ok(world) => Ok(world),
            Err(Error::Failure(failure)) => Err(failure),
            Err(other) => return Err(other),
        };
        Ok(Self { engine: engine.clone(), machine, view, world, instances: Mutex::new(instances) })
    }

    /// The machine that it judges.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The indices of the devices that a process would see, in that order.
    pub fn visible(&self) -> &[u32] {
        &self.view.visible
    }

    /// The indices of the other devices, by what hides them: `VARIABLE=value`, or `--platform`.
    pub fn hidden(&self) -> BTreeMap<String, Vec<u32>> {
        let mut hidden = BTreeMap::<_, Vec<_>>::new();
        for (index, by) in
            (0..).zip(&self.view.hidden_by).filter_map(|(index, by)| Some((index, (*by)?)))
        {
            let cause =
                self.machine.env.get(by).map_or(by.into(), |value| format!("{by}={value:.200}"));
            hidden.entry(cause).or_default().push(index);
        }
        hidden
    }

    fn world(&self) -> Result<&Arc<World>, Failure> {
        self.world.as_ref().map_err(Failure::clone)
    }

    fn instances(&self) -> MutexGuard<'_, Instances> {
        lock(&self.instances)
    }

    /// The policies that have a role and serve `what`, last first, since the last answer wins.
    fn serving(&self, role: Role, noun: &str, what: &str) -> Result<Vec<(usize, &Policy)>, Error> {
        let (mut serving, mut known) = (Vec::new(), Vec::new());
        for policy in self.engine.with_role(role).rev() {
            let handles = self
                .instances()
                .with(&self.engine, policy, |instance| Ok(instance.about.handles.clone()))?;
            if handles.iter().any(|handle| handle == what) {
                serving.push(policy);
            }
            known.extend(handles);
        }
        if serving.is_empty() {
            let known: Vec<_> = known.iter().map(String::as_str).collect();
            return Err(Mistake::new(crate::text::unknown(noun, what, &known)).into());
        }
        Ok(serving)
    }

    /// A policy's refusal, placed in the configuration if it blames a supplied fact.
    fn mistake(&self, policy: &Policy, problem: wit::Problem, request: &str) -> Mistake {
        let blamed = wit::text(&problem.more, "setting").filter(|key| key.starts_with("set."));
        let place = blamed.map(|key| self.engine.0.config.supplied.place(key).unwrap_or("--set"));
        let mistake = policy.mistake(problem, request);
        place.into_iter().fold(mistake, Mistake::at)
    }
}

fn describe(engine: &Engine, instances: &mut Instances, world: World) -> Result<Arc<World>, Error> {
    let mut world = Arc::new(world);
    let subjects = world.subjects.len();
    for (at, policy) in engine.with_role(Role::Describe) {
        let (words, values) = instances.with(engine, (at, policy), |instance| {
            let words = instance
                .call(None, 0, |exports, store| exports.describe()?.call_vocabulary(store))?;
            Ok((
                words,
                instance.call(Some(&world), subjects, |exports, store| {
                    exports.describe()?.call_describe(store)
                })?,
            ))
        })?;
        let values = values.map_err(|problem| policy.mistake(problem, ""))?;
        let world = Arc::make_mut(&mut world);
        world
            .declare(at, words)
            .and_then(|()| world.describe(at, values))
            .map_err(|cause| policy.failure(cause))?;
    }
    Ok(world)
}
