//! A CI agent. It takes jobs from a queue, and runs them side by side on leased devices.
//!
//! The queue is standard input. A line is a job, `NAME: REQUIREMENT: COMMAND`, or the word `reload`.
//!
//! ```sh
//! echo 'kernels: fp8 and count >= 2: pytest tests/kernels' | cargo run --example ci_agent
//! ```
//!
//! Without GPUs, try it with `HWPOLICY_MACHINE=4xH100`. `ci_agent.py` is the same in Python.

use std::collections::BTreeSet;
use std::error::Error;
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{io, thread};

use hwpolicy::lease::{Lease, LeaseRequest, Leased};
use hwpolicy::{Outcome, Session, SessionOptions, Test};

/// Each lease is judged on new facts anyway. This finds a GPU that breaks while idle or under a job.
const BETWEEN_CHECKS: Duration = Duration::from_secs(5);

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let session = &Session::open(&SessionOptions::default())?;
    thread::scope(|scope| {
        let (_keep_watching, stop) = mpsc::channel();
        scope.spawn(move || watch_health(session, &stop));

        let mut jobs = Vec::new();
        for line in io::stdin().lines() {
            match line?.trim().to_owned() {
                line if line.is_empty() => {}
                line if line == "reload" => match session.reload() {
                    Ok(()) => println!("reloaded"),
                    Err(error) => println!("not reloaded: {error}"),
                },
                job => jobs.push(scope.spawn(move || take(session, &job))),
            }
        }
        let mut status = ExitCode::SUCCESS;
        for job in jobs {
            if !job.join().is_ok_and(|is_fine| is_fine) {
                status = ExitCode::FAILURE;
            }
        }
        Ok(status)
    })
}

/// Runs one job when its devices are free. False if it failed, or could not be judged.
fn take(session: &Session, job: &str) -> bool {
    let parts: Vec<&str> = job.splitn(3, ": ").collect();
    let &[name, needs, script] = parts.as_slice() else {
        println!("{job}: failed; a job is `NAME: REQUIREMENT: COMMAND`");
        return false;
    };
    let request = LeaseRequest::new(Test::new(needs).id(name)).holder(name);
    let (is_fine, news) = match session.lease(&request, |waiting| println!("{name}: {waiting}")) {
        Ok(Leased::Held(lease)) => run(name, script, lease),
        Ok(Leased::Denied(verdict)) if verdict.outcome == Outcome::Skip => {
            (true, format!("left for another agent; it {}", verdict.reason))
        }
        Ok(Leased::Denied(verdict)) => (false, format!("undecided; it {}", verdict.reason)),
        Err(error) => (false, format!("failed; {error}")),
    };
    println!("{name}: {news}");
    is_fine
}

fn run(name: &str, script: &str, lease: Lease) -> (bool, String) {
    println!("{name}: started on devices {:?}", lease.devices());
    let mut command = Command::new("sh");
    let status = lease.confine(&mut command).args(["-c", script]).stdin(Stdio::null()).status();
    lease.release();
    match status {
        Ok(status) if status.success() => (true, "passed".into()),
        Ok(status) => (false, format!("failed; {status}")),
        Err(error) => (false, format!("failed; {error}")),
    }
}

/// Tells of each new trouble, until the sender of `stop` is dropped. A real agent would page someone.
fn watch_health(session: &Session, stop: &Receiver<()>) {
    let mut known = BTreeSet::new();
    loop {
        let found = troubles(session).unwrap_or_else(|error| [error.to_string()].into());
        for trouble in found.difference(&known) {
            println!("needs repair: {trouble}");
        }
        known = found;
        if stop.recv_timeout(BETWEEN_CHECKS) != Err(RecvTimeoutError::Timeout) {
            return;
        }
    }
}

fn troubles(session: &Session) -> Result<BTreeSet<String>, hwpolicy::Error> {
    session.probe_again()?;
    let mut troubles: BTreeSet<String> =
        session.faults()?.iter().map(ToString::to_string).collect();
    let broken = session.ailments()?.into_iter().filter(|ailment| ailment.is_broken);
    troubles.extend(broken.map(|ailment| ailment.to_string()));
    Ok(troubles)
}
