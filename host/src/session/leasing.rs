//! A session's leases. They need Linux.

use std::sync::Arc;
use std::time::Duration;

use super::named::{Entry, LeaseStatus};
use super::{Session, SessionOptions, request};
use crate::engine::judge::Judge;
use crate::error::Error;
use crate::lease::{LeaseRequest, Leased, Occupancy, Pool, Waiting};

impl Session {
    /// The machine's devices, to be leased. They are within this process's own mask, even if a
    /// snapshot stands in for the machine.
    ///
    /// For each lease the pool [probes again](Self::probe_again), and goes by the session's latest
    /// configuration and facts.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge).
    pub fn pool(&self) -> Result<Pool, Error> {
        Ok(self.pool_of(self.state.within_own_mask(self.judge()?)?))
    }

    /// As [`Pool::lease`] on the session's [pool](Self::pool). A new session probes once for this,
    /// and twice if it makes the pool first.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge) and [`Pool::lease`].
    pub fn lease(
        &self,
        request: &LeaseRequest,
        on_wait: impl FnMut(&Waiting),
    ) -> Result<Leased, Error> {
        self.fresh_pool()?.lease_without_probing(request, on_wait)
    }

    /// Like [`lease`](Self::lease), for a caller that cannot own a [`Lease`](crate::lease::Lease).
    /// The session keeps it under this name, until [`release`](Self::release) or its own end.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge) and [`Pool::request`], and [`Error::Mistake`] if the name
    /// is in use.
    pub fn lease_as(&self, name: &str, request: &LeaseRequest) -> Result<LeaseStatus, Error> {
        let (entry, mut status) = self.begin_lease(name, request)?;
        while status.is_waiting() {
            std::thread::sleep(Duration::from_millis(status.pause_ms.into()));
            status = self.leases.poll(&entry)?;
        }
        Ok(status)
    }

    /// Frees the lease of this name, or gives up the wait for it. False if there is none.
    pub fn release(&self, name: &str) -> bool {
        self.leases.find(name).is_ok_and(|entry| self.leases.end(&entry))
    }

    /// Who holds and who awaits each visible device.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge) and [`Pool::occupancy`].
    pub fn occupancy(&self) -> Result<Vec<Occupancy>, Error> {
        Ok(Pool::new(self.judge()?).occupancy()?)
    }

    pub(super) fn begin_requested(
        &self,
        lease: &request::Lease,
    ) -> Result<(Arc<Entry>, LeaseStatus), Error> {
        self.begin_lease(&lease.name, &lease.request()?)
    }

    /// Tries once, and takes a place in the queue if that is not enough.
    fn begin_lease(
        &self,
        name: &str,
        request: &LeaseRequest,
    ) -> Result<(Arc<Entry>, LeaseStatus), Error> {
        self.leases.begin(name, || self.fresh_pool()?.request_without_probing(request))
    }

    fn fresh_pool(&self) -> Result<Pool, Error> {
        Ok(self.pool_of(self.state.fresh_judge_for_jobs()?))
    }

    fn pool_of(&self, judge: Arc<Judge>) -> Pool {
        let state = self.state.clone();
        let pool = Pool::new(judge).mask_style(self.mask_style);
        let mut pool = pool.refreshed_by(move || state.fresh_judge_for_jobs());
        // The command may ask questions of its own, from any working folder.
        for (variable, path) in self.options.iter().flat_map(SessionOptions::files_to_pass_on) {
            pool = pool.passing_on(variable, path);
        }
        pool
    }
}
