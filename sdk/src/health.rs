//! Calling a device broken, and reading that.
//!
//! The host keeps these words itself, so no policy declares them, and none can take a value back.

use crate::{Description, Device};

impl Device<'_> {
    /// Says that the device is broken, for [`Describe`](crate::Describe).
    ///
    /// No test gets it, and one that needs it is undecided. To keep a working device from some
    /// tests, which then skip, [`withhold`](Self::withhold) it instead.
    ///
    /// ```
    /// # fn describe(device: hwpolicy_sdk::Device<'_>) -> hwpolicy_sdk::Description {
    /// device.call_broken("it failed last night's burn-in").remedy("open a ticket")
    /// # }
    /// ```
    pub fn call_broken(&self, reason: impl Into<String>) -> Description {
        self.describe("health").with("broken", reason.into())
    }

    /// Warns of the device, for [`Describe`](crate::Describe). It changes no verdict.
    pub fn warn_of(&self, reason: impl Into<String>) -> Description {
        self.describe("health").with("warning", reason.into())
    }

    /// Why the first policy to call the device broken did so, if one has.
    pub fn why_broken(&self) -> Option<String> {
        self.fact("broken").as_text().map(String::from)
    }
}

impl Description {
    /// Adds the advice that `doctor` gives for a [broken](Device::call_broken) device or a
    /// [warning](Device::warn_of).
    pub fn remedy(self, advice: impl Into<String>) -> Self {
        self.with("remedy", advice.into())
    }
}
