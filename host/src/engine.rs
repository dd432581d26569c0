//! The policies, ready to judge any number of machines.
//!
//! This layer owns the order in which policies run, and the checks on what they answer.

pub(crate) mod config;
pub(crate) mod inspect;
pub(crate) mod judge;
mod lineup;
pub(crate) mod listing;
mod policy;
mod resolve;

use std::path::{MAIN_SEPARATOR, Path};
use std::sync::Arc;

use itertools::Itertools;

use crate::error::{Error, Mistake};
use crate::machine::Machine;
use crate::sandbox::answers::Problem;
use crate::sandbox::{LogLine, Role, Sandbox};
use config::{Config, Section, Setting};
use judge::Judge;
use lineup::Lineup;
use policy::{Policy, Standing};

/// The standard policies and the configured plugins. Clones share them.
///
/// It starts no thread, installs no signal handler and touches no hardware. Making one compiles the
/// plugins, so make it once and use it for every machine.
///
/// ```
/// use hwpolicy::{Config, Engine, Outcome};
///
/// let engine = Engine::new(Config::default())?;
/// for (runner, outcome) in [("8xMI300X", Outcome::Run), ("T4", Outcome::Skip)] {
///     let judge = engine.judge(engine.machine(runner)?)?;
///     assert_eq!(judge.eval("memory >= 80GB")?.outcome, outcome);
/// }
/// # Ok::<(), hwpolicy::Error>(())
/// ```
#[derive(Clone)]
pub struct Engine {
    config: Arc<Config>,
    loaded: Arc<Loaded>,
}

/// What engines share if they differ only in their supplied facts.
struct Loaded {
    sandbox: Sandbox,
    /// In the order that they run.
    policies: Vec<Policy>,
    /// Of each plugin's Wasm, in the order of [`Config::all_plugins`].
    plugin_digests: Vec<String>,
}

impl Engine {
    /// Compiles the plugins, and has every policy check its settings.
    ///
    /// # Errors
    /// [`Error::Mistake`] for a plugin that cannot be loaded, a setting that a policy refuses or a
    /// project that goes against its site. [`Error::Failure`] for a policy that traps while it starts.
    pub fn new(config: Config) -> Result<Self, Error> {
        let sandbox = Sandbox::new()?;
        config.check()?;
        for warning in &config.warnings {
            sandbox.warn(warning);
        }
        let Lineup { mut policies, plugin_digests } = Lineup::load(&config, &sandbox)?;
        // A standard policy with no settings has nothing to refuse, so it can wait until it is needed.
        for policy in &mut policies {
            if policy.program.is_plugin() || !policy.settings.is_empty() {
                policy.configure(&sandbox)?;
            }
        }
        let loaded = Loaded { sandbox, policies, plugin_digests };
        Ok(Self { config: Arc::new(config), loaded: Arc::new(loaded) })
    }

    /// Reads a snapshot file if `text` holds `/` or ends in `.json`, and else a short form such as
    /// `8xH100` or `cpu`.
    ///
    /// # Errors
    /// [`Error::Mistake`] for a snapshot that cannot be read or a name that no policy knows, and
    /// [`Error::Failure`] for a policy that breaks while it looks up a name.
    pub fn machine(&self, text: &str) -> Result<Machine, Error> {
        self.machine_in(Path::new(""), text)
    }

    /// Like [`machine`](Self::machine), with a snapshot's path taken from `folder`.
    pub(crate) fn machine_in(&self, folder: &Path, text: &str) -> Result<Machine, Error> {
        let mut machine = if is_snapshot_path(text) {
            Machine::load(&folder.join(text))?
        } else {
            Machine::from_short_form(text, &|names| self.resolve(names))?
        };
        self.config.adopt(&mut machine)?;
        Ok(machine)
    }

    /// Has the policies describe a machine, so that it can be asked about.
    ///
    /// # Errors
    /// [`Error::Mistake`] for a machine that cannot exist, or that a policy refuses. A policy that
    /// breaks is no error here: every verdict of the judge is then undecided, and says why.
    pub fn judge(&self, machine: Machine) -> Result<Judge, Error> {
        Judge::new(self, machine, self.config.platform, self.config.expect.as_deref())
    }

    /// Like [`judge`](Self::judge), for a machine other than the one that the caller runs on. So
    /// [`Config::expect`] does not apply to it, and its verdicts are not [logged](Config::log).
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge).
    pub fn judge_other(&self, machine: Machine) -> Result<Judge, Error> {
        Ok(Judge::new(self, machine, self.config.platform, None)?.without_log())
    }

    /// Whether a plugin may judge by a test's id and labels. If not, tests with the same requirement
    /// have the same verdict.
    pub fn reads_context(&self) -> bool {
        let mut judging = self.with_role(Role::Admit).chain(self.with_role(Role::Decide));
        judging.any(|policy| policy.program.is_plugin())
    }

    /// What policies have logged since the last call. At most 1,024 lines are kept.
    pub fn take_logs(&self) -> Vec<LogLine> {
        self.loaded.sandbox.take_logs()
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    /// The same policies, with these supplied facts in place of the configuration's.
    pub(crate) fn with_supplied(&self, supplied: Section) -> Self {
        let mut config = self.config().clone();
        config.supplied = supplied;
        self.with_facts_of(config)
    }

    /// The same policies, with a configuration that differs from its own only in supplied facts.
    pub(crate) fn with_facts_of(&self, config: Config) -> Self {
        Self { config: Arc::new(config), loaded: self.loaded.clone() }
    }

    fn sandbox(&self) -> &Sandbox {
        &self.loaded.sandbox
    }

    fn policies(&self) -> &[Policy] {
        &self.loaded.policies
    }

    fn with_role(&self, role: Role) -> impl DoubleEndedIterator<Item = &Policy> {
        let in_use = self.policies().iter().filter(|policy| policy.standing != Standing::SiteCopy);
        in_use.filter(move |policy| policy.has_role(role))
    }

    /// For a role in which one answer wins: the site's plugins and then the others, each last first.
    fn by_precedence(&self, role: Role) -> impl Iterator<Item = &Policy> {
        self.with_role(role).rev().sorted_by_key(|policy| policy.standing == Standing::Project)
    }

    /// A policy's refusal of `request`, placed in the configuration if it blames a supplied fact.
    fn mistake(&self, policy: &Policy, problem: &Problem, request: &str) -> Mistake {
        let mistake = policy.mistake(problem, request);
        match problem.setting() {
            Some(key) if key.starts_with("set.") => {
                let layers = self.config.layers();
                match layers.filter_map(|(_, config)| config.supplied.get(key)).next() {
                    Some(Setting { place: Some(place), .. }) => place.blame(mistake),
                    _ => mistake.at("--set"),
                }
            }
            _ => mistake,
        }
    }

    /// Every name of one kind that some policy knows.
    fn catalogue(&self, kind: &str) -> Result<Vec<String>, Error> {
        let mut names = Vec::new();
        for policy in self.with_role(Role::Describe) {
            names.extend(
                policy.without_machine(self.sandbox(), |instance| instance.catalogue(kind))?,
            );
        }
        Ok(names.into_iter().unique().collect())
    }
}

/// Whether a machine's text names a file, and is no short form.
pub(crate) fn is_snapshot_path(text: &str) -> bool {
    text.contains(['/', MAIN_SEPARATOR]) || text.to_ascii_lowercase().ends_with(".json")
}
