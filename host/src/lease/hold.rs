//! A lease of every device, for a program that shares them out itself.

use serde::Serialize;

use super::locks::Locks;
use super::queue::Waiter;

/// Every device of a pool, held until this is dropped by a program that shares them out itself.
/// It serialises as the JSON of `hwpolicy leases --hold`.
#[derive(Debug, Serialize)]
pub struct Hold {
    /// In the order of their indices.
    pub devices: Vec<HeldDevice>,
    /// The value of `HWPOLICY_LEASE_ID` for each process that is given some. By it the process can
    /// tell when this hold has ended.
    pub lease_id: String,
    #[serde(skip)]
    _locks: Locks,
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

impl Hold {
    pub(super) fn granted(waiter: &Waiter, locks: Locks) -> Self {
        let mut devices = Vec::new();
        for &index in &locks.devices {
            devices
                .push(HeldDevice { index, lease: waiter.outlook.names.variable(&[index], None) });
        }
        Self { devices, lease_id: waiter.ids(None), _locks: locks }
    }
}
