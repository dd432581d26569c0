//! What a plugin says of itself.

use serde::Serialize;

use super::config::{Config, Plugin};
use super::policy::Policy;
use crate::error::Error;
use crate::sandbox::{INTERFACE_VERSION, Role, Sandbox};

/// A plugin's identity and what it offers. Its texts are the plugin's own; pass them through
/// [`printable`](crate::printable) to show them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// `None` if it refused its settings.
    pub name: Option<String>,
    /// `None` if it refused its settings.
    pub version: Option<String>,
    /// The version of the WIT that it was built for.
    pub interface: String,
    /// In the order that they run.
    pub roles: Vec<String>,
    /// The words that it gives to requirements.
    pub words: Vec<String>,
    /// The name schemes and plan kinds that it serves.
    pub handles: Vec<String>,
    /// For pinning it.
    pub sha256: String,
    /// Why it refused its settings, if it did. Its name, words and handles are then unknown.
    pub problem: Option<String>,
}

impl Config {
    /// Loads one plugin alone, in the sandbox and with no machine.
    ///
    /// # Errors
    /// [`Error::Mistake`] if it cannot be loaded, and [`Error::Failure`] if it traps. A refusal of its
    /// settings is no error, but [`Inspection::problem`].
    pub fn inspect(&self, plugin: &Plugin) -> Result<Inspection, Error> {
        let sandbox = Sandbox::new()?;
        let policy = Policy::plugin(0, plugin, self, &sandbox)?;
        let mut inspection = Inspection {
            interface: INTERFACE_VERSION.into(),
            roles: policy.program.roles.iter().map(|role| role.name().into()).collect(),
            sha256: policy.sha256.clone(),
            ..Inspection::default()
        };
        let mut instance = match policy.start(&sandbox) {
            Ok(instance) => instance,
            Err(Error::Mistake(mistake)) => {
                inspection.problem = Some(mistake.to_string());
                return Ok(inspection);
            }
            Err(other) => return Err(other),
        };
        if policy.has_role(Role::Describe) {
            inspection.words = instance.vocabulary()?.into_words();
        }
        inspection.name = Some(instance.about.name);
        inspection.version = Some(instance.about.version);
        inspection.handles = instance.about.handles;
        Ok(inspection)
    }
}
