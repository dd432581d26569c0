//! Judges the lines of a decision log again.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::Serialize;

use super::Session;
use crate::engine::Engine;
use crate::engine::judge::Judge;
use crate::engine::judge::log::{Circumstances, Entry};
use crate::error::{Error, Mistake};
use crate::machine::Machine;
use crate::text::{printable, reworded};

/// Room for the largest snapshot and requirement.
const MAX_LINE_MIB: u64 = 20;

/// One logged decision, beside what the session's configuration makes of it. Its texts are safe to
/// print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Replayed {
    /// In the log, from 1.
    pub line: usize,
    /// The test's id.
    pub id: Option<String>,
    /// Its requirement.
    pub needs: String,
    /// The verdict in the log.
    pub logged: String,
    /// The verdict now. Either may be `invalid`.
    pub verdict: String,
    /// For the verdict now.
    pub reason: String,
    /// Whether the verdict and its devices are those in the log.
    pub agrees: bool,
    /// Whether the policies' digest is the one in the log.
    pub same_policies: bool,
}

impl Session {
    /// Judges each line of a decision log again, on the machine and with the facts that the line
    /// records. Nothing is logged. A line that cannot be judged gives an error, and the rest follow.
    ///
    /// # Errors
    /// If the file cannot be opened.
    pub fn replay(
        &self,
        log: &Path,
    ) -> Result<impl Iterator<Item = Result<Replayed, Error>>, Mistake> {
        let unreadable = |error| Mistake::new(format!("cannot read the file: {error}"));
        let file = File::open(log).map_err(|error| unreadable(error).at(log.display()))?;
        let mut reader = Some(BufReader::new(file));
        let mut replayer = Replayer { engine: self.engine(), latest: None };
        let mut number = 0;
        Ok(std::iter::from_fn(move || {
            loop {
                number += 1;
                let mut line = Vec::new();
                let limit = MAX_LINE_MIB << 20;
                let replayed = match reader.as_mut()?.take(limit).read_until(b'\n', &mut line) {
                    Ok(0) => return None,
                    Ok(length) if length as u64 == limit => {
                        reader = None;
                        Err(Mistake::new(format!("a line has at most {MAX_LINE_MIB} MiB")).into())
                    }
                    Ok(_) => match super::protocol::without_mark(&line).trim_ascii() {
                        [] => continue,
                        json => replayer.replay(number, json),
                    },
                    Err(error) => {
                        reader = None;
                        Err(unreadable(error).into())
                    }
                };
                return Some(
                    replayed.map_err(|error| error.at(format!("{}:{number}", log.display()))),
                );
            }
        }))
    }
}

struct Replayer {
    engine: Engine,
    /// For the latest line. Neighbouring lines mostly come from one judge.
    latest: Option<Restored>,
}

/// A judge like the one that wrote some lines.
struct Restored {
    circumstances: Circumstances,
    judge: Judge,
    same_policies: bool,
}

impl Replayer {
    fn replay(&mut self, line: usize, json: &[u8]) -> Result<Replayed, Error> {
        let entry: Entry<Circumstances> = serde_json::from_slice(json).map_err(|error| {
            Mistake::new(format!(
                "this is no line of a decision log: {}",
                reworded(&error.to_string())
            ))
        })?;
        let restored = match self.latest.take() {
            Some(latest) if latest.circumstances == entry.circumstances => latest,
            _ => self.restore(entry.circumstances)?,
        };
        let Restored { judge, same_policies, .. } = self.latest.insert(restored);

        let question = entry.question;
        let answer = match question.mark_request() {
            Some(request) => match judge.marks(&request) {
                Ok(marking) => {
                    Ok((marking.outcome, marking.reason.unwrap_or_default(), Vec::new()))
                }
                Err(Error::Mistake(mistake)) => Err(mistake),
                Err(other) => return Err(other),
            },
            None => judge.eval(question.test()).map(|it| (it.outcome, it.reason, it.devices)),
        };
        let (verdict, reason, devices) = match answer {
            Ok((outcome, reason, devices)) => (outcome.name(), reason, devices),
            Err(mistake) => ("invalid", mistake.to_string(), Vec::new()),
        };
        Ok(Replayed {
            line,
            id: question.id.map(|id| printable(&id).into()),
            needs: printable(&question.needs).into(),
            agrees: verdict == entry.verdict && devices == entry.devices,
            logged: printable(&entry.verdict).into(),
            verdict: verdict.into(),
            reason,
            same_policies: *same_policies,
        })
    }

    fn restore(&self, circumstances: Circumstances) -> Result<Restored, Error> {
        let mut config = self.engine.config().clone().without_supplied_facts();
        for (key, value) in &circumstances.set {
            config = config.supply(key, value.as_deref())?;
        }
        config.platform = circumstances.platform.as_deref().map(str::parse).transpose()?;
        config.expect = circumstances.expect.clone();
        let engine = self.engine.with_facts_of(config);
        let machine = Machine::from_json(&circumstances.machine.to_string())?;
        let (digest, _) = engine.digests(circumstances.expect.as_deref());
        let judge = engine.judge(machine)?.without_log();
        Ok(Restored { same_policies: digest == circumstances.policies, circumstances, judge })
    }
}
