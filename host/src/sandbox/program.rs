//! A policy's code, from which any number of instances can be started.

use std::path::Path;
use std::sync::Arc;

use wasmtime::component::InstancePre;

use super::compile::{self, Wasm};
use super::imports::Host;
use super::{Limits, Role, Sandbox, StandardPolicy};
use crate::error::Failure;

pub struct Program {
    /// What messages call it.
    pub name: Arc<str>,
    pub roles: Vec<Role>,
    pub(super) limits: Limits,
    code: Code,
}

enum Code {
    /// It is loaded at its first use.
    Standard(StandardPolicy),
    Plugin(InstancePre<Host>),
}

impl Program {
    pub fn standard(policy: StandardPolicy) -> Self {
        Self {
            name: policy.name().into(),
            roles: policy.roles().into(),
            limits: Limits::STANDARD,
            code: Code::Standard(policy),
        }
    }

    /// Compiles a plugin, or takes its machine code from the `cache` folder. The error says why it
    /// is refused.
    pub fn plugin(
        sandbox: &Sandbox,
        name: &str,
        wasm: &Wasm<'_>,
        limits: Limits,
        cache: Option<&Path>,
    ) -> Result<Self, String> {
        match compile::plugin(sandbox.runtime, wasm, cache) {
            Ok((linked, roles)) => {
                Ok(Self { name: name.into(), roles, limits, code: Code::Plugin(linked) })
            }
            Err(error) => Err(format!("{error:#}")),
        }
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
