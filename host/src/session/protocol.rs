//! Every operation as JSON, for `hwpolicy serve` and the C library. docs/embedding.md describes it.

use serde_json::Value as Json;

use super::request::Request;
use super::response::{Body, Empty, MetArch, Response, Success};
use super::{Named, Session};
use crate::error::{Error, Mistake};
use crate::sandbox::requests::Test;
use crate::text;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

impl Session {
    /// Answers one request with one line of JSON, which has a `result` or an `error`.
    pub fn answer(&self, request: &[u8]) -> String {
        let (id, request) = parse(request);
        let body = match request.and_then(|request| self.perform(request)) {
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
            Request::Eval(test) if test.explain => Success::Eval(self.explain(test)?.into()),
            Request::Eval(test) => Success::Eval(self.eval(test)?.into()),
            Request::Batch { tests } => {
                let answers = self.batch(tests.into_iter().map(Test::from), false)?;
                Success::Batch(answers.map(Into::into).collect())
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
        })
    }
}

/// The `id` is taken out first, so that the response to a mistyped request still repeats it.
fn parse(line: &[u8]) -> (Option<Json>, Result<Request, Error>) {
    let mistake =
        |error: serde_json::Error| Mistake::new(text::reworded(&error.to_string())).into();
    match serde_json::from_slice::<Json>(line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line)) {
        Ok(mut json) => {
            let id = json.as_object_mut().and_then(|object| object.remove("id"));
            (id, serde_json::from_value(json).map_err(mistake))
        }
        Err(error) => (None, Err(mistake(error))),
    }
}
