//! Which devices the policies call broken, or warn of.
//!
//! The policies decide that. The host only sees to it that a broken device is never handed out.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::Judge;
use crate::error::{Error, Failure};
use crate::platform::probe::evidence::remedy_for_fault;
use crate::sandbox::Remark;

/// Something that is wrong with a device. Its texts are safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Ailment {
    /// The device's position in the machine.
    pub device: u32,
    /// Whether it makes the device broken. If not, it is a warning, and changes no verdict.
    pub is_broken: bool,
    /// What is wrong.
    pub reason: String,
    /// What would probably help.
    pub remedy: Option<String>,
    /// The policy that says so.
    pub policy: String,
}

/// As in `device 3 is broken: the driver asks for a reset`.
impl fmt::Display for Ailment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = if self.is_broken { " is broken" } else { "" };
        write!(out, "device {}{state}: {}", self.device, self.reason)
    }
}

impl Judge {
    /// What the policies found wrong with a device, which may be hidden. All that makes it broken
    /// comes before any warning.
    ///
    /// ```
    /// use hwpolicy::{Config, Engine, Machine};
    ///
    /// let machine = Machine::from_json(
    ///     r#"{"format": 1, "devices": [{"platform": "cuda", "facts": {"remap_failed": true}}]}"#,
    /// )?;
    /// let judge = Engine::new(Config::default())?.judge(machine)?;
    /// assert!(judge.ailments(0)?[0].is_broken);
    /// # Ok::<(), hwpolicy::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Mistake`] for a device that the machine lacks, and [`Error::Failure`] if a policy
    /// broke while it described the machine.
    pub fn ailments(&self, device: u32) -> Result<Vec<Ailment>, Error> {
        self.machine.check_index(device)?;
        let mut ailments = Vec::new();
        if let Some(said) = self.world()?.health(device) {
            ailments.extend(said.broken.iter().map(|remark| self.ailment(device, remark, true)));
            ailments.extend(said.warnings.iter().map(|remark| self.ailment(device, remark, false)));
        }
        Ok(ailments)
    }

    /// The first reason to call a device broken, if there is one.
    pub(crate) fn breakage(&self, device: u32) -> Option<Ailment> {
        let remark = self.worlds.as_ref().ok()?.project.health(device)?.broken.first()?;
        Some(self.ailment(device, remark, true))
    }

    /// The first of these devices that is broken, and why.
    pub(crate) fn first_breakage(&self, devices: &[u32]) -> Option<Ailment> {
        devices.iter().find_map(|&device| self.breakage(device))
    }

    /// Those of these devices that are not broken.
    ///
    /// # Errors
    /// [`Error::Undecided`] if all are. A program that is handed no device would take this for a
    /// machine without any, and skip its tests.
    pub(crate) fn leaving_out_broken(&self, devices: &[u32]) -> Result<Vec<u32>, Error> {
        let working = self.working(devices)?;
        match self.first_breakage(devices) {
            Some(ailment) if working.is_empty() => {
                Err(Error::Undecided(format!("no device works; {ailment}")))
            }
            _ => Ok(working),
        }
    }

    /// Those of these devices that are not broken, which may be none.
    pub(super) fn working(&self, devices: &[u32]) -> Result<Vec<u32>, Failure> {
        let world = self.world()?;
        let mut working = devices.to_vec();
        working.retain(|&device| world.health(device).is_some_and(|said| said.broken.is_empty()));
        Ok(working)
    }

    fn ailment(&self, device: u32, remark: &Remark, is_broken: bool) -> Ailment {
        let policy = self.engine.policies().get(remark.policy);
        Ailment {
            device,
            is_broken,
            reason: remark.reason.clone(),
            remedy: remark.remedy.clone().or_else(|| self.remedy_for_error(device, &remark.reason)),
            policy: policy.map(|policy| policy.name().to_string()).unwrap_or_default(),
        }
    }

    /// A reason that is the driver's own error gets the advice that a fault in those words would.
    fn remedy_for_error(&self, device: u32, reason: &str) -> Option<String> {
        let device = self.machine.devices.get(device as usize)?;
        let is_drivers_error = device.facts.get("error") == Some(&reason.into());
        if is_drivers_error { Some(remedy_for_fault(device.platform, reason).into()) } else { None }
    }
}
