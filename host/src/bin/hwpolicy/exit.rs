//! The exit codes.

use hwpolicy::{Error, Outcome};

/// 77 and 99 are Automake's for a skip and a hard error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    No = 1,
    BadInput = 2,
    Skip = 77,
    Undecided = 99,
    #[cfg(target_os = "linux")]
    NotExecutable = 126,
    #[cfg(target_os = "linux")]
    NotFound = 127,
}

impl From<Outcome> for Exit {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Run => Self::Success,
            Outcome::Skip => Self::Skip,
            Outcome::Undecided => Self::Undecided,
        }
    }
}

impl From<&anyhow::Error> for Exit {
    fn from(error: &anyhow::Error) -> Self {
        match error.downcast_ref() {
            Some(Error::Failure(_) | Error::Undecided(_)) => Self::Undecided,
            Some(Error::Refusal(_)) => Self::No,
            _ => Self::BadInput,
        }
    }
}
