//! Finds a configuration's files, and reads them with all that they extend.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::file::{self, Extends, Origin, Parsed};
use super::{Config, Layer, Place, Plugin};
use crate::error::Mistake;
use crate::{input, sys};

const SITE_FILE: &str = "/etc/hwpolicy/hwpolicy.toml";
pub(crate) const SITE_VARIABLE: &str = "HWPOLICY_SITE_CONFIG";
pub(crate) const LOG_VARIABLE: &str = "HWPOLICY_LOG";
const FILE_NAMES: [&str; 2] = ["hwpolicy.toml", "pyproject.toml"];

/// How many files may lie between a layer's first file and its last.
const MAX_DEPTH: usize = 8;
/// Of one layer.
const MAX_FILES: usize = 32;

/// One file that was read.
#[derive(Debug)]
pub(crate) struct SourceFile {
    pub path: PathBuf,
    /// With links resolved, to tell when a file is named again.
    identity: PathBuf,
    /// Its keys and values, without comments or layout.
    content: String,
    plugins: Vec<Plugin>,
    extended: Vec<Arc<SourceFile>>,
    digest: OnceLock<String>,
}

impl SourceFile {
    /// What `extends` pins. It covers the file's keys and values, its plugins and all that it
    /// extends, and does not depend on where their folder is.
    pub fn digest(&self) -> Result<&str, Mistake> {
        if let Some(digest) = self.digest.get() {
            return Ok(digest);
        }
        let mut hasher = Sha256::new_with_prefix(Sha256::digest(&self.content));
        for plugin in &self.plugins {
            hasher.update(plugin.digest()?);
        }
        for file in &self.extended {
            hasher.update(file.digest()?);
        }
        Ok(self.digest.get_or_init(|| format!("{:x}", hasher.finalize())))
    }
}

impl Config {
    /// Reads `hwpolicy.toml`, or the `[tool.hwpolicy]` of a `pyproject.toml`, on top of the
    /// [site's](Self::of_site) configuration.
    ///
    /// # Errors
    /// If a file cannot be read, is larger than 1 MiB, or has a key or a value that is wrong. The
    /// mistake names the line.
    pub fn load(path: &Path) -> Result<Self, Mistake> {
        Self::of_site()?.with_file(path)
    }

    /// Reads the nearest configuration in `folder` or above it, on top of the
    /// [site's](Self::of_site). With none, it gives the site's alone.
    ///
    /// # Errors
    /// Those of [`load`](Self::load), for the file that it finds.
    pub fn discover(folder: &Path) -> Result<Self, Mistake> {
        Self::of_site()?.with_nearest_file(folder)
    }

    /// What this machine's operators demand of every project: `/etc/hwpolicy/hwpolicy.toml`, and then
    /// the file that `HWPOLICY_SITE_CONFIG` names. Either may be absent. It also has the decision
    /// log of `HWPOLICY_LOG`.
    ///
    /// Whatever is added to the result is a project's. [`Engine::new`](crate::Engine::new) refuses it
    /// if it loosens what the site set.
    ///
    /// # Errors
    /// Those of [`load`](Self::load).
    pub fn of_site() -> Result<Self, Mistake> {
        let mut paths = Vec::new();
        // A file that is there and cannot be read must not pass for the lack of one.
        let looked_up = Path::new(SITE_FILE).symlink_metadata();
        if !looked_up.is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            paths.push(SITE_FILE.into());
        }
        if let Some(path) = sys::variable(SITE_VARIABLE).map(PathBuf::from) {
            input::check_regular_file(&path).map_err(|cause| {
                Mistake::new(format!("{}: {cause}", path.display())).at(SITE_VARIABLE)
            })?;
            paths.push(path);
        }
        Self::of_site_files(&paths)
    }

    /// Like [`of_site`](Self::of_site), with these files in place of the machine's own.
    ///
    /// # Errors
    /// Those of [`load`](Self::load).
    pub fn of_site_files(paths: &[PathBuf]) -> Result<Self, Mistake> {
        let mut config = Self::default();
        let mut reader = Reader::new(Layer::Site, &[]);
        for path in paths {
            reader.read_named(path)?;
        }
        if !paths.is_empty() {
            reader.config.check_platforms()?;
            config.site = Some(Arc::new(reader.config));
        }
        if let Some(path) = sys::variable(LOG_VARIABLE) {
            config.logs.push(Place::new(LOG_VARIABLE).of(absolute(path.as_ref())));
        }
        Ok(config)
    }

    /// Adds a project's file.
    pub(crate) fn with_file(self, path: &Path) -> Result<Self, Mistake> {
        let mut reader = Reader::new(Layer::Project, self.site_files());
        reader.read_named(path)?;
        self.with_project(reader.config)
    }

    /// Adds the nearest project's file, if there is one.
    pub(crate) fn with_nearest_file(self, folder: &Path) -> Result<Self, Mistake> {
        let mut candidates = folder
            .ancestors()
            .flat_map(|folder| FILE_NAMES.map(|name| folder.join(name)))
            // A dangling link is a configuration that cannot be read, not the lack of one.
            .filter(|path| path.symlink_metadata().is_ok());
        while let Some(nearest) = candidates.next() {
            let mut reader = Reader::new(Layer::Project, self.site_files());
            if reader.read(&nearest)?.is_some() {
                let mut config = self.with_project(reader.config)?;
                for farther in candidates {
                    config.warn_of_dropped_plugins(&nearest, &farther);
                }
                return Ok(config);
            }
        }
        Ok(self)
    }

    fn with_project(mut self, mut project: Self) -> Result<Self, Mistake> {
        // A project may bring its own copy of the site's rules, to have them on laptops too.
        if let Some(site) = &self.site {
            project.plugins.retain(|own| !site.plugins.iter().any(|sites| own.is_twin_of(sites)));
        }
        self.add(project)?;
        Ok(self)
    }

    fn warn_of_dropped_plugins(&mut self, nearest: &Path, farther: &Path) {
        let mut known = self.files.clone();
        known.extend_from_slice(self.site_files());
        let mut reader = Reader::new(Layer::Project, &known);
        // The farther file does not apply, so its mistakes are not this project's.
        if !farther.is_file() || reader.read(farther).is_err() {
            return;
        }
        let kept: Vec<_> = self.all_plugins().map(|plugin| plugin.name().into_owned()).collect();
        let names = reader.config.plugins.iter().map(|plugin| plugin.name().into_owned());
        let dropped = names.filter(|name| !kept.contains(name)).join("`, `");
        if !dropped.is_empty() {
            self.warnings.push(format!(
                "{} hides {}, and so drops its plugin `{dropped}`; to keep that, list the file in `extends`",
                nearest.display(),
                farther.display()
            ));
        }
    }

    pub(crate) fn site_files(&self) -> &[Arc<SourceFile>] {
        self.site.as_ref().map_or(&[], |site| &site.files)
    }
}

