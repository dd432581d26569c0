//! A session's engine and machine, and the ways in which they change during its life.

use std::path::Path;
use std::sync::{Arc, Mutex};

use super::MachineSource;
use super::options::{Given, check_device};
use crate::engine::Engine;
use crate::engine::config::{Config, Section};
use crate::engine::judge::Judge;
use crate::error::{Error, Mistake};
use crate::machine::Machine;
use crate::sync::lock;

/// A session shares it with its pools, which read the machine again.
pub struct State {
    /// A mistake in the probe's variables is kept for the questions that need the machine.
    source: Result<MachineSource, Mistake>,
    pub given: Given,
    current: Mutex<Current>,
    /// The software that the caller found on the session's machine. It is no part of the engine,
    /// which judges other machines too.
    installed: Mutex<Section>,
}

struct Current {
    /// As it was configured.
    configured: Engine,
    /// The facts that were set or unset since, oldest first.
    changes: Vec<Change>,
    /// With those changes.
    engine: Engine,
    machine: Option<Arc<Machine>>,
    judge: Option<Arc<Judge>>,
}

/// One supplied fact that is set or unset.
#[derive(Clone)]
pub struct Change {
    /// `KEY`, or `DEVICE:KEY`.
    pub key: String,
    /// `None` takes it away.
    pub value: Option<String>,
}

impl State {
    pub fn new(
        config: Config,
        source: Result<MachineSource, Mistake>,
        given: Given,
    ) -> Result<Self, Error> {
        let engine = Engine::new(config)?;
        let configured = engine.clone();
        let current =
            Current { configured, changes: Vec::new(), engine, machine: None, judge: None };
        Ok(Self { source, given, current: current.into(), installed: Mutex::default() })
    }

    pub fn source(&self) -> Result<&MachineSource, Mistake> {
        self.source.as_ref().map_err(Mistake::clone)
    }

    pub fn engine(&self) -> Engine {
        lock(&self.current).engine.clone()
    }

    pub fn machine(&self) -> Result<Arc<Machine>, Error> {
        self.machine_of(&mut lock(&self.current))
    }

    pub fn judge(&self) -> Result<Arc<Judge>, Error> {
        self.judge_of(&mut lock(&self.current))
    }

    pub fn new_judge(&self, engine: &Engine, machine: &Machine) -> Result<Arc<Judge>, Error> {
        self.given.check_devices(machine)?;
        let mut judge = self
            .with_installed(engine)
            .judge(machine.clone())
            .map_err(|error| self.given.place(error))?;
        judge.is_live = Some(matches!(self.source, Ok(MachineSource::Live(_))));
        Ok(Arc::new(judge))
    }

    /// The engine for the session's own machine. A supplied fact outranks an installed version.
    pub fn with_installed(&self, engine: &Engine) -> Engine {
        let mut installed = lock(&self.installed).clone();
        if let Some(site) = &engine.config().site {
            installed = installed.without(&site.supplied);
        }
        if installed.is_empty() {
            return engine.clone();
        }
        engine.with_supplied(installed.with(&engine.config().supplied))
    }

    pub fn set_installed(&self, installed: Section) {
        let mut current = lock(&self.current);
        *lock(&self.installed) = installed;
        current.judge = None;
    }

    /// Reads the machine again. Other threads get answers from the earlier facts meanwhile.
    pub fn probe_again(&self) -> Result<Arc<Judge>, Error> {
        if matches!(self.source()?, MachineSource::Named(text) if is_stream(Path::new(text))) {
            return self.judge();
        }
        let read = self.read_machine(&self.engine());
        let mut current = lock(&self.current);
        if read.as_ref().ok() != current.machine.as_deref() {
            // After an error the earlier facts go too, since they may be wrong by now.
            (current.machine, current.judge) = (None, None);
        }
        current.machine.get_or_insert(Arc::new(read?));
        self.judge_of(&mut current)
    }

    /// The judge of the devices that this process may hand to a job. A probe records the process's
    /// mask, but a machine that stands in has to be narrowed to it.
    pub fn within_own_mask(&self, judge: Arc<Judge>) -> Result<Arc<Judge>, Error> {
        if let MachineSource::Named(_) = self.source()?
            && let Some(narrowed) = judge.machine().within(judge.machine().recorded_env())?
        {
            return judge.altered(narrowed);
        }
        Ok(judge)
    }

    #[cfg(target_os = "linux")]
    pub fn fresh_judge_for_jobs(&self) -> Result<Arc<Judge>, Error> {
        self.within_own_mask(self.probe_again()?)
    }

    /// Makes all of the changes or, after an error, none.
    pub fn change_facts(&self, added: Vec<Change>) -> Result<(), Error> {
        let mut current = lock(&self.current);
        let mut changes = current.changes.clone();
        for change in added {
            if let Some((device, _)) = change.key.rsplit_once(':') {
                check_device(&*self.machine_of(&mut current)?, device)?;
            }
            changes.retain(|earlier| earlier.key != change.key);
            changes.push(change);
        }
        let engine = changed(&current.configured, &changes)?;
        if let (Some(machine), Some(_)) = (&current.machine, &current.judge) {
            current.judge = Some(self.new_judge(&engine, machine)?);
        }
        (current.engine, current.changes) = (engine, changes);
        Ok(())
    }

    /// Takes another configuration, unless no test could be judged by it.
    pub fn configure(&self, config: Config) -> Result<(), Error> {
        // Compiling plugins is slow, so other threads must not wait for it.
        let configured = Engine::new(config)?;
        let mut current = lock(&self.current);
        let engine = changed(&configured, &current.changes)?;
        let judge = match &current.machine {
            Some(machine) => self.new_judge(&engine, machine)?,
            None => Arc::new(engine.judge_other(Machine::default())?),
        };
        judge.check_settings()?;
        current.judge = current.machine.is_some().then_some(judge);
        (current.configured, current.engine) = (configured, engine);
        Ok(())
    }

    fn machine_of(&self, current: &mut Current) -> Result<Arc<Machine>, Error> {
        if let Some(machine) = &current.machine {
            return Ok(machine.clone());
        }
        let machine = self.read_machine(&current.engine)?;
        Ok(current.machine.insert(Arc::new(machine)).clone())
    }

    fn judge_of(&self, current: &mut Current) -> Result<Arc<Judge>, Error> {
        if let Some(judge) = &current.judge {
            return Ok(judge.clone());
        }
        let machine = self.machine_of(current)?;
        let judge = self.new_judge(&current.engine, &machine)?;
        Ok(current.judge.insert(judge).clone())
    }

    fn read_machine(&self, engine: &Engine) -> Result<Machine, Error> {
        match self.source()? {
            MachineSource::Live(probe) if engine.config().expect.is_some() => {
                Ok(engine.config().add_platforms_to(probe.clone()).thorough().run())
            }
            MachineSource::Live(probe) => Ok(engine.config().add_platforms_to(probe.clone()).run()),
            MachineSource::Named(text) => {
                engine.machine(text).map_err(|error| self.given.place(error))
            }
        }
    }
}

fn changed(engine: &Engine, changes: &[Change]) -> Result<Engine, Mistake> {
    let mut config = engine.config().clone();
    for Change { key, value } in changes {
        config = config.supply(key, value.as_deref())?;
    }
    config.check_supplied_facts()?;
    Ok(engine.with_facts_of(config))
}

/// Whether it is a pipe or the like, which can be read only once.
pub fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}
