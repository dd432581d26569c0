//! Each device's health, for `doctor`.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Ailment, Judge};
use crate::error::Error;
use crate::machine::{Facts, Platform};

/// A device in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DeviceHealth {
    /// It passed every check that there are facts for.
    Working,
    /// A policy warns of it. Tests still get it.
    Warning,
    /// A policy calls it broken. No test gets it.
    Broken,
    /// Nothing is known of its health. Tests still get it.
    Unknown,
}

/// One device's state. Pass its texts through [`printable`](crate::printable) to show them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
#[schemars(description = "One device's state.")]
pub struct Checkup {
    /// Its position in the machine.
    pub index: u32,
    /// As the driver gave it.
    pub name: Option<String>,
    /// As visibility variables spell it.
    pub uuid: Option<String>,
    /// Whether this process would see it.
    pub is_visible: bool,
    /// In one word.
    pub health: DeviceHealth,
    /// What is wrong with it, the gravest first.
    pub ailments: Vec<Ailment>,
    /// The checks that the policies had the facts for. Of any other, nothing is known.
    pub checked: Vec<String>,
    /// What was recorded of it.
    pub facts: Facts,
    /// Who holds a lease on it. Only a session's diagnosis has these.
    pub holders: Vec<String>,
}

impl Judge {
    /// One for each of a platform's devices, hidden ones too.
    pub(super) fn checkups(&self, platform: Platform) -> Result<Vec<Checkup>, Error> {
        let indices = self.machine.indices_of(platform);
        let mut checkups = Vec::new();
        for (&index, device) in indices.iter().zip(self.machine.devices_at(&indices)) {
            let ailments = self.ailments(index)?;
            let said = self.world()?.health(index);
            let checked = said.map(|said| said.checked.clone()).unwrap_or_default();
            let health = match ailments.first() {
                Some(gravest) if gravest.is_broken => DeviceHealth::Broken,
                Some(_) => DeviceHealth::Warning,
                None if checked.is_empty() => DeviceHealth::Unknown,
                None => DeviceHealth::Working,
            };
            checkups.push(Checkup {
                index,
                name: device.name.clone(),
                uuid: device.uuid.clone(),
                is_visible: self.visible().contains(&index),
                health,
                ailments,
                checked,
                facts: device.facts.clone(),
                holders: Vec::new(),
            });
        }
        Ok(checkups)
    }
}
