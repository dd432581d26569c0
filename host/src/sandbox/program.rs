//! A policy's code, from which any number of instances can be started.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use wasmtime::component::InstancePre;

use super::compile::{CompileLimits, Compiled, Compiler, Wasm};
use super::imports::Host;
use super::{Limits, Role, Sandbox, StandardPolicy, interface, wasi};
use crate::error::Failure;

#[derive(Clone)]
pub struct Program {
    /// What messages call it.
    pub name: Arc<str>,
    pub roles: Vec<Role>,
    pub limits: Limits,
    pub usage: Arc<Usage>,
    /// The version of the WIT that a plugin was built for.
    pub interface: String,
    /// Why the next run will have to compile a plugin again, if it will.
    pub cache_error: Option<String>,
    code: Code,
}

#[derive(Clone)]
enum Code {
    /// It is loaded at its first use.
    Standard(StandardPolicy),
    Plugin(InstancePre<Host>),
}

/// The most that any one call into a program has used.
#[derive(Default)]
pub struct Usage {
    fuel: AtomicU64,
    memory_bytes: AtomicU64,
}

impl Usage {
    pub(super) fn record(&self, fuel: u64, memory_bytes: u64) {
        self.fuel.fetch_max(fuel, Ordering::Relaxed);
        self.memory_bytes.fetch_max(memory_bytes, Ordering::Relaxed);
    }

    pub fn fuel(&self) -> u64 {
        self.fuel.load(Ordering::Relaxed)
    }

    /// Rounded up.
    pub fn memory_mib(&self) -> u64 {
        self.memory_bytes.load(Ordering::Relaxed).div_ceil(1 << 20)
    }
}

impl Program {
    pub fn standard(policy: StandardPolicy) -> Self {
        Self {
            name: policy.name().into(),
            roles: policy.roles().into(),
            limits: Limits::STANDARD,
            usage: Arc::default(),
            interface: String::new(),
            cache_error: None,
            code: Code::Standard(policy),
        }
    }

    /// Compiles a plugin, or takes its machine code from the cache. The error says why it is refused.
    pub fn plugin(
        sandbox: &Sandbox,
        compiler: &mut Compiler,
        name: &str,
        wasm: &Wasm<'_>,
        limits: Limits,
        compile_limits: Option<CompileLimits>,
    ) -> Result<Self, String> {
        let runtime = sandbox.runtime;
        let mut load = || -> wasmtime::Result<Self> {
            let Compiled { component, cache_error } =
                compiler.compile(&runtime.engine, name, wasm, compile_limits)?;
            let exported = interface::exported(&component)?;
            let mut linker = runtime.linker.clone();
            wasi::add_stubs(linker.allow_shadowing(true), &component)?;
            Ok(Self {
                name: name.into(),
                roles: exported.roles,
                limits,
                usage: Arc::default(),
                interface: exported.version,
                cache_error,
                code: Code::Plugin(linker.instantiate_pre(&component)?),
            })
        };
        load().map_err(|error| format!("{error:#}"))
    }

    pub fn is_plugin(&self) -> bool {
        matches!(self.code, Code::Plugin(_))
    }

    pub(super) fn linked(&self, sandbox: &Sandbox) -> Result<&InstancePre<Host>, Failure> {
        match &self.code {
            Code::Standard(policy) => policy.linked(sandbox.runtime),
            Code::Plugin(linked) => Ok(linked),
        }
    }
}
