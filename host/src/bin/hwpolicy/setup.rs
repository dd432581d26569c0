//! The session that a command asks. It is opened at its first use, since some commands need none.

use std::cell::OnceCell;

use hwpolicy::{Error, Session, SessionOptions};
use serde_json::json;

use crate::common::Common;
use crate::output::{self, Output};

/// More warnings than this would bury the answer.
const MOST_AILMENTS: usize = 16;

pub struct Setup {
    /// A command may add to them before it opens the session.
    pub options: SessionOptions,
    is_json: bool,
    session: OnceCell<Session>,
}

impl Setup {
    pub fn new(common: &Common) -> Self {
        Self { options: common.session_options(), is_json: common.json, session: OnceCell::new() }
    }

    pub fn session(&self) -> Result<&Session, Error> {
        if let Some(session) = self.session.get() {
            return Ok(session);
        }
        let session = Session::open(&self.options)?;
        Ok(self.session.get_or_init(|| session))
    }

    /// The session, for a command whose answer is about the machine. It tells the user if a variable
    /// has replaced the real one.
    pub fn session_on_machine(&self) -> Result<&Session, Error> {
        let session = self.session()?;
        session.snapshot()?;
        self.note_inherited_machine();
        Ok(session)
    }

    pub fn note_inherited_machine(&self) {
        if !self.is_json
            && let Some(machine) = self.options.inherited_machine()
        {
            output::note(&format!("not live: HWPOLICY_MACHINE is {machine}"));
        }
    }

    /// Tells people of the sick devices among the visible ones, for an answer that may not show them.
    pub fn show_ailments(&self) {
        if self.is_json {
            return;
        }
        // If they cannot be had, the answer itself says why.
        let Some(Ok(ailments)) = self.session.get().map(Session::ailments) else { return };
        for ailment in ailments.iter().take(MOST_AILMENTS) {
            output::warning(&ailment.to_string());
        }
        if ailments.len() > MOST_AILMENTS {
            let more = ailments.len() - MOST_AILMENTS;
            output::warning(&format!("and {more} more; `hwpolicy doctor` lists them all"));
        }
    }

    pub fn show_usage(&self, out: &mut Output) {
        let usage = self.session.get().map(Session::usage).unwrap_or_default();
        if out.is_json {
            out.json(&json!({"usage": usage}));
        } else {
            output::usage(&usage, out);
        }
    }

    pub fn show_logs(&self) {
        if let Some(session) = self.session.get() {
            for line in session.take_logs() {
                output::log(&line);
            }
        }
    }
}
