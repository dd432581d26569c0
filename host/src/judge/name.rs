//! Canonical names.

use super::{CHUNK, Judge};
use crate::sandbox::{Role, wit};
use crate::{Error, Fields, Mistake};

const MAX_NAME_BYTES: usize = 1024;

impl Judge {
    /// The fields that a scheme gives each name. The scheme `model` gives `vendor`, `model` and `arch`.
    pub fn name(&self, scheme: &str, names: &[impl AsRef<str>]) -> Result<Vec<Fields>, Error> {
        if names.iter().any(|name| name.as_ref().len() > MAX_NAME_BYTES) {
            return Err(
                Mistake::new(format!("a name is at most {MAX_NAME_BYTES} bytes long")).into()
            );
        }
        self.name_inputs(
            scheme,
            names.iter().map(|name| wit::name::Input::Text(name.as_ref().into())).collect(),
        )
    }

    /// The same for each visible device, from all that is known of it.
    pub fn name_devices(&self, scheme: &str) -> Result<Vec<Fields>, Error> {
        self.name_inputs(
            scheme,
            self.view.visible.iter().map(|&index| wit::name::Input::Device(index)).collect(),
        )
    }

    fn name_inputs(
        &self,
        scheme: &str,
        inputs: Vec<wit::name::Input>,
    ) -> Result<Vec<Fields>, Error> {
        let world = self.world()?;
        let mut named: Vec<Option<Fields>> = vec![None; inputs.len()];
        for (at, policy) in self.serving(Role::Name, "scheme", scheme)? {
            for (inputs, named) in inputs.chunks(CHUNK).zip(named.chunks_mut(CHUNK)) {
                let answers = self.instances().with(&self.engine, (at, policy), |instance| {
                    instance.call_each(Some(world), inputs.len(), |exports, store| {
                        exports.name()?.call_name(store, scheme, inputs, &Vec::new())
                    })
                })?;
                for (slot, answer) in named.iter_mut().zip(answers) {
                    if let (None, Some(answer)) = (&slot, answer) {
                        let fields = answer.map_err(|problem| self.mistake(policy, problem, ""))?;
                        *slot = Some(Fields::from_wit(fields, &["input", "index"]));
                    }
                }
            }
        }
        let unnamed = || Fields::from_wit(vec![("name".into(), wit::Value::Unknown)], &[]);
        Ok(named.into_iter().map(|fields| fields.unwrap_or_else(unnamed)).collect())
    }
}
