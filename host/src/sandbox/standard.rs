//! The standard policies, as `build.rs` compiled them.

use super::Role;
use super::embedded::Aligned;

pub(crate) struct Standard {
    pub name: &'static str,
    /// Listed here so that a policy is loaded only when one of its roles is needed.
    pub roles: &'static [Role],
    pub(super) compiled: &'static Aligned<[u8]>,
}

macro_rules! standard {
    ($name:literal: $($role:ident),+) => {
        Standard {
            name: $name,
            roles: &[$(Role::$role),+],
            compiled: &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".cwasm"))),
        }
    };
}

/// In the order that they run.
pub(crate) static STANDARD: &[Standard] = &[
    standard!("devices": Describe, Name),
    standard!("require": Decide),
    standard!("marks": Mark),
    standard!("partition": Plan),
];
