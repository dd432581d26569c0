//! Why a platform shows the devices that it does, and what to do about it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::bus::Bus;
use super::library::Installed;
use super::{Probe, SOURCES, Source};
use crate::{Judge, Platform};

/// Tried after a platform's own, by the same rule: the advice for a message that holds the text.
const REMEDIES: &[(&str, &str)] = &[
    (
        "did not answer",
        "look in `dmesg` for a hung driver; if it is only slow, raise HWPOLICY_PROBE_SECONDS",
    ),
    ("is lost", "look in `dmesg`, then reset the device or reboot"),
    ("needs a reset", "reset the device or reboot"),
    ("library", "reinstall the driver's libraries, and check LD_LIBRARY_PATH for a stray copy"),
    (
        "could not be loaded",
        "reinstall the driver's libraries, and check LD_LIBRARY_PATH for a stray copy",
    ),
];

/// A platform in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Health {
    /// Some device is visible, and nothing is broken.
    Working,
    /// There are devices, but variables hide them all, or none is offered to this process.
    Hidden,
    /// There is no sign of any device.
    Absent,
    /// The driver is present and does not work, for one device or for all.
    Broken,
}

/// One platform's state. Pass its texts through [`printable`](crate::printable) to show them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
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
    /// What is broken.
    pub faults: Vec<String>,
    /// What else is worth knowing.
    pub notes: Vec<String>,
    /// What would probably help.
    pub remedies: Vec<String>,
}

impl Judge {
    /// One diagnosis for each platform. With the probe that read the machine, it also says what was
    /// looked for.
    pub fn diagnose(&self, probe: Option<&Probe>) -> Vec<Diagnosis> {
        let diagnose = |source| {
            let mut diagnosis = self.diagnosis(source);
            for (what, is_there) in probe.iter().flat_map(|probe| probe.evidence(source)) {
                if is_there { &mut diagnosis.found } else { &mut diagnosis.missing }.push(what);
            }
            diagnosis
        };
        SOURCES.iter().map(diagnose).collect()
    }

    fn diagnosis(&self, source: &Source) -> Diagnosis {
        let (machine, platform) = (self.machine(), source.platform);
        let is_own = |index: &u32| {
            machine.devices.get(*index as usize).is_some_and(|device| device.platform == platform)
        };
        let visible: Vec<_> = self.visible().iter().copied().filter(is_own).collect();
        let mut hidden = self.hidden();
        hidden.values_mut().for_each(|devices| devices.retain(is_own));
        hidden.retain(|_, devices| !devices.is_empty());
        let faults = machine.faults.iter().filter(|fault| fault.platform == platform);
        let faults: Vec<_> = faults.map(|fault| fault.message.clone()).collect();
        let prefix = format!("{platform}: ");
        let notes: Vec<String> = machine
            .notes
            .iter()
            .filter_map(|note| Some(note.strip_prefix(&prefix)?.into()))
            .collect();

        let advice = |message: &String| {
            let mut known = source.remedies.iter().chain(REMEDIES);
            known.find(|(sign, _)| message.contains(sign)).map(|(_, remedy)| (*remedy).to_owned())
        };
        let for_fault = |fault| {
            advice(fault).unwrap_or("look in `dmesg`, and try the vendor's own tool".into())
        };
        let mut remedies: Vec<_> =
            faults.iter().map(for_fault).chain(notes.iter().filter_map(advice)).collect();
        let variables =
            hidden.keys().filter(|_| visible.is_empty()).filter_map(|cause| cause.split_once('='));
        remedies.extend(variables.map(|(variable, _)| format!("unset or correct {variable}")));
        remedies.dedup();
        let health = match () {
            () if !faults.is_empty() => Health::Broken,
            () if !visible.is_empty() => Health::Working,
            () if hidden.is_empty() && notes.is_empty() => Health::Absent,
            () => Health::Hidden,
        };
        let driver = machine.driver.get(&platform).cloned();
        Diagnosis {
            platform,
            health,
            found: Vec::new(),
            missing: Vec::new(),
            driver,
            visible,
            hidden,
            faults,
            notes,
            remedies,
        }
    }
}

impl Probe {
    fn evidence(&self, source: &Source) -> Vec<(String, bool)> {
        let installed = Installed::new();
        let libraries =
            source.libraries.iter().map(|&library| (library.into(), installed.has_any(&[library])));
        let files = source
            .libraries
            .is_empty()
            .then_some(super::rocm::TOPOLOGY)
            .into_iter()
            .chain([source.device_node]);
        let files = files.map(|file| (format!("/{file}"), self.root.join(file).exists()));
        let on_bus = match Bus::read(&self.root).accelerators(source).count() {
            0 => ("a device on the PCI bus".into(), false),
            count => (format!("{count} on the PCI bus"), true),
        };
        libraries.chain(files).chain([on_bus]).collect()
    }
}
