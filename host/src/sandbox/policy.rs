//! One policy: its code and settings, from which instances are made.

use std::sync::{Arc, Mutex};

use wasmtime::component::InstancePre;

use super::imports::Host;
use super::standard::Standard;
use super::{Instance, Limits, Sandbox, compile, lock, wit};
use crate::config::Section;
use crate::{Config, Error, Failure, Mistake, Plugin};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Describe,
    Admit,
    Decide,
    Name,
    Mark,
    Plan,
}

impl Role {
    pub(super) const ALL: [Self; 6] =
        [Self::Describe, Self::Admit, Self::Decide, Self::Name, Self::Mark, Self::Plan];

    /// The name of its WIT interface.
    pub fn name(self) -> &'static str {
        match self {
            Self::Describe => "describe",
            Self::Admit => "admit",
            Self::Decide => "decide",
            Self::Name => "name",
            Self::Mark => "mark",
            Self::Plan => "plan",
        }
    }
}

enum Code {
    /// Loaded at first use.
    Standard(&'static Standard),
    Plugin(InstancePre<Host>),
}

pub(crate) struct Policy {
    pub name: Arc<str>,
    pub roles: Vec<Role>,
    pub settings: Section,
    /// Of a plugin's file.
    pub sha256: String,
    pub(super) limits: Limits,
    code: Code,
    /// An instance that has seen no machine yet.
    spare: Mutex<Option<Instance>>,
}

impl Policy {
    pub fn standard(standard: &'static Standard, config: &Config) -> Self {
        Self {
            name: standard.name.into(),
            roles: standard.roles.into(),
            settings: config.settings_of(standard.name),
            sha256: String::new(),
            limits: Limits::STANDARD,
            code: Code::Standard(standard),
            spare: Mutex::default(),
        }
    }

    pub fn plugin(sandbox: &Sandbox, config: &Config, plugin: &Plugin) -> Result<Self, Mistake> {
        let compiled = compile::plugin(sandbox.runtime, plugin, config.cache_folder().as_deref())?;
        let inherited = plugin.replaces.map(|name| config.settings_of(name)).unwrap_or_default();
        Ok(Self {
            name: crate::printable(&plugin.path.file_stem().unwrap_or_default().to_string_lossy())
                .into(),
            roles: compiled.roles,
            settings: inherited.with(&plugin.settings),
            sha256: compiled.sha256,
            limits: plugin.limits,
            code: Code::Plugin(compiled.linked),
            spare: Mutex::default(),
        })
    }

    pub fn is_plugin(&self) -> bool {
        matches!(self.code, Code::Plugin(_))
    }

    /// A configured instance that has seen no machine.
    pub fn start(&self, sandbox: &Sandbox) -> Result<Instance, Error> {
        if let Some(spare) = lock(&self.spare).take() {
            return Ok(spare);
        }
        let linked = match &self.code {
            Code::Standard(standard) => standard.linked(sandbox.runtime)?,
            Code::Plugin(linked) => linked,
        };
        Instance::start(sandbox, self, linked)?.map_err(|problem| self.mistake(problem, "").into())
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
    pub fn mistake(&self, problem: wit::Problem, request: &str) -> Mistake {
        let label =
            if self.is_plugin() { format!("policy `{}`: ", self.name) } else { String::new() };
        let mut mistake = Mistake::new(format!("{label}{:.2000}", problem.message));
        if let Some((start, end)) = problem.span {
            let text = wit::text(&problem.more, "text").unwrap_or(request);
            mistake = mistake.pointing(text, start as usize..end as usize);
        }
        match wit::text(&problem.more, "setting").and_then(|key| self.settings.place(key)) {
            Some(place) => mistake.at(place),
            None => mistake,
        }
    }

    pub fn failure(&self, cause: impl AsRef<str>) -> Failure {
        Failure::new(&self.name, cause)
    }
}
