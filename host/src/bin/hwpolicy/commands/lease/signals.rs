//! Signals that are taken in turn, by a process that waits for others.

#![expect(unsafe_code, reason = "rustix has no stable calls for signal masks")]

use std::mem::MaybeUninit;
use std::ptr;
use std::time::Duration;

use rustix::process::{self, Signal};

/// Those with which people and schedulers tell a job something.
const PASSED_ON: [Signal; 6] =
    [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::USR1, Signal::USR2];

/// The signals that are held back until [`next`](Self::next) takes them.
pub struct Signals {
    blocked: libc::sigset_t,
    before: libc::sigset_t,
}

pub struct Received {
    pub signal: Signal,
    /// Whether it was typed, as Ctrl-C is. The terminal sends those to the whole foreground group.
    pub is_typed: bool,
}

impl Signals {
    /// Blocks those that are passed on, and the one that tells of a child's end.
    pub fn block() -> Self {
        // SAFETY: an all-zero set is valid, and each pointer is to a set that lives through its call.
        unsafe {
            let mut signals: Self = MaybeUninit::zeroed().assume_init();
            libc::sigemptyset(&mut signals.blocked);
            for signal in PASSED_ON.into_iter().chain([Signal::CHILD]) {
                libc::sigaddset(&mut signals.blocked, signal.as_raw());
            }
            // If our parent left it ignored, no child's status could be read.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_BLOCK, &signals.blocked, &mut signals.before);
            signals
        }
    }

    /// For the child that becomes the command.
    pub fn unblock(&self) {
        // SAFETY: the set was filled by `sigprocmask`.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.before, ptr::null_mut()) };
    }

    /// Waits for a signal to pass on. `None` if a child ends or the time passes first.
    pub fn next(&self, patience: Duration) -> Option<Received> {
        // SAFETY: all-zero is valid for both structs, and the pointers live through the call.
        let (number, info) = unsafe {
            let mut info: libc::siginfo_t = MaybeUninit::zeroed().assume_init();
            let mut timeout: libc::timespec = MaybeUninit::zeroed().assume_init();
            timeout.tv_sec = patience.as_secs() as _;
            timeout.tv_nsec = patience.subsec_nanos().into();
            (libc::sigtimedwait(&self.blocked, &mut info, &timeout), info)
        };
        let signal = PASSED_ON.into_iter().find(|signal| signal.as_raw() == number)?;
        // A hang-up comes from the kernel too, but only to the session's leader.
        Some(Received {
            signal,
            is_typed: info.si_code == libc::SI_KERNEL && signal != Signal::HUP,
        })
    }

    /// Ends this process by the signal that ended the command.
    pub fn die_by(&self, number: i32) {
        // A core file of ours could replace the command's.
        process::set_dumpable_behavior(process::DumpableBehavior::NotDumpable).ok();
        self.unblock();
        // SAFETY: neither call has preconditions.
        unsafe {
            libc::signal(number, libc::SIG_DFL);
            libc::raise(number);
        }
    }
}
