//! Why a platform shows the devices that it does, and what to do about it.

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Checkup, DeviceSummary, Judge};
use crate::machine::{Machine, Platform};
use crate::platform::probe::Probe;
use crate::platform::probe::evidence::{Evidence, remedy, remedy_for_fault};

/// A platform in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Health {
    /// Some device is visible, and neither the driver nor a visible device is broken.
    Working,
    /// There are devices, but variables hide them all, or none is offered to this process.
    Hidden,
    /// There is no sign of any device.
    Absent,
    /// The driver is present and does not work, or a visible device is broken.
    Broken,
}

/// One platform's state. Pass its texts through [`printable`](crate::printable) to show them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
#[schemars(description = "One platform's state.")]
pub struct Diagnosis {
    /// Which one.
    pub platform: Platform,
    /// In one word.
    pub health: Health,
    /// The libraries, files and PCI devices that were looked for and are there.
    pub found: Vec<String>,
    /// Those that are not.
    pub missing: Vec<String>,
    /// The driver's version.
    pub driver: Option<String>,
    /// Device indices.
    pub visible: Vec<u32>,
    /// Device indices, by the variable that hides them and its value.
    pub hidden: BTreeMap<String, Vec<u32>>,
    /// The visible devices that a test with no id or labels may not use, by the policy and its reason.
    pub withheld: BTreeMap<String, Vec<u32>>,
    /// Each device's own state, hidden ones too.
    pub devices: Vec<Checkup>,
    /// What is broken, other than single devices.
    pub faults: Vec<String>,
    /// What else is worth knowing.
    pub notes: Vec<String>,
    /// What would probably help, with the devices' own remedies too.
    pub remedies: Vec<String>,
}

impl Judge {
    /// One diagnosis for each platform. With the probe that read the machine, it also says what was
    /// looked for.
    pub fn diagnose(&self, probe: Option<&Probe>) -> Vec<Diagnosis> {
        let devices = self.devices();
        let mut diagnoses = Vec::new();
        for platform in self.machine.platforms() {
            let mut diagnosis = self.diagnose_platform(platform, probe);
            match &devices {
                Ok(devices) => diagnosis.withheld = withheld_of(devices, platform),
                Err(_) if diagnosis.visible.is_empty() || self.worlds.is_err() => {}
                Err(error) => {
                    diagnosis
                        .notes
                        .push(format!("it is unknown which devices are withheld: {error}"));
                }
            }
            diagnoses.push(diagnosis);
        }
        diagnoses
    }

    fn diagnose_platform(&self, platform: Platform, probe: Option<&Probe>) -> Diagnosis {
        let machine = self.machine();
        let of_platform = machine.indices_of(platform);
        let mut visible = self.visible().to_vec();
        visible.retain(|index| of_platform.contains(index));
        let mut hidden = BTreeMap::new();
        for (cause, mut indices) in self.hidden() {
            indices.retain(|index| of_platform.contains(index));
            if !indices.is_empty() {
                hidden.insert(cause, indices);
            }
        }
        let mut faults = faults_of(machine, platform);
        let devices = self.checkups(platform).unwrap_or_else(|error| {
            faults.push(format!("its devices' health is unknown: {error}"));
            Vec::new()
        });
        let notes = notes_of(machine, platform);

        let health = if !faults.is_empty() || self.first_breakage(&visible).is_some() {
            Health::Broken
        } else if !visible.is_empty() {
            Health::Working
        } else if hidden.is_empty() && notes.is_empty() {
            Health::Absent
        } else {
            Health::Hidden
        };
        let Evidence { found, missing } = match probe {
            Some(probe) => Evidence::gather(probe, platform),
            None => Evidence::default(),
        };
        let mut diagnosis = Diagnosis {
            platform,
            health,
            found,
            missing,
            driver: machine.driver.get(&platform).cloned(),
            visible,
            hidden,
            withheld: BTreeMap::new(),
            devices,
            faults,
            notes,
            remedies: Vec::new(),
        };
        diagnosis.remedies = self.remedies(&diagnosis);
        diagnosis
    }

    fn remedies(&self, diagnosis: &Diagnosis) -> Vec<String> {
        let mut remedies = Vec::new();
        for fault in faults_of(&self.machine, diagnosis.platform) {
            remedies.push(remedy_for_fault(diagnosis.platform, &fault).into());
        }
        for ailment in diagnosis.devices.iter().flat_map(|device| &device.ailments) {
            remedies.extend(ailment.remedy.clone());
        }
        for note in &diagnosis.notes {
            if let Some(advice) = remedy(diagnosis.platform, note) {
                remedies.push(advice.into());
            }
        }
        if diagnosis.visible.is_empty() {
            for variable in self.hiding_variables(diagnosis.platform) {
                remedies.push(format!("unset or correct {variable}"));
            }
        }
        remedies.into_iter().unique().collect()
    }

    /// The variables that hide some of a platform's devices, in alphabetical order.
    fn hiding_variables(&self, platform: Platform) -> Vec<&'static str> {
        let mut variables = Vec::new();
        for (device, &hidden_by) in self.machine.devices.iter().zip(&self.view.hidden_by) {
            // What hides a device may also be the option `--platform`.
            if device.platform == platform
                && let Some(name) = hidden_by
                && self.machine.env.contains_key(name)
            {
                variables.push(name);
            }
        }
        variables.into_iter().sorted().dedup().collect()
    }
}

fn withheld_of(devices: &[DeviceSummary], platform: Platform) -> BTreeMap<String, Vec<u32>> {
    let mut withheld = BTreeMap::<_, Vec<_>>::new();
    for device in devices {
        if device.platform == platform
            && let Some(cause) = &device.withheld
        {
            withheld.entry(cause.clone()).or_default().push(device.index);
        }
    }
    withheld
}

fn faults_of(machine: &Machine, platform: Platform) -> Vec<String> {
    let mut messages = Vec::new();
    for fault in &machine.faults {
        if fault.platform == platform {
            messages.push(fault.message.clone());
        }
    }
    messages
}

/// A machine's notes start with their platform, as in `cuda: …`. These are without that.
fn notes_of(machine: &Machine, platform: Platform) -> Vec<String> {
    let prefix = format!("{platform}: ");
    let mut notes = Vec::new();
    for note in &machine.notes {
        if let Some(note) = note.strip_prefix(&prefix) {
            notes.push(note.to_owned());
        }
    }
    notes
}
