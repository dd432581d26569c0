//! From a plugin's Wasm to code that can be instantiated.

mod child;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
use wasmtime::component::Component;
use wasmtime::{Engine, OptLevel, Result, bail};

pub(crate) use child::{CompileLimits, answer_parent};
pub use child::{Compiling, OnProgress};

use super::embedded::explain_denial;
use super::screen::{self, Cost};
use super::{interface, settings};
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

    /// Whether it can be compiled only with [`CompileLimits`] of its own.
    pub fn needs_compile_limits(&self) -> bool {
        matches!(screen::cost(self.bytes), Ok(Cost::High(_)))
    }
}

/// Compiles the plugins of one configuration, one at a time.
pub(crate) struct Compiler {
    /// The folder that keeps machine code between runs.
    pub cache: Option<PathBuf>,
    /// The executable that compiles in a child process. `None` is the usual `hwpolicy`.
    pub helper: Option<PathBuf>,
    pub on_progress: Option<OnProgress>,
    /// How long all the children may take together, by the clock.
    pub allowance: Duration,
    /// How much of that they have taken.
    pub spent: Duration,
}

pub(super) struct Compiled {
    pub component: Component,
    /// Why the next run will have to compile it again, if it will.
    pub cache_error: Option<String>,
}

impl Compiler {
    /// Takes the machine code from the cache, or else compiles it and stores it there.
    ///
    /// With `limits` a child process compiles it. Without, it has to pass the screen.
    pub(super) fn compile(
        &mut self,
        engine: &Engine,
        name: &str,
        wasm: &Wasm<'_>,
        limits: Option<CompileLimits>,
    ) -> Result<Compiled> {
        let key = cache_key(engine, wasm, limits.is_some());
        if let Some(cached) = self.cached(engine, &key) {
            return Ok(cached);
        }
        interface::check(wasm.bytes)?;
        let limits = match limits {
            Some(limits) => Some(limits),
            None => limits_by_screen(wasm)?,
        };
        let Some(limits) = limits else {
            return self.store(engine, &key, &machine_code(wasm.bytes)?);
        };

        // The workers of one test run start together. One compiles, and the others wait for it.
        let progress = child::Progress::new(name, self.on_progress);
        let _turn = match &self.cache {
            Some(folder) => cache::take_turn(folder, self.time_left(), || progress.tick()),
            None => None,
        };
        if let Some(cached) = self.cached(engine, &key) {
            return Ok(cached);
        }
        let started = Instant::now();
        let code = child::compile(self, wasm.bytes, limits, &progress);
        self.spent += started.elapsed();
        self.store(engine, &key, &code?)
    }

    fn time_left(&self) -> Duration {
        self.allowance.saturating_sub(self.spent)
    }

    #[expect(unsafe_code, reason = "loading machine code")]
    fn cached(&self, engine: &Engine, key: &str) -> Option<Compiled> {
        let code = cache::fetch(self.cache.as_ref()?, key)?;
        // SAFETY: the cache has checked that only an earlier run of this user's can have written it.
        let component = unsafe { Component::deserialize(engine, &code) }.ok()?;
        Some(Compiled { component, cache_error: None })
    }

    #[expect(unsafe_code, reason = "loading machine code")]
    fn store(&self, engine: &Engine, key: &str, code: &[u8]) -> Result<Compiled> {
        let cache_error = match &self.cache {
            Some(folder) => match cache::store(folder, key, code) {
                Ok(()) => None,
                Err(error) => Some(format!("cannot use {}: {error}", folder.display())),
            },
            None => Some("there is no cache folder; set HWPOLICY_CACHE_DIR".into()),
        };
        // SAFETY: wasmtime has just compiled it, here or in our own helper.
        let component = unsafe { Component::deserialize(engine, code) }.map_err(explain_denial)?;
        Ok(Compiled { component, cache_error })
    }
}

/// `None` for a plugin that is cheap enough to compile in this process.
fn limits_by_screen(wasm: &Wasm<'_>) -> Result<Option<CompileLimits>> {
    match screen::cost(wasm.bytes)? {
        Cost::Low => Ok(None),
        Cost::Unknown => Ok(Some(CompileLimits::WITHOUT_ENTRY)),
        Cost::High(cause) => bail!("it is too costly to compile: {cause}; {}", child::ADD_LIMITS),
    }
}

/// It differs for another plugin, another hwpolicy, or other settings of wasmtime. It also differs
/// with `has_limits`, so that a full cache never lets a plugin pass that an empty one would refuse.
fn cache_key(engine: &Engine, wasm: &Wasm<'_>, has_limits: bool) -> String {
    let mut host = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), engine.precompile_compatibility_hash(), has_limits).hash(&mut host);
    format!("{}-{:016x}", wasm.sha256, host.finish())
}

fn machine_code(wasm: &[u8]) -> Result<Vec<u8>> {
    let mut config = settings::config(env!("HWPOLICY_TARGET"))?;
    // With fuel on, the optimiser takes cubic time over nested loops.
    config.cranelift_opt_level(OptLevel::None);
    let compiler = Engine::new(&config)?;
    match panic::catch_unwind(AssertUnwindSafe(|| compiler.precompile_component(wasm))) {
        Ok(compiled) => compiled,
        Err(_) => bail!("it crashed the compiler"),
    }
}
