//! Adds to a diagnosis who holds a lease on each device.

use crate::engine::judge::Diagnosis;
use crate::lease::{Occupant, Pool};

pub fn add(pool: &Pool, diagnoses: &mut [Diagnosis]) {
    let occupancy = pool.occupancy_if_used();
    for diagnosis in diagnoses {
        match &occupancy {
            Ok(occupancy) => {
                for device in &mut diagnosis.devices {
                    if let Some(row) = occupancy.iter().find(|row| row.index == device.index) {
                        device.holders = row.holders.iter().map(describe).collect();
                    }
                }
            }
            Err(_) if diagnosis.visible.is_empty() => {}
            Err(mistake) => {
                diagnosis.notes.push(format!("it is unknown who holds leases: {mistake}"))
            }
        }
    }
}

/// A diagnosis ends up in CI logs, so it leaves out the holder's command. `hwpolicy leases` has that.
fn describe(holder: &Occupant) -> String {
    format!("process {} of user {:.40}, for {} s", holder.pid, holder.user, holder.seconds)
}
