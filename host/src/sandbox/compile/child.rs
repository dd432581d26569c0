//! Compiles a plugin in a child process, where the kernel bounds its time and memory.
//!
//! The child gets the Wasm on its socket. Its answer is one byte that tells code from an error, and
//! then either of those. It counts only if the child then exits with success.

use std::cell::Cell;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use wasmtime::{Result, bail, format_err};

use super::{Compiler, machine_code};
use crate::sys;
use crate::sys::child::{self, Child, NoAnswer, Request};

/// What a child is asked for, in the place where a probe's child is given a platform.
const SUBJECT: &str = "compile";
const RELEASE: &str = env!("CARGO_PKG_VERSION");
const CODE: u8 = b'+';
const ERROR: u8 = b'-';

pub(super) const ADD_LIMITS: &str =
    "add `limits = { compile_seconds = 120 }` to its [[policy]] entry";

/// A compile that ends sooner than this is not worth a word.
const FIRST_REPORT: Duration = Duration::from_secs(1);
const BETWEEN_REPORTS: Duration = Duration::from_secs(10);

/// The bounds on one child.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CompileLimits {
    /// Of processor time, so that a loaded machine gives the same result.
    pub seconds: u64,
    /// Of address space.
    pub memory_mib: u64,
}

impl CompileLimits {
    /// For a small plugin whose cost the screen cannot tell.
    pub const WITHOUT_ENTRY: Self = Self { seconds: 2, memory_mib: 256 };
    /// The most that a project may ask for, unless its site says otherwise.
    pub const CEILING: Self = Self { seconds: 120, memory_mib: 1024 };
    /// The most that a site may ask for or allow.
    pub const MOST: Self = Self { seconds: 3600, memory_mib: 16 << 10 };
}

/// A plugin that is taking a while to compile.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Compiling<'a> {
    /// The plugin's name.
    pub policy: &'a str,
    /// How long it has taken so far.
    pub elapsed: Duration,
}

/// Hears of a slow compile after a second, and then every ten.
pub type OnProgress = fn(Compiling<'_>);

pub(super) struct Progress<'a> {
    policy: &'a str,
    listener: Option<OnProgress>,
    started: Instant,
    next_report: Cell<Duration>,
}

impl<'a> Progress<'a> {
    pub fn new(policy: &'a str, listener: Option<OnProgress>) -> Self {
        Self { policy, listener, started: Instant::now(), next_report: FIRST_REPORT.into() }
    }

    /// Tells the listener, if it is time to.
    pub fn tick(&self) {
        let elapsed = self.started.elapsed();
        if let Some(listener) = self.listener
            && elapsed >= self.next_report.get()
        {
            self.next_report.set(elapsed + BETWEEN_REPORTS);
            listener(Compiling { policy: self.policy, elapsed });
        }
    }
}

/// The plugin's machine code. The error says why it is refused.
pub(super) fn compile(
    compiler: &Compiler,
    wasm: &[u8],
    limits: CompileLimits,
    progress: &Progress<'_>,
) -> Result<Vec<u8>> {
    let Some(helper) = &compiler.helper.clone().or_else(sys::hwpolicy_executable) else {
        bail!(
            "compiling it takes the `hwpolicy` executable; put that on PATH, or set HWPOLICY_BINARY"
        );
    };
    let CompileLimits { seconds, memory_mib } = limits;
    let wishes = [RELEASE, &seconds.to_string(), &memory_mib.to_string()];
    let child = Child::start(helper, SUBJECT, Path::new("/"), &wishes, &[])
        .map_err(|error| format_err!("cannot start {} to compile it: {error}", helper.display()))?;
    let ends = Instant::now() + compiler.time_left();
    match child.exchange(wasm, ends, || progress.tick()) {
        Ok(mut answer) if answer.first() == Some(&CODE) => Ok(answer.split_off(1)),
        Ok(answer) => bail!("{}", String::from_utf8_lossy(answer.get(1..).unwrap_or_default())),
        Err(NoAnswer::TimedOut) => bail!(
            "the configuration's plugins took more than {} s to compile; `hwpolicy policy cache` compiles them ahead of time, and only a site can allow more",
            compiler.allowance.as_secs()
        ),
        Err(NoAnswer::Ended(Some(status))) if child::ran_out_of_time(status) => bail!(
            "compiling it took more than its {seconds} s; raise `compile_seconds` in the `limits` of its [[policy]] entry"
        ),
        Err(NoAnswer::Ended(Some(status))) if child::aborted(status) => bail!(
            "compiling it took more than its {memory_mib} MiB; raise `compile_memory_mib` in the `limits` of its [[policy]] entry"
        ),
        Err(NoAnswer::Ended(status)) => bail!(
            "{} did not compile it ({}); is it hwpolicy {RELEASE}?",
            helper.display(),
            status.map_or("it gave no answer".into(), |status| status.to_string())
        ),
    }
}

/// The child's side. `None` if the request is for something else, or from another release.
pub(crate) fn answer_parent(request: &mut Request) -> Option<Vec<u8>> {
    let [release, seconds, memory_mib] = request.wishes.as_slice() else { return None };
    if request.subject != SUBJECT || release != RELEASE {
        return None;
    }
    child::limit_self(seconds.parse().ok()?, memory_mib.parse().ok()?).ok()?;
    let mut wasm = Vec::new();
    request.socket.read_to_end(&mut wasm).ok()?;
    let (kind, mut answer) = match machine_code(&wasm) {
        Ok(code) => (CODE, code),
        Err(error) => (ERROR, format!("{error:#}").into_bytes()),
    };
    answer.reserve_exact(1);
    answer.insert(0, kind);
    Some(answer)
}
