//! What one reading of the machine means for one request.

use std::sync::Arc;
use std::time::Instant;

use super::names::LockNames;
use super::offer::{self, Candidates, Judged, Offer};
use super::parent::{LEASE_VARIABLE, Parent};
use super::pool::Pool;
use super::request::LeaseRequest;
use super::share::Share;
use crate::engine::judge::Judge;
use crate::error::{Error, Mistake};

pub struct Outlook {
    pub judge: Arc<Judge>,
    /// When the facts were read.
    pub probed: Instant,
    pub parent: Option<Parent>,
    /// The part of each device that this process has, if that is known.
    pub share: Option<Share>,
    pub names: LockNames,
    /// On the facts as they were read.
    pub actual: Judged,
    hope: Option<Hope>,
}

/// What the request can expect once some holders have left. It is kept, since a waiter asks the
/// same many times a second.
pub struct Hope {
    vacated: Vec<u32>,
    pub offer: Offer,
    pub candidates: Candidates,
    /// The latest free devices among which no set fits.
    too_few: Option<Vec<u32>>,
}

/// What a choice of devices goes by.
#[derive(Clone, Copy)]
pub enum Basis {
    Facts,
    /// The latest [`Hope`].
    Hope,
}

impl Outlook {
    pub fn new(pool: &Pool, judge: Arc<Judge>, request: &LeaseRequest) -> Result<Self, Error> {
        let (parent, names) = pool.parent_and_names(&judge)?;
        // The command would inherit that share's limits, though it was judged on a whole device.
        if request.shares.is_none()
            && pool.parent.as_ref().is_some_and(|named| named.has_lost_a_share(parent.as_ref()))
        {
            let cause = "this process has the variables of a share that has ended, which would confine the command";
            return Err(Mistake::new(cause).at(LEASE_VARIABLE).into());
        }
        let share = Share::inherited(parent.as_ref());
        let actual = Offer::judge(&judge, &names, request, share.as_ref())?;
        Ok(Self { judge, probed: Instant::now(), parent, share, names, actual, hope: None })
    }

    /// The offer once the users of these devices have left. `None` if that would not help.
    pub fn hope(&mut self, request: &LeaseRequest, in_use: &[u32]) -> Result<Option<&Hope>, Error> {
        // Without facts of their use, it makes no difference who holds the devices.
        let mut vacated = in_use.to_vec();
        vacated.retain(|&device| offer::shows_use(self.judge.machine(), device));
        if self.hope.as_ref().is_none_or(|hope| hope.vacated != vacated) {
            let offer = match (self.offer_if_vacated(request, &vacated)?, &self.actual) {
                // A test such as `not idle` runs only while they are in use.
                (None, Judged::Offered(actual)) => Some(actual.clone()),
                (offer, _) => offer,
            };
            self.hope = None;
            if let Some(offer) = offer {
                let candidates = offer.candidates()?;
                self.hope = Some(Hope { vacated, offer, candidates, too_few: None });
            }
        }
        Ok(self.hope.as_ref())
    }

    /// The best set among the free devices, if any will do.
    pub fn choose(&mut self, free: &[u32], basis: Basis) -> Result<Option<Vec<u32>>, Error> {
        match (basis, &self.actual, &mut self.hope) {
            (Basis::Facts, Judged::Offered(offer), _) => offer.choose(free),
            (Basis::Hope, _, Some(hope)) if hope.too_few.as_deref() != Some(free) => {
                let set = hope.offer.choose(free)?;
                if set.is_none() {
                    hope.too_few = Some(free.to_vec());
                }
                Ok(set)
            }
            _ => Ok(None),
        }
    }

    pub fn offer_if_vacated(
        &self,
        request: &LeaseRequest,
        devices: &[u32],
    ) -> Result<Option<Offer>, Error> {
        let judge = offer::vacated(&self.judge, devices)?;
        match Offer::judge(&judge, &self.names, request, self.share.as_ref())? {
            Judged::Offered(offer) => Ok(Some(offer)),
            Judged::Denied(_) => Ok(None),
        }
    }
}
