//! What a request could be given on one machine's facts, whoever holds the devices now.

use std::sync::Arc;

use super::names::LockNames;
use super::request::LeaseRequest;
use super::share::{self, Share};
use crate::engine::judge::search::Search;
use crate::engine::judge::{Judge, Verdict};
use crate::error::{Error, Mistake};
use crate::machine::{Device, Machine};
use crate::sandbox::answers::Outcome;
use crate::sandbox::requests::Test;

/// The devices that a request may choose from, or the verdict that denies it any.
pub enum Judged {
    Offered(Offer),
    Denied(Denial),
}

/// A verdict that could deny a request, with the question that it answers.
#[derive(Clone)]
pub struct Denial {
    judge: Arc<Judge>,
    test: Test,
    pub verdict: Verdict,
}

impl Denial {
    /// Judges the test without logging. The caller drops the result if it denies nothing.
    fn ask(judge: &Arc<Judge>, test: Test) -> Result<Self, Mistake> {
        Ok(Self { verdict: judge.eval_unlogged(test.clone())?, judge: judge.clone(), test })
    }

    /// Makes it the request's answer, which goes to the decision log.
    pub fn into_answer(self) -> Verdict {
        self.judge.log_answers(&[self.test], &[Ok(self.verdict.clone())]);
        self.verdict
    }
}

#[derive(Clone)]
pub struct Offer {
    /// Judges each device as the job would get it, so a shared one has its share's figures.
    judge: Arc<Judge>,
    /// `None` for a request that takes every device.
    test: Option<Test>,
    /// Those that it may be given, best first. There are none only if it needs none.
    devices: Vec<u32>,
    /// The verdict while all are visible, if only hiding some can make it run.
    unmasked: Option<Denial>,
}

/// The devices that a waiter could use.
#[derive(Clone, Default)]
pub struct Candidates {
    pub devices: Vec<u32>,
    /// How many of them it takes.
    pub needed: usize,
}

impl Offer {
    /// `inherited` is the part of each device that this process has, if that is known.
    pub fn judge(
        judge: &Arc<Judge>,
        names: &LockNames,
        request: &LeaseRequest,
        inherited: Option<&Share>,
    ) -> Result<Judged, Error> {
        let mut devices = names.devices();
        if request.takes_all {
            let devices = judge.leaving_out_broken(&devices)?;
            return Ok(Judged::Offered(Self {
                judge: judge.clone(),
                test: None,
                devices,
                unmasked: None,
            }));
        }
        judge.check_test(&request.test)?;
        devices.retain(|&device| request.test.may_use(device));
        let test = request.test.clone().among(devices);
        let share = match (request.shares, inherited) {
            (Some(shares), Some(inherited)) => inherited.clone().divided(0, shares),
            (Some(_), None) => {
                let cause =
                    "this runs inside a share whose extent is unknown, so --share cannot divide it";
                return Err(Mistake::new(cause).into());
            }
            (None, inherited) => inherited.cloned().unwrap_or_default(),
        };
        if share.is_whole() {
            Self::of_whole(judge, test)
        } else {
            Self::of_share(judge, test, &share)
        }
    }

    fn of_whole(judge: &Arc<Judge>, test: Test) -> Result<Judged, Error> {
        let as_it_is = Denial::ask(judge, test.clone())?;
        let mut unmasked = None;
        if as_it_is.verdict.outcome != Outcome::Run {
            // One MIG instance can put other devices out of CUDA's reach, until a lease hides it.
            let if_leased = Denial::ask(judge, test.clone().leased())?;
            match if_leased.verdict.outcome {
                Outcome::Run => unmasked = Some(as_it_is),
                Outcome::Skip => return Ok(Judged::Denied(as_it_is)),
                Outcome::Undecided => return Ok(Judged::Denied(if_leased)),
            }
        }
        let devices = judge.idle_first(judge.admitted(&test)?)?;
        Ok(Judged::Offered(Self { judge: judge.clone(), test: Some(test), devices, unmasked }))
    }

