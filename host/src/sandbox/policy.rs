//! One policy: its code and settings, from which instances are made.

use std::path::Path;
use std::sync::{Arc, Mutex};

use wasmtime::component::{Component, InstancePre};

use super::imports::Host;
use super::standard::Standard;
use super::{Instance, Limits, Sandbox, lock, wit};
use crate::config::Section;
use crate::{Error, Failure, Mistake};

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
    const ALL: [Self; 6] =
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
    pub(super) limits: Limits,
    code: Code,
    /// An instance that has seen no machine yet.
    spare: Mutex<Option<Instance>>,
}

impl Policy {
    pub fn standard(standard: &'static Standard, settings: Section) -> Self {
        Self {
            name: standard.name.into(),
            roles: standard.roles.into(),
            settings,
            limits: Limits::default(),
            code: Code::Standard(standard),
            spare: Mutex::default(),
        }
    }

    pub fn plugin(sandbox: &Sandbox, path: &Path) -> Result<Self, Mistake> {
        let wasm = crate::text::read_bytes(path, 4)?;
        let refuse = |error: wasmtime::Error| {
            Mistake::new(format!("this is no usable policy: {error:#}")).at(path.display())
        };
        let component = Component::from_binary(&sandbox.runtime.engine, &wasm).map_err(refuse)?;
        let exports = |role: &Role| {
            component
                .get_export_index(None, format!("hwpolicy:policy/{}@1.0.0", role.name()))
                .is_some()
        };
        Ok(Self {
            name: crate::printable(&path.file_stem().unwrap_or_default().to_string_lossy()).into(),
            roles: Role::ALL.into_iter().filter(exports).collect(),
            settings: Section::default(),
            limits: Limits::default(),
            code: Code::Plugin(sandbox.runtime.linker.instantiate_pre(&component).map_err(refuse)?),
            spare: Mutex::default(),
        })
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
        Instance::start(sandbox, self, linked)?.map_err(|problem| {
            let mistake = self.mistake(problem, "");
            mistake.at(format!("policy `{}`", self.name)).into()
        })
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
        let mut mistake = Mistake::new(format!("{:.2000}", problem.message));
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
