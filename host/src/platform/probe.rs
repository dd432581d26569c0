//! Reads the real machine. Nothing else in the crate touches hardware.

pub(super) mod bus;
pub(super) mod cause;
mod driver;
pub(super) mod error;
pub(crate) mod evidence;
pub(super) mod ffi;
pub(super) mod host;
pub(super) mod library;
pub(super) mod links;
mod missing;
pub(super) mod nodes;
pub(super) mod readings;
pub(super) mod report;
mod unprobed;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::collected::Collected;
use super::{vendor, vendors};
use crate::error::Mistake;
use crate::machine::{Fault, MAX_DEVICES, Machine, Platform};
use crate::sys::child::{self, Child, NoAnswer, Request};
use crate::sys::{self, variable};
pub(crate) use driver::{Context, Driver};
use error::ProbeError;
use library::Installed;
use missing::{LibraryState, Witness};
use report::Report;

/// A machine keeps at most this many of one platform's faults.
const MAX_FAULTS: usize = 64;

// What a library may wish of its child. Releases differ in which they know, so the words never change.
/// The devices' `facts`, which a library of the first release would refuse.
const WITH_FACTS: &str = "facts";
/// A [thorough](Probe::thorough) probe.
const THOROUGH: &str = "thorough";

/// One platform's probe, once it is started.
enum Pending {
    Done(Report),
    Running(Child),
}

/// Finds this machine's accelerators, without root and without making a GPU context.
///
/// It never fails: a driver that does not work becomes a [`Fault`] of the machine.
///
/// ```no_run
/// let machine = hwpolicy::Probe::from_env()?.run();
/// for fault in &machine.faults {
///     eprintln!("{fault}");
/// }
/// println!("{} accelerators", machine.devices.len());
/// # Ok::<(), hwpolicy::Mistake>(())
/// ```
#[derive(Clone, Debug)]
pub struct Probe {
    root: PathBuf,
    helper: Option<PathBuf>,
    deadline: Duration,
    loads_libraries: bool,
    pub(crate) is_thorough: bool,
    only: Option<Platform>,
    /// The site's own platforms.
    pub(crate) collected: Vec<Collected>,
}

impl Default for Probe {
    fn default() -> Self {
        Self {
            root: "/".into(),
            helper: None,
            deadline: Duration::from_secs(20),
            loads_libraries: true,
            is_thorough: false,
            only: None,
            collected: Vec::new(),
        }
    }
}

impl Probe {
    /// A probe as the command line makes it, by `HWPOLICY_PROBE_SECONDS` and `HWPOLICY_PROBE_ROOT`.
    /// Its helper is `HWPOLICY_BINARY`, or else the `hwpolicy` on the path, if there is one.
    ///
    /// # Errors
    /// If `HWPOLICY_PROBE_SECONDS` is not a number of seconds.
    pub fn from_env() -> Result<Self, Mistake> {
        let mut probe = Self { helper: sys::hwpolicy_executable(), ..Self::default() };
        if let Some(text) = variable("HWPOLICY_PROBE_SECONDS") {
            let text = text.to_string_lossy();
            let Some(deadline) = parse_seconds(&text) else {
                let message = format!("`{text}` is not a number of seconds");
                return Err(Mistake::new(message).at("HWPOLICY_PROBE_SECONDS"));
            };
            probe = probe.deadline(deadline);
        }
        if let Some(root) = variable("HWPOLICY_PROBE_ROOT") {
            probe = probe.root(root);
        }
        Ok(probe)
    }

    /// Calls vendor libraries in children of this `hwpolicy` executable, one for each platform.
    ///
    /// Without a helper the libraries are loaded into this process, where no deadline can stop them.
    /// `cuInit` is then never called, so that a later `fork` can still use CUDA.
    pub fn helper(mut self, executable: impl Into<PathBuf>) -> Self {
        self.helper = Some(executable.into());
        self
    }

    /// How long the children have to answer. A platform whose child misses this has a fault.
    ///
    /// Default: 20 s, since NVIDIA's driver without persistence mode takes seconds for each GPU.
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

    /// Also has the child start CUDA, since NVML answers when CUDA cannot work. If it does not start,
    /// each NVIDIA device gets the fact `error`. This makes no context, but may take seconds.
    pub fn thorough(mut self) -> Self {
        self.is_thorough = true;
        self
    }

    /// Leaves the other platforms' drivers alone.
    pub fn platform(mut self, platform: Platform) -> Self {
        self.only = Some(platform);
        self
    }

    /// Probes all platforms at the same time, and gives what they found as one machine.
    pub fn run(&self) -> Machine {
        let mut machine = Machine::default();
        let mut collected = self.collected.clone();
        collected.retain(|collected| self.reads(collected.platform));
        machine.variables = collected.iter().map(|it| (it.platform, it.variable)).collect();
        machine.env = machine.recorded_env();
        let ends = Instant::now() + self.deadline;
        let env = machine.env.clone();
        let context = Context::new(&self.root, &env, false, self.is_thorough);
        let installed = Installed::new();
        let mut started = Vec::new();
        for (&platform, vendor) in Platform::ALL.iter().zip(vendors()) {
            if self.reads(platform) {
                let driver = &vendor.driver;
                let library = self.library_state(driver, &installed);
                let pending = self.start(platform, driver, library, &context);
                started.push((driver, platform, library, pending));
            }
        }
        machine.facts = host::facts(&self.root, self.is_of_this_machine());
        let bus = context.bus();
        for (driver, platform, library, pending) in started {
            let mut report = match pending {
                Pending::Done(report) => report,
                Pending::Running(child) => self.hear(child, ends).unwrap_or_else(Report::failed),
            };
            Witness { platform, driver, library, bus, root: &self.root }.explain(&mut report);
            for device in &mut report.devices {
                let node = device.pci_address.as_ref().and_then(|address| bus.numa_node(address));
                device.facts.set_known("numa_node", node);
            }
            if report.is_masked {
                machine.env.retain(|variable, _| !driver.obeys.contains(&variable.as_str()));
            }
            add(&mut machine, platform, report);
        }
        for collected in collected {
            add(&mut machine, collected.platform, collected.report());
        }
        machine
    }

