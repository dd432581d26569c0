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
/// No signal tells of a new orphan, so we look this often.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// Returns only if no process can be started.
pub fn run(command: Command, lease: Lease, fate: Descendants) -> io::Result<Exit> {
    Probe::reap_children();
    let signals = Signals::block();
    let launcher = process::getpid();
    process::set_child_subreaper(Some(launcher))?;
    let mut watch = Watch { signals, fate, launcher: None };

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
}

impl Watch {
    /// Gives the status of `first`, which is the one child that this process started.
    fn until_all_have_ended(&self, first: Pid) -> ExitStatus {
        let mut ended: Option<(ExitStatus, Instant)> = None;
        let mut asked_to_end = HashSet::new();
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((child, status))) => {
                    if child == first && ended.is_none() {
                        ended = Some((ExitStatus::from_raw(status.as_raw()), Instant::now()));
                    }
                    continue;
                }
                Err(Errno::CHILD) => return ended.map(|(status, _)| status).unwrap_or_default(),
                _ => {}
            }
            match ended {
                // To its caller, the launcher is the command. Killing one kills the other.
                None if self
                    .launcher
                    .is_some_and(|launcher| process::getppid() != Some(launcher)) =>
                {
                    send(Signal::KILL, [first]);
                }
                Some((_, since)) if self.fate == Descendants::End => {
                    if since.elapsed() < GRACE {
                        send(
                            Signal::TERM,
                            descendants().into_iter().filter(|&child| asked_to_end.insert(child)),
                        );
                    } else {
                        send(Signal::KILL, descendants());
                    }
                }
                _ => {}
            }
            let Some(received) = self.signals.next(BETWEEN_LOOKS) else { continue };
            if received.is_typed {
                // The terminal reaches only our group, and a command such as `timeout` leaves it.
                let mut others = descendants();
                others.retain(|&other| {
                    other != first && process::getpgid(Some(other)) != Ok(process::getpgrp())
                });
                send(received.signal, others);
            } else if ended.is_some() {
                send(received.signal, descendants());
            } else {
                send(received.signal, [first]);
            }
        }
    }
}

fn send(signal: Signal, processes: impl IntoIterator<Item = Pid>) {
    for process in processes {
        process::kill_process(process, signal).ok();
    }
}

/// Every process below this one.
fn descendants() -> Vec<Pid> {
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
        let below = children.remove(&parent.as_raw_pid()).unwrap_or_default();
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
