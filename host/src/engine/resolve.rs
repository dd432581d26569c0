//! Asks the describing policies which device a name such as `H100` stands for.

use serde_json::{Map, Value as Json};

use super::Engine;
use super::policy::Policy;
use crate::error::{Error, Failure, Mistake};
use crate::machine::{Device, Named};
use crate::sandbox::Role;
use crate::value::Fields;

/// The keys of an answer that are no device's own. docs/plugins.md says what each means.
const OTHER_KEYS: &[&str] = &["model", "count", "linked"];
const DEVICE_FACT: &str = "facts.";
const MACHINE_FACT: &str = "machine.";

impl Engine {
    /// The device that each name of a short form stands for.
    ///
    /// What the site's plugins are shown must not depend on the project. So the site's policies are
    /// asked first. If only the project knows a name, such as an alias, the device is named by its
    /// model instead, so that the site's plugins recognise it.
    pub(super) fn resolve(&self, names: &[String]) -> Result<Vec<Result<Named, Mistake>>, Error> {
        let describers = self.policies().iter().filter(|policy| policy.has_role(Role::Describe));
        let of_site: Vec<_> = describers.filter(|it| it.standing.sees_site_world()).collect();
        let by_all = self.resolve_by(self.with_role(Role::Describe), names)?;
        let by_site = self.resolve_by(of_site.iter().copied(), names)?;

        let mut devices = Vec::new();
        for answers in by_site.into_iter().zip(by_all) {
            devices.push(match answers {
                (Ok(named), _) => Ok(named),
                (_, Ok(mut named)) if named.model.is_some() && !of_site.is_empty() => {
                    named.device.name.clone_from(&named.model);
                    Ok(named)
                }
                (_, answer) => answer,
            });
        }
        Ok(devices)
    }

    /// The last policy that answers wins.
    fn resolve_by<'p>(
        &self,
        policies: impl Iterator<Item = &'p Policy>,
        names: &[String],
    ) -> Result<Vec<Result<Named, Mistake>>, Error> {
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
                    Some(Ok(keys)) => *slot = Ok(named(policy, &keys)?),
                    Some(Err(problem)) => *slot = Err(policy.mistake(&problem, "")),
                    None => {}
                }
            }
        }
        Ok(answers)
    }
}

fn named(policy: &Policy, keys: &Fields) -> Result<Named, Failure> {
    read_keys(keys)
        .map_err(|error| policy.failure(format!("it resolved a name to no valid device: {error}")))
}

fn read_keys(keys: &Fields) -> serde_json::Result<Named> {
    let (mut device, mut device_facts, mut machine_facts) = (Map::new(), Map::new(), Map::new());
    for (key, value) in keys.iter() {
        let value = serde_json::to_value(value)?;
        if let Some(fact) = key.strip_prefix(DEVICE_FACT) {
            device_facts.insert(fact.into(), value);
        } else if let Some(fact) = key.strip_prefix(MACHINE_FACT) {
            machine_facts.insert(fact.into(), value);
        } else if !OTHER_KEYS.contains(&key) {
            device.insert(key.into(), value);
        }
    }
    device.insert("facts".into(), Json::Object(device_facts));
    let number = |key| keys.get(key).as_integer().and_then(|number| number.try_into().ok());
    Ok(Named {
        device: serde_json::from_value::<Device>(Json::Object(device))?,
        model: keys.get("model").as_text().map(String::from),
        linked: number("linked"),
        count: number("count"),
        machine_facts: serde_json::from_value(Json::Object(machine_facts))?,
    })
}
