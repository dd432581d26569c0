//! Canonical names.

use super::{CHUNK, Judge};
use crate::engine::policy::Policy;
use crate::error::{Error, Failure, Mistake};
use crate::sandbox::Role;
use crate::sandbox::answers::Reply;
use crate::sandbox::requests::NameInput;
use crate::value::{Fields, Value};

const MAX_NAME_BYTES: usize = 1024;

impl Judge {
    /// The fields that a scheme gives each name. The scheme `model` gives `vendor`, `model` and `arch`.
    /// Letter case does not matter in the name of a scheme.
    ///
    /// ```
    /// use hwpolicy::{Config, Engine, Machine};
    ///
    /// let judge = Engine::new(Config::default())?.judge(Machine::default())?;
    /// let named = judge.name("model", &["NVIDIA H100 80GB HBM3"])?;
    /// assert_eq!(named[0].get("arch").as_text(), Some("sm_90"));
    /// # Ok::<(), hwpolicy::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Mistake`] for an unknown scheme or a name longer than 1,024 bytes, and
    /// [`Error::Failure`] for a policy that breaks. A name that no policy knows is no error: its
    /// fields are null.
    pub fn name(&self, scheme: &str, names: &[impl AsRef<str>]) -> Result<Vec<Fields>, Error> {
        if names.iter().any(|name| name.as_ref().len() > MAX_NAME_BYTES) {
            return Err(
                Mistake::new(format!("a name is at most {MAX_NAME_BYTES} bytes long")).into()
            );
        }
        let inputs: Vec<_> = names.iter().map(|name| NameInput::Text(name.as_ref())).collect();
        self.name_inputs(scheme, &inputs)
    }

    /// The fields that a scheme gives each visible device, from all that is known of it.
    ///
    /// # Errors
    /// [`Error::Mistake`] for an unknown scheme, and [`Error::Failure`] for a policy that breaks.
    pub fn name_devices(&self, scheme: &str) -> Result<Vec<Fields>, Error> {
        let inputs: Vec<_> = self.visible().iter().copied().map(NameInput::Device).collect();
        self.name_inputs(scheme, &inputs)
    }

    fn name_inputs(&self, scheme: &str, inputs: &[NameInput<'_>]) -> Result<Vec<Fields>, Error> {
        // A policy that failed to describe the machine is reported before an unknown scheme is.
        self.world()?;
        let scheme = self.declared_spelling(scheme)?;
        let mut named: Vec<Option<Fields>> = vec![None; inputs.len()];
        for policy in self.serving(Role::Name, "scheme", &scheme)? {
            for (inputs, named) in inputs.chunks(CHUNK).zip(named.chunks_mut(CHUNK)) {
                let replies = self.name_chunk(policy, &scheme, inputs)?;
                for (slot, reply) in named.iter_mut().zip(replies) {
                    // Later policies are asked first, and the first answer stands.
                    if slot.is_none()
                        && let Some(reply) = reply
                    {
                        let fields =
                            reply.map_err(|problem| self.engine.mistake(policy, &problem, ""))?;
                        *slot = Some(fields.without(&["input", "index"]));
                    }
                }
            }
        }
        let unnamed = || Fields::new(vec![("name".into(), Value::Null)]);
        Ok(named.into_iter().map(|fields| fields.unwrap_or_else(unnamed)).collect())
    }

    /// One policy's reply to each input. If it fails on them together, they are put one by one.
    fn name_chunk(
        &self,
        policy: &Policy,
        scheme: &str,
        inputs: &[NameInput<'_>],
    ) -> Result<Vec<Option<Reply<Fields>>>, Failure> {
        let together = self.call(policy, |instance, world| instance.name(world, scheme, inputs));
        if together.is_ok() || inputs.len() == 1 {
            return together;
        }
        let mut replies = Vec::new();
        for alone in inputs.chunks(1) {
            replies.extend(self.name_chunk(policy, scheme, alone)?);
        }
        Ok(replies)
    }

    /// A scheme as some policy spells it, or as it was typed if none has it.
    fn declared_spelling(&self, typed: &str) -> Result<String, Failure> {
        let mut spelling = typed.to_owned();
        for (_, schemes) in self.handles(Role::Name)? {
            for scheme in schemes {
                if scheme == typed {
                    return Ok(scheme);
                } else if scheme.eq_ignore_ascii_case(typed) {
                    spelling = scheme;
                }
            }
        }
        Ok(spelling)
    }
}