    /// If the test runs and no device for it can be shared so, the error says why.
    fn of_share(judge: &Arc<Judge>, test: Test, share: &Share) -> Result<Judged, Error> {
        let mut machine = judge.machine().clone();
        let mut unshareable = Vec::new();
        // A mistake in the requirement comes before any in the plan.
        let whole = Denial::ask(judge, test.clone())?;
        if whole.verdict.failure.is_some() {
            return Ok(Judged::Denied(whole));
        }
        for index in judge.admitted(&test)? {
            match (share.group(judge, &test, index), machine.devices.get_mut(index as usize)) {
                (Ok(group), Some(device)) => share::confine(device, &group),
                (Ok(_), None) => {}
                (Err(error @ (Error::Refusal(_) | Error::Undecided(_))), _) => {
                    unshareable.push((index, error));
                }
                (Err(other), _) => return Err(other),
            }
        }
        let judge = judge.altered(machine)?;
        let mut offer = match Self::of_whole(&judge, test.clone())? {
            Judged::Offered(offer) => offer,
            denied @ Judged::Denied(_) => return Ok(denied),
        };

        let search = Search::new(&judge, &test);
        let fitting = search.singles(&offer.devices)?.concat();
        if fitting.is_empty() {
            let needed = search.smallest(&offer.devices)?.map_or(0, |set| set.len());
            let cause = format!("--share divides one device, and the requirement needs {needed}");
            return Err(Mistake::new(cause).into());
        }
        unshareable.retain(|(device, _)| fitting.contains(device));
        offer.devices = fitting;
        offer.devices.retain(|device| unshareable.iter().all(|(other, _)| other != device));
        match unshareable.into_iter().next() {
            Some((_, error)) if offer.devices.is_empty() => Err(error),
            _ => Ok(Judged::Offered(offer)),
        }
    }

    pub fn needs_no_device(&self) -> bool {
        self.devices.is_empty()
    }

    /// The best set among these devices, if any will do.
    pub fn choose(&self, free: &[u32]) -> Result<Option<Vec<u32>>, Error> {
        let mut devices = self.devices.clone();
        devices.retain(|device| free.contains(device));
        match &self.test {
            Some(test) => Search::new(&self.judge, test).smallest(&devices),
            None => Ok((devices == self.devices).then_some(devices)),
        }
    }

    /// Whether the request may be given just this set.
    pub fn allows(&self, set: &[u32]) -> Result<bool, Error> {
        let Some(test) = &self.test else { return Ok(set == self.devices) };
        Ok(set.iter().all(|device| self.devices.contains(device))
            && Search::new(&self.judge, test).fits(set)?)
    }

    /// What to wait for. It has no device if no set will ever do.
    pub fn candidates(&self) -> Result<Candidates, Error> {
        let Some(test) = &self.test else {
            return Ok(Candidates { devices: self.devices.clone(), needed: self.devices.len() });
        };
        let search = Search::new(&self.judge, test);
        let sets = search.disjoint_sets(&self.devices)?;
        let mut devices = search.useful(&self.devices, &sets)?;
        devices.sort_unstable();
        Ok(Candidates { devices, needed: sets.iter().map(Vec::len).min().unwrap_or(0) })
    }

    /// Adds the verdict on the devices that were granted to the decision log.
    pub fn log_grant(&self, devices: &[u32]) {
        if let Some(test) = &self.test
            && self.judge.has_log()
        {
            let shown = test.clone().shown(devices);
            let answer = self.judge.eval_unlogged(shown.clone());
            self.judge.log_answers(&[shown], &[answer]);
        }
    }

    /// The answer when no set will ever do.
    pub fn denial(&self) -> Result<Denial, Error> {
        let cause = "no set of devices gives run when it alone is visible";
        self.unmasked.clone().ok_or_else(|| Error::Undecided(cause.into()))
    }
}

/// Whether [`vacated`] would change a device's facts.
pub fn shows_use(machine: &Machine, device: u32) -> bool {
    machine.devices.get(device as usize).is_some_and(|device| *device != left_alone(device))
}

/// The judge of the same machine, as it may be once the users of these devices have left.
///
/// It errs on the side of hope, since a lease is granted only on real facts.
pub fn vacated(judge: &Arc<Judge>, devices: &[u32]) -> Result<Arc<Judge>, Error> {
    let mut machine = judge.machine().clone();
    for (index, device) in (0..).zip(&mut machine.devices) {
        if devices.contains(&index) {
            *device = left_alone(device);
        }
    }
    judge.altered(machine)
}

fn left_alone(device: &Device) -> Device {
    let mut device = device.clone();
    if device.free_memory_mib.is_some() {
        device.free_memory_mib = Some(device.memory_mib.unwrap_or(u32::MAX));
    }
    if device.facts.get("processes").is_some() {
        device.facts.set("processes", 0);
    }
    device
}
