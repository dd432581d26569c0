//! From a plugin's Wasm to code that can be instantiated.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use sha2::{Digest, Sha256};
use wasmtime::component::{Component, InstancePre};
use wasmtime::{Engine, OptLevel, Result, ensure, format_err};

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
    let component = component(&runtime.engine, wasm.bytes, &wasm.sha256, cache)?;
    let exports = |name: &str| {
        component.get_export_index(None, format!("{PACKAGE}{name}@{VERSION}")).is_some()
    };
    let roles: Vec<_> = Role::ALL.into_iter().filter(|role| exports(role.name())).collect();
    ensure!(
        exports("plugin") && !roles.is_empty(),
        "it must export {PACKAGE}plugin and at least one role"
    );
    Ok((runtime.linker.instantiate_pre(&component)?, roles))
}

#[expect(unsafe_code, reason = "loading machine code")]
fn component(
    engine: &Engine,
    wasm: &[u8],
    sha256: &str,
    cache: Option<&Path>,
) -> Result<Component> {
    // SAFETY: the code is what wasmtime compiled: just now, or in an earlier run of this user's, as
    // the cache has checked.
    let load = |code: &[u8]| unsafe { Component::deserialize(engine, code) };
    let mut host = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), engine.precompile_compatibility_hash()).hash(&mut host);
    let key = format!("{sha256}-{:016x}", host.finish());
    if let Some(component) = cache.and_then(|folder| load(&cache::fetch(folder, &key)?).ok()) {
        return Ok(component);
    }
    screen::check(wasm)?;
    // With fuel on, the optimiser is what takes cubic time over nested loops.
    let compiler = Engine::new(
        settings::config(env!("HWPOLICY_TARGET"))?.cranelift_opt_level(OptLevel::None),
    )?;
    let code = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        compiler.precompile_component(wasm)
    }))
    .map_err(|_| format_err!("it crashed the compiler"))??;
    if let Some(folder) = cache {
        cache::store(folder, &key, &code).ok();
    }
    load(&code)
}
