//! Who holds and who awaits each device.

use serde::Serialize;

use super::board::{Board, Notice};
use super::pool::Pool;
use crate::error::Mistake;

/// One device's holders and waiters, oldest first. It serialises as a row of `hwpolicy leases`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Occupant {
    /// Its id, in its own container.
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
        let notices = Board::open(&self.folder)?.notices()?;
        let mut all = Vec::new();
        for index in self.names.devices() {
            let mut occupancy = Occupancy { index, holders: Vec::new(), waiters: Vec::new() };
            for notice in &notices {
                if !notice.devices.iter().any(|file_name| self.names.is_for(file_name, index)) {
                    continue;
                }
                if notice.holds {
                    occupancy.holders.push(occupant(notice));
                } else {
                    occupancy.waiters.push(occupant(notice));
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

fn occupant(notice: &Notice) -> Occupant {
    let (_, pid) = notice.ticket;
    Occupant {
        pid,
        user: notice.user.clone(),
        seconds: notice.age_seconds(),
        command: notice.command.clone(),
    }
}
