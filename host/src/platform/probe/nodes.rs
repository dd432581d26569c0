//! Which of a platform's nodes under `/dev` this process was given.
//!
//! A container lacks the others. A Slurm job sees them all, and a cgroup denies it the others.

use std::path::Path;
use std::{fs, io};

use itertools::Itertools;

use super::Driver;
use super::bus::Function;
use super::cause::Cause;
use crate::sys;

/// Whether this process may open a node.
#[derive(PartialEq)]
pub enum Access {
    Given,
    /// It is missing, or a cgroup denies it.
    NotGiven,
    /// It was given, and cannot be opened. The text names it, and says why.
    Refused(String),
}

/// Checks the node of this name under `dev`, without opening it.
pub fn access(root: &Path, name: &str) -> Access {
    let dev = root.join("dev");
    let Err(error) = sys::can_open(&dev.join(name)) else { return Access::Given };
    if sys::is_denied_by_cgroup(&error) {
        return Access::NotGiven;
    }
    let reason = match error.kind() {
        // A root with no `dev` at all is a copy of another machine's sysfs, so all counts as given.
        io::ErrorKind::NotFound if !dev.exists() => return Access::Given,
        io::ErrorKind::NotFound => return Access::NotGiven,
        io::ErrorKind::PermissionDenied => Cause::NodeDenied.to_string(),
        _ => error.to_string(),
    };
    Access::Refused(format!("/dev/{name}: {reason}"))
}

pub struct Nodes<'a> {
    /// The folder that holds `dev`.
    pub root: &'a Path,
    pub driver: &'a Driver,
}

impl Nodes<'_> {
    /// The names of those that stand for single devices, such as `nvidia0`.
    pub fn given(&self) -> Vec<String> {
        let Some(prefix) = self.driver.node_prefix else {
            return Vec::new();
        };
        let entries = fs::read_dir(self.root.join("dev")).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let is_numbered = |name: &String| {
            name.strip_prefix(prefix).is_some_and(|rest| rest.parse::<u32>().is_ok())
        };
        names.filter(is_numbered).filter(|name| self.is_given(name)).sorted().collect()
    }

    /// Whether this process has a node that is, or could be, for one of these functions.
    pub fn may_reach_any(&self, functions: &[&Function]) -> bool {
        if self.driver.node_prefix.is_some() {
            return !self.given().is_empty();
        }
        let may_reach = |function: &&Function| {
            function.render_node().is_none_or(|name| self.is_given(&format!("dri/{name}")))
        };
        self.root.join(self.driver.device_node).exists() && functions.iter().any(may_reach)
    }

    /// A node that this user has no permission for was given all the same.
    fn is_given(&self, name: &str) -> bool {
        let node = self.root.join("dev").join(name);
        node.exists() && !sys::can_open(&node).is_err_and(|error| sys::is_denied_by_cgroup(&error))
    }
}
