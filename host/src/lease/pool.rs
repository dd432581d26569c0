//! A machine's devices, and the ways to ask for some.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::board::{self, Board};
use super::held::Lease;
use super::hold::Hold;
use super::names::LockNames;
use super::parent::Parent;
use super::queue::Waiter;
use super::request::{LeaseRequest, Leased};
use super::ticket::{Progress, Ticket, Waiting};
use crate::engine::judge::Judge;
use crate::error::{Error, Mistake};
use crate::platform::mask::MaskStyle;
use crate::sandbox::requests::Test;

/// Reads the machine again, and gives its judge.
type Refresh = dyn Fn() -> Result<Arc<Judge>, Error> + Send + Sync;

/// The devices that this process may lease: the visible ones, and inside another lease only those
/// that it holds. Threads may share it.
///
/// The pool of a [`Session`](crate::Session::pool) reads the machine again for every lease. One that
/// is made from a judge knows only that judge's facts.
#[derive(Clone)]
pub struct Pool {
    pub(super) judge: Arc<Judge>,
    pub(super) parent: Option<Parent>,
    pub(super) folder: PathBuf,
    pub(super) mask_style: MaskStyle,
    /// Further variables for each lease's command.
    pub(super) passed_on: BTreeMap<String, OsString>,
    refresh: Option<Arc<Refresh>>,
}

impl Pool {
    /// The pool of a judge's machine. It reads `HWPOLICY_LEASE`, and touches no file yet.
    pub fn new(judge: impl Into<Arc<Judge>>) -> Self {
        Self {
            judge: judge.into(),
            parent: Parent::from_env(),
            folder: board::default_folder(),
            mask_style: MaskStyle::default(),
            passed_on: BTreeMap::new(),
            refresh: None,
        }
    }

    /// Where the lock files are. Only leases in the same folder exclude each other. Default:
    /// `HWPOLICY_LOCK_DIR`, or else `/tmp/hwpolicy-locks`.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = folder.into();
        self
    }

    /// How a lease's variables name its devices. Default: [`MaskStyle::Plain`].
    pub fn mask_style(mut self, style: MaskStyle) -> Self {
        self.mask_style = style;
        self
    }

    /// Judges the test, and if it runs, blocks until devices for it are free. It waits too if only
    /// other holders' use of the devices keeps it from running. `on_wait` is told now and then how
    /// the wait is going.
    ///
    /// # Errors
    /// Those of [`request`](Self::request), and [`Error::Undecided`] if the time runs out.
    pub fn lease(
        &self,
        request: &LeaseRequest,
        on_wait: impl FnMut(&Waiting),
    ) -> Result<Leased, Error> {
        self.refreshed()?.lease_without_probing(request, on_wait)
    }

    /// Like [`lease`](Self::lease), but it gives `None` where that would wait.
    ///
    /// # Errors
    /// Those of [`request`](Self::request).
    pub fn try_lease(&self, request: &LeaseRequest) -> Result<Option<Leased>, Error> {
        match self.request(&request.clone().timeout(Duration::ZERO))? {
            Progress::Done(leased) => Ok(Some(leased)),
            Progress::Waiting(_) | Progress::TimedOut => Ok(None),
        }
    }

    /// Like [`lease`](Self::lease), but it gives a [`Ticket`] where that would wait.
    ///
    /// # Errors
    /// [`Error::Mistake`] if the requirement is mistyped or the lock folder cannot be used, and
    /// [`Error::Refusal`] if the device cannot be shared so.
    pub fn request(&self, request: &LeaseRequest) -> Result<Progress, Error> {
        self.refreshed()?.request_without_probing(request)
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
        let mut request = LeaseRequest::new(Test::default()).holder(holder).timeout(timeout);
        request.takes_all = true;
        let mut waiter = Waiter::new(self.refreshed()?, &request)?;
        match waiter.wait(on_wait)? {
            Ok(locks) => {
                let hold = Hold::granted(&waiter, locks);
                waiter.let_settle()?;
                Ok(hold)
            }
            Err(verdict) => Err(Error::Undecided(verdict.reason)),
        }
    }

    /// [`lease`](Self::lease), for a pool whose facts were read just now.
    pub(crate) fn lease_without_probing(
        self,
        request: &LeaseRequest,
        on_wait: impl FnMut(&Waiting),
    ) -> Result<Leased, Error> {
        let mut waiter = Waiter::new(self, request)?;
        match waiter.wait(on_wait)? {
            Ok(locks) => Ok(Leased::Held(Lease::granted(&waiter, locks)?)),
            Err(verdict) => Ok(Leased::Denied(verdict)),
        }
    }

    /// [`request`](Self::request), for a pool whose facts were read just now.
    pub(crate) fn request_without_probing(self, request: &LeaseRequest) -> Result<Progress, Error> {
        Ticket::first_poll(Waiter::new(self, request)?)
    }

    pub(crate) fn refreshed_by(
        mut self,
        refresh: impl Fn() -> Result<Arc<Judge>, Error> + Send + Sync + 'static,
    ) -> Self {
        self.refresh = Some(Arc::new(refresh));
        self
    }

    pub(crate) fn passing_on(mut self, variable: &str, value: impl Into<OsString>) -> Self {
        self.passed_on.insert(variable.into(), value.into());
        self
    }

    fn refreshed(&self) -> Result<Self, Error> {
        Ok(Self { judge: self.fresh_judge()?, ..self.clone() })
    }

    pub(super) fn fresh_judge(&self) -> Result<Arc<Judge>, Error> {
        match &self.refresh {
            Some(refresh) => refresh(),
            None => Ok(self.judge.clone()),
        }
    }

    /// The lease that this process runs inside, if one is still held, and the devices that it may have.
    pub(super) fn parent_and_names(
        &self,
        judge: &Judge,
    ) -> Result<(Option<Parent>, LockNames), Mistake> {
        let names = LockNames::new(judge.machine(), judge.visible());
        if let Some(parent) = self.parent.clone()
            && let Some(parent) = parent.or_nearest_alive(&Board::open(&self.folder)?)?
        {
            let names = names.inside(&parent.scope, &parent.keys);
            return Ok((Some(parent), names));
        }
        Ok((None, names))
    }
}
