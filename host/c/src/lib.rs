//! hwpolicy as a C library. `include/hwpolicy.h` is generated from this crate.

#![expect(unsafe_code, reason = "the C interface")]
#![expect(
    clippy::missing_safety_doc,
    reason = "the header's first comment is the contract of them all"
)]

mod answer;
#[cfg(target_os = "linux")]
mod lease;

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use hwpolicy::{Error, Mistake, SessionOptions, Test};

use answer::Content;
pub use answer::{
    Answer, HWPOLICY_BUSY, HWPOLICY_INVALID, HWPOLICY_RUN, HWPOLICY_SKIP, HWPOLICY_UNDECIDED,
};

/// The policies and one machine, which is probed when it is first needed.
pub struct Session(Result<hwpolicy::Session, Error>);

/// Opens a session. If that fails, every call on it answers with the cause.
///
/// `machine` is a short form or a snapshot's path; NULL is `HWPOLICY_MACHINE`, or else this machine.
/// `config` is a file; NULL is `HWPOLICY_CONFIG`, or else the nearest one.
/// `HWPOLICY_EXPECT` applies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hwpolicy_open(
    machine: *const c_char,
    config: *const c_char,
) -> *mut Session {
    // SAFETY: the caller passes C strings or NULL.
    let (machine, config) = unsafe { (optional(machine), optional(config)) };
    let session = match catch_unwind(AssertUnwindSafe(|| open(machine, config))) {
        Ok(opened) => opened,
        Err(_) => Err(Error::Undecided("hwpolicy panicked; please report this".into())),
    };
    Box::into_raw(Box::new(Session(session)))
}

/// Frees a session and its leases. No other call on it may be running. Its answers stay valid.
/// NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hwpolicy_close(session: *mut Session) {
    if !session.is_null() {
        // SAFETY: it came from `hwpolicy_open`, and the caller gives it up.
        drop(unsafe { Box::from_raw(session) });
    }
}

/// Judges a requirement. With `leading`, only devices from the first visible one on count, which
/// suits a test that does not choose its devices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hwpolicy_eval(
    session: *const Session,
    needs: *const c_char,
    leading: bool,
) -> *mut Answer {
    // SAFETY: the caller passes an open session and a C string, or NULL.
    let (session, needs) = unsafe { (opened(session), required(needs)) };
    answer::of(|| {
        let test = Test::new(needs?);
        Ok(session?.eval(if leading { test.leading() } else { test })??.into())
    })
}

/// Judges a requirement on another machine, such as `gfx942`. It ignores the expectation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hwpolicy_eval_on(
    session: *const Session,
    machine: *const c_char,
    needs: *const c_char,
) -> *mut Answer {
    // SAFETY: the caller passes an open session and C strings, or NULL.
    let (session, machine, needs) =
        unsafe { (opened(session), required(machine), required(needs)) };
    answer::of(|| Ok(session?.eval_on(&machine?, needs?)??.into()))
}

/// Lists in `names` the architectures that meet a requirement: the configuration's `targets` or all
/// known ones, or with `local` those of the visible devices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hwpolicy_archs(
    session: *const Session,
    needs: *const c_char,
    local: bool,
) -> *mut Answer {
    // SAFETY: the caller passes an open session and a C string, or NULL.
    let (session, needs) = unsafe { (opened(session), required(needs)) };
    answer::of(|| {
        let names = session?.archs(&needs?, local)?.into_iter().map(|met| met.arch).collect();
        Ok(Content { names, ..Content::default() })
    })
}

/// Answers any request of `hwpolicy serve`. With `HWPOLICY_RUN`, `text` is the JSON response, which may
/// hold an `error`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hwpolicy_request(
    session: *const Session,
    json: *const c_char,
) -> *mut Answer {
    // SAFETY: the caller passes an open session and a C string, or NULL.
    let (session, json) = unsafe { (opened(session), required(json)) };
    answer::of(|| Ok(Content { text: session?.answer(json?.as_bytes()), ..Content::default() }))
}

/// Frees an answer and all that it points to. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hwpolicy_answer_free(answer: *mut Answer) {
    if !answer.is_null() {
        // SAFETY: every answer is the first field of a boxed `Owned`, and the caller gives it up.
        drop(unsafe { Box::from_raw(answer.cast::<answer::Owned>()) });
    }
}

fn open(machine: Option<String>, config: Option<String>) -> Result<hwpolicy::Session, Error> {
    let mut options = SessionOptions::default();
    options.machine = machine;
    options.config = config.map(PathBuf::from);
    hwpolicy::Session::open(&options)
}

unsafe fn opened<'a>(session: *const Session) -> Result<&'a hwpolicy::Session, Error> {
    // SAFETY: the caller vouches for it.
    match unsafe { session.as_ref() } {
        Some(Session(Ok(session))) => Ok(session),
        Some(Session(Err(why_it_did_not_open))) => Err(why_it_did_not_open.clone()),
        None => Err(Mistake::new("the session is NULL").into()),
    }
}

unsafe fn optional(text: *const c_char) -> Option<String> {
    if text.is_null() {
        return None;
    }
    // SAFETY: it is not NULL, and the caller vouches for the rest.
    let text = unsafe { CStr::from_ptr(text) };
    Some(text.to_string_lossy().into_owned())
}

unsafe fn required(text: *const c_char) -> Result<String, Mistake> {
    // SAFETY: the caller vouches for it.
    unsafe { optional(text) }.ok_or_else(|| Mistake::new("a text that is needed is NULL"))
}
