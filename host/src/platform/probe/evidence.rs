//! For `doctor`: what a probe looked for, and what would mend what it found.

use super::bus::Bus;
use super::cause::Cause;
use super::library::Installed;
use super::{Probe, unprobed};
use crate::machine::Platform;
use crate::platform::{Vendor, vendor};

/// The libraries, files and PCI devices that a probe looks for.
#[derive(Default)]
pub struct Evidence {
    pub found: Vec<String>,
    pub missing: Vec<String>,
}

impl Evidence {
    /// Looks for what one platform needs, without loading a library.
    pub fn gather(probe: &Probe, platform: Platform) -> Self {
        let mut evidence = Self::default();
        for collected in probe.collected.iter().filter(|it| it.platform == platform) {
            evidence.record(collected.file.display().to_string(), collected.file.exists());
        }
        let Some(Vendor { driver, .. }) = vendor(platform) else { return evidence };
        if !probe.reads_linux() && !driver.is_for_macos {
            for (library, is_there) in unprobed::evidence(driver) {
                evidence.record(library.into(), is_there);
            }
            return evidence;
        }
        let installed = Installed::new();
        for &library in driver.libraries {
            evidence.record(library.into(), installed.has(library));
        }
        for file in driver.sysfs.iter().chain([&driver.device_node]) {
            evidence.record(format!("/{file}"), probe.root.join(file).exists());
        }
        match Bus::read(&probe.root).accelerators(driver).len() {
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
    for cause in Cause::named_in(message) {
        let vendors_remedy = vendor(platform).and_then(|vendor| (vendor.driver.remedy)(cause));
        if let Some(advice) = vendors_remedy.or(cause.common_remedy()) {
            return Some(advice);
        }
    }
    None
}

/// Like [`remedy`], with general advice for a cause that we do not know.
pub fn remedy_for_fault(platform: Platform, message: &str) -> &'static str {
    remedy(platform, message).unwrap_or("look in `dmesg`, and try the vendor's own tool")
}
