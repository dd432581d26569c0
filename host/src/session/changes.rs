//! How a long-lived session keeps up with its machine and its configuration.

use std::collections::BTreeMap;

use super::Session;
use super::state::{Change, is_stream};
use crate::engine::config::Config;
use crate::error::{Error, Mistake};

impl Session {
    /// Reads the machine again, for every later question. A snapshot's file is read again too.
    /// Leases that are held stay held, even of a device that has broken.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge).
    pub fn probe_again(&self) -> Result<(), Error> {
        self.state.probe_again().map(drop)
    }

    /// Reads the configuration and its plugins again, as [`open`](Self::open) did. Facts from
    /// [`set`](Self::set) and [`unset`](Self::unset) still outrank it.
    ///
    /// # Errors
    /// Those of [`configure`](Self::configure), and [`Error::Mistake`] if the file is mistyped or
    /// the session was not opened from options. The earlier configuration then stays in force.
    pub fn reload(&self) -> Result<(), Error> {
        let Some(options) = &self.options else {
            return Err(Mistake::new("this session's configuration was given in code").into());
        };
        let config = match options.config_file() {
            Some(path) if is_stream(&path) => {
                Err(Mistake::new("it can be read only once").at(path.display()))
            }
            _ => options.load_config(),
        };
        self.configure(config.map_err(|mistake| earlier_stays(mistake.into()))?)
    }

    /// Replaces the configuration, for every later question.
    ///
    /// # Errors
    /// Those of [`Engine::new`](crate::Engine::new), and any that would come of every test, as from
    /// a mistyped define. The earlier configuration then stays in force.
    pub fn configure(&self, config: Config) -> Result<(), Error> {
        self.state.configure(config).map_err(earlier_stays)
    }

    /// Supplies facts for every later question: `sw.cuda` of the machine, or `3:acme.rack` of the
    /// device with that index, UUID or PCI address. The machine is not probed again.
    ///
    /// # Errors
    /// If a key is no fact's name, or names no device. The session then stays as it was.
    pub fn set(&self, facts: &BTreeMap<String, String>) -> Result<(), Error> {
        let mut changes = Vec::new();
        for (key, value) in facts {
            changes.push(Change { key: key.clone(), value: Some(value.clone()) });
        }
        self.state.change_facts(changes)
    }

    /// Says what software the session's own machine has, such as `sw.torch`, in place of the last
    /// call's. Any supplied fact outranks these, and they are never applied to another machine.
    ///
    /// # Errors
    /// If a key is no fact's name.
    pub(crate) fn set_installed(&self, facts: &BTreeMap<String, String>) -> Result<(), Error> {
        let mut config = Config::default();
        for (key, value) in facts {
            config = config.set(key, value)?;
        }
        self.state.set_installed(config.supplied);
        Ok(())
    }

    /// Takes supplied facts away, wherever they came from. The keys are as for [`set`](Self::set).
    ///
    /// # Errors
    /// Those of [`set`](Self::set).
    pub fn unset(&self, keys: &[String]) -> Result<(), Error> {
        let changes = keys.iter().map(|key| Change { key: key.clone(), value: None });
        self.state.change_facts(changes.collect())
    }
}

fn earlier_stays(error: Error) -> Error {
    error.with_remark("the earlier configuration stays in force")
}
