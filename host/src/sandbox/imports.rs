//! What a guest can call, and how much of it.

use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::Serialize;
use wasmtime::{ResourceLimiter, Result, bail};

use super::instance::scaled;
use super::program::Usage;
use super::{Limits, Program, World, wit};
use crate::sync::lock;
use crate::text::shortened;

/// A fetch costs about one for each value that it copies, and this much more.
const FETCH_OVERHEAD: usize = 4;
const MAX_LOG_LINES_A_CALL: usize = 1024;
const MAX_LOG_LINES_KEPT: usize = 1024;
/// A message counts as one more line for each time that it is this long.
const BYTES_A_LOG_LINE: usize = 4096;
const MAX_TABLE_ELEMENTS: usize = 100_000;

/// Something that a policy, or hwpolicy itself, wanted the user to see.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LogLine {
    /// The policy's name. It is empty for a warning of hwpolicy's own.
    pub policy: String,
    /// Whether it is a warning.
    pub is_warning: bool,
    /// Safe to print, and at most 1,000 characters.
    pub message: String,
}

impl LogLine {
    /// Adds it to the lines that are kept, if there is room.
    pub(super) fn add_to(self, logs: &Mutex<Vec<Self>>) {
        let mut logs = lock(logs);
        // Every instance of a policy warns of the same things, and a fleet starts one for each runner.
        if logs.len() < MAX_LOG_LINES_KEPT && !(self.is_warning && logs.contains(&self)) {
            logs.push(self);
        }
    }
}

/// A guest asked too much of the host.
#[derive(Debug, thiserror::Error)]
pub(super) enum Overuse {
    #[error("it fetched more than {0} facts in one call; fetch each once and keep it")]
    Fetches(u64),
    #[error("it logged more than {MAX_LOG_LINES_A_CALL} lines in one call")]
    Logs,
    #[error("it asked for more than its {0} MiB of memory")]
    Memory(u64),
}

/// The state of one instance's store.
pub(super) struct Host {
    pub policy: Arc<str>,
    pub limits: Limits,
    /// The machine, for the length of a call that has one.
    world: Option<Arc<World>>,
    /// The message of a panic, which the SDK logs just before the guest traps.
    pub panic: Option<String>,
    /// The message of an exception that the guest caught. It fails the call, whatever that returns.
    pub exception: Option<String>,
    logs: Arc<Mutex<Vec<LogLine>>>,
    usage: Arc<Usage>,
    /// The start of a line that the guest is printing through WASI.
    printed: Vec<u8>,
    /// What this call has spent of [`Limits::fetches`].
    fetched: usize,
    /// What it has spent of [`MAX_LOG_LINES_A_CALL`].
    logged: usize,
    /// The size of all its memories together.
    memory: usize,
}

impl Host {
    pub fn new(program: &Program, logs: Arc<Mutex<Vec<LogLine>>>) -> Self {
        Self {
            policy: program.name.clone(),
            limits: program.limits,
            world: None,
            panic: None,
            exception: None,
            logs,
            usage: program.usage.clone(),
            printed: Vec::new(),
            fetched: 0,
            logged: 0,
            memory: 0,
        }
    }

    pub fn begin_call(&mut self, world: Option<Arc<World>>) {
        self.world = world;
        self.fetched = 0;
        self.logged = 0;
    }

    pub fn end_call(&mut self, fuel_used: u64) {
        self.world = None;
        self.usage.record(fuel_used, self.memory as u64);
        // The call is over, so a line too many can no longer fail it.
        self.end_printed_line().ok();
    }

    /// Spends some of the call's [`Limits::fetches`].
    pub fn pay(&mut self, cost: usize) -> Result<()> {
        self.fetched += cost;
        let most = scaled(self.limits.fetches, self.world.as_deref());
        if self.fetched as u64 > most {
            return Err(Overuse::Fetches(most).into());
        }
        Ok(())
    }

    /// Takes one byte of the guest's standard output or standard error.
    pub fn print(&mut self, byte: u8) -> Result<()> {
        if byte == b'\n' {
            return self.end_printed_line();
        }
        self.printed.push(byte);
        Ok(())
    }

    fn end_printed_line(&mut self) -> Result<()> {
        if self.printed.is_empty() {
            return Ok(());
        }
        let line = String::from_utf8_lossy(&std::mem::take(&mut self.printed)).into_owned();
        wit::facts::Host::log(self, "info".into(), line)
    }

    /// The machine, once the cost of a fetch is paid.
    fn fetch(&mut self, cost: impl FnOnce(&World) -> usize) -> Result<&World> {
        self.pay(FETCH_OVERHEAD + cost(self.world()?))?;
        self.world()
    }

    fn world(&self) -> Result<&World> {
        match &self.world {
            Some(world) => Ok(world),
            None => bail!("it asked for facts before it was given a machine"),
        }
    }
}

/// Each subject has four fields, and each of its facts is a key and a value.
fn cost_of_subjects(world: &World) -> usize {
    world.subjects.iter().map(|subject| 4 + 2 * subject.probed.len()).sum()
}

impl wit::types::Host for Host {}

impl wit::facts::Host for Host {
    fn subjects(&mut self) -> Result<Vec<wit::Subject>> {
        Ok(self.fetch(cost_of_subjects)?.subjects.clone())
    }

    fn visible(&mut self) -> Result<Vec<u32>> {
        Ok(self.fetch(|world| world.visible.len() / 16)?.visible.clone())
    }

    fn machine(&mut self) -> Result<wit::Pairs> {
        Ok(self.fetch(|world| 2 * world.machine.len())?.machine.clone())
    }

    fn lookup(&mut self, word: String) -> Result<Option<wit::Term>> {
        Ok(self.fetch(|_| word.len() / 16)?.lookup(&word))
    }

    fn words(&mut self) -> Result<Vec<String>> {
        Ok(self.fetch(World::word_count)?.words())
    }

    fn values(&mut self, word: String) -> Result<Vec<wit::Value>> {
        Ok(self.fetch(|world| word.len() / 16 + world.subjects.len())?.values(&word))
    }

    fn log(&mut self, level: String, message: String) -> Result<()> {
        self.logged += 1 + message.len() / BYTES_A_LOG_LINE;
        if self.logged > MAX_LOG_LINES_A_CALL {
            return Err(Overuse::Logs.into());
        }
        let message = shortened(&message, 1000);
        if level == "panic" {
            self.panic = Some(message);
            return Ok(());
        }
        if level == "exception" {
            self.exception = Some(message);
            return Ok(());
        }
        let is_warning = level == "warning";
        LogLine { policy: self.policy.to_string(), is_warning, message }.add_to(&self.logs);
        Ok(())
    }
}

impl ResourceLimiter for Host {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.memory = self.memory.saturating_add(desired.saturating_sub(current));
        if self.memory as u64 > self.limits.memory_mib << 20 {
            return Err(Overuse::Memory(self.limits.memory_mib).into());
        }
        Ok(true)
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        if desired > MAX_TABLE_ELEMENTS {
            bail!("it asked for a table of more than {MAX_TABLE_ELEMENTS} elements");
        }
        Ok(true)
    }

    // A wrapped module is three instances. Python's interpreter is some dozens.
    fn instances(&self) -> usize {
        256
    }

    fn tables(&self) -> usize {
        16
    }

    fn memories(&self) -> usize {
        8
    }
}
