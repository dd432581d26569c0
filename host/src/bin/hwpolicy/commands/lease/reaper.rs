//! Makes a lease last until the command's last descendant has ended.
//!
//! Only an ancestor can follow every descendant, since Linux gives an orphan to the nearest one that
//! asks for it. So `hwpolicy run` does not become the command, and there are three processes:
//!
//! ```text
//! hwpolicy run ──> the reaper ──> the command ──> its descendants
//! ```
//!
//! The first two both pass signals down, collect orphans, and end as the command did. So either may
//! be killed outright, and the other finishes the work.

use std::collections::{HashMap, HashSet};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{fs, io};

use hwpolicy::Probe;
use hwpolicy::lease::Lease;
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};

use super::process::{close_all_but, exit_at_once, fork, pass_on_locks};
use super::signals::Signals;
use super::{Descendants, child};
use crate::exit::Exit;

/// Between asking a descendant to end and killing it.
const GRACE: Duration = Duration::from_secs(5);
/// No signal tells of a new orphan or of the launcher's death, so we look this often.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// Returns only if no process can be started.
pub fn run(command: Command, lease: Lease, fate: Descendants) -> io::Result<Exit> {
    Probe::reap_children();
    let signals = Signals::block();
    let launcher = process::getpid();
    process::set_child_subreaper(Some(launcher))?;
    let mut watch = Watch { signals, fate, launcher: None, strangers: descendants(&[]) };

    let child = match fork()? {
        Some(reaper) => reaper,
        None => {
            process::set_child_subreaper(Some(process::getpid()))?;
            let Some(child) = fork()? else {
                watch.signals.unblock();
                pass_on_locks(&lease)?;
                exit_at_once(child::exec(command) as i32);
            };
            // In a group of its own, the reaper outlives a signal to the whole job.
            process::setpgid(None, None).ok();
            close_all_but(&lease, None);
            watch.launcher = Some(launcher);
            watch.strangers.clear();
            child
        }
    };
    let status = watch.until_all_have_ended(child);
    lease.release();
    if let Some(signal) = status.signal() {
        watch.signals.die_by(signal);
    }
    exit_at_once(status.code().unwrap_or(Exit::Undecided as i32))
}

struct Watch {
    signals: Signals,
    fate: Descendants,
    /// For the reaper, the process that the user started.
    launcher: Option<Pid>,
    /// Children that are not the command's, such as the `tee` of a shell's `> >(tee log)`.
    strangers: Vec<Pid>,
}

impl Watch {
    /// Gives the status of `first`, which is the one child that this process started.
    fn until_all_have_ended(&self, first: Pid) -> ExitStatus {
        let status = loop {
            if let Some(status) = reap_ended(first) {
                break status;
            }
            // To its caller, the launcher is the command. Killing one kills the other.
            if self.launcher.is_some_and(|launcher| process::getppid() != Some(launcher)) {
                send(Signal::KILL, [first]);
            }
            match self.signals.next(BETWEEN_LOOKS) {
                Some(received) if received.is_typed => self.pass_on_typed(received.signal, first),
                Some(received) => send(received.signal, [first]),
                None => {}
            }
        };
        self.outlast_the_rest(first);
        status
    }

    /// Waits for what `first` has left behind, or ends it.
    fn outlast_the_rest(&self, first: Pid) {
        let began = Instant::now();
        let mut asked_to_end = HashSet::new();
        while self.has_descendants() {
            if self.fate == Descendants::End {
                let mut left = descendants(&self.strangers);
                if began.elapsed() < GRACE {
                    left.retain(|&process| asked_to_end.insert(process));
                    send(Signal::TERM, left);
                } else {
                    send(Signal::KILL, left);
                }
            }
            match self.signals.next(BETWEEN_LOOKS) {
                Some(received) if received.is_typed => self.pass_on_typed(received.signal, first),
                Some(received) => send(received.signal, descendants(&self.strangers)),
                None => {}
            }
        }
    }

    /// Reaps those that have ended, and tells whether any is left.
    fn has_descendants(&self) -> bool {
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                Err(Errno::CHILD) => return false,
                // Reading `/proc` can miss a process that is just starting, so it is a last resort.
                _ => return self.strangers.is_empty() || !descendants(&self.strangers).is_empty(),
            }
        }
    }

    /// The terminal reaches only our group, and a command such as `timeout` leaves it.
    fn pass_on_typed(&self, signal: Signal, reaper: Pid) {
        let is_outside = |other: Pid| process::getpgid(Some(other)) != Ok(process::getpgrp());
        let mut others = descendants(&self.strangers);
        others.retain(|&other| other != reaper && is_outside(other));
        send(signal, others);
    }
}

/// Reaps children that have ended, and gives the status of `wanted` if it is among them.
fn reap_ended(wanted: Pid) -> Option<ExitStatus> {
    while let Ok(Some((child, status))) = process::wait(WaitOptions::NOHANG) {
        if child == wanted {
            return Some(ExitStatus::from_raw(status.as_raw()));
        }
    }
    None
}

fn send(signal: Signal, processes: impl IntoIterator<Item = Pid>) {
    for process in processes {
        process::kill_process(process, signal).ok();
    }
}

/// Every process below this one, but for the `strangers` and those below them.
fn descendants(strangers: &[Pid]) -> Vec<Pid> {
    let mut children: HashMap<i32, Vec<Pid>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        if let Ok(id) = entry.file_name().to_string_lossy().parse()
            && let Some(parent) = parent_of(&entry.path())
        {
            children.entry(parent).or_default().extend(Pid::from_raw(id));
        }
    }
    let mut found = Vec::new();
    let mut unvisited = vec![process::getpid()];
    while let Some(parent) = unvisited.pop() {
        let mut below = children.remove(&parent.as_raw_pid()).unwrap_or_default();
        below.retain(|child| !strangers.contains(child));
        found.extend(&below);
        unvisited.extend(below);
    }
    found
}

/// Reads it from a process's folder in `/proc`.
fn parent_of(folder: &Path) -> Option<i32> {
    let status = fs::read(folder.join("status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
}
