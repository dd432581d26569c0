//! One request's wait for its turn.
//!
//! Each device has an empty file, which is locked for as long as it is leased. A request that must
//! wait posts a notice of the devices that it could use, and later ones leave those alone. A waiter
//! holds nothing and the oldest yields to nobody, so there is neither deadlock nor starvation.
//!
//! A lease is granted only on facts that were read just now. So a waiter whose turn has come locks
//! its devices, reads the machine again, and keeps them only if the test still runs there.

use std::mem;
use std::time::{Duration, Instant};

use super::board::Board;
use super::locks::{Attempt, Locks};
use super::names::Nesting;
use super::notice::{Notice, Posted, held_names};
use super::offer::{Candidates, Denial, Judged};
use super::outlook::{Basis, Outlook};
use super::pool::Pool;
use super::recent::RecentHolders;
use super::request::LeaseRequest;
use crate::error::Error;
use crate::sandbox::answers::Outcome;

/// A waiter reads the machine this often, since a device may break, or be left by a process that
/// took no lease.
const BETWEEN_PROBES: Duration = Duration::from_secs(30);
/// If new facts refuse a set that was free, the next try comes this much later. The delay doubles
/// with each refusal, up to the longest.
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(100);
const LONGEST_RETRY_DELAY: Duration = Duration::from_secs(5);

pub enum Step {
    Granted(Locks),
    Denied(Denial),
    Waiting,
    TimedOut,
}

pub struct Waiter {
    pub pool: Pool,
    pub request: LeaseRequest,
    pub outlook: Outlook,
    pub notice: Notice,
    pub began: Instant,
    pub candidates: Candidates,
    /// How many have waited longer.
    pub ahead: usize,
    /// The notice that it waits, with the names that are in it.
    posted: Option<(Posted, Vec<String>)>,
    /// Whether the facts were read since the last step.
    is_fresh: bool,
    /// Whether it has read the machine more than once.
    has_probed_again: bool,
    recent: RecentHolders,
    /// Whether it has looked at the board yet.
    has_surveyed: bool,
    /// Whether any of the devices was held at the latest look.
    is_any_held: bool,
    /// How old the facts must be before it locks a set on hope alone.
    retry_delay: Duration,
}

impl Waiter {
    /// The pool's facts must have been read just now.
    pub fn new(pool: Pool, request: &LeaseRequest) -> Result<Self, Error> {
        let mut notice = Notice::new(&request.holder, request.timeout);
        notice.passes_id = !request.takes_all;
        Ok(Self {
            outlook: Outlook::new(&pool, pool.judge.clone(), request)?,
            pool,
            request: request.clone(),
            notice,
            began: Instant::now(),
            candidates: Candidates::default(),
            ahead: 0,
            posted: None,
            is_fresh: true,
            has_probed_again: false,
            recent: RecentHolders::default(),
            has_surveyed: false,
            is_any_held: false,
            retry_delay: Duration::ZERO,
        })
    }

    /// Tries once to get devices. It never sleeps, though it may probe.
    pub fn step(&mut self) -> Result<Step, Error> {
        if self.outlook.probed.elapsed() > BETWEEN_PROBES {
            self.probe_again()?;
        }
        loop {
            match self.try_once()? {
                Some(Step::Waiting) if self.began.elapsed() >= self.request.timeout => {
                    return Ok(match &self.outlook.actual {
                        // No lease is in its way. It only waited for an earlier holder's use to fade.
                        Judged::Denied(denial) if !self.is_any_held => Step::Denied(denial.clone()),
                        _ => Step::TimedOut,
                    });
                }
                Some(Step::Waiting) => {
                    self.post_as_waiting()?;
                    return Ok(Step::Waiting);
                }
                Some(step) => return Ok(step),
                None => {}
            }
        }
    }

