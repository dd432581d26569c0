//! Reads the real machine. Nothing else in the crate touches hardware.

mod bus;
mod cuda;
mod diagnosis;
mod library;
mod musa;
mod npu;
pub(crate) mod report;
mod rocm;
mod xpu;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::machine::{MAX_DEVICES, visibility};
use crate::sys::{self, child};
use crate::{Fault, Machine, Mistake, Platform};
use bus::Bus;
pub(crate) use cuda::arch as cuda_arch;
pub use diagnosis::{Diagnosis, Health};
use report::Report;
pub(crate) use rocm::is_apu;

/// How to read one platform.
struct Source {
    platform: Platform,
    /// The vendor's libraries, by name or path, best first. Empty where sysfs is enough.
    libraries: &'static [&'static str],
    /// Variables that a library would apply itself. A child runs without them, to list every device.
    obeys: &'static [&'static str],
    /// The node that a process needs to reach the kernel driver.
    device_node: &'static str,
    /// Whether a PCI function is one of the platform's accelerators.
    is_accelerator: fn(&bus::Function) -> bool,
    read: fn(&Context<'_>) -> Report,
    /// A text in a fault or a note, and the advice for it. The first that matches is given.
    remedies: &'static [(&'static str, &'static str)],
}

const SOURCES: &[Source] = &[cuda::SOURCE, rocm::SOURCE, xpu::SOURCE, npu::SOURCE, musa::SOURCE];

struct Context<'a> {
    root: &'a Path,
    env: &'a BTreeMap<String, String>,
    /// Whether this process exists only to probe, so that a library may do as it likes with it.
    is_child: bool,
}

/// Finds this machine's accelerators, without root and without making a GPU context.
///
/// It never fails: a driver that does not work becomes a [`Fault`] of the machine.
#[derive(Clone, Debug)]
pub struct Probe {
    root: PathBuf,
    helper: Option<PathBuf>,
    deadline: Duration,
    loads_libraries: bool,
    only: Option<Platform>,
}

impl Default for Probe {
    fn default() -> Self {
        Self {
            root: "/".into(),
            helper: None,
            deadline: Duration::from_secs(20),
            loads_libraries: true,
            only: None,
        }
    }
}

