//! Runs policies under limits. No wasmtime type leaves this module, and no guest's failure the call.

mod compile;
mod embedded;
mod imports;
mod instance;
mod policy;
mod screen;
mod settings;
mod standard;
pub(crate) mod wit;
mod world;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use wasmtime::component::{HasSelf, Linker};

pub use imports::LogLine;
pub(crate) use instance::{Instance, Limits};
pub(crate) use policy::{Policy, Role};
pub(crate) use screen::VERSION as INTERFACE_VERSION;
pub(crate) use standard::STANDARD;
pub(crate) use world::World;

use crate::Failure;

/// Wasmtime allows one owner for each address of code, and the embedded policies have one address.
/// So a process has one runtime, which holds nothing of any caller's.
static RUNTIME: OnceLock<Result<Runtime, Failure>> = OnceLock::new();

struct Runtime {
    engine: wasmtime::Engine,
    linker: Linker<imports::Host>,
}

impl Runtime {
    fn new() -> wasmtime::Result<Self> {
        let mut config = settings::config(env!("HWPOLICY_TARGET"))?;
        embedded::allow(&mut config);
        let engine = wasmtime::Engine::new(&config)?;
        let mut linker = Linker::new(&engine);
        wit::All::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
        Ok(Self { engine, linker })
    }
}

/// What all of an engine's policies share.
pub(crate) struct Sandbox {
    runtime: &'static Runtime,
    logs: Arc<Mutex<Vec<LogLine>>>,
}

impl Sandbox {
    pub fn new() -> Result<Self, Failure> {
        let start =
            || Runtime::new().map_err(|error| Failure::new("sandbox", format!("{error:#}")));
        let runtime = RUNTIME.get_or_init(start).as_ref().map_err(Failure::clone)?;
        Ok(Self { runtime, logs: Arc::default() })
    }

    pub fn take_logs(&self) -> Vec<LogLine> {
        std::mem::take(&mut lock(&self.logs))
    }
}

/// Every lock here guards state that is whole between statements, so a panic elsewhere cannot spoil it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
