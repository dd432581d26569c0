//! A response that may come later than those of the requests after it.

use std::time::Duration;

/// What [`Session::begin`](super::Session::begin) makes of one request.
#[must_use]
pub enum Reply<'s> {
    /// The line of the response.
    Now(String),
    /// The request is for a lease that has to wait.
    Later(Awaited<'s>),
}

/// The response to a lease that is waiting. Nothing happens between calls of [`poll`](Self::poll).
pub struct Awaited<'s>(pub(super) Box<Poll<'s>>);

type Poll<'s> = dyn FnMut(Patience) -> Option<String> + Send + 's;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Patience {
    GoOn,
    GiveUp,
}

impl Awaited<'_> {
    /// A good time to leave between two polls.
    pub const POLL_INTERVAL: Duration = Duration::from_millis(25);

    /// Tries once more, and gives the line of the response if the wait is over.
    pub fn poll(&mut self) -> Option<String> {
        (self.0)(Patience::GoOn)
    }

    /// Ends the wait, and gives the line that says so.
    pub fn give_up(mut self) -> String {
        (self.0)(Patience::GiveUp).unwrap_or_default()
    }
}
