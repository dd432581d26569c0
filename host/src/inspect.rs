//! What a plugin says of itself.

use serde::Serialize;

use crate::sandbox::{INTERFACE_VERSION, Policy, Role, Sandbox};
use crate::{Config, Error, Plugin};

/// A plugin's identity and what it offers. Its texts are the plugin's own; pass them through
/// [`printable`](crate::printable) to show them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// `None` if it refused its settings.
    pub name: Option<String>,
    /// Likewise.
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
    /// Its refusal of its settings, without which it says no more.
    pub problem: Option<String>,
}

impl Config {
    /// Loads one plugin alone, in the sandbox and with no machine.
    pub fn inspect(&self, plugin: &Plugin) -> Result<Inspection, Error> {
        let sandbox = Sandbox::new()?;
        let policy = Policy::plugin(&sandbox, self, plugin)?;
        let mut inspection = Inspection {
            interface: INTERFACE_VERSION.into(),
            roles: policy.roles.iter().map(|role| role.name().into()).collect(),
            sha256: policy.sha256.clone(),
            ..Inspection::default()
        };
        let asked = policy.without_machine(&sandbox, |instance| {
            let about = instance.about.clone();
            (inspection.name, inspection.version, inspection.handles) =
                (Some(about.name), Some(about.version), about.handles);
            if policy.roles.contains(&Role::Describe) {
                let all = instance
                    .call(None, 0, |exports, store| exports.describe()?.call_vocabulary(store))?;
                inspection.words =
                    all.into_iter().flat_map(|declaration| declaration.words).collect();
            }
            Ok(())
        });
        match asked {
            Err(Error::Mistake(mistake)) => inspection.problem = Some(mistake.to_string()),
            other => other?,
        }
        Ok(inspection)
    }
}
