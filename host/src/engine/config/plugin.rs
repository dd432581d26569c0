//! One plugin's entry in a configuration.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::{Config, Layer, Place, Section};
use crate::error::Mistake;
use crate::input;
use crate::sandbox::{CompileLimits, Limits, StandardPolicy, Wasm};
use crate::value::Value;

const MAX_WASM_MIB: u64 = 64;
pub(super) const LIMIT_KEYS: &[&str] =
    &["fuel", "memory_mib", "result_mib", "compile_seconds", "compile_memory_mib"];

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
    sha256: Option<String>,
    /// Its Wasm's digest, once that has been counted into the digest of a configuration file. It
    /// then acts as a pin, for every clone too.
    counted_digest: Arc<OnceLock<String>>,
    /// Of its entry in a file.
    pub(super) place: Option<Place>,
    compile_seconds: Option<u64>,
    compile_memory_mib: Option<u64>,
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

    /// A component in memory, which messages call `name`. It is screened, limited and cached
    /// just as a file is.
    pub fn from_bytes(name: impl Into<String>, wasm: impl Into<Vec<u8>>) -> Self {
        Self::of(Source::Bytes { name: name.into(), wasm: wasm.into().into() })
    }

    fn of(source: Source) -> Self {
        Self {
            source,
            sha256: None,
            counted_digest: Arc::default(),
            place: None,
            compile_seconds: None,
            compile_memory_mib: None,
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
        self.counted_digest = Arc::default();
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

    /// Lets it be larger than the screen allows, up to 64 MiB. It is then compiled in a child
    /// process, which gets this much processor time. The child is the configuration's
    /// [helper](Config::helper).
    ///
    /// # Errors
    /// Unless it is from 1 to 3,600. [`Engine::new`](crate::Engine::new) refuses a project's plugin
    /// more than 120, unless the site allows that.
    pub fn compile_seconds(mut self, seconds: u64) -> Result<Self, Mistake> {
        let most = CompileLimits::MOST.seconds;
        self.compile_seconds = Some(checked_limit("compile_seconds", seconds, most)?);
        Ok(self)
    }

    /// Limits the memory of [that child](Self::compile_seconds). Default: 1,024 MiB.
    ///
    /// # Errors
    /// Unless it is from 1 to 16,384. [`Engine::new`](crate::Engine::new) refuses a project's plugin
    /// more than 1,024, unless the site allows that.
    pub fn compile_memory_mib(mut self, mib: u64) -> Result<Self, Mistake> {
        let most = CompileLimits::MOST.memory_mib;
        self.compile_memory_mib = Some(checked_limit("compile_memory_mib", mib, most)?);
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

    pub(crate) fn place(&self) -> Place {
        self.place.clone().unwrap_or_else(|| Place::new(self.path().display()))
    }

    /// The digest that it must have, if there is one.
    pub(crate) fn pin(&self) -> Option<&str> {
        self.sha256.as_ref().or(self.counted_digest.get()).map(String::as_str)
    }

    /// Its pin. If it has none, its digest becomes one, so that what is loaded is what was counted.
    pub(super) fn digest(&self) -> Result<&str, Mistake> {
        if let Some(pin) = self.pin() {
            return Ok(pin);
        }
        let digest = Wasm::new(&self.bytes()?).sha256().to_owned();
        Ok(self.counted_digest.get_or_init(|| digest))
    }

    /// Whether it is the same code, under the same name, with the same settings.
    pub(super) fn is_twin_of(&self, other: &Self) -> bool {
        self.name() == other.name()
            && self.replaces == other.replaces
            && self.settings.pairs() == other.settings.pairs()
            && matches!((self.digest(), other.digest()), (Ok(one), Ok(another)) if one == another)
    }

    /// The limits that are not the default, by their keys in a file.
    pub(crate) fn changed_limits(&self) -> Vec<(&'static str, u64)> {
        let (own, usual) = (self.limits, Limits::PLUGIN);
        let changed = |own: u64, usual: u64| (own != usual).then_some(own);
        let values = [
            changed(own.fuel, usual.fuel),
            changed(own.memory_mib, usual.memory_mib),
            changed(own.result_mib, usual.result_mib),
            self.compile_seconds,
            self.compile_memory_mib,
        ];
        LIMIT_KEYS.iter().zip(values).filter_map(|(&key, value)| Some((key, value?))).collect()
    }

    pub(crate) fn has_compile_limits(&self) -> bool {
        self.compile_seconds.or(self.compile_memory_mib).is_some()
    }

    /// The bounds on its compiler. `None` if it has to pass the screen.
    pub(crate) fn compile_limits(
        &self,
        config: &Config,
        layer: Layer,
    ) -> Result<Option<CompileLimits>, Mistake> {
        if !self.has_compile_limits() {
            return Ok(None);
        }
        let (ceiling, usual) = (config.ceiling(layer), CompileLimits::CEILING);
        let limits = CompileLimits {
            seconds: self.compile_seconds.unwrap_or(usual.seconds.min(ceiling.seconds)),
            memory_mib: self.compile_memory_mib.unwrap_or(usual.memory_mib.min(ceiling.memory_mib)),
        };
        if limits.seconds <= ceiling.seconds && limits.memory_mib <= ceiling.memory_mib {
            return Ok(Some(limits));
        }
        let sites_limit = match config.site.as_ref().map(|site| &site.project_limits) {
            Some(set) if limits.seconds > ceiling.seconds => set.seconds.as_ref(),
            Some(set) => set.memory_mib.as_ref(),
            None => None,
        };
        let remedy = match sites_limit {
            Some(set) => format!("the site has set that at {}", set.place),
            None => "only a site can raise that, in [project_limits]".into(),
        };
        Err(self.place().mistake(format!(
            "a project's plugin may have at most {} compile_seconds and {} compile_memory_mib; {remedy}",
            ceiling.seconds, ceiling.memory_mib
        )))
    }

    pub(crate) fn bytes(&self) -> Result<Cow<'_, [u8]>, Mistake> {
        match &self.source {
            Source::File(path) => match (input::read_bytes(path, MAX_WASM_MIB), &self.place) {
                (Err(mistake), Some(place)) => {
                    let cause = format!("{} (it is listed at {place})", mistake.message());
                    Err(Mistake::new(cause).at(path.display()))
                }
                (read, _) => Ok(read?.into()),
            },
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
pub(super) fn checked_limit(name: &str, limit: u64, most: u64) -> Result<u64, Mistake> {
    if !(1..=most).contains(&limit) {
        return Err(Mistake::new(format!("`{name}` takes a whole number from 1 to {most}")));
    }
    Ok(limit)
}
