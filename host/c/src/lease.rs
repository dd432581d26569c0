//! Leases, which need Linux.

use std::ffi::c_char;
use std::time::Duration;

use hwpolicy::Mistake;
use hwpolicy::lease::LeaseRequest;

use crate::answer::{self, Answer, Content};
use crate::{Session, opened, required};

/// Leases the fewest devices that meet a requirement, as `hwpolicy run` does. It needs Linux.
///
/// It blocks for at most `timeout` seconds, and with 0 only tries. Other threads' calls go on
/// meanwhile. With `HWPOLICY_RUN`, the session holds `devices` under `name` until `hwpolicy_release`,
/// and `names` has the variables to add to a command's environment.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hwpolicy_lease(
    session: *const Session,
    name: *const c_char,
    needs: *const c_char,
    timeout: f64,
) -> *mut Answer {
    // SAFETY: the caller passes an open session and C strings, or NULL.
    let (session, name, needs) = unsafe { (opened(session), required(name), required(needs)) };
    answer::of(|| {
        let name = name?;
        let timeout = Duration::try_from_secs_f64(timeout)
            .map_err(|_| Mistake::new("the timeout is not a number of seconds"))?;
        let request = LeaseRequest::new(needs?).timeout(timeout).holder(&name);
        Ok(session?.lease_as(&name, &request)?.into())
    })
}

/// Frees the lease of this name, or ends another thread's wait for it. If there is none, the
/// status is `HWPOLICY_INVALID`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hwpolicy_release(
    session: *const Session,
    name: *const c_char,
) -> *mut Answer {
    // SAFETY: the caller passes an open session and a C string, or NULL.
    let (session, name) = unsafe { (opened(session), required(name)) };
    answer::of(|| {
        let name = name?;
        if !session?.release(&name) {
            return Err(Mistake::new(format!("there is no lease named `{name:.100}`")).into());
        }
        Ok(Content::default())
    })
}
