//! Runs one platform's probe in a process of its own, where a crash or a hang costs nothing else.
//!
//! The child answers on a socket that it gets as its standard input, because drivers print on
//! standard output. It closes the pipes that it inherits, so that whoever reads the caller's output
//! never waits for a child that is stuck in a driver.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::sync::lock;

/// The first argument of a child. A library and its helper may be of different releases, so this
/// never changes. What a later release wants of a child follows in further arguments, which an
/// earlier child ignores.
const REQUEST: &str = "--probe-child-1";
const MAX_ANSWER_BYTES: u64 = 16 << 20;

/// Children that were killed and had not yet ended. A stuck driver can outlast any signal.
static UNREAPED: Mutex<Vec<process::Child>> = Mutex::new(Vec::new());

/// A running probe.
pub struct Child {
    process: process::Child,
    socket: UnixStream,
}

/// Why a child gave no answer.
pub enum NoAnswer {
    TimedOut,
    /// It closed its socket first. The status is `None` if the process had still not ended.
    Ended(Option<ExitStatus>),
}

impl Child {
    /// Starts `helper` to probe one platform, without the `hidden_variables` in its environment.
    /// The `wishes` are words that it passes over if it does not know them.
    pub fn start(
        helper: &Path,
        platform: &str,
        root: &Path,
        wishes: &[&str],
        hidden_variables: &[&str],
    ) -> io::Result<Self> {
        lock(&UNREAPED).retain_mut(is_running);
        let (socket, childs_end) = UnixStream::pair()?;
        let mut command = Command::new(helper);
        command.args([REQUEST, platform]).arg(root).args(wishes);
        command.stdin(OwnedFd::from(childs_end)).stdout(Stdio::null()).stderr(Stdio::null());
        for variable in hidden_variables {
            command.env_remove(variable);
        }
        Ok(Self { process: command.spawn()?, socket })
    }

    /// Waits for the child's answer, until `ends` at the latest, and then kills the child.
    pub fn finish(mut self, ends: Instant) -> Result<Vec<u8>, NoAnswer> {
        // A child that answered while another used up the time is still heard.
        let left = ends.saturating_duration_since(Instant::now()).max(Duration::from_millis(20));
        let answer = match self.read_line(left) {
            Ok(line) if line.is_empty() => Err(NoAnswer::Ended(self.exit_status())),
            Ok(line) => Ok(line),
            Err(_) => Err(NoAnswer::TimedOut),
        };
        if self.process.kill().is_ok() && is_running(&mut self.process) {
            lock(&UNREAPED).push(self.process);
        }
        answer
    }

    fn read_line(&self, timeout: Duration) -> io::Result<Vec<u8>> {
        self.socket.set_read_timeout(Some(timeout))?;
        let mut line = Vec::new();
        BufReader::new(&self.socket).take(MAX_ANSWER_BYTES).read_until(b'\n', &mut line)?;
        Ok(line)
    }

    /// Waits briefly, because a dying child's socket closes a moment before its status is there.
    fn exit_status(&mut self) -> Option<ExitStatus> {
        for _ in 0..100 {
            if let Ok(Some(status)) = self.process.try_wait() {
                return Some(status);
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        None
    }
}

/// Waits until every killed child has ended, or this time has passed.
pub fn reap_all(patience: Duration) {
    let ends = Instant::now() + patience;
    let mut unreaped = lock(&UNREAPED);
    unreaped.retain_mut(is_running);
    while !unreaped.is_empty() && Instant::now() < ends {
        std::thread::sleep(Duration::from_micros(200));
        unreaped.retain_mut(is_running);
    }
}

/// Whether a process is yet to end. One that has ended is reaped.
fn is_running(process: &mut process::Child) -> bool {
    matches!(process.try_wait(), Ok(None))
}

/// If [`Child::start`] started this process, answers with what `probe` gives and exits. `probe` gets
/// the platform, the root and the wishes, and gives `None` if it knows no such platform.
#[expect(clippy::exit, reason = "a child exists only to answer")]
pub fn serve_if_asked(probe: impl FnOnce(&str, &Path, &[String]) -> Option<Vec<u8>>) {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().unwrap_or_default() != REQUEST {
        return;
    }
    let platform = arguments.next().unwrap_or_default();
    let root = arguments.next().unwrap_or_default();
    let wishes: Vec<String> = arguments.filter_map(|wish| wish.into_string().ok()).collect();
    let Ok(mut socket) = detach() else {
        process::exit(1);
    };
    let Some(mut line) = probe(&platform.to_string_lossy(), Path::new(&root), &wishes) else {
        process::exit(1);
    };
    line.push(b'\n');
    match socket.write_all(&line) {
        Ok(()) => process::exit(0),
        Err(_) => process::exit(1),
    }
}

/// Takes the socket off standard input, where a library might read it, and closes every descriptor
/// that was inherited. From here on the child is killed if its parent dies.
#[expect(unsafe_code, reason = "inherited descriptors have no owner")]
fn detach() -> io::Result<File> {
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    for descriptor in listed_descriptors() {
        // The list includes the descriptor through which it was read, which is closed by now.
        let is_open = Path::new(&format!("/proc/self/fd/{descriptor}")).is_symlink();
        let is_standard = descriptor <= 2;
        if is_open && !is_standard && descriptor != socket.as_raw_fd() {
            // SAFETY: the descriptor is open, and this process has opened nothing but the socket.
            unsafe { rustix::io::close(descriptor) };
        }
    }
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    Ok(socket.into())
}

/// The numbers in `/proc/self/fd`, or none if that cannot be read.
fn listed_descriptors() -> Vec<RawFd> {
    let mut descriptors = Vec::new();
    if let Ok(entries) = fs::read_dir("/proc/self/fd") {
        for entry in entries.flatten() {
            if let Ok(descriptor) = entry.file_name().to_string_lossy().parse() {
                descriptors.push(descriptor);
            }
        }
    }
    descriptors
}
