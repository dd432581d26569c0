//! A running policy, and the bounds on each call into it.

use std::sync::Arc;

use wasmtime::component::InstancePre;
use wasmtime::{Store, bail};

use super::answers::{About, Reply};
use super::convert::{self, to_wit};
use super::failure::{explain, of_exception};
use super::imports::Host;
use super::requests::Pairs;
use super::{Program, Role, Sandbox, World, wit};
use crate::error::Failure;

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
        let (mut store, plugin, exports) = instantiate(sandbox, program)?;
        let settings = to_wit::pairs(settings);
        match bounded(&mut store, None, |store| plugin.call_configure(store, &settings))? {
            Ok(about) => Ok(Ok(Self { about: convert::about(about), store, exports })),
            Err(problem) => Ok(Err(convert::problem(problem))),
        }
    }

    /// Does all of [`start`](Self::start) that takes no settings.
    pub fn check(sandbox: &Sandbox, program: &Program) -> Result<(), Failure> {
        instantiate(sandbox, program).map(drop)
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

fn instantiate(
    sandbox: &Sandbox,
    program: &Program,
) -> Result<(Store<Host>, wit::plugin::Guest, Exports), Failure> {
    let linked = program.linked(sandbox)?;
    let mut store = Store::new(&sandbox.runtime.engine, Host::new(program, sandbox.logs.clone()));
    store.limiter(|host| host);
    store.set_hostcall_fuel((program.limits.result_mib << 20).try_into().unwrap_or(usize::MAX));
    // Instantiation runs the guest's start code, so it is bounded like any call.
    let (plugin, exports) = bounded(&mut store, None, |store| {
        let instance = linked.instantiate(&mut *store)?;
        let plugin = wit::plugin::GuestIndices::new(linked)?.load(&mut *store, &instance)?;
        Ok((plugin, Exports::load(&program.roles, linked, store, &instance)?))
    })?;
    Ok((store, plugin, exports))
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
    let fuel_used = fuel - store.get_fuel().unwrap_or(fuel);
    let host = store.data_mut();
    host.end_call(fuel_used);
    match host.exception.take() {
        Some(message) => Err(of_exception(&message, answer.err(), host, fuel)),
        None => answer.map_err(|error| explain(&error, host, fuel)),
    }
}

/// An allowance for one call, with 0.2% more for each subject of the machine.
///
/// It never grows with the number of requests in the call. If it did, a costly request would be
/// answered among cheap ones, and fail alone.
pub(super) fn scaled(allowance: u64, world: Option<&World>) -> u64 {
    let subjects = world.map_or(1, |world| world.subjects.len());
    allowance + allowance / 500 * subjects as u64
}
