//! A running policy, and the bounds on each call into it.

use std::sync::Arc;

use wasmtime::component::InstancePre;
use wasmtime::{Store, Trap, bail};

use super::answers::{About, Reply};
use super::convert::{self, to_wit};
use super::imports::{Host, Overuse};
use super::requests::Pairs;
use super::{Program, Role, Sandbox, World, wit};
use crate::error::{Exhausted, Failure};

/// The bounds on one policy. A call that passes one fails whole, since half an answer would look valid.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// For one call, before [`scaled`]. An instruction costs about one unit.
    pub fuel: u64,
    /// Fuel does not cover the host's work, so one call may fetch only this many values, before
    /// [`scaled`].
    pub fetches: u64,
    pub memory_mib: u64,
    /// For one call's answer.
    pub result_mib: u64,
}

impl Limits {
    /// Enough for the largest inputs that docs/cli.md allows. Those limits are what bounds the work
    /// of a standard policy, and these only guard against a bug of ours.
    pub const STANDARD: Self =
        Self { fuel: 20_000_000_000, fetches: 1 << 24, memory_mib: 256, result_mib: 64 };
    /// An endless loop ends within about a second.
    pub const PLUGIN: Self =
        Self { fuel: 100_000_000, fetches: 1 << 20, memory_mib: 64, result_mib: 4 };
    /// The most that a configuration may allow.
    pub const MOST: Self =
        Self { fuel: 1_000_000_000, memory_mib: 256, result_mib: 16, ..Self::PLUGIN };
}

pub(crate) struct Instance {
    /// What `configure` answered.
    pub about: About,
    store: Store<Host>,
    exports: Exports,
}

/// Declares `Exports`, with a field and an accessor for each role.
macro_rules! exports {
    ($($role:ident: $variant:ident),+) => {
        /// The functions of each role that the policy has.
        pub(super) struct Exports {
            $($role: Option<wit::$role::Guest>,)+
        }

        impl Exports {
            fn load(
                roles: &[Role],
                linked: &InstancePre<Host>,
                store: &mut Store<Host>,
                instance: &wasmtime::component::Instance,
            ) -> wasmtime::Result<Self> {
                let mut exports = Self { $($role: None,)+ };
                $(if roles.contains(&Role::$variant) {
                    let indices = wit::$role::GuestIndices::new(linked)?;
                    exports.$role = Some(indices.load(&mut *store, instance)?);
                })+
                Ok(exports)
            }

            $(pub fn $role(&self) -> wasmtime::Result<&wit::$role::Guest> {
                match &self.$role {
                    Some(functions) => Ok(functions),
                    None => bail!("it has no `{}` role", stringify!($role)),
                }
            })+
        }
    };
}

exports!(describe: Describe, admit: Admit, decide: Decide, name: Name, mark: Mark, plan: Plan);

impl Instance {
    /// Instantiates a program, and calls its `configure`, which may refuse the settings.
    pub fn start(
        sandbox: &Sandbox,
        program: &Program,
        settings: Pairs,
    ) -> Result<Reply<Self>, Failure> {
        let linked = program.linked(sandbox)?;
        let limits = program.limits;
        let host = Host::new(program.name.clone(), limits, sandbox.logs.clone());
        let mut store = Store::new(&sandbox.runtime.engine, host);
        store.limiter(|host| host);
        store.set_hostcall_fuel((limits.result_mib << 20).try_into().unwrap_or(usize::MAX));
        // Instantiation runs the guest's start code, so it is bounded like any call.
        let (exports, reply) = bounded(&mut store, None, |store| {
            let instance = linked.instantiate(&mut *store)?;
            let plugin = wit::plugin::GuestIndices::new(linked)?.load(&mut *store, &instance)?;
            let exports = Exports::load(&program.roles, linked, store, &instance)?;
            Ok((exports, plugin.call_configure(store, &to_wit::pairs(settings))?))
        })?;
        match reply {
            Ok(wit::plugin::About { name, version, handles, .. }) => {
                Ok(Ok(Self { about: About { name, version, handles }, store, exports }))
            }
            Err(problem) => Ok(Err(convert::problem(problem))),
        }
    }

