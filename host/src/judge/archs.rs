//! A requirement against architectures, with no hardware.

use super::{Judge, Test, Verdict};
use crate::{Engine, Error, Machine, Mistake};

/// How one architecture fares.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArchVerdict {
    /// Such as `gfx942`.
    pub arch: String,
    /// On a machine with one device of which only the architecture is known.
    pub verdict: Verdict,
}

impl Engine {
    /// Judges a requirement on every known architecture. The expectation is ignored.
    pub fn archs(&self, needs: &str) -> Result<Vec<ArchVerdict>, Error> {
        let mut archs = Vec::new();
        let mut machine = Machine::default();
        let names = self.catalogue("arch")?;
        for (device, name) in self.resolve(&names)?.into_iter().zip(names) {
            let device = device?;
            if self.0.config.platform.is_none_or(|only| only == device.platform) {
                machine.devices.push(device);
                archs.push(name);
            }
        }
        let judge = Judge::new(self, machine, None, None)?;
        // A mistake is one even when no architecture is left to judge.
        judge.eval(needs)?;
        let verdicts =
            judge.eval_all((0..).zip(&archs).map(|(index, _)| Test::new(needs).among([index])));
        let answer = |(arch, verdict): (String, Result<Verdict, Mistake>)| match verdict? {
            Verdict { failure: Some(failure), .. } => Err(Error::Failure(*failure)),
            verdict => Ok(ArchVerdict { arch, verdict }),
        };
        archs.into_iter().zip(verdicts).map(answer).collect::<Result<_, Error>>()
    }
}
