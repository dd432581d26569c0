//! One plugin's entry in a configuration.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Section;
use crate::error::Mistake;
use crate::input;
use crate::sandbox::{Limits, StandardPolicy};
use crate::value::Value;

const MAX_WASM_MIB: u64 = 4;

/// A policy that a project brings: a WebAssembly component, with its settings and limits.
///
/// It holds all that a `[[policy]]` entry of a configuration file can.
///
/// ```no_run
/// use hwpolicy::{Config, Engine, Plugin, StandardPolicy, Value};
///
/// let plugin = Plugin::from_bytes("acme", std::fs::read("acme.wasm")?)
///     .setting("site", Value::Text("south".into()))
///     .replaces(StandardPolicy::Marks)
///     .fuel(200_000_000)?;
/// let engine = Engine::new(Config::default().plugin(plugin))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Plugin {
    source: Source,
    pub(crate) sha256: Option<String>,
    pub(crate) replaces: Option<StandardPolicy>,
    pub(crate) settings: Section,
    pub(crate) limits: Limits,
}

#[derive(Clone)]
enum Source {
    File(PathBuf),
    Bytes { name: String, wasm: Arc<[u8]> },
}

impl Plugin {
    /// The component in a file, with no settings, no pin and the default limits. Messages call it
    /// by the file's stem. The file is read by [`Engine::new`](crate::Engine::new).
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self::of(Source::File(path.into()))
    }

    /// A component in memory, which messages call `name`. It is screened, limited to
    /// 4 MiB and cached just as a file is.
    pub fn from_bytes(name: impl Into<String>, wasm: impl Into<Vec<u8>>) -> Self {
        Self::of(Source::Bytes { name: name.into(), wasm: wasm.into().into() })
    }

    fn of(source: Source) -> Self {
        Self {
            source,
            sha256: None,
            replaces: None,
            settings: Section::default(),
            limits: Limits::PLUGIN,
        }
    }

    /// Refuses the component unless it has this digest, in hex.
    pub fn sha256(mut self, digest: &str) -> Self {
        self.sha256 = Some(digest.trim().to_ascii_lowercase());
        self
    }

    /// Accepts the component whatever its digest.
    pub fn unpinned(mut self) -> Self {
        self.sha256 = None;
        self
    }

    /// Adds a setting. Nested tables have dotted keys.
    pub fn setting(mut self, key: &str, value: Value) -> Self {
        self.settings.replace(key.into(), value);
        self
    }

    /// Runs it in the place of a standard policy. It gets that policy's settings beneath its own.
    pub fn replaces(mut self, policy: StandardPolicy) -> Self {
        self.replaces = Some(policy);
        self
    }

    /// Limits the work of one call, at about one unit an instruction. Default: 100,000,000, with
    /// which an endless loop ends within about a second.
    ///
    /// # Errors
    /// Unless it is from 1 to 1,000,000,000.
    pub fn fuel(mut self, fuel: u64) -> Result<Self, Mistake> {
        self.limits.fuel = checked_limit("fuel", fuel, Limits::MOST.fuel)?;
        Ok(self)
    }

    /// Limits its memory. Default: 64 MiB.
    ///
    /// # Errors
    /// Unless it is from 1 to 256.
    pub fn memory_mib(mut self, mib: u64) -> Result<Self, Mistake> {
        self.limits.memory_mib = checked_limit("memory_mib", mib, Limits::MOST.memory_mib)?;
        Ok(self)
    }

    /// Limits the size of one call's answer. A larger one fails the call. Default: 4 MiB.
    ///
    /// # Errors
    /// Unless it is from 1 to 16.
    pub fn result_mib(mut self, mib: u64) -> Result<Self, Mistake> {
        self.limits.result_mib = checked_limit("result_mib", mib, Limits::MOST.result_mib)?;
        Ok(self)
    }

    /// The component's file, or the name that was given to [`from_bytes`](Self::from_bytes).
    pub fn path(&self) -> &Path {
        match &self.source {
            Source::File(path) => path,
            Source::Bytes { name, .. } => Path::new(name),
        }
    }

    pub(crate) fn name(&self) -> Cow<'_, str> {
        match &self.source {
            Source::File(path) => path.file_stem().unwrap_or_default().to_string_lossy(),
            Source::Bytes { name, .. } => name.into(),
        }
    }

    pub(crate) fn bytes(&self) -> Result<Cow<'_, [u8]>, Mistake> {
        match &self.source {
            Source::File(path) => Ok(input::read_bytes(path, MAX_WASM_MIB)?.into()),
            Source::Bytes { name, wasm } if wasm.len() as u64 > MAX_WASM_MIB << 20 => {
                let cause = format!("the plugin is larger than the limit of {MAX_WASM_MIB} MiB");
                Err(Mistake::new(cause).at(name))
            }
            Source::Bytes { wasm, .. } => Ok(Cow::Borrowed(wasm)),
        }
    }
}

impl<P: Into<PathBuf>> From<P> for Plugin {
    fn from(path: P) -> Self {
        Self::new(path)
    }
}

/// Leaves out the bytes, which may be megabytes.
impl fmt::Debug for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.fmt(out),
            Self::Bytes { name, wasm } => write!(out, "{name:?} ({} bytes)", wasm.len()),
        }
    }
}

/// A configuration may be a stranger's, so a limit can be raised only so far.
fn checked_limit(name: &str, limit: u64, most: u64) -> Result<u64, Mistake> {
    if !(1..=most).contains(&limit) {
        return Err(Mistake::new(format!("`{name}` takes a whole number from 1 to {most}")));
    }
    Ok(limit)
}
