//! For `doctor`: what a probe looked for, and what would mend what it found.

use super::Probe;
use super::bus::Bus;
use super::library::Installed;
use crate::machine::Platform;
use crate::platform::vendor;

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

/// The libraries, files and PCI devices that a probe looks for.
#[derive(Default)]
pub struct Evidence {
    pub found: Vec<String>,
    pub missing: Vec<String>,
}

impl Evidence {
    /// Looks for one platform's, and loads no library.
    pub fn gather(probe: &Probe, platform: Platform) -> Self {
        let driver = &vendor(platform).driver;
        let installed = Installed::new();
        let mut evidence = Self::default();
        for &library in driver.libraries {
            evidence.record(library.into(), installed.has_any(&[library]));
        }
        for file in driver.sysfs.iter().chain([&driver.device_node]) {
            evidence.record(format!("/{file}"), probe.root.join(file).exists());
        }
        match Bus::read(&probe.root).accelerators(driver).count() {
            0 => evidence.missing.push("a device on the PCI bus".into()),
            count => evidence.found.push(format!("{count} on the PCI bus")),
        }
        evidence
    }

    fn record(&mut self, what: String, is_there: bool) {
        if is_there {
            self.found.push(what);
        } else {
            self.missing.push(what);
        }
    }
}

/// The advice for one of a platform's faults or notes, if there is any.
pub fn remedy(platform: Platform, message: &str) -> Option<&'static str> {
    for &(sign, remedy) in vendor(platform).driver.remedies.iter().chain(REMEDIES) {
        if message.contains(sign) {
            return Some(remedy);
        }
    }
    None
}
