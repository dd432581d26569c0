//! A requirement against architectures.

use super::Judge;
use super::verdict::Verdict;
use crate::engine::Engine;
use crate::engine::config::{Place, Placed};
use crate::error::Error;
use crate::machine::{Device, MAX_DEVICES, Machine};
use crate::sandbox::requests::Test;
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

/// An architecture to judge, and the device that stands for it.
struct Sample {
    arch: String,
    device: u32,
}

/// An architecture by the name that was listed, and a device of which only that is known.
struct Target {
    name: String,
    device: Device,
}

impl Target {
    /// Whether it is this architecture, whatever flags it has.
    fn is(&self, arch: &str) -> bool {
        match &self.device.arch {
            Some(with_flags) => with_flags.split(':').next() == Some(arch),
            None => false,
        }
    }
}

impl Engine {
    /// Judges a requirement on the configuration's targets, or else on every known architecture.
    /// It needs no hardware, and ignores the expectation.
    ///
    /// ```
    /// use hwpolicy::{Config, Engine, Outcome};
    ///
    /// let engine = Engine::new(Config::default().targets(["gfx90a", "gfx942"])?)?;
    /// let mut archs = engine.archs("fp8")?;
    /// archs.retain(|arch| arch.verdict.outcome == Outcome::Run);
    /// assert_eq!(archs.len(), 1);
    /// assert_eq!(archs[0].arch, "gfx942");
    /// # Ok::<(), hwpolicy::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Mistake`] for a mistyped requirement or target, and [`Error::Failure`] for a policy
    /// that breaks.
    pub fn archs(&self, needs: &str) -> Result<Vec<ArchVerdict>, Error> {
        let mut targets = self.targets()?;
        if let Some(only) = self.config().platform {
            targets.retain(|target| target.device.platform == only);
        }
        // Each target is a device of a made-up machine, and a project may add more than one can hold.
        let mut rest = targets.into_iter().peekable();
        let mut judged = Vec::new();
        loop {
            let mut machine = Machine::default();
            let mut samples = Vec::new();
            for (index, Target { name, device }) in (0..).zip(rest.by_ref().take(MAX_DEVICES)) {
                samples.push(Sample { arch: name, device: index });
                machine.devices.push(device);
            }
            let judge = Judge::new(self, machine, None, None)?.without_log();
            judged.extend(judge.judge_samples(needs, samples)?);
            if rest.peek().is_none() {
                return Ok(judged);
            }
        }
    }

    /// Judges a requirement on the first visible device of each architecture in a machine. If the
    /// configuration has targets, other architectures are left out.
    ///
    /// # Errors
    /// Those of [`archs`](Self::archs), and [`Error::Undecided`] if the machine has a fault or a
    /// device of unknown architecture.
    pub fn archs_of(&self, machine: Machine, needs: &str) -> Result<Vec<ArchVerdict>, Error> {
        let judge = self.judge_other(machine)?;
        judge.check_no_fault()?;
        let targets = if self.config().has_targets() { Some(self.targets()?) } else { None };
        let mut samples = judge.first_of_each_arch(needs)?;
        if let Some(targets) = targets {
            samples.retain(|sample| targets.iter().any(|target| target.is(&sample.arch)));
        }
        judge.judge_samples(needs, samples)
    }

    /// The configuration's targets, or else every architecture that a policy knows.
    fn targets(&self) -> Result<Vec<Target>, Error> {
        let Placed { value: names, place } = match self.config().effective_targets() {
            Some(targets) => targets.clone(),
            None => Place::new("the catalogue").of(self.catalogue("arch")?),
        };
        let devices = self.resolve(&names)?;
        let mut targets = Vec::new();
        for (name, device) in names.into_iter().zip(devices) {
            match device {
                Ok(named) => targets.push(Target { name, device: named.device }),
                Err(mistake) => return Err(place.blame(mistake).into()),
            }
        }
        Ok(targets)
    }
}

impl Judge {
    /// A device that is withheld or broken stands for its architecture only if all such devices are.
    fn first_of_each_arch(&self, needs: &str) -> Result<Vec<Sample>, Error> {
        let world = self.world()?;
        let mut summaries = self.devices_for(&Test::new(needs))?;
        summaries.sort_by_key(|summary| (summary.withheld.is_some(), summary.broken.is_some()));
        let mut samples: Vec<Sample> = Vec::new();
        for summary in summaries {
            let device = summary.index;
            if let Some(arch) = summary.arch {
                if !samples.iter().any(|sample| sample.arch == arch) {
                    samples.push(Sample { arch, device });
                }
            } else if world.is_unknown("arch", device) {
                let reason = format!("the architecture of device {device} is not known");
                return Err(Error::Undecided(reason));
            }
        }
        Ok(samples)
    }

    fn judge_samples(&self, needs: &str, samples: Vec<Sample>) -> Result<Vec<ArchVerdict>, Error> {
        let world = self.world()?;
        // A typo must be reported even when there is no sample to judge.
        self.eval(needs)?;
        let tests = samples.iter().map(|sample| Test::new(needs).among([sample.device]));
        let verdicts = self.eval_all(tests);
        let mut judged = Vec::new();
        for (Sample { arch, device }, verdict) in samples.into_iter().zip(verdicts) {
            let verdict = verdict?.unless_failed()?;
            judged.push(ArchVerdict { arch, verdict, numbers: world.numbers(device) });
        }
        Ok(judged)
    }
}