    /// `None` if it has read the machine again, and must start over.
    fn try_once(&mut self) -> Result<Option<Step>, Error> {
        let is_fresh = mem::take(&mut self.is_fresh);
        if is_fresh && let Some(step) = self.answer_without_board()? {
            return Ok(Some(step));
        }
        let board = Board::open(&self.pool.folder)?;
        let notices = board.notices()?;
        if let Some(parent) = &self.outlook.parent
            && !parent.is_alive(&board, &notices)?
        {
            self.probe_again()?;
            return Ok(None);
        }
        let mut free = self.survey(&board, &notices)?;
        if is_fresh && let Some(locks) = self.lock_a_set(&board, &mut free, Basis::Facts)? {
            return Ok(Some(Step::Granted(locks)));
        }

        let vacated = self.recent.showing_at(self.outlook.probed);
        let Some(hope) = self.outlook.hope(&self.request, &vacated)? else {
            return self.without_hope();
        };
        if hope.candidates.devices.is_empty() {
            return Ok(Some(Step::Denied(hope.offer.denial()?)));
        }
        self.candidates = hope.candidates.clone();
        if !is_fresh
            && self.outlook.probed.elapsed() >= self.retry_delay
            && let Some(locks) = self.lock_a_set(&board, &mut free, Basis::Hope)?
        {
            return self.confirm(locks);
        }
        Ok(Some(Step::Waiting))
    }

    /// A test that needs no device, or that no holder's leaving could help, needs no lock folder.
    fn answer_without_board(&self) -> Result<Option<Step>, Error> {
        match &self.outlook.actual {
            Judged::Offered(offer) if offer.needs_no_device() => {
                let is_allowed = offer.allows(&[])?;
                Ok(Some(if is_allowed {
                    Step::Granted(Locks::default())
                } else {
                    Step::Denied(offer.denial()?)
                }))
            }
            Judged::Offered(_) => Ok(None),
            Judged::Denied(denial) => {
                let all = self.outlook.names.devices();
                let best_case = self.outlook.offer_if_vacated(&self.request, &all)?;
                Ok(best_case.is_none().then(|| Step::Denied(denial.clone())))
            }
        }
    }

    /// The devices are in use, and not by any lease. But a holder may have left between the probe
    /// and the first look at the board, so one more probe must agree.
    fn without_hope(&mut self) -> Result<Option<Step>, Error> {
        if self.has_probed_again
            && let Judged::Denied(denial) = &self.outlook.actual
        {
            return Ok(Some(Step::Denied(denial.clone())));
        }
        self.probe_again()?;
        Ok(None)
    }

    /// Notes who holds each device, and gives those that are worth trying.
    fn survey(&mut self, board: &Board, notices: &[Notice]) -> Result<Vec<u32>, Error> {
        let is_ahead = |other: &&Notice| other.is_waiting() && other.ticket < self.notice.ticket;
        let ahead: Vec<&Notice> = notices.iter().filter(is_ahead).collect();
        self.ahead = ahead.len();
        if !self.has_surveyed {
            self.note_earlier_holders(board);
            self.has_surveyed = true;
        }

        self.is_any_held = false;
        let mut free = Vec::new();
        for device in self.outlook.names.devices() {
            let (mut is_held, mut is_awaited) = (false, false);
            for name in self.outlook.names.file_names(&[device]) {
                is_awaited |= ahead.iter().any(|other| other.devices.contains(&name));
                is_held |= held_names(notices).any(|held| Nesting::of(held, &name).is_some());
                // A holder may have posted no notice. Other requests find that out by locking
                // the device, but a denied one never gets so far.
                if !is_held && matches!(self.outlook.actual, Judged::Denied(_)) {
                    is_held = board.is_locked(&name)?;
                }
            }
            if is_held {
                self.recent.note(device, Instant::now());
                self.is_any_held = true;
            }
            // A device that is held may have a share to spare.
            if !is_awaited && (!is_held || self.request.shares.is_some()) {
                free.push(device);
            }
        }
        Ok(free)
    }

    /// A holder may have left just before this request came. The folder tells when the last one did,
    /// though not what it held.
    fn note_earlier_holders(&mut self, board: &Board) {
        let Some(changed) = board.last_change() else { return };
        for device in self.outlook.names.devices() {
            if self.outlook.names.file_names(&[device]).iter().any(|name| board.has(name)) {
                self.recent.note(device, changed);
            }
        }
    }

