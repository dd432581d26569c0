//! Asks the describing policies which device a name such as `H100` stands for.

use super::Engine;
use super::policy::Policy;
use crate::error::{Error, Failure, Mistake};
use crate::machine::Device;
use crate::sandbox::Role;
use crate::value::Fields;

struct Resolved {
    device: Device,
    /// The catalogue's id for it, if the policy said.
    model: Option<String>,
}

impl Engine {
    /// The device that each name of a short form stands for.
    ///
    /// What the site's plugins are shown must not depend on the project. So the site's policies are
    /// asked first. If only the project knows a name, such as an alias, the device is named by its
    /// model instead, so that the site's plugins recognise it.
    pub(super) fn resolve(&self, names: &[String]) -> Result<Vec<Result<Device, Mistake>>, Error> {
        let describers = self.policies().iter().filter(|policy| policy.has_role(Role::Describe));
        let of_site: Vec<_> = describers.filter(|it| it.standing.sees_site_world()).collect();
        let by_all = self.resolve_by(self.with_role(Role::Describe), names)?;
        let by_site = self.resolve_by(of_site.iter().copied(), names)?;

        let mut devices = Vec::new();
        for answers in by_site.into_iter().zip(by_all) {
            devices.push(match answers {
                (Ok(Resolved { device, .. }), _) => Ok(device),
                (_, Ok(Resolved { device, model: Some(model) })) if !of_site.is_empty() => {
                    Ok(Device { name: Some(model), ..device })
                }
                (_, answer) => answer.map(|resolved| resolved.device),
            });
        }
        Ok(devices)
    }

    /// The last policy that answers wins.
    fn resolve_by<'p>(
        &self,
        policies: impl Iterator<Item = &'p Policy>,
        names: &[String],
    ) -> Result<Vec<Result<Resolved, Mistake>>, Error> {
        let mut answers = Vec::new();
        for name in names {
            answers.push(Err(Mistake::new(format!("no policy knows the name `{name}`"))));
        }
        for policy in policies {
            // Each name has a call of its own, and so the fuel that it would have alone.
            let replies: Vec<_> = policy.without_machine(self.sandbox(), |instance| {
                names.iter().map(|name| instance.resolve(name)).collect()
            })?;
            for (slot, reply) in answers.iter_mut().zip(replies) {
                match reply {
                    Some(Ok(keys)) => *slot = Ok(resolved(policy, keys)?),
                    Some(Err(problem)) => *slot = Err(policy.mistake(&problem, "")),
                    None => {}
                }
            }
        }
        Ok(answers)
    }
}

/// The keys are a snapshot's, and `model`.
fn resolved(policy: &Policy, keys: Fields) -> Result<Resolved, Failure> {
    let model = keys.get("model").as_text().map(String::from);
    match serde_json::to_value(keys.without(&["model"])).and_then(serde_json::from_value) {
        Ok(device) => Ok(Resolved { device, model }),
        Err(error) => {
            Err(policy.failure(format!("it resolved a name to no valid device: {error}")))
        }
    }
}
