//! Who holds and who awaits each device.

use schemars::JsonSchema;
use serde::Serialize;

use super::board::Board;
use super::names::Nesting;
use super::notice::Notice;
use super::pool::Pool;
use crate::error::Mistake;

/// One device's holders and waiters, oldest first. It serialises as a row of `hwpolicy leases`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Occupancy {
    /// The device's position in the machine.
    pub index: u32,
    /// There are several if the device is shared, or if leases are nested.
    pub holders: Vec<Occupant>,
    /// Each could use this device, though it may end up with another.
    pub waiters: Vec<Occupant>,
}

/// A process, as it describes itself. Pass its texts through [`printable`](crate::printable) to
/// show them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(description = "A process, as it describes itself.")]
#[non_exhaustive]
pub struct Occupant {
    /// Its id, in its own container. It is 0 for a holder that did not describe itself.
    pub pid: u32,
    /// Its user's name or number.
    pub user: String,
    /// Since it asked for the lease.
    pub seconds: u64,
    /// What it runs.
    pub command: String,
}

impl Pool {
    /// Who holds and who awaits each of the pool's devices.
    ///
    /// # Errors
    /// If the lock folder cannot be used.
    pub fn occupancy(&self) -> Result<Vec<Occupancy>, Mistake> {
        let (_, names) = self.parent_and_names(&self.judge)?;
        let board = Board::open(&self.folder)?;
        let notices = board.notices()?;
        let mut all = Vec::new();
        for index in names.devices() {
            let mut occupancy = Occupancy { index, holders: Vec::new(), waiters: Vec::new() };
            let is_its_file =
                |name: &String| names.keys(&[index]).any(|key| Nesting::of(name, key).is_some());
            for notice in &notices {
                if !notice.devices.iter().any(is_its_file) {
                    continue;
                }
                if notice.holds {
                    occupancy.holders.push(occupant(notice));
                } else {
                    occupancy.waiters.push(occupant(notice));
                }
            }
            // The lock is what counts. Its holder may have had no room to post a notice.
            for name in names.file_names(&[index]) {
                if occupancy.holders.is_empty() && board.is_locked(&name)? {
                    occupancy.holders.push(unknown_holder());
                }
            }
            all.push(occupancy);
        }
        Ok(all)
    }

    /// Like [`occupancy`](Self::occupancy), but it does not make the lock folder only to find it empty.
    pub(crate) fn occupancy_if_used(&self) -> Result<Vec<Occupancy>, Mistake> {
        if self.folder.exists() { self.occupancy() } else { Ok(Vec::new()) }
    }
}

fn unknown_holder() -> Occupant {
    let command = "(it holds the lock, and posted no notice)".into();
    Occupant { pid: 0, user: "unknown".into(), seconds: 0, command }
}

fn occupant(notice: &Notice) -> Occupant {
    Occupant {
        pid: notice.pid(),
        user: notice.user.clone(),
        seconds: notice.age_seconds(),
        command: notice.command.clone(),
    }
}