    /// Waits until the devices that others have just left look idle, or have had time to. A `Hold`
    /// needs this, since its tests are judged only after the grant.
    pub fn let_settle(&mut self) -> Result<(), Error> {
        loop {
            let recent = self.recent.showing_at(self.outlook.probed);
            if !self.outlook.judge.is_any_in_use(&recent)? {
                return Ok(());
            }
            std::thread::sleep(FIRST_RETRY_DELAY);
            self.probe_again()?;
        }
    }

    /// Locks the best set of the free devices. Any that turns out to be taken leaves that list.
    fn lock_a_set(
        &mut self,
        board: &Board,
        free: &mut Vec<u32>,
        basis: Basis,
    ) -> Result<Option<Locks>, Error> {
        while let Some(set) = self.outlook.choose(free, basis)? {
            let taken = match Locks::try_on(board, &self.outlook.names, &set, self.request.shares)?
            {
                Attempt::Taken(device) => vec![device],
                Attempt::Locked(mut locks) => {
                    if self.announce(board, &mut locks)? {
                        return Ok(Some(locks));
                    }
                    set
                }
            };
            free.retain(|device| !taken.contains(device));
            for device in taken {
                self.recent.note(device, Instant::now());
            }
        }
        Ok(None)
    }

    /// Posts that it holds the locks, and then tells whether it may keep them.
    ///
    /// A nested lease posts before it looks for its parent, and the next job locks before it looks
    /// for nested leases. So however they race, one of the two sees the other.
    fn announce(&self, board: &Board, locks: &mut Locks) -> Result<bool, Error> {
        let devices = locks.file_names.clone();
        locks.notice = Some(board.post(&Notice { holds: true, devices, ..self.notice.clone() })?);
        let notices = board.notices()?;
        if let Some(parent) = &self.outlook.parent
            && !parent.is_alive(board, &notices)?
        {
            return Ok(false);
        }
        Ok(!locks.meets_an_orphan(board, &notices, self.request.shares)?)
    }

    /// Keeps locks that were taken on hope, if new facts bear it out.
    fn confirm(&mut self, locks: Locks) -> Result<Option<Step>, Error> {
        self.probe_again()?;
        // A new probe may number the devices otherwise.
        let are_the_same = self.outlook.names.file_names(&locks.devices) == locks.file_names;
        if are_the_same
            && let Judged::Offered(offer) = &self.outlook.actual
            && offer.allows(&locks.devices)?
        {
            return Ok(Some(Step::Granted(locks)));
        }
        locks.unlock();
        self.retry_delay = (self.retry_delay * 2).clamp(FIRST_RETRY_DELAY, LONGEST_RETRY_DELAY);
        Ok(None)
    }

    fn probe_again(&mut self) -> Result<(), Error> {
        let outlook = Outlook::new(&self.pool, self.pool.fresh_judge()?, &self.request)?;
        if outlook.judge.visible().len() < self.outlook.judge.visible().len()
            && let Judged::Denied(Denial { verdict, .. }) = &outlook.actual
            && verdict.outcome == Outcome::Skip
        {
            let reason = &verdict.reason;
            return Err(Error::Undecided(format!(
                "a device vanished during the wait; the job {reason}"
            )));
        }
        self.outlook = outlook;
        self.is_fresh = true;
        self.has_probed_again = true;
        Ok(())
    }

    fn post_as_waiting(&mut self) -> Result<(), Error> {
        let devices = self.outlook.names.file_names(&self.candidates.devices);
        match &self.posted {
            Some((posted, names)) if *names == devices => posted.renew(),
            _ => {
                let notice = Notice { devices: devices.clone(), ..self.notice.clone() };
                // The new notice is up before the old one comes down, so nobody slips past.
                self.posted = Some((Board::open(&self.pool.folder)?.post(&notice)?, devices));
            }
        }
        Ok(())
    }

    /// The value of `HWPOLICY_LEASE_ID` for its commands.
    pub fn ids(&self, share: Option<u32>) -> String {
        let scope = self.outlook.names.scope.inner(share);
        let own = format!("{}={}", scope.as_str(), self.notice.id());
        match &self.outlook.parent {
            Some(parent) if !parent.ids.is_empty() => format!("{},{own}", parent.ids),
            _ => own,
        }
    }
}
