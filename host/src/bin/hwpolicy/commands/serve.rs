//! `hwpolicy serve`.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result};
use hwpolicy::{Awaited, Error, Mistake, Reply};
use serde_json::json;

use crate::exit::Exit;
use crate::output::Output;
use crate::setup::Setup;

const MAX_LINE_BYTES: u64 = 64 << 20;

/// Standard output, for the thread that answers and the one that waits for leases.
struct Responses<'o>(Mutex<&'o mut Output>);

impl Responses<'_> {
    /// False once nobody reads them.
    fn send(&self, line: &str) -> bool {
        let mut out = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        out.line(line);
        out.flush();
        out.is_open()
    }
}

pub fn run(setup: &Setup, out: &mut Output) -> Result<Exit> {
    let session = setup.session()?;
    let responses = &Responses(Mutex::new(out));
    thread::scope(|scope| {
        // The second thread starts with the first lease that must wait, and ends when this is dropped.
        let mut waiting: Option<Sender<Awaited<'_>>> = None;
        while let Some(line) = next_line().context("cannot read a request")? {
            let reply = match line {
                Ok(line) if line.trim_ascii().is_empty() => continue,
                Ok(line) => session.begin(&line),
                Err(mistake) => Reply::Now(json!({"error": Error::from(mistake)}).to_string()),
            };
            match (reply, &waiting) {
                (Reply::Now(line), _) => {
                    let is_read = responses.send(&line);
                    if !is_read {
                        break;
                    }
                }
                (Reply::Later(awaited), Some(sender)) => {
                    // This cannot fail, since that thread receives until the sender is dropped.
                    sender.send(awaited).ok();
                }
                (Reply::Later(awaited), None) => {
                    let (sender, receiver) = mpsc::channel();
                    thread::Builder::new()
                        .spawn_scoped(scope, move || {
                            wait_for_leases(vec![awaited], &receiver, responses)
                        })
                        .context("cannot wait for a lease")?;
                    waiting = Some(sender);
                }
            }
        }
        Ok(Exit::Success)
    })
}

/// `None` at the end of the input. A line that is too long is passed over, and is a mistake.
fn next_line() -> io::Result<Option<Result<Vec<u8>, Mistake>>> {
    let mut input = io::stdin().lock();
    let mut line = Vec::new();
    let length = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
    if length as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        return Ok(Some(Err(Mistake::new("the line is longer than the limit of 64 MiB"))));
    }
    Ok((length > 0).then_some(Ok(line)))
}

/// Polls the waiting leases, oldest first. When the input ends, it gives up those that are left.
fn wait_for_leases<'s>(
    mut waiting: Vec<Awaited<'s>>,
    further: &Receiver<Awaited<'s>>,
    responses: &Responses<'_>,
) {
    loop {
        let received = if waiting.is_empty() {
            further.recv().map_err(RecvTimeoutError::from)
        } else {
            further.recv_timeout(Awaited::POLL_INTERVAL)
        };
        match received {
            Ok(awaited) => waiting.extend(std::iter::once(awaited).chain(further.try_iter())),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        waiting.retain_mut(|awaited| {
            let Some(line) = awaited.poll() else { return true };
            responses.send(&line);
            false
        });
    }
    for awaited in waiting {
        responses.send(&awaited.give_up());
    }
}
