//! From a requirement to a lease.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::board::{self, Board};
use super::held::{HeldDevice, Hold, Lease, showing};
use super::names::{LEASE_VARIABLE, LockNames};
use super::queue::{Claim, Locks, Queue, Waiting};
use crate::engine::judge::{Group, Judge, Verdict};
use crate::error::{Error, Mistake};
use crate::sandbox::answers::Outcome;
use crate::sandbox::requests::{PlanRequest, Test};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);

/// The devices that this process may lease: the visible ones, and inside another lease only those
/// that it holds. Threads may share it.
pub struct Pool {
    pub(super) judge: Arc<Judge>,
    pub(super) names: LockNames,
    pub(super) folder: PathBuf,
}

/// What a job asks of a [`Pool`].
#[derive(Clone, Debug)]
pub struct LeaseRequest {
    test: Test,
    shares: Option<u32>,
    timeout: Duration,
    holder: String,
}

impl LeaseRequest {
    /// Asks for the fewest whole devices on which the test runs when they alone are visible.
    pub fn new(test: impl Into<Test>) -> Self {
        Self { test: test.into(), shares: None, timeout: DEFAULT_TIMEOUT, holder: String::new() }
    }

    /// Asks for only one of this many equal groups of a device.
    pub fn share(mut self, groups: u32) -> Self {
        self.shares = Some(groups);
        self
    }

    /// How long to wait for devices to come free. Default: an hour.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// What others see as the holder's command. Only its first 200 characters are kept.
    pub fn holder(mut self, holder: impl Into<String>) -> Self {
        self.holder = holder.into();
        self
    }
}

/// The answer to a [`LeaseRequest`].
#[derive(Debug)]
#[must_use = "the devices are free again as soon as this is dropped"]
pub enum Leased {
    /// The test runs, on these devices.
    Held(Lease),
    /// The verdict is skip or undecided, so nothing was leased.
    Denied(Verdict),
}

impl Pool {
    /// The pool of a judge's machine. It reads `HWPOLICY_LEASE`, and touches no file yet.
    pub fn new(judge: impl Into<Arc<Judge>>) -> Self {
        let judge = judge.into();
        let names = LockNames::new(judge.machine(), judge.visible());
        Self { judge, names, folder: board::default_folder() }
    }

