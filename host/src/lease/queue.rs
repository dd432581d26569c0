//! Takes the locks on a set of devices, and waits its turn for them.
//!
//! Each device has an empty file, which is locked for as long as it is leased. A run that must wait
//! posts a notice of the devices that it could use, and later runs leave those alone. A waiter holds
//! nothing and the oldest yields to nobody, so there is neither deadlock nor starvation.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::board::{Access, Board, Notice, Posted};
use super::names::LockNames;
use crate::error::{Error, Mistake};
use crate::text::device_list;

const POLL: Duration = Duration::from_millis(25);
const FIRST_REPORT: Duration = Duration::from_secs(1);
const BETWEEN_REPORTS: Duration = Duration::from_secs(30);

/// How a wait for devices is going. It is reported after one second, and then every 30.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waiting {
    /// Since the wait began.
    pub elapsed: Duration,
    /// How many devices it takes.
    pub needed: usize,
    /// The indices of the devices that would do.
    pub candidates: Vec<u32>,
    /// How many others have waited longer.
    pub ahead: usize,
}

impl fmt::Display for Waiting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { elapsed, needed, candidates, ahead } = self;
        let (seconds, candidates) = (elapsed.as_secs(), device_list(candidates));
        write!(out, "waiting {seconds} s for {needed} of {candidates}, with {ahead} runs ahead")
    }
}

/// What one run waits for.
pub(super) struct Claim<'a> {
    /// Any one of these sets of devices will do. Earlier ones are preferred.
    pub sets: &'a [Vec<u32>],
    /// Into how many groups a device is divided, if only one group is wanted.
    pub shares: Option<u32>,
    pub timeout: Duration,
    /// What `hwpolicy leases` shows as the command.
    pub holder: &'a str,
}

/// The locks on one set of devices. Dropping them frees the devices.
#[derive(Debug, Default)]
pub(super) struct Locks {
    pub devices: Vec<u32>,
    /// Which of a shared device's groups it has.
    pub share: Option<u32>,
    files: Vec<File>,
    notice: Option<Posted>,
}

impl Locks {
    /// For devices that something else keeps apart.
    pub fn none_on(devices: Vec<u32>) -> Self {
        Self { devices, ..Self::default() }
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.files.iter().chain(self.notice.iter().map(|notice| &notice.file))
    }
}

/// The locks on one device, or on one of its groups.
struct DeviceLocks {
    share: Option<u32>,
    files: Vec<File>,
}

pub(super) struct Queue<'a> {
    pub board: Board,
    pub names: &'a LockNames,
    pub claim: Claim<'a>,
}

impl Queue<'_> {
    /// Waits until one of the sets is free. If the time runs out first, it is undecided.
    pub fn acquire(&self, mut on_wait: impl FnMut(&Waiting)) -> Result<Locks, Error> {
        let candidates: Vec<u32> = self.claim.sets.iter().flatten().copied().unique().collect();
        let notice = Notice::new(self.claim.holder);
        let start = Instant::now();
        let mut next_report = FIRST_REPORT;
        let mut posted_as_waiting = None;
        loop {
            let mut ahead = self.board.notices()?;
            ahead.retain(|other| !other.holds && other.ticket < notice.ticket);
            if let Some(mut locks) = self.try_lock_a_set(&candidates, &ahead)? {
                locks.notice = Some(self.post(&notice, &locks.devices, true)?);
                return Ok(locks);
            }
            let elapsed = start.elapsed();
            if elapsed >= self.claim.timeout {
                return Err(Error::Undecided(format!(
                    "no device came free in {} s; `hwpolicy leases` shows who has them",
                    self.claim.timeout.as_secs_f32()
                )));
            }
            if posted_as_waiting.is_none() {
                posted_as_waiting = Some(self.post(&notice, &candidates, false)?);
            } else if elapsed >= next_report {
                next_report += BETWEEN_REPORTS;
                on_wait(&Waiting {
                    elapsed,
                    needed: self.claim.sets.first().map_or(0, Vec::len),
                    candidates: candidates.clone(),
                    ahead: ahead.len(),
                });
            }
            std::thread::sleep(POLL);
        }
    }

    fn post(&self, notice: &Notice, devices: &[u32], holds: bool) -> Result<Posted, Mistake> {
        let devices = devices.iter().map(|&device| self.names.file_name(device)).collect();
        self.board.post(&Notice { holds, devices, ..notice.clone() })
    }

    /// Locks free candidates one by one until they include a whole set, and keeps only that set's
    /// locks. If no set is free, it keeps none.
    fn try_lock_a_set(
        &self,
        candidates: &[u32],
        ahead: &[Notice],
    ) -> Result<Option<Locks>, Mistake> {
        let mut taken: BTreeMap<u32, DeviceLocks> = BTreeMap::new();
        for &device in candidates {
            let file_name = self.names.file_name(device);
            if ahead.iter().any(|other| other.devices.contains(&file_name)) {
                continue;
            }
            let Some(device_locks) = self.try_lock_device(&file_name)? else { continue };
            taken.insert(device, device_locks);

            let is_taken = |set: &&Vec<u32>| set.iter().all(|device| taken.contains_key(device));
            if let Some(set) = self.claim.sets.iter().find(is_taken) {
                let mut locks = Locks { devices: set.clone(), ..Locks::default() };
                for DeviceLocks { share, files } in set.iter().filter_map(|id| taken.remove(id)) {
                    locks.share = locks.share.or(share);
                    locks.files.extend(files);
                }
                return Ok(Some(locks));
            }
        }
        Ok(None)
    }

    fn try_lock_device(&self, name: &str) -> Result<Option<DeviceLocks>, Mistake> {
        let Some(shares) = self.claim.shares else {
            let whole = self.board.lock(name, Access::Exclusive)?;
            return Ok(whole.map(|file| DeviceLocks { share: None, files: vec![file] }));
        };
        // All who share a device lock it together, which keeps out anyone who wants it whole.
        let Some(whole) = self.board.lock(name, Access::Shared)? else { return Ok(None) };

        // The groups of different divisions overlap, so only one division may be in use.
        let any_division = format!("{name}+of");
        let our_division = format!("{any_division}{shares}");
        let Some(division) = self.board.lock(&our_division, Access::Shared)? else {
            return Ok(None);
        };
        for other in self.board.names()? {
            let is_rival = other.starts_with(&any_division) && other != our_division;
            if is_rival && self.board.lock(&other, Access::Exclusive)?.is_none() {
                return Ok(None);
            }
        }

        for share in 0..shares {
            if let Some(group) =
                self.board.lock(&format!("{name}+{share}of{shares}"), Access::Exclusive)?
            {
                let files = vec![whole, division, group];
                return Ok(Some(DeviceLocks { share: Some(share), files }));
            }
        }
        Ok(None)
    }
}
