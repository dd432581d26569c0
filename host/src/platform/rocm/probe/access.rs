//! Which of the nodes under `/dev` this process may open.
//!
//! ROCr passes over a file that is missing or that a cgroup denies. Any other error fails its whole
//! enumeration.

use std::path::Path;

use super::node::Node;
use crate::platform::probe::nodes;
use crate::platform::probe::report::Report;

pub struct Access<'r> {
    /// The folder that holds `dev`.
    root: &'r Path,
    /// The first error that ROCr would not pass over.
    pub refusal: Option<String>,
}

impl<'r> Access<'r> {
    pub fn new(root: &'r Path) -> Self {
        Self { root, refusal: None }
    }

    /// Whether a file was given to this process. If it was and cannot be opened, that is a
    /// [`refusal`](Self::refusal).
    pub fn is_offered(&mut self, file: &str) -> bool {
        match nodes::access(self.root, file) {
            nodes::Access::Given => true,
            nodes::Access::NotGiven => false,
            nodes::Access::Refused(why) => {
                self.refusal.get_or_insert(why);
                true
            }
        }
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
