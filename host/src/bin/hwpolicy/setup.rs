//! From the common options to an engine and a machine.

use std::cell::OnceCell;

use anyhow::{Context, Result, ensure};
use hwpolicy::{Config, Engine, Error, Judge, Machine, Probe};

use crate::args::Common;
use crate::output;

pub struct Setup<'a> {
    pub common: &'a Common,
    engine: OnceCell<Engine>,
}

impl<'a> Setup<'a> {
    pub fn new(common: &'a Common) -> Self {
        Self { common, engine: OnceCell::new() }
    }

    pub fn engine(&self) -> Result<&Engine> {
        self.engine.get().map_or_else(|| self.engine_with(self.config()?), Ok)
    }

    /// For a command that adds to the configuration, before anything has used the engine.
    pub fn engine_with(&self, config: Config) -> Result<&Engine> {
        let engine = Engine::new(config)?;
        Ok(self.engine.get_or_init(|| engine))
    }

    pub fn config(&self) -> Result<Config> {
        let mut config = match &self.common.config {
            Some(path) => Config::load(path)?,
            None => Config::discover(
                &std::env::current_dir().context("cannot look for a configuration")?,
            )?,
        };
        for (key, value) in &self.common.set {
            let amended = match key.rsplit_once(':') {
                Some((device, key)) => config.set_on(device, key, value),
                None => config.set(key, value),
            };
            config = amended.map_err(|mistake| mistake.at("--set"))?;
        }
        config =
            given(&self.common.expect, "HWPOLICY_EXPECT").into_iter().fold(config, Config::expect);
        config = self.common.platform.into_iter().fold(config, Config::platform);
        Ok(self.common.policy.iter().fold(config, Config::plugin))
    }

    /// What stands in for the live probe, if anything does.
    pub fn stand_in(&self) -> Option<&str> {
        given(&self.common.machine, "HWPOLICY_MACHINE")
    }

    pub fn machine(&self) -> Result<Machine> {
        let Some(text) = self.stand_in() else { return Ok(self.probe()?.run()) };
        let machine = self.engine()?.machine(text).map_err(|error| self.placed(error))?;
        if self.is_from_environment() && !self.common.json {
            output::note(&format!("not live: HWPOLICY_MACHINE is {text}"));
        }
        Ok(machine)
    }

    pub fn judge(&self) -> Result<Judge> {
        // A mistake in the configuration should not wait for a slow driver.
        let (engine, machine) = (self.engine()?, self.machine()?);
        // A file may serve many machines, but an option is meant for this one.
        for (device, _) in self.common.set.iter().filter_map(|(key, _)| key.rsplit_once(':')) {
            let may_exist = !machine.select(device.trim()).is_empty() || !machine.faults.is_empty();
            ensure!(
                may_exist,
                "--set: there is no device `{device}`; give an index, a UUID or a PCI address"
            );
        }
        Ok(engine.judge(machine).map_err(|error| self.placed(error))?)
    }

    pub fn probe(&self) -> Result<Probe> {
        let probe = Probe::from_env()?
            .helper(std::env::current_exe().context("cannot find this executable")?);
        Ok(self.common.platform.into_iter().fold(probe, Probe::platform))
    }

    pub fn show_logs(&self) {
        for line in self.engine.get().map(Engine::take_logs).unwrap_or_default() {
            output::log(&line);
        }
    }

    fn is_from_environment(&self) -> bool {
        std::env::var("HWPOLICY_MACHINE").ok() == self.common.machine
    }

    fn placed(&self, error: Error) -> Error {
        match (error, self.stand_in()) {
            (Error::Mistake(mistake), Some(text)) if mistake.excerpt().is_none() => {
                mistake.at(format!("{text:.200}")).into()
            }
            (Error::Mistake(mistake), Some(_)) => mistake
                .at(if self.is_from_environment() { "HWPOLICY_MACHINE" } else { "--machine" })
                .into(),
            (other, _) => other,
        }
    }
}

/// CI templates leave variables empty to mean unset. An empty option is still a mistake.
fn given<'a>(option: &'a Option<String>, variable: &str) -> Option<&'a str> {
    option.as_deref().filter(|text| {
        !(text.is_empty() && std::env::var_os(variable).is_some_and(|value| value.is_empty()))
    })
}
