//! Devices that are held, and how a command is confined to them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use tempfile::TempPath;

use super::board::{self, Board};
use super::locks::Locks;
use super::names::Nesting;
use super::notice::held_names;
use super::offer::Judged;
use super::parent::{ID_VARIABLE, LEASE_VARIABLE};
use super::pool::Pool;
use super::queue::Waiter;
use crate::error::{Error, Mistake};
use crate::machine::Machine;
use crate::sys;

/// Some devices, which are the holder's alone until this is dropped.
#[derive(Debug)]
pub struct Lease {
    locks: Locks,
    /// The visibility variables among `env`.
    mask: BTreeMap<String, String>,
    env: BTreeMap<String, OsString>,
    /// The file is removed when this is dropped.
    snapshot: Option<TempPath>,
}

impl Lease {
    /// With the variables that show a command these devices of the machine.
    pub(super) fn new(pool: &Pool, machine: &Machine, locks: Locks) -> Result<Self, Mistake> {
        let mask = machine.mask_in(pool.mask_style, &locks.devices)?;
        let mut env = pool.passed_on.clone();
        env.extend(mask.iter().map(|(variable, value)| (variable.clone(), value.into())));
        let mut lease = Self { locks, mask, env, snapshot: None };
        // A command that inherits this variable will not probe, and so would never see the mask.
        if sys::variable("HWPOLICY_MACHINE").is_some() {
            let snapshot = write_snapshot(&lease.as_shown(machine)).map_err(|error| {
                Mistake::new(format!("cannot write a snapshot of the leased devices: {error}"))
            })?;
            lease.set("HWPOLICY_MACHINE", &snapshot);
            lease.snapshot = Some(snapshot);
        }
        Ok(lease)
    }

    /// Also with the variables by which the command can take leases inside this one.
    pub(super) fn granted(waiter: &Waiter, locks: Locks) -> Result<Self, Error> {
        let Waiter { pool, request, outlook, .. } = waiter;
        let mut lease = Self::new(pool, outlook.judge.machine(), locks)?;
        lease.set(LEASE_VARIABLE, outlook.names.variable(lease.devices(), lease.share()));
        lease.set(ID_VARIABLE, waiter.ids(lease.share()));
        if !board::is_found_by_default(&pool.folder)
            && let Ok(folder) = std::path::absolute(&pool.folder)
        {
            lease.set(board::FOLDER_VARIABLE, folder);
        }

        let mut share = outlook.share.clone().unwrap_or_default();
        if let (Some(group), Some(groups)) = (lease.share(), request.shares) {
            share = share.divided(group, groups);
        }
        if let &[device] = lease.devices()
            && !share.is_whole()
        {
            // A group's variables count visible devices, so it is planned as the command will see it.
            let shown = outlook.judge.altered(lease.as_shown(outlook.judge.machine()))?;
            for (variable, value) in share.group(&shown, &request.test, device)?.env {
                lease.set(variable, value);
            }
            for (variable, value) in share.variables() {
                lease.set(variable, value);
            }
        }
        if let Judged::Offered(offer) = &outlook.actual {
            offer.log_grant(lease.devices());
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

    /// Frees the devices at once. Dropping the lease does so only when every process that has
    /// inherited its files has closed them, as a forked child does at `exec`.
    pub fn release(self) {
        self.locks.unlock();
    }

    /// Whether a lease that was taken inside this one is still held. Until it ends, no request of
    /// this release is given its devices.
    pub fn has_nested(&self) -> bool {
        let Some(folder) = self.locks.notice.as_ref().and_then(|notice| notice.path.parent())
        else {
            return false;
        };
        let notices = Board::open(folder).and_then(|board| board.notices()).unwrap_or_default();
        let inside = Some(Nesting::Inside(self.share()));
        held_names(&notices)
            .any(|inner| self.locks.file_names.iter().any(|own| Nesting::of(inner, own) == inside))
    }

    /// The machine as the command will see it.
    fn as_shown(&self, machine: &Machine) -> Machine {
        let mut shown = machine.clone();
        shown.env.extend(self.mask.clone());
        shown
    }

    fn set(&mut self, variable: impl Into<String>, value: impl Into<OsString>) {
        self.env.insert(variable.into(), value.into());
    }
}

fn write_snapshot(machine: &Machine) -> io::Result<TempPath> {
    let mut file = tempfile::Builder::new().prefix("hwpolicy-").suffix(".json").tempfile()?;
    file.write_all(&serde_json::to_vec(machine)?)?;
    Ok(file.into_temp_path())
}
