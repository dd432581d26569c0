//! Runs policies under limits. A guest that traps fails its own call and nothing else.
//!
//! A [`Program`] is a policy's code, and an [`Instance`] is that code running, with one method for
//! each function of the WIT. Those methods take and give the plain types in [`requests`] and
//! [`answers`], so wasmtime and the generated bindings stay inside this module.

pub(crate) mod answers;
mod calls;
mod compile;
mod convert;
mod embedded;
mod failure;
mod imports;
mod instance;
mod interface;
mod program;
pub(crate) mod requests;
mod role;
mod screen;
mod settings;
mod standard;
mod wasi;
mod wit;
mod world;

use std::sync::{Arc, Mutex, OnceLock};

use wasmtime::component::{HasSelf, Linker};

pub(crate) use compile::{CompileLimits, Compiler, Wasm, answer_parent};
pub use compile::{Compiling, OnProgress};
pub use imports::LogLine;
pub(crate) use instance::{Instance, Limits};
pub(crate) use program::Program;
pub(crate) use role::Role;
pub use standard::StandardPolicy;
pub(crate) use world::{Remark, World};

use crate::error::Failure;
use crate::sync::lock;
use crate::text;

/// Wasmtime allows one owner for each address of code, and the embedded policies have one address.
/// So all the engines of a process share one runtime. It holds no configuration and no machine.
static RUNTIME: OnceLock<wasmtime::Result<Runtime>> = OnceLock::new();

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
        match RUNTIME.get_or_init(Runtime::new) {
            Ok(runtime) => Ok(Self { runtime, logs: Arc::default() }),
            Err(error) => Err(Failure::new("sandbox", format!("{error:#}"))),
        }
    }

    /// Adds a warning of hwpolicy's own to the policies' logs.
    pub fn warn(&self, message: &str) {
        let message = text::shortened(message, 1000);
        LogLine { policy: String::new(), is_warning: true, message }.add_to(&self.logs);
    }

    pub fn take_logs(&self) -> Vec<LogLine> {
        std::mem::take(&mut lock(&self.logs))
    }
}
