//! Every operation as JSON, for `hwpolicy serve` and the C library. docs/embedding.md has the protocol.

mod request;

use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::sync::lock;
use crate::{Config, Engine, Error, Judge, Machine, Mistake, Outcome, Probe, Verdict, text};
use request::Request;

/// The machine of a [`Session`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum MachineSource {
    /// This one.
    Live(Probe),
    /// A short form, or a snapshot's path.
    Named(String),
}

/// An engine and one machine, which is probed once, when it is first needed.
pub struct Session {
    source: MachineSource,
    state: Mutex<State>,
}

struct State {
    engine: Engine,
    judge: Option<Arc<Judge>>,
}

impl Session {
    /// Loads the policies. It probes nothing yet.
    pub fn new(config: Config, source: MachineSource) -> Result<Self, Error> {
        Ok(Self { source, state: Mutex::new(State { engine: Engine::new(config)?, judge: None }) })
    }

    /// For questions about other machines.
    pub fn engine(&self) -> Engine {
        lock(&self.state).engine.clone()
    }

    /// For questions about this one.
    pub fn judge(&self) -> Result<Arc<Judge>, Error> {
        let state = &mut *lock(&self.state);
        let machine = match (&state.judge, &self.source) {
            (Some(judge), _) => return Ok(judge.clone()),
            (None, MachineSource::Live(probe)) => probe.run(),
            (None, MachineSource::Named(name)) => state.engine.machine(name)?,
        };
        Ok(state.judge.insert(Arc::new(state.engine.judge(machine)?)).clone())
    }

    /// The architectures that meet a requirement. One that was asked for, as a target or as `local`,
    /// and is undecided is an error.
    pub fn archs(&self, needs: &str, local: bool) -> Result<Vec<crate::ArchVerdict>, Error> {
        let engine = self.engine();
        let mut archs = match local {
            true => engine.archs_of(self.judge()?.machine().clone(), needs)?,
            false => engine.archs(needs)?,
        };
        let doubtful = archs.iter().find(|arch| arch.verdict.outcome == Outcome::Undecided);
        if let Some(arch) = doubtful.filter(|_| local || engine.config().has_targets()) {
            return Err(Error::Undecided(format!("{}: {}", arch.arch, arch.verdict.reason)));
        }
        archs.retain(|arch| arch.verdict.outcome == Outcome::Run);
        Ok(archs)
    }

    /// Answers one request with one line of JSON, which has a `result` or an `error`.
    pub fn answer(&self, request: &[u8]) -> String {
        let mistake = |error: serde_json::Error| Mistake::new(text::reworded(&error.to_string()));
        let mut request = serde_json::from_slice::<Json>(
            request.strip_prefix(b"\xef\xbb\xbf").unwrap_or(request),
        );
        let id = request.as_mut().ok().and_then(|request| request.as_object_mut()?.remove("id"));
        let request = request.and_then(serde_json::from_value).map_err(mistake);
        let mut response = serde_json::Map::from_iter(id.map(|id| ("id".into(), id)));
        match request.map_err(Error::from).and_then(|request| self.perform(request)) {
            Ok(result) => response.insert("result".into(), result),
            Err(error) => response.insert("error".into(), json(&error)),
        };
        let logs = self.engine().take_logs();
        response.extend((!logs.is_empty()).then(|| ("logs".into(), json(&logs))));
        Json::Object(response).to_string()
    }

    fn perform(&self, request: Request) -> Result<Json, Error> {
        Ok(match request {
            Request::About {} => {
                json!({"version": env!("CARGO_PKG_VERSION"), "reads_context": self.engine().reads_context()})
            }
            Request::Set { facts } => self.supply(facts).map(|()| json!({}))?,
            Request::Eval(test) => {
                let judge = self.judge()?;
                verdict(if test.explain { judge.explain(test) } else { judge.eval(test) })
            }
            Request::Batch { tests } => {
                self.judge()?.eval_all(tests).into_iter().map(verdict).collect()
            }
            Request::Fits { test, sets } => json(&self.judge()?.fits(&test.into(), &sets)?),
            Request::Mask { devices } => json(&self.judge()?.machine().mask(&devices)?),
            Request::Devices {} => json(&self.judge()?.devices()?),
            Request::Snapshot {} => json(self.judge()?.machine()),
            Request::Doctor {} => {
                let probe =
                    if let MachineSource::Live(probe) = &self.source { Some(probe) } else { None };
                json(&self.judge()?.diagnose(probe))
            }
            Request::Name { scheme, names } => {
                let scheme = scheme.as_deref().unwrap_or("model");
                json(&match names {
                    Some(names) => self.engine().judge(Machine::default())?.name(scheme, &names)?,
                    None => self.judge()?.name_devices(scheme)?,
                })
            }
            Request::Archs { needs, local } => {
                let archs = self.archs(needs.as_deref().unwrap_or("count >= 1"), local)?;
                archs
                    .iter()
                    .map(|arch| json!({"arch": arch.arch, "numbers": arch.numbers}))
                    .collect()
            }
            Request::Marks(request) => json(&self.judge()?.marks(&request.try_into()?)?),
            Request::Plan(request) => json(&self.judge()?.plan(&request.into())?),
        })
    }

    /// Adds facts, and keeps the machine that was probed.
    fn supply(&self, facts: impl IntoIterator<Item = (String, String)>) -> Result<(), Error> {
        let state = &mut *lock(&self.state);
        let engine = state.engine.with_facts(&facts.into_iter().collect())?;
        let judge =
            state.judge.as_ref().map(|judge| engine.judge(judge.machine().clone())).transpose()?;
        *state = State { engine, judge: judge.map(Arc::new) };
        Ok(())
    }
}

fn verdict(answer: Result<Verdict, Mistake>) -> Json {
    match answer {
        Ok(verdict) => json(&verdict),
        Err(mistake) => json!({"verdict": "invalid", "reason": mistake.to_string(), "devices": []}),
    }
}

/// Every key of our answers is text, so this cannot fail.
fn json(answer: &impl Serialize) -> Json {
    serde_json::to_value(answer).unwrap_or_default()
}
