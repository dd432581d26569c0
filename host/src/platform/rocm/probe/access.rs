//! Which of the nodes under `/dev` this process may open.
//!
//! ROCr passes over a file that is missing or that a cgroup denies. Any other error fails its whole
//! enumeration.

use std::io;
use std::path::{Path, PathBuf};

use super::node::Node;
use crate::platform::probe::cause::Cause;
use crate::platform::probe::report::Report;
use crate::sys;

pub struct Access {
    dev: PathBuf,
    /// The first error that ROCr would not pass over.
    pub refusal: Option<String>,
}

impl Access {
    pub fn new(root: &Path) -> Self {
        Self { dev: root.join("dev"), refusal: None }
    }

    /// Whether a file was given to this process. If it was and cannot be opened, that is a
    /// [`refusal`](Self::refusal).
    pub fn is_offered(&mut self, file: &str) -> bool {
        let Err(error) = sys::can_open(&self.dev.join(file)) else {
            return true;
        };
        if sys::is_denied_by_cgroup(&error) {
            return false;
        }
        let reason = match error.kind() {
            // A root with no `dev` at all is a copy of another machine's sysfs, so all counts as offered.
            io::ErrorKind::NotFound => return !self.dev.exists(),
            io::ErrorKind::PermissionDenied => Cause::NodeDenied.to_string(),
            _ => error.to_string(),
        };
        self.refusal.get_or_insert(format!("/dev/{file}: {reason}"));
        true
    }

    /// The nodes that the runtime numbers: all but the GPUs whose render device is not offered. Each
    /// of those gets a note.
    pub fn offered_nodes<'a>(&mut self, nodes: &'a [Node], report: &mut Report) -> Vec<&'a Node> {
        let mut offered = Vec::new();
        for node in nodes {
            match node.render_device() {
                Some(render) if !self.is_offered(&render) => report.notes.push(format!(
                    "node {} is left out: /dev/{render} is not offered to this process",
                    node.number
                )),
                _ => offered.push(node),
            }
        }
        offered
    }
}