    /// The name of its program.
    pub(super) fn policy(&self) -> &Arc<str> {
        &self.store.data().policy
    }

    /// Makes one call. The guest can read `world` until it ends.
    pub(super) fn call<T>(
        &mut self,
        world: Option<&Arc<World>>,
        call: impl FnOnce(&Exports, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Failure> {
        bounded(&mut self.store, world.cloned(), |store| call(&self.exports, store))
    }

    /// Like [`call`](Self::call), for a function that must give one answer for each of its `items`.
    pub(super) fn call_each<T>(
        &mut self,
        world: Option<&Arc<World>>,
        items: usize,
        call: impl FnOnce(&Exports, &mut Store<Host>) -> wasmtime::Result<Vec<T>>,
    ) -> Result<Vec<T>, Failure> {
        self.call(world, |exports, store| {
            let answers = call(exports, store)?;
            wasmtime::ensure!(
                answers.len() == items,
                "it gave {} answers to {items} requests",
                answers.len()
            );
            Ok(answers)
        })
    }
}

/// Makes one call into a guest, with fresh fuel and fresh allowances for what it may ask of the host.
fn bounded<T>(
    store: &mut Store<Host>,
    world: Option<Arc<World>>,
    call: impl FnOnce(&mut Store<Host>) -> wasmtime::Result<T>,
) -> Result<T, Failure> {
    let fuel = scaled(store.data().limits.fuel, world.as_deref());
    store.data_mut().begin_call(world);
    let answer = store.set_fuel(fuel).and_then(|()| call(store));
    let host = store.data_mut();
    host.world = None;
    answer.map_err(|error| explain(&error, host, fuel))
}

/// An allowance for one call, with 0.2% more for each subject of the machine.
///
/// It never grows with the number of requests in the call. If it did, a costly request would be
/// answered among cheap ones, and fail alone.
pub(super) fn scaled(allowance: u64, world: Option<&World>) -> u64 {
    let subjects = world.map_or(1, |world| world.subjects.len());
    allowance + allowance / 500 * subjects as u64
}

/// Says why a call that had this much fuel failed.
fn explain(error: &wasmtime::Error, host: &mut Host, fuel: u64) -> Failure {
    let panic_message = host.panic.take();
    let trap = error.downcast_ref::<Trap>();
    if trap == Some(&Trap::OutOfFuel) {
        let cause =
            format!("it used all its {fuel} fuel; look for an endless loop, or raise the limit");
        return Failure::new(&host.policy, cause).for_lack_of(Exhausted::Fuel);
    }
    if let Some(overuse) = error.downcast_ref::<Overuse>() {
        let exhausted = match overuse {
            Overuse::Fetches(_) | Overuse::Logs => Exhausted::Fuel,
            Overuse::Memory(_) => Exhausted::Memory,
        };
        return Failure::new(&host.policy, overuse.to_string()).for_lack_of(exhausted);
    }
    let cause = if trap == Some(&Trap::StackOverflow) {
        "it ran out of stack; look for endless recursion".into()
    } else if let Some(message) = panic_message {
        format!("it panicked: {message}")
    } else if let Some(trap) = trap {
        format!("it trapped: {}", trap.to_string().trim_start_matches("wasm trap: "))
    } else if is_oversized_answer(error) {
        format!("it sent more than its {} MiB of data", host.limits.result_mib)
    } else {
        format!("{error:#}")
    };
    Failure::new(&host.policy, cause)
}

/// Wasmtime keeps the type of this error private, so only its words tell.
fn is_oversized_answer(error: &wasmtime::Error) -> bool {
    error.root_cause().to_string().contains("fuel allocated for hostcalls")
}
