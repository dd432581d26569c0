//! What every call returns.

use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use hwpolicy::{Error, Outcome, Verdict};

/// The test runs, or the call succeeded. Statuses are the command line's exit codes.
pub const HWPOLICY_RUN: c_int = 0;
/// The machine is known not to meet the requirement.
pub const HWPOLICY_SKIP: c_int = 77;
/// A fact is unknown, or a driver or a policy is broken. Treat it as a failure.
pub const HWPOLICY_UNDECIDED: c_int = 99;
/// The requirement, the machine or the configuration is mistyped.
pub const HWPOLICY_INVALID: c_int = 2;
/// No device came free in time, or the wait was given up. Only `hwpolicy_lease` gives it, where
/// `hwpolicy run` exits 99.
pub const HWPOLICY_BUSY: c_int = 75;

/// It and all that it points to last until `hwpolicy_answer_free`. Fields may be added at its end.
#[repr(C)]
pub struct Answer {
    /// One of the statuses above.
    pub status: c_int,
    /// The reason, or the JSON of `hwpolicy_request`.
    pub text: *const c_char,
    /// For a run, the indices of the devices that meet the requirement, or that are leased.
    pub devices: *const u32,
    /// How many.
    pub device_count: usize,
    /// The architectures of `hwpolicy_archs`, or the `VARIABLE=value` entries of `hwpolicy_lease`.
    pub names: *const *const c_char,
    /// How many.
    pub name_count: usize,
}

#[derive(Default)]
pub struct Content {
    pub status: c_int,
    pub text: String,
    pub devices: Vec<u32>,
    pub names: Vec<String>,
}

impl From<Verdict> for Content {
    fn from(verdict: Verdict) -> Self {
        let status = match verdict.outcome {
            Outcome::Run => HWPOLICY_RUN,
            Outcome::Skip => HWPOLICY_SKIP,
            Outcome::Undecided => HWPOLICY_UNDECIDED,
        };
        Self { status, text: verdict.reason, devices: verdict.devices, names: Vec::new() }
    }
}

#[cfg(target_os = "linux")]
impl From<hwpolicy::LeaseStatus> for Content {
    fn from(lease: hwpolicy::LeaseStatus) -> Self {
        use hwpolicy::LeaseState;
        let status = match lease.state {
            LeaseState::Held => HWPOLICY_RUN,
            LeaseState::Skip => HWPOLICY_SKIP,
            LeaseState::Busy | LeaseState::Cancelled => HWPOLICY_BUSY,
            _ => HWPOLICY_UNDECIDED,
        };
        let names =
            lease.env.iter().map(|(variable, value)| format!("{variable}={value}")).collect();
        Self { status, text: lease.reason, devices: lease.devices, names }
    }
}

/// An answer, followed by what it points to. The answer comes first, so that a pointer to it is also a
/// pointer to the whole.
#[repr(C)]
pub struct Owned {
    answer: Answer,
    text: CString,
    devices: Vec<u32>,
    names: Vec<CString>,
    name_pointers: Vec<*const c_char>,
}

/// Runs a call, and lets no panic out of it.
pub fn of(call: impl FnOnce() -> Result<Content, Error>) -> *mut Answer {
    let failed = |status, text| Content { status, text, ..Content::default() };
    let Content { status, text, devices, names } = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(content)) => content,
        Ok(Err(Error::Mistake(mistake))) => failed(HWPOLICY_INVALID, mistake.to_string()),
        Ok(Err(other)) => failed(HWPOLICY_UNDECIDED, other.to_string()),
        Err(_) => failed(HWPOLICY_UNDECIDED, "hwpolicy panicked; please report this".into()),
    };
    let text = c_string(text);
    let names: Vec<CString> = names.into_iter().map(c_string).collect();
    let name_pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let answer = Answer {
        status,
        text: text.as_ptr(),
        devices: devices.as_ptr(),
        device_count: devices.len(),
        names: name_pointers.as_ptr(),
        name_count: name_pointers.len(),
    };
    Box::into_raw(Box::new(Owned { answer, text, devices, names, name_pointers })).cast()
}

/// A zero byte would end the text early in C, so it is written as `\0`.
fn c_string(text: String) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}
