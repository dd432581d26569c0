//! Loads the machine code that `build.rs` put in this binary.
//!
//! Copying it costs a third of a short run, so on x86-64 Linux it runs where it lies. There it is
//! part of the binary's own code, and so works even in a process that may not make memory executable.
//! Elsewhere, making code executable also takes cache maintenance, which is best left to wasmtime.

#![expect(unsafe_code, reason = "loading machine code")]

use std::sync::Arc;

use wasmtime::component::Component;
use wasmtime::{Config, CustomCodeMemory, Engine, Error, Result};

use super::StandardPolicy;
use crate::sys;

/// Bytes that start at a page.
#[repr(C, align(4096))]
pub struct Aligned<T: ?Sized>(pub T);

const RUNS_IN_PLACE: bool = sys::IS_LINUX && cfg!(target_arch = "x86_64");

pub fn load(engine: &Engine, code: &'static Aligned<[u8]>) -> Result<Component> {
    // SAFETY: the bytes are what `build.rs` got from this version of wasmtime. They are read-only,
    // and live as long as the process.
    let loaded = unsafe {
        if RUNS_IN_PLACE {
            Component::deserialize_raw(engine, (&code.0).into())
        } else {
            Component::deserialize(engine, &code.0)
        }
    };
    loaded.map_err(explain_denial)
}

/// Adds the likely cause to an error of loading machine code, if the system forbade that.
pub fn explain_denial(error: Error) -> Error {
    if !error.chain().any(sys::is_permission_denied) {
        return error;
    }
    error.context(
        "this process may not make memory executable, which running it needs; \
         turn off systemd's MemoryDenyWriteExecute, or allow SELinux's execmem",
    )
}

/// Lets an engine run code in memory that it does not own.
pub fn allow(config: &mut Config) {
    if RUNS_IN_PLACE {
        config.with_custom_code_memory(Some(Arc::new(Publisher)));
    }
}

struct Publisher;

impl CustomCodeMemory for Publisher {
    fn required_alignment(&self) -> usize {
        4096
    }

    fn publish_executable(&self, start: *const u8, length: usize) -> Result<()> {
        if StandardPolicy::ALL.iter().any(|policy| policy.code().as_ptr_range().contains(&start)) {
            return Ok(());
        }
        // SAFETY: wasmtime gives whole pages of code, which nothing writes to any more.
        Ok(unsafe { sys::make_executable(start, length) }?)
    }

    /// Does nothing. Another engine may still be running the embedded code, and a plugin's code is
    /// unmapped straight after this.
    fn unpublish_executable(&self, _: *const u8, _: usize) -> Result<()> {
        Ok(())
    }
}
