//! The standard policies, as `build.rs` compiled them.

use std::str::FromStr;
use std::sync::OnceLock;

use schemars::JsonSchema;
use wasmtime::component::InstancePre;

use super::embedded::{self, Aligned};
use super::imports::Host;
use super::{Role, Runtime};
use crate::error::{Failure, Mistake};
use crate::text;

/// A policy that comes with hwpolicy. A configuration can give it settings, switch it off or have a
/// plugin replace it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(rename = "standard", rename_all = "lowercase")]
#[non_exhaustive]
pub enum StandardPolicy {
    /// Knows models, architectures and features, and names devices.
    Devices,
    /// Judges requirements.
    Require,
    /// Gives tests their marks.
    Marks,
    /// Divides devices.
    Partition,
    /// Calls a device broken, or warns of it.
    Health,
}

struct Embedded {
    name: &'static str,
    /// Listed here so that a policy is loaded only when one of its roles is needed.
    roles: &'static [Role],
    compiled: &'static Aligned<[u8]>,
    linked: OnceLock<wasmtime::Result<InstancePre<Host>>>,
}

/// A reference to the one `Embedded` of the policy with this name.
macro_rules! embedded {
    ($name:literal: $($role:ident),+) => {{
        const BYTES: usize = include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".cwasm")).len();
        // Where the code runs in place, the linker puts it among the binary's own.
        #[cfg_attr(
            all(target_os = "linux", target_arch = "x86_64"),
            unsafe(link_section = ".text.hwpolicy"),
            expect(unsafe_code, reason = "the bytes are read-only, as in any other section")
        )]
        static COMPILED: Aligned<[u8; BYTES]> =
            Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".cwasm")));
        static EMBEDDED: Embedded = Embedded {
            name: $name,
            roles: &[$(Role::$role),+],
            compiled: &COMPILED,
            linked: OnceLock::new(),
        };
        &EMBEDDED
    }};
}

impl StandardPolicy {
    /// Every one, in the order that they run.
    pub const ALL: &[Self] =
        &[Self::Devices, Self::Health, Self::Require, Self::Marks, Self::Partition];

    /// Its name in a configuration file and in messages.
    pub fn name(self) -> &'static str {
        self.embedded().name
    }

    /// The name of every one.
    pub(crate) fn names() -> Vec<&'static str> {
        Self::ALL.iter().map(|policy| policy.name()).collect()
    }

    pub(crate) fn has_role(self, role: Role) -> bool {
        self.roles().contains(&role)
    }

    pub(super) fn roles(self) -> &'static [Role] {
        self.embedded().roles
    }

    /// Its machine code, as it lies in this binary.
    pub(super) fn code(self) -> &'static [u8] {
        &self.embedded().compiled.0
    }

    /// Loads its code, once for the process.
    pub(super) fn linked(self, runtime: &Runtime) -> Result<&'static InstancePre<Host>, Failure> {
        let Embedded { name, compiled, linked, .. } = self.embedded();
        let load = || {
            let component = embedded::load(&runtime.engine, compiled)?;
            runtime.linker.instantiate_pre(&component)
        };
        match linked.get_or_init(load) {
            Ok(linked) => Ok(linked),
            Err(error) => Err(Failure::new(name, format!("it could not be loaded: {error:#}"))),
        }
    }

    fn embedded(self) -> &'static Embedded {
        match self {
            Self::Devices => embedded!("devices": Describe, Name),
            Self::Health => embedded!("health": Describe),
            Self::Require => embedded!("require": Decide),
            Self::Marks => embedded!("marks": Mark),
            Self::Partition => embedded!("partition": Plan),
        }
    }
}

impl FromStr for StandardPolicy {
    type Err = Mistake;

    fn from_str(typed: &str) -> Result<Self, Mistake> {
        for &policy in Self::ALL {
            if policy.name().eq_ignore_ascii_case(typed) {
                return Ok(policy);
            }
        }
        Err(Mistake::new(text::unknown("standard policy", typed, &Self::names())))
    }
}
