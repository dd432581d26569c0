//! The work that an executable does as another process's child.

use crate::platform::probe::{self, Probe};
use crate::sandbox;
use crate::sys::child;

impl Probe {
    /// Lets this executable be a [`helper`](Self::helper). Call it first in `main`.
    ///
    /// If this process was started to read a driver or to compile a plugin, it does that, answers
    /// and exits. Otherwise it returns at once.
    pub fn serve_if_child() {
        child::serve_if_asked(|request| {
            sandbox::answer_parent(request).or_else(|| probe::answer_parent(request))
        });
    }
}
