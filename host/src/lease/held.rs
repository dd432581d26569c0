//! Devices that are held, and how a command is confined to them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use serde::Serialize;
use tempfile::TempPath;

use super::queue::Locks;
use crate::error::Mistake;
use crate::machine::Machine;

/// Some devices, which are the holder's alone until this is dropped.
#[derive(Debug)]
pub struct Lease {
    locks: Locks,
    env: BTreeMap<String, OsString>,
    /// The file is removed when this is dropped.
    snapshot: Option<TempPath>,
}

impl Lease {
    pub(super) fn new(machine: &Machine, locks: Locks) -> Result<Self, Mistake> {
        let mut lease = Self { locks, env: BTreeMap::new(), snapshot: None };
        for (variable, value) in machine.mask(lease.devices())? {
            lease.set(variable, value);
        }
        // A command that inherits this variable will not probe, and so would never see the mask.
        if std::env::var_os("HWPOLICY_MACHINE").is_some_and(|name| !name.is_empty()) {
            let snapshot =
                write_snapshot(&showing(machine, lease.devices())?).map_err(|error| {
                    Mistake::new(format!("cannot write a snapshot of the leased devices: {error}"))
                })?;
            lease.set("HWPOLICY_MACHINE", &snapshot);
            lease.snapshot = Some(snapshot);
        }
        Ok(lease)
    }

    /// Their indices. There are none only if no device could be offered to the test.
    pub fn devices(&self) -> &[u32] {
        &self.locks.devices
    }

    /// Which group of a shared device it is, from 0. `None` for whole devices.
    pub fn share(&self) -> Option<u32> {
        self.locks.share
    }

    /// The variables that show a command only these devices.
    pub fn env(&self) -> &BTreeMap<String, OsString> {
        &self.env
    }

    /// Gives a command those variables. It also takes `HWPOLICY_EXPECT` away, since that describes
    /// the whole runner and the command sees only a part.
    pub fn confine<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.envs(&self.env).env_remove("HWPOLICY_EXPECT")
    }

    /// The temporary snapshot that replaces this process's `HWPOLICY_MACHINE` for the command, if
    /// that is set. It lasts as long as the lease.
    pub fn snapshot(&self) -> Option<&Path> {
        self.snapshot.as_deref()
    }

    /// The locked files, for a caller that passes the lease on to another process. They are closed
    /// on `exec`.
    pub fn locked_files(&self) -> impl Iterator<Item = &File> {
        self.locks.files()
    }

    pub(super) fn set(&mut self, variable: impl Into<String>, value: impl Into<OsString>) {
        self.env.insert(variable.into(), value.into());
    }
}

/// Every device of a pool, held until this is dropped by a program that shares them out itself.
/// It serialises as the JSON of `hwpolicy leases --hold`.
#[derive(Debug, Serialize)]
pub struct Hold {
    /// In the order of their indices.
    pub devices: Vec<HeldDevice>,
    #[serde(skip)]
    pub(super) _locks: Locks,
}

/// One device of a [`Hold`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HeldDevice {
    /// Its position in the machine.
    pub index: u32,
    /// The value of `HWPOLICY_LEASE` for a process that is given it, so that the process can take
    /// leases within this one.
    pub lease: String,
}

/// The machine as a command that has these devices will see it.
pub(super) fn showing(machine: &Machine, devices: &[u32]) -> Result<Machine, Mistake> {
    let mut shown = machine.clone();
    shown.env.extend(machine.mask(devices)?);
    Ok(shown)
}

fn write_snapshot(machine: &Machine) -> io::Result<TempPath> {
    let mut file = tempfile::Builder::new().prefix("hwpolicy-").suffix(".json").tempfile()?;
    file.write_all(&serde_json::to_vec(machine)?)?;
    Ok(file.into_temp_path())
}