    /// Where the lock files are. Only leases in the same folder exclude each other. Default:
    /// `HWPOLICY_LOCK_DIR`, or else `/tmp/hwpolicy-locks`.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = folder.into();
        self
    }

    /// Judges the test, and if it runs, blocks until devices for it are free. `on_wait` is told
    /// now and then how the wait is going.
    ///
    /// # Errors
    /// [`Error::Undecided`] if the time runs out. [`Error::Mistake`] if the requirement is mistyped
    /// or the lock folder cannot be used. [`Error::Refusal`] if the device cannot be shared so.
    pub fn lease(
        &self,
        request: &LeaseRequest,
        on_wait: impl FnMut(&Waiting),
    ) -> Result<Leased, Error> {
        self.judge.check_test(&request.test)?;
        let mut offered = self.names.devices();
        offered.retain(|&device| request.test.may_use(device));
        let test = request.test.clone().among(offered);
        let verdict = self.judge.eval(test.clone())?;
        if verdict.outcome != Outcome::Run {
            // One MIG instance can put other devices out of CUDA's reach, until a lease hides it.
            let if_leased = self.judge.eval(test.clone().leased())?;
            match if_leased.outcome {
                Outcome::Run => {}
                Outcome::Skip => return Ok(Leased::Denied(verdict)),
                Outcome::Undecided => return Ok(Leased::Denied(if_leased)),
            }
        }
        let mut sets = self.judge.smallest_sets(&test)?;
        if sets.is_empty() {
            if verdict.outcome != Outcome::Run {
                return Ok(Leased::Denied(verdict));
            }
            let cause = "no set of devices gives run when it alone is visible";
            return Err(Error::Undecided(cause.into()));
        }
        if let Some(shares) = request.shares {
            sets = self.shareable(&test, sets, shares)?;
        }

        let claim = Claim {
            sets: &sets,
            shares: request.shares,
            timeout: request.timeout,
            holder: &request.holder,
        };
        let locks = self.acquire(claim, on_wait)?;
        let mut lease = Lease::new(self.judge.machine(), locks)?;
        lease.set(LEASE_VARIABLE, self.names.variable(lease.devices(), lease.share()));
        if let (Some(shares), Some(share)) = (request.shares, lease.share()) {
            for (variable, value) in self.group(&test, lease.devices(), shares, share)?.env {
                lease.set(variable, value);
            }
            lease.set("HWPOLICY_SHARE", share.to_string());
        }
        Ok(Leased::Held(lease))
    }

    /// Blocks until every device of the pool that is not broken is free, and takes them all.
    ///
    /// # Errors
    /// [`Error::Undecided`] if the time runs out or all are broken, [`Error::Mistake`] if the lock
    /// folder cannot be used, and [`Error::Failure`] for a policy that breaks.
    pub fn hold_all(
        &self,
        holder: &str,
        timeout: Duration,
        on_wait: impl FnMut(&Waiting),
    ) -> Result<Hold, Error> {
        let sets = [self.judge.leaving_out_broken(&self.names.devices())?];
        let locks = self.acquire(Claim { sets: &sets, shares: None, timeout, holder }, on_wait)?;
        let mut devices = Vec::new();
        for &index in &locks.devices {
            devices.push(HeldDevice { index, lease: self.names.variable(&[index], None) });
        }
        Ok(Hold { devices, _locks: locks })
    }

    fn acquire(&self, claim: Claim<'_>, on_wait: impl FnMut(&Waiting)) -> Result<Locks, Error> {
        // A job that needs no device needs no lock folder either.
        if claim.sets.iter().any(Vec::is_empty) {
            return Ok(Locks::default());
        }
        Queue { board: Board::open(&self.folder)?, names: &self.names, claim }.acquire(on_wait)
    }

    /// Those of the sets that can be shared so. If none can, the error is why the first cannot, and
    /// it comes before any waiting.
    fn shareable(
        &self,
        test: &Test,
        sets: Vec<Vec<u32>>,
        shares: u32,
    ) -> Result<Vec<Vec<u32>>, Error> {
        let mut shareable = Vec::new();
        let mut first_error = None;
        for set in sets {
            let &[device] = set.as_slice() else {
                let count = set.len();
                let cause =
                    format!("--share divides one device, and the requirement needs {count}");
                return Err(Mistake::new(cause).into());
            };
            match self.judge.plan(&sharing(test, shares).device(device)) {
                Ok(_) => shareable.push(set),
                Err(error @ (Error::Refusal(_) | Error::Undecided(_))) => {
                    first_error.get_or_insert(error);
                }
                Err(other) => return Err(other),
            }
        }
        match first_error {
            Some(error) if shareable.is_empty() => Err(error),
            _ => Ok(shareable),
        }
    }

    /// One of a device's equal groups. It is planned on the machine as the command will see it,
    /// since a group's variables count visible devices.
    fn group(&self, test: &Test, device: &[u32], shares: u32, share: u32) -> Result<Group, Error> {
        let judge = self.judge.engine().judge_other(showing(self.judge.machine(), device)?)?;
        let plan = judge.plan(&sharing(test, shares))?;
        match plan.groups.into_iter().nth(share as usize) {
            Some(group) => Ok(group),
            None => Err(Mistake::new("the plan has too few groups").into()),
        }
    }
}

/// The request to divide a device between this many processes.
fn sharing(test: &Test, shares: u32) -> PlanRequest {
    PlanRequest::new("equal", [shares]).option("shared", shares > 1).for_test(test.clone())
}
