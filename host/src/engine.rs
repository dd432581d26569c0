//! The policies, ready to judge any number of machines.

use std::path::Path;
use std::sync::Arc;

use crate::sandbox::{Policy, Role, STANDARD, Sandbox, wit};
use crate::{Config, Device, Error, Failure, Fields, Judge, LogLine, Machine, Mistake};

/// The standard policies and the configured plugins. Clones share them.
///
/// It starts no thread, installs no signal handler and touches no hardware.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub config: Config,
    pub sandbox: Sandbox,
    /// In the order that they run.
    pub policies: Vec<Policy>,
}

impl Engine {
    /// Compiles the plugins, and has every policy check its settings.
    pub fn new(config: Config) -> Result<Self, Error> {
        let sandbox = Sandbox::new()?;
        config.check_policies()?;
        let load = |plugin| Policy::plugin(&sandbox, &config, plugin);
        let mut policies = Vec::new();
        for standard in &STANDARD {
            match config.plugins.iter().find(|plugin| plugin.replaces == Some(standard.name)) {
                Some(plugin) => policies.push(load(plugin)?),
                None if config.disabled.contains(&standard.name) => {}
                None => policies.push(Policy::standard(standard, &config)),
            }
        }
        for plugin in config.plugins.iter().filter(|plugin| plugin.replaces.is_none()) {
            policies.push(load(plugin)?);
        }
        for policy in
            policies.iter().filter(|policy| policy.is_plugin() || !policy.settings.pairs.is_empty())
        {
            policy.without_machine(&sandbox, |_| Ok(()))?;
        }
        Ok(Self(Arc::new(Shared { config, sandbox, policies })))
    }

    /// Reads a snapshot file if `text` holds `/` or ends in `.json`, and else a short form such as
    /// `8xH100` or `cpu`.
    pub fn machine(&self, text: &str) -> Result<Machine, Error> {
        if text.contains(['/', std::path::MAIN_SEPARATOR])
            || text.to_ascii_lowercase().ends_with(".json")
        {
            return Ok(Machine::load(Path::new(text))?);
        }
        Machine::from_short_form(text, |names| self.resolve(names))
    }

    /// Has the policies describe a machine, so that it can be asked about.
    pub fn judge(&self, machine: Machine) -> Result<Judge, Error> {
        Judge::new(self, machine, self.0.config.platform, self.0.config.expect.as_deref())
    }

    /// The same for a machine other than the caller's own, to which the expectation does not apply.
    pub fn judge_other(&self, machine: Machine) -> Result<Judge, Error> {
        Judge::new(self, machine, self.0.config.platform, None)
    }

    /// Whether a plugin may judge by a test's id and labels. If not, tests with the same requirement
    /// have the same verdict.
    pub fn reads_context(&self) -> bool {
        self.with_role(Role::Admit)
            .chain(self.with_role(Role::Decide))
            .any(|(_, policy)| policy.is_plugin())
    }

    /// What policies have logged since the last call. At most 1,024 lines are kept.
    pub fn take_logs(&self) -> Vec<LogLine> {
        self.0.sandbox.take_logs()
    }

    pub(crate) fn with_role(
        &self,
        role: Role,
    ) -> impl DoubleEndedIterator<Item = (usize, &Policy)> {
        self.0.policies.iter().enumerate().filter(move |(_, policy)| policy.roles.contains(&role))
    }

    /// Every name of one kind that some policy knows.
    pub(crate) fn catalogue(&self, kind: &str) -> Result<Vec<String>, Error> {
        let mut names = Vec::new();
        for (_, policy) in self.with_role(Role::Describe) {
            names.extend(policy.without_machine(&self.0.sandbox, |instance| {
                instance
                    .call(None, 0, |exports, store| exports.describe()?.call_catalogue(store, kind))
            })?);
        }
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        Ok(names)
    }

    /// The device that each name of a short form stands for. The last policy that answers wins.
    pub(crate) fn resolve(&self, names: &[String]) -> Result<Vec<Result<Device, Mistake>>, Error> {
        let unknown = |name| Err(Mistake::new(format!("no policy knows the name `{name}`")));
        let mut devices: Vec<_> = names.iter().map(unknown).collect();
        for (_, policy) in self.with_role(Role::Describe) {
            let answers = policy.without_machine(&self.0.sandbox, |instance| {
                instance.call_each(None, names.len(), |exports, store| {
                    exports.describe()?.call_resolve(store, names)
                })
            })?;
            for (slot, answer) in devices.iter_mut().zip(answers) {
                match answer {
                    Some(Ok(keys)) => *slot = Ok(device(policy, keys)?),
                    Some(Err(problem)) => *slot = Err(policy.mistake(problem, "")),
                    None => {}
                }
            }
        }
        Ok(devices)
    }
}

fn device(policy: &Policy, keys: wit::Pairs) -> Result<Device, Failure> {
    let device = serde_json::to_value(Fields::from_wit(keys, &[])).and_then(serde_json::from_value);
    device
        .map_err(|error| policy.failure(format!("it resolved a name to no valid device: {error}")))
}