/// Reads the files of one layer into one configuration. What a file extends comes before it.
struct Reader {
    layer: Layer,
    config: Config,
    /// The files that apply already, which are not read again.
    known: Vec<Arc<SourceFile>>,
    /// The identities of the files that are being read, outermost first.
    open: Vec<PathBuf>,
}

impl Reader {
    fn new(layer: Layer, known: &[Arc<SourceFile>]) -> Self {
        Self { layer, config: Config::default(), known: known.to_vec(), open: Vec::new() }
    }

    /// Reads a file that somebody named, and that must therefore be for us.
    fn read_named(&mut self, path: &Path) -> Result<Arc<SourceFile>, Mistake> {
        let file = self.read(path)?;
        file.ok_or_else(|| Mistake::new("the file has no [tool.hwpolicy]").at(path.display()))
    }

    /// `None` for a `pyproject.toml` that has nothing for us.
    fn read(&mut self, path: &Path) -> Result<Option<Arc<SourceFile>>, Mistake> {
        let identity = identity(path);
        if let Some(known) = self.known.iter().find(|file| file.identity == identity) {
            return Ok(Some(known.clone()));
        }
        let origin = Origin { layer: self.layer, is_extended: !self.open.is_empty() };
        let Some(Parsed { config, extends, content }) = file::read(path, origin)? else {
            return Ok(None);
        };
        self.open.push(identity.clone());
        let mut extended = Vec::new();
        for entry in &extends {
            extended.push(self.read_extended(entry)?);
        }
        self.open.pop();

        let plugins = config.plugins.clone();
        let digest = OnceLock::new();
        let file = SourceFile { path: path.into(), identity, content, plugins, extended, digest };
        let file = Arc::new(file);
        self.known.push(file.clone());
        self.config.add(config)?;
        self.config.files.push(file.clone());
        Ok(Some(file))
    }

    fn read_extended(&mut self, entry: &Extends) -> Result<Arc<SourceFile>, Mistake> {
        let Extends { path, sha256, place } = entry;
        let refused = |cause: &str| {
            Mistake::new(format!("cannot extend {}: {cause}", path.display())).at(place)
        };
        input::check_regular_file(path).map_err(|cause| refused(&cause))?;
        let identity = identity(path);
        if self.open.contains(&identity) {
            return Err(refused("that would be a cycle, since it extends this file in turn"));
        }
        if self.open.len() > MAX_DEPTH {
            return Err(refused(&format!("`extends` may be nested at most {MAX_DEPTH} deep")));
        }
        let is_new = self.known.iter().all(|file| file.identity != identity);
        if is_new && self.config.files.len() + self.open.len() >= MAX_FILES {
            return Err(refused(&format!("a configuration has at most {MAX_FILES} files")));
        }
        let file = self.read_named(path)?;
        if let Some(pin) = sha256
            && file.digest()? != pin
        {
            return Err(refused(&format!(
                "its digest is {}, which is not the pin; it, or a plugin or file that it names, has changed",
                file.digest()?
            )));
        }
        Ok(file)
    }
}

/// A pipe has no canonical path.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// The same file, whichever folder the process moves to.
pub(super) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}
