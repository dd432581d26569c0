//! Which devices were held a moment ago, and so may still show their holders' use.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// How long a holder's memory and processes may outlast its lease.
const SETTLING: Duration = Duration::from_secs(5);

/// When each device was last known to be another's.
#[derive(Default)]
pub struct RecentHolders(BTreeMap<u32, Instant>);

impl RecentHolders {
    pub fn note(&mut self, device: u32, held: Instant) {
        self.0.insert(device, held);
    }

    /// The devices whose facts may show a holder's use, if they were read at this time.
    pub fn showing_at(&self, probed: Instant) -> Vec<u32> {
        let is_recent = |held: &Instant| *held + SETTLING > probed;
        self.0.iter().filter(|(_, held)| is_recent(held)).map(|(&device, _)| device).collect()
    }
}
