//! The running policies of one judge.

use std::sync::Arc;

use crate::engine::Engine;
use crate::engine::policy::Policy;
use crate::error::{Error, Failure};
use crate::sandbox::answers::{Descriptions, Reply, Vocabulary};
use crate::sandbox::{Instance, World};

/// An instance of each policy. It starts at its first use, and again after a failure.
pub struct Instances {
    engine: Engine,
    /// By the policy's position.
    slots: Vec<Slot>,
}

#[derive(Default)]
struct Slot {
    running: Option<Instance>,
    /// The world that a plugin was asked to describe. It may answer later calls by what it saw
    /// then, so each new instance of it is shown the same.
    described: Option<Arc<World>>,
}

impl Instances {
    pub fn new(engine: &Engine) -> Self {
        let slots = engine.policies().iter().map(|_| Slot::default()).collect();
        Self { engine: engine.clone(), slots }
    }

    /// A policy's words, and their values in this world.
    pub(super) fn describe(
        &mut self,
        policy: &Policy,
        world: &Arc<World>,
    ) -> Result<(Vocabulary, Reply<Descriptions>), Failure> {
        let answer = self.call(policy, |instance| describe(instance, world))?;
        // Keeping a world costs a copy of it, and the standard policy remembers nothing anyway.
        if policy.program.is_plugin() {
            self.slot(policy)?.described = Some(world.clone());
        }
        Ok(answer)
    }

    /// Calls a policy's instance, and drops it if the call fails, unless the policy caught its error.
    ///
    /// An instance that has served other calls may fail by what they left behind, such as leaked
    /// memory. So a fresh one gets a second try, unless the first ran out of fuel: each call has its own.
    pub(super) fn call<T>(
        &mut self,
        policy: &Policy,
        mut call: impl FnMut(&mut Instance) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let slot = self.slot(policy)?;
        if let Some(used) = &mut slot.running {
            let failure = match call(used) {
                Ok(answer) => return Ok(answer),
                Err(failure) if failure.was_caught() => return Err(failure),
                Err(failure) => failure,
            };
            slot.running = None;
            if failure.is_out_of_fuel() {
                return Err(failure);
            }
        }
        let mut fresh = self.start(policy)?;
        let answer = call(&mut fresh);
        if answer.as_ref().err().is_none_or(Failure::was_caught) {
            self.slot(policy)?.running = Some(fresh);
        }
        answer
    }

    /// Frees every instance's memory, until it is needed again.
    pub(super) fn stop_all(&mut self) {
        for slot in &mut self.slots {
            slot.running = None;
        }
    }

    fn start(&mut self, policy: &Policy) -> Result<Instance, Failure> {
        let mut instance = match policy.start(self.engine.sandbox()) {
            Ok(instance) => instance,
            Err(Error::Failure(failure)) => return Err(failure),
            // It accepted its settings when the engine was made, so this is not the user's mistake.
            Err(other) => {
                let cause = format!("it refused settings that it had accepted: {other}");
                return Err(policy.failure(cause));
            }
        };
        if let Some(world) = &self.slot(policy)?.described {
            let _known_already = describe(&mut instance, world)?;
        }
        Ok(instance)
    }

    fn slot(&mut self, policy: &Policy) -> Result<&mut Slot, Failure> {
        self.slots.get_mut(policy.position).ok_or_else(|| policy.failure("it is not loaded"))
    }
}

fn describe(
    instance: &mut Instance,
    world: &Arc<World>,
) -> Result<(Vocabulary, Reply<Descriptions>), Failure> {
    Ok((instance.vocabulary()?, instance.describe(world)?))
}
