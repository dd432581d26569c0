//! What each vendor's folder tells the probe about its driver, and what the probe tells it in turn.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::Path;

use super::bus::{self, Bus};
use super::cause::Cause;
use super::error::{CallError, ProbeError};
use super::report::Report;

/// How to read one vendor's driver.
pub(crate) struct Driver {
    /// The vendor's libraries, by name or path, best first. Empty where sysfs is enough.
    pub libraries: &'static [&'static str],
    /// What the driver installs on Windows and macOS, where it can be noticed and cannot be read.
    pub libraries_elsewhere: &'static [&'static str],
    /// Variables that a library would apply itself. A child runs without them, to list every device.
    pub obeys: &'static [&'static str],
    /// The folders that are read in place of a library.
    pub sysfs: &'static [&'static str],
    /// The node that a process needs to reach the kernel driver.
    pub device_node: &'static str,
    /// What the nodes of single devices are called under `/dev`, before their number. `None` where
    /// other vendors' nodes have the same names.
    pub node_prefix: Option<&'static str>,
    /// Other kernel drivers that take the vendor's devices, which its libraries then cannot use.
    pub rivals: &'static [&'static str],
    /// Whether its devices are in Macs. Every other platform is probed on Linux alone.
    pub is_for_macos: bool,
    /// Whether a PCI function is one of the platform's accelerators.
    pub is_accelerator: fn(&bus::Function) -> bool,
    /// Lists the devices. An error becomes a fault of the whole platform.
    pub read: fn(&Context<'_>) -> Result<Report, ProbeError>,
    /// The vendor's own advice, which `doctor` prefers to [`Cause::common_remedy`].
    pub remedy: fn(Cause) -> Option<&'static str>,
}

impl Driver {
    /// Reads the driver in this process.
    pub(super) fn report(&self, context: &Context<'_>) -> Report {
        (self.read)(context).unwrap_or_else(Report::failed)
    }

    /// The report of a library that did not start, if its error codes do not tell a broken driver
    /// from a machine without the hardware. Such a machine has no device node.
    pub fn report_of_failed_start(&self, error: CallError, context: &Context<'_>) -> Report {
        match context.root.join(self.device_node).try_exists() {
            Ok(false) => Report::idle(error),
            Ok(true) | Err(_) => Report::failed(error),
        }
    }
}

/// Where a driver is being read.
pub(crate) struct Context<'a> {
    /// The folder that holds `sys`, `dev` and `proc`.
    pub root: &'a Path,
    /// The variables that a snapshot records.
    pub env: &'a BTreeMap<String, String>,
    /// Whether this process exists only to probe, so that a library may do as it likes with it.
    pub is_child: bool,
    /// Whether the probe is [thorough](super::Probe::thorough).
    pub is_thorough: bool,
    bus: OnceCell<Bus>,
}

impl<'a> Context<'a> {
    pub fn new(
        root: &'a Path,
        env: &'a BTreeMap<String, String>,
        is_child: bool,
        is_thorough: bool,
    ) -> Self {
        Self { root, env, is_child, is_thorough, bus: OnceCell::new() }
    }

    /// The PCI bus, which is read once for all the drivers.
    pub fn bus(&self) -> &Bus {
        self.bus.get_or_init(|| Bus::read(self.root))
    }
}
