//! The leases that a session keeps for `serve`, C and Python, each under its caller's name for it.

use std::collections::BTreeMap;
use std::mem;
use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, Mistake};
use crate::lease::{Lease, Leased, Progress, Ticket};
use crate::sandbox::answers::Outcome;
use crate::sync::lock;
use crate::text::device_list;

/// Where a named lease stands. Unless it is held or waiting, its name is free again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LeaseStatus {
    /// The caller's name for it.
    pub name: String,
    /// What has come of the request.
    pub state: LeaseState,
    /// The same for people, in one line.
    pub reason: String,
    /// The indices of the devices that are held.
    pub devices: Vec<u32>,
    /// Which group of a shared device it is, from 0.
    pub share: Option<u32>,
    /// The variables to add to a command's environment, so that it sees only these devices.
    pub env: BTreeMap<String, String>,
    /// While it waits, how many milliseconds to leave before the next `poll`.
    pub pause_ms: u32,
}

/// What has come of a request for a lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LeaseState {
    /// The devices are the caller's.
    Held,
    /// It has a place in the queue.
    Waiting,
    /// No device came free in time.
    Busy,
    /// It was released while it waited.
    Cancelled,
    /// The machine does not meet the requirement.
    Skip,
    /// A fact is unknown, or a device, a driver or a policy is broken.
    Undecided,
}

impl LeaseStatus {
    fn new(name: &str, state: LeaseState, reason: impl Into<String>) -> Self {
        let (name, reason) = (name.into(), reason.into());
        Self {
            name,
            state,
            reason,
            devices: Vec::new(),
            share: None,
            env: BTreeMap::new(),
            pause_ms: 0,
        }
    }

    fn held(name: &str, lease: &Lease) -> Self {
        let reason = match lease.devices() {
            [] => "it needs no device".into(),
            devices => format!("holds {}", device_list(devices)),
        };
        let mut status = Self::new(name, LeaseState::Held, reason);
        status.devices = lease.devices().to_vec();
        status.share = lease.share();
        for (variable, value) in lease.env() {
            status.env.insert(variable.clone(), value.to_string_lossy().into());
        }
        // As `Lease::confine` does. An empty one counts as unset.
        status.env.insert("HWPOLICY_EXPECT".into(), String::new());
        status
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.state == LeaseState::Waiting
    }
}

#[derive(Default)]
pub struct NamedLeases(Mutex<BTreeMap<String, Arc<Entry>>>);

/// One request. It has a lock of its own, since polling it may take a probe's time.
pub struct Entry {
    name: String,
    stage: Mutex<Stage>,
}

#[derive(Default)]
enum Stage {
    Waiting(Ticket),
    Held(Lease),
    #[default]
    Ended,
}

impl NamedLeases {
    /// Takes the name, and then makes the request.
    pub fn begin(
        &self,
        name: &str,
        request: impl FnOnce() -> Result<Progress, Error>,
    ) -> Result<(Arc<Entry>, LeaseStatus), Error> {
        let entry = Arc::new(Entry { name: name.into(), stage: Mutex::default() });
        let mut stage = lock(&entry.stage);
        self.add(&entry)?;
        let status = self.advance(name, &mut stage, request())?;
        Ok((entry.clone(), status))
    }

    pub fn find(&self, name: &str) -> Result<Arc<Entry>, Mistake> {
        let entry = lock(&self.0).get(name).cloned();
        entry.ok_or_else(|| Mistake::new(format!("there is no lease named `{name:.100}`")))
    }

    /// Tries once more, if it is waiting.
    pub fn poll(&self, entry: &Entry) -> Result<LeaseStatus, Error> {
        let mut stage = lock(&entry.stage);
        let progress = match mem::take(&mut *stage) {
            Stage::Waiting(ticket) => ticket.poll(),
            Stage::Held(lease) => Ok(Progress::Done(Leased::Held(lease))),
            Stage::Ended => {
                return Ok(LeaseStatus::new(
                    &entry.name,
                    LeaseState::Cancelled,
                    "the wait was given up",
                ));
            }
        };
        self.advance(&entry.name, &mut stage, progress)
    }

    /// Frees its devices, or its place in the queue. False if it had ended already.
    pub fn end(&self, entry: &Entry) -> bool {
        let mut stage = lock(&entry.stage);
        match mem::take(&mut *stage) {
            Stage::Held(lease) => lease.release(),
            Stage::Waiting(_) => {}
            Stage::Ended => return false,
        }
        lock(&self.0).remove(&entry.name);
        true
    }

    fn add(&self, entry: &Arc<Entry>) -> Result<(), Mistake> {
        let name = &entry.name;
        let mut by_name = lock(&self.0);
        if by_name.contains_key(name) {
            return Err(Mistake::new(format!("there is a lease named `{name:.100}` already")));
        }
        by_name.insert(name.clone(), entry.clone());
        Ok(())
    }

    /// Keeps the request's ticket or lease. With neither, its name is free again.
    fn advance(
        &self,
        name: &str,
        stage: &mut Stage,
        progress: Result<Progress, Error>,
    ) -> Result<LeaseStatus, Error> {
        let ended = match progress {
            Ok(Progress::Waiting(ticket)) => {
                let mut status =
                    LeaseStatus::new(name, LeaseState::Waiting, ticket.waiting().to_string());
                status.pause_ms = ticket.pause().as_millis() as u32;
                *stage = Stage::Waiting(ticket);
                return Ok(status);
            }
            Ok(Progress::Done(Leased::Held(lease))) => {
                let status = LeaseStatus::held(name, &lease);
                *stage = Stage::Held(lease);
                return Ok(status);
            }
            Ok(Progress::Done(Leased::Denied(verdict))) => {
                let is_skip = verdict.outcome == Outcome::Skip;
                let state = if is_skip { LeaseState::Skip } else { LeaseState::Undecided };
                Ok(LeaseStatus::new(name, state, verdict.reason))
            }
            Ok(Progress::TimedOut) => {
                let reason = "no device came free in time; `hwpolicy leases` shows who has them";
                Ok(LeaseStatus::new(name, LeaseState::Busy, reason))
            }
            Err(error) => Err(error),
        };
        lock(&self.0).remove(name);
        ended
    }
}
