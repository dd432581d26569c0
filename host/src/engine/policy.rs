//! One policy of an engine: its program, and the settings that the configuration gives it.

use std::sync::{Arc, Mutex};

use super::config::{Config, Plugin, Section};
use crate::error::{Error, Failure, Mistake};
use crate::sandbox::answers::Problem;
use crate::sandbox::{Instance, Program, Role, Sandbox, StandardPolicy, Wasm};
use crate::sync::lock;
use crate::text::printable;

pub(super) struct Policy {
    /// Its place in the order that the engine's policies run.
    pub position: usize,
    pub program: Program,
    pub settings: Section,
    /// Of a plugin's Wasm. It is empty for a standard policy.
    pub sha256: String,
    /// An instance that has seen no machine yet.
    spare: Mutex<Option<Instance>>,
}

impl Policy {
    pub fn standard(position: usize, policy: StandardPolicy, config: &Config) -> Self {
        Self {
            position,
            program: Program::standard(policy),
            settings: config.settings_of(policy),
            sha256: String::new(),
            spare: Mutex::default(),
        }
    }

    /// Reads a plugin, checks its pin and compiles it.
    pub fn plugin(
        position: usize,
        plugin: &Plugin,
        config: &Config,
        sandbox: &Sandbox,
    ) -> Result<Self, Mistake> {
        let refused = |cause: String| {
            Mistake::new(format!("this policy is refused: {cause:.500}"))
                .at(plugin.path().display())
        };
        let bytes = plugin.bytes()?;
        let wasm = Wasm::new(&bytes);
        let sha256 = wasm.sha256().to_owned();
        if let Some(pin) = &plugin.sha256
            && *pin != sha256
        {
            let cause = format!("its sha256 is {sha256}, and the configuration pins {pin:.100}");
            return Err(refused(cause));
        }
        let name = plugin.name();
        let cache = config.cache_folder();
        let program =
            Program::plugin(sandbox, &printable(&name), &wasm, plugin.limits, cache.as_deref())
                .map_err(refused)?;
        let inherited = match plugin.replaces {
            Some(replaced) => config.settings_of(replaced),
            None => Section::default(),
        };
        let settings = inherited.with(&plugin.settings);
        Ok(Self { position, program, settings, sha256, spare: Mutex::default() })
    }

    pub fn name(&self) -> &Arc<str> {
        &self.program.name
    }

    pub fn has_role(&self, role: Role) -> bool {
        self.program.roles.contains(&role)
    }

    /// A configured instance that has seen no machine.
    pub fn start(&self, sandbox: &Sandbox) -> Result<Instance, Error> {
        if let Some(spare) = lock(&self.spare).take() {
            return Ok(spare);
        }
        match Instance::start(sandbox, &self.program, self.settings.pairs())? {
            Ok(instance) => Ok(instance),
            Err(problem) => Err(self.mistake(&problem, "").into()),
        }
    }

    /// Makes calls that need no machine, and keeps the instance for the next caller.
    pub fn without_machine<T>(
        &self,
        sandbox: &Sandbox,
        calls: impl FnOnce(&mut Instance) -> Result<T, Failure>,
    ) -> Result<T, Error> {
        let mut instance = self.start(sandbox)?;
        let answer = calls(&mut instance)?;
        *lock(&self.spare) = Some(instance);
        Ok(answer)
    }

    /// Turns its refusal of `request` into a mistake, placed at the setting that it blames.
    pub fn mistake(&self, problem: &Problem, request: &str) -> Mistake {
        let mut message = format!("{:.2000}", problem.message);
        if self.program.is_plugin() {
            message = format!("policy `{}`: {message}", self.name());
        }
        let mut mistake = Mistake::new(message);
        if let Some(span) = problem.span() {
            mistake = mistake.pointing(problem.text().unwrap_or(request), span);
        }
        if let Some(key) = problem.setting()
            && let Some(place) = self.settings.place(key)
        {
            mistake = mistake.at(place);
        }
        mistake
    }

    pub fn failure(&self, cause: impl AsRef<str>) -> Failure {
        Failure::new(self.name(), cause)
    }
}
