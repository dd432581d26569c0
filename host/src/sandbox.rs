//! Runs policies under limits. No wasmtime type leaves this module, and no guest's failure the call.

mod embedded;
mod imports;
mod instance;
mod policy;
mod settings;
mod standard;
pub(crate) mod wit;
mod world;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wasmtime::component::{HasSelf, Linker};

pub use imports::LogLine;
pub(crate) use instance::{Instance, Limits};
pub(crate) use policy::{Policy, Role};
pub(crate) use standard::STANDARD;
pub(crate) use world::World;

use crate::Failure;

/// What all of an engine's policies share.
pub(crate) struct Sandbox {
    engine: wasmtime::Engine,
    linker: Linker<imports::Host>,
    logs: Arc<Mutex<Vec<LogLine>>>,
}

impl Sandbox {
    pub fn new() -> Result<Self, Failure> {
        let build = || {
            let mut config = settings::config(env!("HWPOLICY_TARGET"))?;
            embedded::allow(&mut config);
            let engine = wasmtime::Engine::new(&config)?;
            let mut linker = Linker::new(&engine);
            wit::All::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
            wasmtime::Result::<_>::Ok(Self { engine, linker, logs: Arc::default() })
        };
        build().map_err(|error| Failure::new("sandbox", format!("{error:#}")))
    }

    pub fn take_logs(&self) -> Vec<LogLine> {
        std::mem::take(&mut lock(&self.logs))
    }
}

/// Every lock here guards state that is whole between statements, so a panic elsewhere cannot spoil it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