impl Probe {
    /// A probe as the command line makes it, by `HWPOLICY_PROBE_SECONDS` and `HWPOLICY_PROBE_ROOT`.
    /// Its helper is `HWPOLICY_BINARY`, or else the `hwpolicy` on the path, if there is one.
    pub fn from_env() -> Result<Self, Mistake> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let on_path = || {
            let folders = variable("PATH")?;
            let mut candidates =
                std::env::split_paths(&folders).map(|folder| folder.join("hwpolicy"));
            candidates.find(|path| path.is_absolute() && path.is_file())
        };
        let mut probe = Self {
            helper: variable("HWPOLICY_BINARY").map(Into::into).or_else(on_path),
            ..Self::default()
        };
        if let Some(text) = variable("HWPOLICY_PROBE_SECONDS") {
            let seconds =
                text.to_str().and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
            let mistake = || {
                Mistake::new(format!("`{}` is not a number of seconds", text.display()))
                    .at("HWPOLICY_PROBE_SECONDS")
            };
            probe = probe.deadline(seconds.ok_or_else(mistake)?);
        }
        Ok(variable("HWPOLICY_PROBE_ROOT").into_iter().fold(probe, Self::root))
    }

    /// Calls vendor libraries in children of this `hwpolicy` executable, one a platform.
    ///
    /// Without one they are loaded into this process, where no deadline can stop them. `cuInit` is
    /// then never called, so that a later `fork` can still use CUDA.
    pub fn helper(mut self, executable: impl Into<PathBuf>) -> Self {
        self.helper = Some(executable.into());
        self
    }

    /// How long the children have, together. Default: 20 s, since NVIDIA's driver without
    /// persistence mode takes seconds a GPU. A platform that misses it has a fault.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline.clamp(Duration::from_millis(1), Duration::from_secs(86_400));
        self
    }

    /// Reads `sys` and `dev` under this folder. Device nodes are checked only if it has a `dev`.
    pub fn root(mut self, root: impl Into<PathBuf>) -> Self {
        self.root = root.into();
        self
    }

    /// Loads no vendor library, and so reads only what sysfs tells.
    pub fn without_libraries(mut self) -> Self {
        self.loads_libraries = false;
        self
    }

    /// Leaves the other platforms' drivers alone.
    pub fn platform(mut self, platform: Platform) -> Self {
        self.only = Some(platform);
        self
    }

    /// Probes the platforms side by side.
    pub fn run(&self) -> Machine {
        let mut machine = Machine { env: recorded_env(), ..Machine::default() };
        for (source, report) in self.reports(&machine.env) {
            add(&mut machine, source, report);
        }
        machine
    }

    /// The entry point of a helper's child. It returns only if this process is not one.
    #[doc(hidden)]
    pub fn serve_if_child() {
        child::serve_if_asked(|platform, root| {
            let source = SOURCES.iter().find(|source| source.platform.name() == platform)?;
            let report = (source.read)(&Context { root, env: &recorded_env(), is_child: true });
            serde_json::to_vec(&report).ok()
        });
    }

    fn reports(&self, env: &BTreeMap<String, String>) -> Vec<(&'static Source, Report)> {
        enum Pending {
            Done(Report),
            Running(child::Child),
        }
        let ends = Instant::now() + self.deadline;
        let context = Context { root: &self.root, env, is_child: false };
        let installed = library::Installed::new();
        let start = |source: &'static Source| match &self.helper {
            // No Mac has any of these accelerators, whereas a Windows machine may.
            _ if cfg!(target_os = "macos") => Pending::Done(Report::default()),
            _ if !sys::IS_LINUX => Pending::Done(Report::failed(
                "probing needs Linux; give a snapshot or a short form",
            )),
            _ if source.libraries.is_empty() => Pending::Done((source.read)(&context)),
            _ if !self.loads_libraries || !installed.has_any(source.libraries) => {
                Pending::Done(Report::default())
            }
            Some(helper) => {
                child::Child::start(helper, source.platform.name(), &self.root, source.obeys)
                    .map_or_else(|cause| Pending::Done(Report::failed(cause)), Pending::Running)
            }
            None => Pending::Done((source.read)(&context)),
        };
        let chosen =
            SOURCES.iter().filter(|source| self.only.is_none_or(|only| only == source.platform));
        let pending: Vec<_> = chosen.map(|source| (source, start(source))).collect();
        let bus = Bus::read(&self.root);
        let finish = |(source, pending)| {
            let mut report = match pending {
                Pending::Done(report) => report,
                Pending::Running(child) => child
                    .finish(ends, self.deadline)
                    .and_then(Report::from_json)
                    .unwrap_or_else(Report::failed),
            };
            bus.witness(source, &self.root, &mut report);
            (source, report)
        };
        pending.into_iter().map(finish).collect()
    }
}

fn recorded_env() -> BTreeMap<String, String> {
    let recorded = std::env::vars_os().filter_map(|(variable, value)| {
        let variable =
            variable.into_string().ok().filter(|variable| visibility::is_recorded(variable))?;
        Some((variable, value.to_string_lossy().into_owned()))
    });
    recorded.collect()
}

fn add(machine: &mut Machine, source: &Source, mut report: Report) {
    let platform = source.platform;
    if machine.devices.len() + report.devices.len() > MAX_DEVICES {
        report = Report::failed(format!("the machine has more than {MAX_DEVICES} devices"));
    }
    let first = machine.devices.len() as u32;
    for mut device in report.devices {
        device.links.iter_mut().flatten().for_each(|link| *link += first);
        machine.devices.push(device);
    }
    if report.is_masked {
        source.obeys.iter().for_each(|variable| drop(machine.env.remove(*variable)));
    }
    machine.driver.extend(report.driver.map(|version| (platform, version)));
    machine
        .faults
        .extend(report.faults.into_iter().take(64).map(|message| Fault::new(platform, message)));
    machine.notes.extend(report.notes.into_iter().map(|note| format!("{platform}: {note}")));
}
