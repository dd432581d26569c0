//! A GPU's compute capability, and what follows from it.

use crate::platform::probe::error::ProbeError;

#[derive(Clone, Copy)]
pub struct Capability {
    major: i32,
    minor: i32,
}

impl Capability {
    /// Refuses numbers that no GPU has, since a confused driver may give anything.
    pub fn new(major: i32, minor: i32) -> Result<Self, ProbeError> {
        if !(1..1000).contains(&major) || !(0..10).contains(&minor) {
            let message = format!("compute capability {major}.{minor} cannot be true");
            return Err(ProbeError::Particular(message));
        }
        Ok(Self { major, minor })
    }

    /// As a device's `arch` spells it: `sm_90`.
    pub fn arch(self) -> String {
        format!("sm_{}{}", self.major, self.minor)
    }

    /// From Ampere on, a GPU replaces bad memory by remapping rows. Earlier ones retire pages.
    pub fn remaps_rows(self) -> bool {
        self.major >= 8
    }

    /// The number of multiprocessors in a GPU with this many CUDA cores, which is all that NVML
    /// tells of a whole GPU. `None` for an architecture that we do not know.
    pub fn multiprocessors(self, cores: u32) -> Option<u32> {
        let cores_in_each = match (self.major, self.minor) {
            (3, _) => 192,
            (6, 0) | (7, _) | (8, 0) => 64,
            (5, _) | (6, 1 | 2) | (8, 6..=9) | (9, 0) | (10 | 12, _) | (11, 0) => 128,
            _ => return None,
        };
        if cores == 0 || !cores.is_multiple_of(cores_in_each) {
            return None;
        }
        Some(cores / cores_in_each)
    }
}
