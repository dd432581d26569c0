//! A place in the queue, for a caller that does its own waiting.

use std::fmt;
use std::time::Duration;

use super::held::Lease;
use super::locks::Locks;
use super::queue::{Step, Waiter};
use super::request::Leased;
use crate::engine::judge::Verdict;
use crate::error::Error;
use crate::text::device_list;

const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const FIRST_REPORT: Duration = Duration::from_secs(1);
const BETWEEN_REPORTS: Duration = Duration::from_secs(30);

/// A request that has no answer yet. Dropping it gives up the wait.
///
/// Nothing happens between calls of [`poll`](Self::poll). Others pass a ticket that has not been
/// polled for ten seconds, until it is polled again.
///
/// ```
/// use hwpolicy::lease::{LeaseRequest, Leased, Pool, Progress};
/// use hwpolicy::{Config, Engine};
///
/// let engine = Engine::new(Config::default())?;
/// let pool = Pool::new(engine.judge(engine.machine("H100")?)?);
/// # let folder = tempfile::tempdir()?;
/// # let pool = pool.folder(folder.path());
/// let request = LeaseRequest::new("cuda");
/// let first = pool.try_lease(&request)?;
/// let Progress::Waiting(ticket) = pool.request(&request)? else { panic!("the GPU is taken") };
///
/// drop(first);
/// assert!(matches!(ticket.poll()?, Progress::Done(Leased::Held(_))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "dropping it gives up the wait"]
pub struct Ticket(Box<Waiter>);

/// Where a request stands.
#[derive(Debug)]
#[must_use = "dropping it frees the devices, or gives up the wait"]
pub enum Progress {
    /// It has its answer.
    Done(Leased),
    /// Others have its devices.
    Waiting(Ticket),
    /// No device came free in time.
    TimedOut,
}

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

impl Ticket {
    pub(super) fn first_poll(waiter: Waiter) -> Result<Progress, Error> {
        Self(Box::new(waiter)).poll()
    }

    /// Tries once more. It never sleeps, but when devices are free it probes before it takes them.
    ///
    /// # Errors
    /// Those of [`Pool::request`](super::Pool::request).
    pub fn poll(mut self) -> Result<Progress, Error> {
        Ok(match self.0.step()? {
            Step::Granted(locks) => Progress::Done(Leased::Held(Lease::granted(&self.0, locks)?)),
            Step::Denied(denial) => Progress::Done(Leased::Denied(denial.into_answer())),
            Step::Waiting => Progress::Waiting(self),
            Step::TimedOut => Progress::TimedOut,
        })
    }

    /// A good time to leave before the next poll. It is longer far back in the queue.
    pub fn pause(&self) -> Duration {
        self.0.between_steps()
    }

    /// How the wait is going.
    pub fn waiting(&self) -> Waiting {
        self.0.waiting()
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Ticket").field(&self.waiting()).finish()
    }
}

impl Waiter {
    /// Steps until it has its locks, or the verdict that denies it any.
    pub(super) fn wait(
        &mut self,
        mut on_wait: impl FnMut(&Waiting),
    ) -> Result<Result<Locks, Verdict>, Error> {
        let mut next_report = FIRST_REPORT;
        loop {
            match self.step()? {
                Step::Waiting => {}
                Step::TimedOut => return Err(Error::Undecided(timed_out(self.request.timeout))),
                Step::Granted(locks) => return Ok(Ok(locks)),
                Step::Denied(denial) => return Ok(Err(denial.into_answer())),
            }
            if self.began.elapsed() >= next_report {
                next_report += BETWEEN_REPORTS;
                on_wait(&self.waiting());
            }
            std::thread::sleep(self.between_steps());
        }
    }

    /// Each step reads every notice, so hundreds of waiters must not all look at every chance.
    fn between_steps(&self) -> Duration {
        SHORTEST_PAUSE.mul_f64(1.0 + self.ahead as f64 / 4.0).min(LONGEST_PAUSE)
    }

    fn waiting(&self) -> Waiting {
        Waiting {
            elapsed: self.began.elapsed(),
            needed: self.candidates.needed,
            candidates: self.candidates.devices.clone(),
            ahead: self.ahead,
        }
    }
}

fn timed_out(timeout: Duration) -> String {
    let seconds = timeout.as_secs_f32();
    format!("no device came free in {seconds} s; `hwpolicy leases` shows who has them")
}
