//! One policy of an engine: its program, and the settings that the configuration gives it.

use std::sync::{Arc, Mutex};

use super::config::{Place, Section};
use crate::error::{Error, Failure, Mistake};
use crate::sandbox::answers::Problem;
use crate::sandbox::{Instance, Program, Role, Sandbox};
use crate::sync::lock;

pub(super) struct Policy {
    /// Its place in the order that the engine's policies run.
    pub position: usize,
    pub program: Program,
    pub settings: Section,
    pub standing: Standing,
    /// Of a plugin's entry.
    pub place: Option<Place>,
    /// The key of each setting that must be a known word, with its value.
    pub words: Vec<(String, String)>,
    /// An instance that has seen no machine yet.
    spare: Mutex<Option<Instance>>,
}

/// Whose a policy is, and so what it is shown.
///
/// A site's plugins have a world of their own, which nothing of the project's can touch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    /// A standard policy, or a project's plugin.
    Project,
    /// A site's plugin. What it describes holds in the project's world too.
    Site,
    /// A site's plugin in the role of `require`, `marks` or `partition`. It has to answer in the
    /// project's words, and so is shown the project's world.
    SiteForProject,
    /// A second `devices` or `health`, with the site's settings alone. It only describes the site's
    /// world.
    SiteCopy,
}

impl Standing {
    pub fn sees_site_world(self) -> bool {
        matches!(self, Self::Site | Self::SiteCopy)
    }
}

impl Policy {
    pub fn new(position: usize, program: Program, settings: Section, standing: Standing) -> Self {
        let (place, words, spare) = (None, Vec::new(), Mutex::default());
        Self { position, program, settings, standing, place, words, spare }
    }

    /// Has it check its settings, and takes note of what it then says of itself.
    pub fn configure(&mut self, sandbox: &Sandbox) -> Result<(), Error> {
        let instance = self.start(sandbox)?;
        if let Some(roles) = &instance.about.roles {
            self.program.roles.retain(|role| roles.contains(role));
        }
        self.words = instance.about.words.clone();
        self.spare = Some(instance).into();
        Ok(())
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
        let mut mistake = Mistake::new(format!("{:.2000}", problem.message));
        if let Some(span) = problem.span() {
            mistake = mistake.pointing(problem.text().unwrap_or(request), span);
        }
        self.blame(problem.setting(), mistake)
    }

    /// Places a mistake at one of its settings, if it is given one, and names a plugin.
    pub fn blame(&self, setting: Option<&str>, mut mistake: Mistake) -> Mistake {
        if let Some(place) = setting.and_then(|key| self.settings.place(key)) {
            mistake = place.blame(mistake);
        }
        if self.program.is_plugin() {
            mistake = mistake.after(&format!("policy `{}`: ", self.name()));
        }
        mistake
    }

    pub fn failure(&self, cause: impl AsRef<str>) -> Failure {
        Failure::new(self.name(), cause)
    }
}
