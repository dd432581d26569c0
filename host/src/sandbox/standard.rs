//! The standard policies, as `build.rs` compiled them.

use std::sync::OnceLock;

use wasmtime::component::InstancePre;

use super::embedded::{self, Aligned};
use super::imports::Host;
use super::{Role, Runtime};
use crate::Failure;

pub(crate) struct Standard {
    pub name: &'static str,
    /// Listed here so that a policy is loaded only when one of its roles is needed.
    pub roles: &'static [Role],
    compiled: &'static Aligned<[u8]>,
    linked: OnceLock<Result<InstancePre<Host>, Failure>>,
}

impl Standard {
    pub(super) fn linked(&self, runtime: &Runtime) -> Result<&InstancePre<Host>, Failure> {
        let link = || {
            embedded::load(&runtime.engine, self.compiled)
                .and_then(|component| runtime.linker.instantiate_pre(&component))
                .map_err(|error| {
                    Failure::new(self.name, format!("it could not be loaded: {error:#}"))
                })
        };
        self.linked.get_or_init(link).as_ref().map_err(Failure::clone)
    }
}

macro_rules! standard {
    ($name:literal: $($role:ident),+) => {
        Standard {
            name: $name,
            roles: &[$(Role::$role),+],
            compiled: &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".cwasm"))),
            linked: OnceLock::new(),
        }
    };
}

/// In the order that they run.
pub(crate) static STANDARD: [Standard; 4] = [
    standard!("devices": Describe, Name),
    standard!("require": Decide),
    standard!("marks": Mark),
    standard!("partition": Plan),
];
