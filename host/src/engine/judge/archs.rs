//! A requirement against architectures.

use super::Judge;
use super::verdict::Verdict;
use crate::engine::Engine;
use crate::error::Error;
use crate::machine::{Device, Machine};
use crate::sandbox::requests::Test;
use crate::text::printable;
use crate::value::Fields;

/// How one architecture fares.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArchVerdict {
    /// Such as `gfx942`. A project's target keeps its spelling, flags included.
    pub arch: String,
    /// On one device of that architecture.
    pub verdict: Verdict,
    /// Every numeric fact that is known of it. Sizes are in bytes.
    pub numbers: Fields,
}

impl Engine {
    /// Judges a requirement on the configuration's targets, or else on every known architecture.
    /// It needs no hardware, and ignores the expectation.
    pub fn archs(&self, needs: &str) -> Result<Vec<ArchVerdict>, Error> {
        let (mut archs, mut machine) = (Vec::new(), Machine::default());
        for (name, device) in self.targets()? {
            if self.config().platform.is_none_or(|only| only == device.platform) {
                archs.push((machine.devices.len() as u32, name));
                machine.devices.push(device);
            }
        }
        Judge::new(self, machine, None, None)?.each_arch(needs, archs)
    }

    /// The same for the first visible device of each architecture in a machine, if it is among the
    /// targets. A fault, or a device of unknown architecture, is [`Error::Undecided`].
    pub fn archs_of(&self, machine: Machine, needs: &str) -> Result<Vec<ArchVerdict>, Error> {
        let judge = self.judge_other(machine)?;
        let undecided = |cause: String| Error::Undecided(printable(&cause).into());
        if let Some(fault) = judge.machine.faults.first() {
            return Err(undecided(fault.to_string()));
        }
        let targets = self.config().targets.as_ref().map(|_| self.targets()).transpose()?;
        let is_target = |arch: &str| {
            let is_it = |own: &String| own.split(':').next() == Some(arch);
            targets.as_ref().is_none_or(|all| {
                all.iter().any(|(_, device)| device.arch.as_ref().is_some_and(is_it))
            })
        };
        let world = judge.world()?;
        let mut archs: Vec<(u32, String)> = Vec::new();
        for device in judge.devices()? {
            match device.arch {
                Some(arch) if is_target(&arch) && archs.iter().all(|(_, own)| *own != arch) => {
                    archs.push((device.index, arch))
                }
                None if world.is_unknown("arch", device.index) => {
                    return Err(undecided(format!(
                        "the architecture of device {} is not known",
                        device.index
                    )));
                }
                _ => {}
            }
        }
        judge.each_arch(needs, archs)
    }

    fn targets(&self) -> Result<Vec<(String, Device)>, Error> {
        let (names, place) = match &self.config().targets {
            Some((names, place)) => (names.clone(), place.as_str()),
            None => (self.catalogue("arch")?, "the catalogue"),
        };
        let devices = self
            .resolve(&names)?
            .into_iter()
            .map(|device| device.map_err(|mistake| mistake.at(place)));
        Ok(names.into_iter().zip(devices.collect::<Result<Vec<_>, _>>()?).collect())
    }
}

impl Judge {
    fn each_arch(&self, needs: &str, archs: Vec<(u32, String)>) -> Result<Vec<ArchVerdict>, Error> {
        let world = self.world()?;
        // A mistake is one even when no architecture is left to judge.
        self.eval(needs)?;
        let verdicts =
            self.eval_all(archs.iter().map(|(index, _)| Test::new(needs).among([*index])));
        let mut judged = Vec::new();
        for ((index, arch), verdict) in archs.into_iter().zip(verdicts) {
            let verdict = verdict?.unless_failed()?;
            judged.push(ArchVerdict { arch, verdict, numbers: world.numbers(index) });
        }
        Ok(judged)
    }
}
