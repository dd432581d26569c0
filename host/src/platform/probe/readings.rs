//! What a failed query means for the device that it was about.
//!
//! It never drops the device, since those after it would then take its number. It leaves a fact
//! unknown, or gives the device the fact `error`.

use std::fmt::Display;

use super::error::CallError;
use crate::machine::{Device, Fact, Facts, Platform};

/// Those of a library's error codes that we can interpret.
pub struct Codes {
    /// The query is not supported, or is refused. That says nothing of the device's health.
    pub harmless: &'static [i32],
    pub lost: &'static [i32],
    pub needs_reset: &'static [i32],
}

/// The facts of one device, as they are read.
#[derive(Clone)]
pub struct Readings {
    codes: &'static Codes,
    pub facts: Facts,
}

impl Readings {
    pub fn new(codes: &'static Codes) -> Self {
        Self { codes, facts: Facts::default() }
    }

    /// The answer to a query that a working device may fail. A failure is recorded only if it says
    /// that the device is lost or needs a reset.
    pub fn answer<T>(&mut self, result: Result<T, CallError>) -> Option<T> {
        match result {
            Ok(answer) => return Some(answer),
            Err(error) if error.is_any_of(self.codes.needs_reset) => {
                self.facts.set("recovery_action", "reset");
            }
            Err(error) if error.is_any_of(self.codes.lost) => self.fail(error),
            Err(_) => {}
        }
        None
    }

    /// The answer to a query that says what the device is, such as its name or its memory. Any
    /// failure is recorded, unless the library lacks or refuses the query.
    pub fn essential<T>(&mut self, result: Result<T, CallError>) -> Option<T> {
        match result {
            Ok(answer) => return Some(answer),
            Err(CallError::NoSuchFunction { .. }) => {}
            Err(error) if error.is_any_of(self.codes.harmless) => {}
            Err(error) => self.fail(error),
        }
        None
    }

    /// Records an error, unless there is an earlier one.
    pub fn fail(&mut self, error: impl Display) {
        self.facts.fail(error);
    }

    /// Records the [`answer`](Self::answer) to a query, as `convert` gives it.
    pub fn record<T, F: Into<Fact>>(
        &mut self,
        key: &str,
        result: Result<T, CallError>,
        convert: impl FnOnce(T) -> Option<F>,
    ) {
        let fact = self.answer(result).and_then(convert);
        self.facts.set_known(key, fact);
    }

    pub fn record_count(&mut self, key: &str, result: Result<impl TryInto<i64>, CallError>) {
        self.record(key, result, |count| count.try_into().ok());
    }
}

/// Holds the place of a device of which the driver tells nothing but an error.
pub fn lost_device(platform: Platform, error: impl Display) -> Device {
    let mut device = Device::new(platform);
    device.facts.fail(error);
    device
}
