//! From a plugin's Wasm to code that can be instantiated.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use sha2::{Digest, Sha256};
use wasmtime::component::{Component, InstancePre};
use wasmtime::{Engine, OptLevel, Result, bail, ensure};

use super::embedded::explain_denial;
use super::imports::Host;
use super::screen::{self, PACKAGE, VERSION};
use super::{Role, Runtime, settings};
use crate::sys::cache;

/// A plugin's bytes, with the digest by which it is pinned and cached.
pub struct Wasm<'a> {
    bytes: &'a [u8],
    sha256: String,
}

impl<'a> Wasm<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, sha256: format!("{:x}", Sha256::digest(bytes)) }
    }

    /// In hex.
    pub fn sha256(&self) -> &str {
        &self.sha256
    }
}

/// The plugin's code, and the roles that it exports.
pub(super) fn plugin(
    runtime: &Runtime,
    wasm: &Wasm<'_>,
    cache: Option<&Path>,
) -> Result<(InstancePre<Host>, Vec<Role>)> {
    let component = component(&runtime.engine, wasm, cache)?;
    let mut roles = Role::ALL.to_vec();
    roles.retain(|role| exports(&component, role.name()));
    ensure!(
        exports(&component, "plugin") && !roles.is_empty(),
        "it must export {PACKAGE}plugin and at least one role"
    );
    Ok((runtime.linker.instantiate_pre(&component)?, roles))
}

fn exports(component: &Component, interface: &str) -> bool {
    component.get_export_index(None, format!("{PACKAGE}{interface}@{VERSION}")).is_some()
}

/// Takes the machine code from the cache, or else compiles it and stores it there.
#[expect(unsafe_code, reason = "loading machine code")]
fn component(engine: &Engine, wasm: &Wasm<'_>, cache: Option<&Path>) -> Result<Component> {
    let key = cache_key(engine, wasm);
    if let Some(folder) = cache
        && let Some(code) = cache::fetch(folder, &key)
    {
        // SAFETY: the cache has checked that only an earlier run of this user's can have written it.
        if let Ok(component) = unsafe { Component::deserialize(engine, &code) } {
            return Ok(component);
        }
    }
    let code = machine_code(wasm.bytes)?;
    if let Some(folder) = cache {
        // If this fails, the next run compiles again.
        cache::store(folder, &key, &code).ok();
    }
    // SAFETY: wasmtime has just compiled it.
    unsafe { Component::deserialize(engine, &code) }.map_err(explain_denial)
}

/// It differs for another plugin, another hwpolicy, or other settings of wasmtime.
fn cache_key(engine: &Engine, wasm: &Wasm<'_>) -> String {
    let mut host = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), engine.precompile_compatibility_hash()).hash(&mut host);
    format!("{}-{:016x}", wasm.sha256, host.finish())
}

fn machine_code(wasm: &[u8]) -> Result<Vec<u8>> {
    screen::check(wasm)?;
    let mut config = settings::config(env!("HWPOLICY_TARGET"))?;
    // With fuel on, the optimiser takes cubic time over nested loops.
    config.cranelift_opt_level(OptLevel::None);
    let compiler = Engine::new(&config)?;
    match panic::catch_unwind(AssertUnwindSafe(|| compiler.precompile_component(wasm))) {
        Ok(compiled) => compiled,
        Err(_) => bail!("it crashed the compiler"),
    }
}
