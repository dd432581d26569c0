//! Runs one platform's probe in a process of its own, where a crash or a hang costs nothing else.
//!
//! The child answers on a socket that it gets as its standard input, because drivers print on
//! standard output. It holds none of the caller's pipes, so nobody ever waits on it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{self, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The first argument of a child. The number changes with the shape of a report.
const REQUEST: &str = "--probe-child-1";
const MAX_ANSWER_BYTES: u64 = 16 << 20;

/// Children that were killed and had not yet ended. A stuck driver can outlast any signal.
static UNREAPED: Mutex<Vec<process::Child>> = Mutex::new(Vec::new());

fn unreaped() -> MutexGuard<'static, Vec<process::Child>> {
    UNREAPED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Child {
    process: process::Child,
    socket: UnixStream,
}

impl Child {
    /// The child runs `without` these variables.
    pub fn start(
        helper: &Path,
        platform: &str,
        root: &Path,
        without: &[&str],
    ) -> Result<Self, String> {
        unreaped().retain_mut(|child| matches!(child.try_wait(), Ok(None)));
        let start = || {
            let (socket, theirs) = UnixStream::pair()?;
            let mut command = Command::new(helper);
            command.args([REQUEST, platform]).arg(root);
            command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
            without.iter().fold(&mut command, Command::env_remove);
            io::Result::Ok(Self { process: command.spawn()?, socket })
        };
        start().map_err(|error| format!("{} could not be started: {error}", helper.display()))
    }

    pub fn finish(mut self, ends: Instant, allowed: Duration) -> Result<Vec<u8>, String> {
        // A child that answered while another used up the time is still heard.
        let left = ends.saturating_duration_since(Instant::now()).max(Duration::from_millis(20));
        let mut line = Vec::new();
        let mut reader = BufReader::new(&self.socket).take(MAX_ANSWER_BYTES);
        let read = self
            .socket
            .set_read_timeout(Some(left))
            .and_then(|()| reader.read_until(b'\n', &mut line));
        let answer = match read {
            Ok(0) => Err(format!("the driver's library crashed the probe ({})", self.ending())),
            Ok(_) => Ok(line),
            Err(_) => Err(format!("the driver did not answer within {} s", allowed.as_secs_f32())),
        };
        if self.process.kill().is_ok() && matches!(self.process.try_wait(), Ok(None)) {
            unreaped().push(self.process);
        }
        answer
    }

    /// The socket closes a moment before the status is there.
    fn ending(&mut self) -> String {
        for _ in 0..100 {
            if let Ok(Some(status)) = self.process.try_wait() {
                return status.to_string();
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        "it gave no answer".into()
    }
}

#[expect(clippy::exit, reason = "a child exists only to answer")]
pub fn serve_if_asked(probe: impl FnOnce(&str, &Path) -> Option<Vec<u8>>) {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|first| first != REQUEST) {
        return;
    }
    let [platform, root] = [(); 2].map(|()| arguments.next().unwrap_or_default());
    let answer = || {
        let mut socket = detach()?;
        let mut line = probe(&platform.to_string_lossy(), Path::new(&root))
            .ok_or(io::ErrorKind::InvalidInput)?;
        line.push(b'\n');
        socket.write_all(&line)
    };
    process::exit(i32::from(answer().is_err()));
}

/// Moves the socket out of the library's way, and lets go of all that was inherited.
#[expect(unsafe_code, reason = "inherited descriptors have no owner")]
fn detach() -> io::Result<File> {
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    let open = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let numbers: Vec<i32> =
        open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    let is_inherited = |fd: &i32| {
        *fd > 2
            && *fd != socket.as_raw_fd()
            && Path::new(&format!("/proc/self/fd/{fd}")).is_symlink()
    };
    for fd in numbers.into_iter().filter(is_inherited) {
        // SAFETY: the descriptor is open, and this process has opened nothing but the socket.
        unsafe { rustix::io::close(fd) };
    }
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    Ok(socket.into())
}
