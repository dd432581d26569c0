//! Puts a guest's failure into words.

use itertools::Itertools;
use wasmtime::{Error, Trap, WasmBacktrace};

use super::imports::{Host, Overuse};
use crate::error::{Exhausted, Failure};

const MAX_FUNCTIONS_SHOWN: usize = 6;
/// How the functions start by which Rust turns a panic into a trap. They would hide the guest's own.
const PANIC_MACHINERY: &[&str] = &[
    "__rust",
    "rust_",
    "abort",
    "panic_abort::",
    "std::panicking::",
    "std::sys::",
    "std::process::abort",
    "core::panicking::",
];

/// Says why a call that had this much fuel failed.
pub(super) fn explain(error: &Error, host: &mut Host, fuel: u64) -> Failure {
    let panic_message = host.panic.take();
    let trap = error.downcast_ref::<Trap>();
    // Where an allowance ends depends on the instance's earlier calls, so these name no function.
    if trap == Some(&Trap::OutOfFuel) {
        let cause =
            format!("it used all its {fuel} fuel; look for an endless loop, or raise the limit");
        return Failure::new(&host.policy, cause).for_lack_of(Exhausted::Fuel);
    }
    if let Some(overuse) = error.downcast_ref::<Overuse>() {
        let exhausted = match overuse {
            Overuse::Fetches(_) | Overuse::Logs => Exhausted::Fuel,
            Overuse::Memory(_) => Exhausted::Memory,
        };
        return Failure::new(&host.policy, overuse.to_string()).for_lack_of(exhausted);
    }
    let mut cause = if trap == Some(&Trap::StackOverflow) {
        "it ran out of stack; look for endless recursion".into()
    } else if let Some(message) = panic_message {
        format!("it panicked: {message}")
    } else if let Some(trap) = trap {
        format!("it trapped: {}", trap.to_string().trim_start_matches("wasm trap: "))
    } else if is_oversized_answer(error) {
        format!("it sent more than its {} MiB of data", host.limits.result_mib)
    } else {
        without_backtrace(error)
    };
    if trap.is_some()
        && let Some(functions) = function_names(error)
    {
        cause = format!("{cause:.500} (in {functions})");
    }
    Failure::new(&host.policy, cause)
}

/// The failure of a call in which the guest logged an exception, and that then ended with `error`.
pub(super) fn of_exception(
    message: &str,
    error: Option<Error>,
    host: &mut Host,
    fuel: u64,
) -> Failure {
    let failure = Failure::new(&host.policy, format!("it raised {message}"));
    match error {
        // A loop must count as one, whatever it has logged.
        Some(error) if error.is::<Trap>() || error.is::<Overuse>() => explain(&error, host, fuel),
        Some(error) if error.is::<WasmBacktrace>() => failure,
        _ => failure.caught(),
    }
}

/// The guest's running functions, innermost first. `None` if its names were stripped.
fn function_names(error: &Error) -> Option<String> {
    let frames = error.downcast_ref::<WasmBacktrace>()?.frames();
    let names = frames.iter().filter_map(|frame| frame.func_name());
    let shown = names
        .map(|name| format!("{:#}", rustc_demangle::demangle(name)))
        .skip_while(|name| PANIC_MACHINERY.iter().any(|start| name.starts_with(start)))
        .dedup()
        .take(MAX_FUNCTIONS_SHOWN)
        .map(|name| format!("{name:.100}"))
        .join(" < ");
    if shown.is_empty() { None } else { Some(shown) }
}

/// Wasmtime puts a backtrace of many lines before the error of a call that a guest made to the host.
fn without_backtrace(error: &Error) -> String {
    match error.downcast_ref::<WasmBacktrace>() {
        Some(_) => error.root_cause().to_string(),
        None => format!("{error:#}"),
    }
}

/// Wasmtime keeps the type of this error private, so only its words tell.
fn is_oversized_answer(error: &Error) -> bool {
    error.root_cause().to_string().contains("fuel allocated for hostcalls")
}
