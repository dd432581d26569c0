//! What a job asks of a pool, and the answer.

use std::time::Duration;

use super::held::Lease;
use crate::engine::judge::Verdict;
use crate::sandbox::requests::Test;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);

/// What a job asks of a [`Pool`](super::Pool).
#[derive(Clone, Debug)]
pub struct LeaseRequest {
    pub(super) test: Test,
    pub(super) shares: Option<u32>,
    pub(super) timeout: Duration,
    pub(super) holder: String,
    /// Whether it is for a [`Hold`](super::Hold), which has no test.
    pub(super) takes_all: bool,
}

impl LeaseRequest {
    /// Asks for the fewest whole devices on which the test runs when they alone are visible.
    pub fn new(test: impl Into<Test>) -> Self {
        Self {
            test: test.into(),
            shares: None,
            timeout: DEFAULT_TIMEOUT,
            holder: String::new(),
            takes_all: false,
        }
    }

    /// Asks for only one of this many equal groups of a device. The test is judged on that group.
    pub fn share(mut self, groups: u32) -> Self {
        self.shares = Some(groups);
        self
    }

    /// How long to wait for devices to come free. With zero it only tries. Default: an hour.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// What others see as the holder's command. Only its first 200 characters are kept.
    pub fn holder(mut self, holder: impl Into<String>) -> Self {
        self.holder = holder.into();
        self
    }
}

/// The answer to a [`LeaseRequest`].
#[derive(Debug)]
#[must_use = "the devices are free again as soon as this is dropped"]
pub enum Leased {
    /// The test runs, on these devices.
    Held(Lease),
    /// The verdict is skip or undecided, so nothing was leased.
    Denied(Verdict),
}
