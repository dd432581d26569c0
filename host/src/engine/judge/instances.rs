//! The running policies of one judge.

use crate::engine::Engine;
use crate::engine::policy::Policy;
use crate::error::{Error, Failure};
use crate::sandbox::Instance;

/// An instance of each policy. It starts at its first use, and again after a failure.
pub struct Instances {
    engine: Engine,
    /// By the policy's position.
    running: Vec<Option<Instance>>,
}

impl Instances {
    pub fn new(engine: &Engine) -> Self {
        Self { engine: engine.clone(), running: engine.policies().iter().map(|_| None).collect() }
    }

    /// Calls a policy's instance, and drops it if the call fails.
    pub(super) fn call<T>(
        &mut self,
        policy: &Policy,
        call: impl FnOnce(&mut Instance) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let Some(slot) = self.running.get_mut(policy.position) else {
            return Err(policy.failure("it is not loaded"));
        };
        let instance = match slot {
            Some(instance) => instance,
            None => slot.insert(start(&self.engine, policy)?),
        };
        let answer = call(instance);
        if answer.is_err() {
            *slot = None;
        }
        answer
    }
}

/// The policy accepted its settings when the engine was made. If it refuses them now, that is its
/// failure and not the user's mistake.
fn start(engine: &Engine, policy: &Policy) -> Result<Instance, Failure> {
    match policy.start(engine.sandbox()) {
        Ok(instance) => Ok(instance),
        Err(Error::Failure(failure)) => Err(failure),
        Err(other) => {
            Err(policy.failure(format!("it refused settings that it had accepted: {other}")))
        }
    }
}
