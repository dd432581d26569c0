//! The facts of the host itself: its CPU, its operating system and its memory.

use std::env::consts;
use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::report;
use crate::machine::Facts;

/// Reads `proc` and `sys` under `root`.
pub fn facts(root: &Path, is_this_machine: bool) -> Facts {
    let mut facts = Facts::default();
    if is_this_machine {
        facts.set("cpu_arch", consts::ARCH);
        facts.set("os", consts::OS);
    }
    if let Some(total) = Meminfo::read(root).total_mib() {
        let limits = cgroup_limits(root).into_iter().filter_map(report::mib);
        facts.set("ram_mib", i64::from(limits.fold(total, u32::min)));
    }
    facts
}

/// The text of `/proc/meminfo`.
pub struct Meminfo(String);

impl Meminfo {
    /// If the file cannot be read, every figure is unknown.
    pub fn read(root: &Path) -> Self {
        Self(fs::read_to_string(root.join("proc/meminfo")).unwrap_or_default())
    }

    pub fn total_mib(&self) -> Option<u32> {
        self.mib("MemTotal:")
    }

    pub fn available_mib(&self) -> Option<u32> {
        self.mib("MemAvailable:")
    }

    /// Reads a line such as `MemTotal:  125442396 kB`.
    fn mib(&self, key: &str) -> Option<u32> {
        let value = self.0.lines().find_map(|line| line.strip_prefix(key))?;
        let kib: u64 = value.split_whitespace().next()?.parse().ok()?;
        report::mib(kib << 10)
    }
}

/// The memory limits, in bytes, of this process's cgroup and of all those above it.
fn cgroup_limits(root: &Path) -> Vec<u64> {
    let memberships = fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let mut limits = Vec::new();
    for line in memberships.lines() {
        let (mount, file, path) = match line.splitn(3, ':').collect_tuple() {
            // Version 2 has one tree, and version 1 a tree for each controller.
            Some(("0", "", path)) => ("sys/fs/cgroup", "memory.max", path),
            Some((_, "memory", path)) => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", path),
            _ => continue,
        };
        // A container may have its own cgroup at the top of the mount, and then lacks the rest.
        for cgroup in Path::new(path.trim_start_matches('/')).ancestors() {
            // With no limit, the file says `max`.
            if let Ok(text) = fs::read_to_string(root.join(mount).join(cgroup).join(file))
                && let Ok(bytes) = text.trim().parse()
            {
                limits.push(bytes);
            }
        }
    }
    limits
}