    fn reads(&self, platform: Platform) -> bool {
        self.only.is_none_or(|only| only == platform)
    }

    /// Without libraries, another root holds a copy of some other machine's files.
    fn is_of_this_machine(&self) -> bool {
        self.loads_libraries || self.root == Path::new("/")
    }

    /// A copy of a Linux machine's files can be read on any system.
    fn reads_linux(&self) -> bool {
        sys::IS_LINUX || !self.is_of_this_machine()
    }

    /// Waits for the children of earlier probes to end, for at most 5 s, since a stuck driver can
    /// outlast any signal.
    ///
    /// [`run`](Self::run) kills each child once it has answered, and does not wait for the driver to
    /// shut down. Call this before `exec`, or the next program finds children that it did not start.
    pub fn reap_children() {
        child::reap_all(Duration::from_secs(5));
    }

    fn start(
        &self,
        platform: Platform,
        driver: &Driver,
        library: LibraryState,
        context: &Context<'_>,
    ) -> Pending {
        if driver.is_for_macos {
            return Pending::Done(driver.report(context));
        }
        if !self.reads_linux() {
            return Pending::Done(unprobed::report(driver));
        }
        if driver.libraries.is_empty() {
            return Pending::Done(driver.report(context));
        }
        if library != LibraryState::Installed {
            return Pending::Done(Report::default());
        }
        let Some(helper) = &self.helper else {
            return Pending::Done(driver.report(context));
        };
        let wishes: &[&str] =
            if self.is_thorough { &[WITH_FACTS, THOROUGH] } else { &[WITH_FACTS] };
        match Child::start(helper, platform.name(), &self.root, wishes, driver.obeys) {
            Ok(child) => Pending::Running(child),
            Err(error) => {
                let error = ProbeError::ChildNotStarted { helper: helper.clone(), error };
                Pending::Done(Report::failed(error))
            }
        }
    }

    fn library_state(&self, driver: &Driver, installed: &Installed) -> LibraryState {
        let libraries = driver.libraries;
        if libraries.is_empty() || !self.loads_libraries {
            LibraryState::NotLookedFor
        } else if installed.has_any(libraries) {
            LibraryState::Installed
        } else {
            LibraryState::Missing
        }
    }

    /// Waits for a child's report, until `ends` at the latest.
    fn hear(&self, child: Child, ends: Instant) -> Result<Report, ProbeError> {
        match child.finish(ends) {
            Ok(line) => serde_json::from_slice(&line).map_err(ProbeError::DamagedAnswer),
            Err(NoAnswer::TimedOut) => Err(ProbeError::ChildTimedOut { deadline: self.deadline }),
            Err(NoAnswer::Ended(Some(status))) => {
                Err(ProbeError::ChildCrashed { ending: status.to_string() })
            }
            Err(NoAnswer::Ended(None)) => {
                Err(ProbeError::ChildCrashed { ending: "it gave no answer".into() })
            }
        }
    }
}

/// A child's side of a probe: one line. `None` if it knows no such platform.
pub(crate) fn answer_parent(request: &Request) -> Option<Vec<u8>> {
    let is_wished = |word: &str| request.wishes.iter().any(|wish| wish == word);
    let driver = &vendor(request.subject.parse().ok()?)?.driver;
    let (root, env) = (&request.root, &Machine::default().recorded_env());
    let context = Context::new(root, env, true, is_wished(THOROUGH));
    let mut report = driver.report(&context);
    if !is_wished(WITH_FACTS) {
        report = report.without_device_facts();
    }
    let mut line = serde_json::to_vec(&report).ok()?;
    line.push(b'\n');
    Some(line)
}

fn parse_seconds(text: &str) -> Option<Duration> {
    let seconds = text.parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok()
}

/// Puts one platform's devices after those that the machine has already.
fn add(machine: &mut Machine, platform: Platform, mut report: Report) {
    if machine.devices.len() + report.devices.len() > MAX_DEVICES {
        report = Report::failed(format!("the machine has more than {MAX_DEVICES} devices"));
    }
    let first_index = machine.devices.len() as u32;
    for mut device in report.devices {
        for link in device.links.iter_mut().flatten() {
            *link += first_index;
        }
        machine.devices.push(device);
    }
    if let Some(version) = report.driver {
        machine.driver.insert(platform, version);
    }
    machine.facts.add(report.facts);
    for message in report.faults.into_iter().take(MAX_FAULTS) {
        machine.faults.push(Fault::new(platform, message));
    }
    for note in report.notes {
        machine.notes.push(format!("{platform}: {note}"));
    }
}
