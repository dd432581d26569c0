//! Why a probe could not read a driver or a device. Each error ends as the message of a fault.

use std::fmt;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::cause::Cause;

#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    #[error(transparent)]
    Call(#[from] CallError),
    #[error("{library} {}: {reason}", Cause::LibraryNotLoaded)]
    LibraryNotLoaded { library: String, reason: String },
    #[error("{} {count} devices, which cannot be true", Cause::LibraryMiscounts)]
    ImplausibleCount { count: i64 },
    #[error("{} could not be started: {error}", helper.display())]
    ChildNotStarted { helper: PathBuf, error: io::Error },
    #[error("{} ({ending})", Cause::LibraryCrashed)]
    ChildCrashed { ending: String },
    #[error("{} within {} s", Cause::NoAnswer, deadline.as_secs_f32())]
    ChildTimedOut { deadline: Duration },
    #[error("the probe's answer is damaged: {0}")]
    DamagedAnswer(serde_json::Error),
    /// Trouble that only one platform has. Its folder words the message.
    #[error("{0}")]
    Particular(String),
}

/// A call into a vendor's library that did not succeed.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum CallError {
    #[error("{} {function}", Cause::LibraryLacksFunction)]
    NoSuchFunction { function: &'static str },
    #[error(fmt = describe_failure)]
    Failed { function: &'static str, code: i32, meaning: Option<&'static str> },
}

impl CallError {
    /// Whether the function returned one of these codes.
    pub fn is_any_of(&self, codes: &[i32]) -> bool {
        match self {
            Self::Failed { code, .. } => codes.contains(code),
            Self::NoSuchFunction { .. } => false,
        }
    }
}

fn describe_failure(
    function: &str,
    code: &i32,
    meaning: &Option<&str>,
    out: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    // Level Zero's header gives its large codes in hex.
    let code = if *code > 0xffff { format!("{code:#x}") } else { code.to_string() };
    match meaning {
        Some(meaning) => write!(out, "{meaning} ({function} gave {code})"),
        None => write!(out, "{function} gave error {code}"),
    }
}
