//! Runs a probe or the compiler in a process of its own, where a crash or a hang costs nothing else.
//!
//! The child answers on a socket that it gets as its standard input, because drivers print on
//! standard output. It closes the pipes that it inherits, so that whoever reads the caller's output
//! never waits for a child that is stuck in a driver.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, Signal};

use crate::sync::lock;

/// The first argument of a child. A library and its helper may be of different releases, so this
/// never changes. What a later release wants of a child follows in further arguments, which an
/// earlier child ignores.
const REQUEST: &str = "--probe-child-1";
const MAX_ANSWER_BYTES: u64 = 16 << 20;

/// Children that were killed and had not yet ended. A stuck driver can outlast any signal.
static UNREAPED: Mutex<Vec<process::Child>> = Mutex::new(Vec::new());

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
    /// Starts `helper` with a [`Request`], and without the `hidden_variables` in its environment.
    pub fn start(
        helper: &Path,
        subject: &str,
        root: &Path,
        wishes: &[&str],
        hidden_variables: &[&str],
    ) -> io::Result<Self> {
        lock(&UNREAPED).retain_mut(is_running);
        let (socket, childs_end) = UnixStream::pair()?;
        let mut command = Command::new(helper);
        command.args([REQUEST, subject]).arg(root).args(wishes);
        command.stdin(OwnedFd::from(childs_end)).stdout(Stdio::null()).stderr(Stdio::null());
        for variable in hidden_variables {
            command.env_remove(variable);
        }
        Ok(Self { process: command.spawn()?, socket })
    }

    /// Waits for an answer of one line, until `ends` at the latest, and then kills the child.
    pub fn finish(mut self, ends: Instant) -> Result<Vec<u8>, NoAnswer> {
        // A child that answered while another used up the time is still heard.
        let left = ends.saturating_duration_since(Instant::now()).max(Duration::from_millis(20));
        let answer = match self.read_line(left) {
            Ok(line) if line.is_empty() => Err(NoAnswer::Ended(self.exit_status())),
            Ok(line) => Ok(line),
            Err(_) => Err(NoAnswer::TimedOut),
        };
        self.kill();
        answer
    }

    /// Sends `input`, and gives all that the child answers if it ends well before `ends`. `on_wait`
    /// is called several times a second meanwhile.
    pub fn exchange(
        mut self,
        input: &[u8],
        ends: Instant,
        on_wait: impl Fn(),
    ) -> Result<Vec<u8>, NoAnswer> {
        // If it cannot be sent, the child has ended or is stuck, and the wait below tells which.
        self.send(input, ends).ok();
        let mut answer = Vec::new();
        while is_timeout(self.read_rest(&mut answer)) {
            if Instant::now() >= ends {
                self.kill();
                return Err(NoAnswer::TimedOut);
            }
            on_wait();
        }
        match self.process.wait() {
            Ok(status) if status.success() => Ok(answer),
            status => Err(NoAnswer::Ended(status.ok())),
        }
    }

    fn send(&mut self, input: &[u8], ends: Instant) -> io::Result<()> {
        self.socket.set_write_timeout(Some(ends.saturating_duration_since(Instant::now())))?;
        self.socket.write_all(input)?;
        self.socket.shutdown(Shutdown::Write)
    }

    fn read_rest(&mut self, answer: &mut Vec<u8>) -> io::Result<usize> {
        self.socket.set_read_timeout(Some(Duration::from_millis(200)))?;
        self.socket.read_to_end(answer)
    }

    fn kill(mut self) {
        if self.process.kill().is_ok() && is_running(&mut self.process) {
            lock(&UNREAPED).push(self.process);
        }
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

fn is_timeout(read: io::Result<usize>) -> bool {
    read.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
}

/// What a child was started for.
pub struct Request {
    /// The platform to probe, or another job's name.
    pub subject: String,
    /// The folder that holds `sys` and `dev`.
    pub root: PathBuf,
    /// Words that a probe passes over if it does not know them.
    pub wishes: Vec<String>,
    /// It has the input of [`Child::exchange`].
    pub socket: File,
}

/// If [`Child::start`] started this process, sends what `answer` gives and exits. `answer` gives
/// `None` for a request that it does not know.
#[expect(clippy::exit, reason = "a child exists only to answer")]
pub fn serve_if_asked(answer: impl FnOnce(&mut Request) -> Option<Vec<u8>>) {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().unwrap_or_default() != REQUEST {
        return;
    }
    let Ok(socket) = detach() else {
        process::exit(1);
    };
    let mut request = Request {
        subject: arguments.next().unwrap_or_default().to_string_lossy().into_owned(),
        root: arguments.next().unwrap_or_default().into(),
        wishes: arguments.filter_map(|wish| wish.into_string().ok()).collect(),
        socket,
    };
    match answer(&mut request).map(|bytes| request.socket.write_all(&bytes)) {
        Some(Ok(())) => process::exit(0),
        _ => process::exit(1),
    }
}

/// Has the kernel bound this process's processor time and address space. A lower bound stays.
pub fn limit_self(seconds: u64, memory_mib: u64) -> io::Result<()> {
    // Past the first bound on time comes a signal that tells the cause, and past the second a kill.
    for (resource, current, maximum) in [
        (Resource::Cpu, seconds, seconds + 1),
        (Resource::As, memory_mib << 20, memory_mib << 20),
        (Resource::Core, 0, 0),
    ] {
        let inherited = rustix::process::getrlimit(resource).maximum.unwrap_or(u64::MAX);
        let (current, maximum) = (Some(current.min(inherited)), Some(maximum.min(inherited)));
        rustix::process::setrlimit(resource, Rlimit { current, maximum })?;
    }
    Ok(())
}

/// Whether a child passed the processor time of [`limit_self`].
pub fn ran_out_of_time(status: ExitStatus) -> bool {
    status.signal() == Some(Signal::XCPU.as_raw())
}

/// Whether a child aborted, as Rust does when it gets no more memory.
pub fn aborted(status: ExitStatus) -> bool {
    status.signal() == Some(Signal::ABORT.as_raw())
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
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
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
