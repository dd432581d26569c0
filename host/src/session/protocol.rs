//! Every operation as JSON, for `hwpolicy serve` and the C library. docs/embedding.md describes it.

use std::num::NonZeroUsize;

use serde_json::Value as Json;

use super::reply::{Awaited, Reply};
use super::request::Request;
use super::response::{Body, Empty, MetArch, OfFleet, Response, Success};
use super::{Named, Session};
use crate::error::{Error, Mistake};
use crate::fleet::Fleet;
use crate::machine::Machine;
use crate::sandbox::requests::Test;
use crate::text;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

impl Session {
    /// Answers one request with one line of JSON, which has a `result` or an `error`. It blocks
    /// while a lease waits, and other threads' requests are answered meanwhile.
    pub fn answer(&self, request: &[u8]) -> String {
        let mut awaited = match self.begin(request) {
            Reply::Now(line) => return line,
            Reply::Later(awaited) => awaited,
        };
        loop {
            std::thread::sleep(Awaited::POLL_INTERVAL);
            if let Some(line) = awaited.poll() {
                return line;
            }
        }
    }

    /// Like [`answer`](Self::answer), but it leaves any waiting to the caller.
    pub fn begin(&self, request: &[u8]) -> Reply<'_> {
        match parse(request) {
            #[cfg(target_os = "linux")]
            (id, Ok(Request::Lease(lease))) if !lease.poll => self.begin_waiting(id, &lease),
            (id, request) => {
                Reply::Now(self.respond(id, request.and_then(|request| self.perform(request))))
            }
        }
    }

    #[cfg(target_os = "linux")]
    fn begin_waiting(&self, id: Option<Json>, lease: &super::request::Lease) -> Reply<'_> {
        let entry = match self.begin_requested(lease) {
            Ok((entry, status)) if status.is_waiting() => entry,
            Ok((_, status)) => return Reply::Now(self.respond(id, Ok(Success::Lease(status)))),
            Err(error) => return Reply::Now(self.respond(id, Err(error))),
        };
        Reply::Later(Awaited(Box::new(move |patience| {
            if patience == super::reply::Patience::GiveUp {
                self.leases.end(&entry);
            }
            match self.leases.poll(&entry) {
                Ok(status) if status.is_waiting() => None,
                answer => Some(self.respond(id.clone(), answer.map(Success::Lease))),
            }
        })))
    }

    fn respond(&self, id: Option<Json>, answer: Result<Success, Error>) -> String {
        let body = match answer {
            Ok(success) => Body::Result(success),
            Err(error) => Body::Error(error),
        };
        let response = Response { id, body, logs: self.take_logs() };
        // Only a map whose keys are not text can fail to become JSON, and a response holds none.
        serde_json::to_string(&response).unwrap_or_default()
    }

    fn perform(&self, request: Request) -> Result<Success, Error> {
        Ok(match request {
            Request::About {} => Success::About(self.about()),
            Request::Set { facts } => {
                self.set(&facts)?;
                Success::Set(Empty {})
            }
            Request::Unset { facts } => {
                self.unset(&facts)?;
                Success::Unset(Empty {})
            }
            Request::Installed { facts } => {
                self.set_installed(&facts)?;
                Success::Installed(Empty {})
            }
            Request::Probe {} => {
                self.probe_again()?;
                Success::Probe(self.devices()?.visible)
            }
            Request::Reload {} => {
                self.reload()?;
                Success::Reload(Empty {})
            }
            Request::Eval(test) if test.explain => Success::Eval(self.explain(test)?.into()),
            Request::Eval(test) => Success::Eval(self.eval(test)?.into()),
            Request::Batch { tests } => {
                let answers = self.batch(tests.into_iter().map(Test::from), false)?;
                Success::Batch(answers.map(Into::into).collect())
            }
            Request::EvalOn { machine, tests } => {
                let machine = match machine {
                    Json::String(text) => self.engine().machine(&text)?,
                    snapshot => Machine::from_json(&snapshot.to_string())?,
                };
                let answers = self.batch_on(machine, tests.into_iter().map(Test::from))?;
                Success::EvalOn(answers.into_iter().map(Into::into).collect())
            }
            Request::Fits { test, sets } => Success::Fits(self.fits(&test.into(), &sets)?),
            Request::Mask { devices } => Success::Mask(self.mask(&devices)?),
            Request::Devices(test) => Success::Devices(self.devices_for(&test.into())?.visible),
            Request::Snapshot {} => Success::Snapshot(self.snapshot()?),
            Request::Doctor {} => Success::Doctor(self.doctor()?),
            Request::Name { scheme, names } => {
                let scheme = scheme.as_deref().unwrap_or("model");
                let named = match names {
                    Some(names) => self.name(scheme, &names)?,
                    None => self.name_devices(scheme)?,
                };
                Success::Name(named.into_iter().map(|Named { fields, .. }| fields).collect())
            }
            Request::Archs { needs, local } => {
                let met = self.arch_list(needs.as_deref(), local)?.into_met()?;
                Success::Archs(met.into_iter().map(MetArch::from).collect())
            }
            Request::Marks(request) => Success::Marks(self.marks(&request.try_into()?)?),
            Request::Plan(request) => Success::Plan(self.plan(&request.into())?),
            Request::FleetCheck { fleet, baseline } => {
                let fleet = Fleet::read(&fleet)?;
                let coverage = self.coverage(&fleet, NonZeroUsize::MIN)?;
                let mut report = coverage.check();
                if let Some(path) = baseline {
                    report.subtract_baseline(&path)?;
                }
                Success::FleetCheck(OfFleet::new(&report, coverage.warnings()))
            }
            Request::FleetPlan(request) => {
                let fleet = Fleet::read(&request.fleet)?;
                let coverage = self.coverage(&fleet, NonZeroUsize::MIN)?;
                let plan = coverage.plan(&request.options()?)?;
                let warnings = [coverage.warnings(), plan.warnings()].concat();
                Success::FleetPlan(OfFleet::new(&plan, warnings))
            }
            #[cfg(target_os = "linux")]
            Request::Lease(lease) => {
                let (_, status) = self.begin_requested(&lease)?;
                Success::Lease(status)
            }
            #[cfg(target_os = "linux")]
            Request::Poll { name } => Success::Poll(self.leases.poll(&*self.leases.find(&name)?)?),
            #[cfg(target_os = "linux")]
            Request::Release { name } => Success::Release { released: self.release(&name) },
            #[cfg(target_os = "linux")]
            Request::Leases {} => Success::Leases(self.occupancy()?),
        })
    }
}

/// The `id` is taken out first, so that the response to a mistyped request still repeats it.
fn parse(line: &[u8]) -> (Option<Json>, Result<Request, Error>) {
    let mistake =
        |error: serde_json::Error| Mistake::new(text::reworded(&error.to_string())).into();
    match serde_json::from_slice::<Json>(without_mark(line)) {
        Ok(mut json) => {
            let id = json.as_object_mut().and_then(|object| object.remove("id"));
            (id, serde_json::from_value(json).map_err(mistake))
        }
        Err(error) => (None, Err(mistake(error))),
    }
}

/// A line without its byte-order mark.
pub(super) fn without_mark(line: &[u8]) -> &[u8] {
    line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line)
}
