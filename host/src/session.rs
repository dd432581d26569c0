//! The one door. The commands, `hwpolicy serve` and the C library all ask a [`Session`].
//!
//! Each operation is one typed method. `protocol.rs` reads a JSON request and calls the same method,
//! so no surface has a rule of its own.

mod answers;
mod changes;
mod helper;
#[cfg(target_os = "linux")]
mod holders;
#[cfg(target_os = "linux")]
mod leasing;
#[cfg(target_os = "linux")]
mod named;
mod options;
mod protocol;
mod replay;
mod reply;
mod request;
mod response;
mod schema;
mod state;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

pub use answers::{About, Answer, ArchList, DeviceList, Named};
#[cfg(target_os = "linux")]
pub use named::{LeaseState, LeaseStatus};
pub use options::SessionOptions;
pub use replay::Replayed;
pub use reply::{Awaited, Reply};
pub use schema::Schema;

use crate::engine::Engine;
use crate::engine::config::Config;
use crate::engine::inspect::PluginUsage;
use crate::engine::judge::batch::Batch;
use crate::engine::judge::{Ailment, ArchVerdict, Diagnosis, Judge, Marking, Plan};
use crate::engine::listing::Listing;
use crate::error::{Error, Mistake};
use crate::fleet::{
    Audit, AuditError, AuditOptions, AuditProgress, Coverage, Fleet, Node, ctest_resources,
};
use crate::machine::{Fault, Machine};
use crate::platform::mask::MaskStyle;
use crate::platform::probe::Probe;
use crate::sandbox::LogLine;
use crate::sandbox::requests::{MarkRequest, PlanRequest, Test};
use options::Given;
use state::State;

/// The machine of a [`Session`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum MachineSource {
    /// This one.
    Live(Probe),
    /// A short form, or a snapshot's path.
    Named(String),
}

/// An engine and one machine, which is probed when it is first needed. Only a lease and
/// [`probe_again`](Self::probe_again) probe it after that. Threads may share it.
///
/// ```
/// use hwpolicy::{Outcome, Session, SessionOptions};
///
/// let mut options = SessionOptions::default();
/// options.machine = Some("L4,2xH100".into());
/// options.facts.push(("sw.cuda".into(), "12.8".into()));
/// let session = Session::open(&options)?;
///
/// let verdict = session.eval("hopper and sw.cuda >= 12.3")??;
/// assert_eq!((verdict.outcome, verdict.devices), (Outcome::Run, vec![1, 2]));
/// assert_eq!(session.devices()?.visible.len(), 3);
/// # Ok::<(), hwpolicy::Error>(())
/// ```
///
/// A policy that fails while judging a test leaves that test undecided. Any other failure of a policy
/// is [`Error::Failure`].
pub struct Session {
    state: Arc<State>,
    /// Those that it was opened with, by which it can reload.
    options: Option<SessionOptions>,
    mask_style: MaskStyle,
    #[cfg(target_os = "linux")]
    leases: named::NamedLeases,
}

impl Session {
    /// Loads the policies. It probes nothing yet.
    ///
    /// # Errors
    /// Those of [`Engine::new`].
    pub fn new(config: Config, source: MachineSource) -> Result<Self, Error> {
        Ok(Self {
            state: Arc::new(State::new(config, Ok(source), Given::default())?),
            options: None,
            mask_style: MaskStyle::default(),
            #[cfg(target_os = "linux")]
            leases: named::NamedLeases::default(),
        })
    }

    /// Loads the policies, with the configuration and the machine that the command line would find.
    ///
    /// # Errors
    /// Those of [`Engine::new`], and [`Error::Mistake`] if an option or the configuration file is
    /// mistyped.
    pub fn open(options: &SessionOptions) -> Result<Self, Error> {
        let state = State::new(options.load_config()?, options.machine_source(), options.given())?;
        Ok(Self {
            state: Arc::new(state),
            options: Some(options.clone()),
            mask_style: options.chosen_mask_style()?,
            #[cfg(target_os = "linux")]
            leases: named::NamedLeases::default(),
        })
    }

    /// The engine, for questions about other machines.
    pub fn engine(&self) -> Engine {
        self.state.engine()
    }

    /// The judge of the session's machine.
    ///
    /// # Errors
    /// Those of [`snapshot`](Self::snapshot) and [`Engine::judge`], and [`Error::Mistake`] if a fact
    /// is supplied for a device that the machine lacks.
    pub fn judge(&self) -> Result<Arc<Judge>, Error> {
        self.state.judge()
    }

    /// The machine as it was probed or recorded, whatever the policies make of it. With
    /// [`Config::expect`] the probe is [thorough](Probe::thorough).
    ///
    /// # Errors
    /// Those of [`Engine::machine`], and [`Error::Mistake`] if a variable of the probe is mistyped.
    /// A driver that is broken is no error, but a fault of the machine.
    pub fn snapshot(&self) -> Result<Arc<Machine>, Error> {
        self.state.machine()
    }

    /// The release, and what a caller may assume of the policies.
    pub(crate) fn about(&self) -> About {
        let engine = self.engine();
        About {
            version: env!("CARGO_PKG_VERSION"),
            reads_context: engine.reads_context() || engine.config().has_log(),
            live: matches!(self.state.source(), Ok(MachineSource::Live(_))),
            packages: engine.config().all_packages(),
        }
    }

    /// The effective configuration, with the source of each line and the digests.
    ///
    /// # Errors
    /// Those of [`Engine::listing`], and any that would come of every test, as from a mistyped define.
    pub fn listing(&self) -> Result<Listing, Error> {
        let engine = self.engine();
        engine.judge_other(Machine::default())?.check_settings()?;
        Ok(engine.listing()?)
    }

    /// The most that each plugin has used in one call so far, and whether it is in the cache.
    pub fn usage(&self) -> Vec<PluginUsage> {
        self.engine().usage()
    }

    /// Whether a test runs here.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge). A mistake in the requirement is inside the [`Answer`].
    pub fn eval(&self, test: impl Into<Test>) -> Result<Answer, Error> {
        Ok(self.judge()?.eval(test))
    }

    /// Like [`eval`](Self::eval), and the verdict has a [`Finding`](crate::Finding) for each condition.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge).
    pub fn explain(&self, test: impl Into<Test>) -> Result<Answer, Error> {
        Ok(self.judge()?.explain(test))
    }

    /// One answer for each test, with findings if `explain` is set. Tests are judged a few hundred
    /// at a time as the answers are taken, so a batch of any length needs little memory.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge).
    pub fn batch(
        &self,
        tests: impl IntoIterator<Item = Test>,
        explain: bool,
    ) -> Result<impl Iterator<Item = Answer>, Error> {
        Ok(Batch::new(self.judge()?, tests.into_iter(), explain))
    }

    /// Whether a test runs on another machine, which is a short form or a snapshot's path. The
    /// expectation does not apply there.
    ///
    /// # Errors
    /// Those of [`Engine::machine`] and [`Engine::judge`].
    pub fn eval_on(&self, machine: &str, test: impl Into<Test>) -> Result<Answer, Error> {
        let engine = self.engine();
        Ok(engine.judge_other(engine.machine(machine)?)?.eval(test))
    }

    /// One answer for each test on another machine, such as the snapshot of another agent. The
    /// expectation does not apply there.
    ///
    /// # Errors
    /// Those of [`Engine::judge`].
    pub fn batch_on(
        &self,
        machine: Machine,
        tests: impl IntoIterator<Item = Test>,
    ) -> Result<Vec<Answer>, Error> {
        Ok(self.engine().judge_other(machine)?.eval_all(tests))
    }

    /// For each set of devices, whether the test may run on it alone.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge) and [`Judge::fits`].
    pub fn fits(&self, test: &Test, sets: &[Vec<u32>]) -> Result<Vec<bool>, Error> {
        self.judge()?.fits(test, sets)
    }

    /// The variables that show a process only these devices.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge) and [`Machine::mask`].
    pub fn mask(&self, devices: &[u32]) -> Result<BTreeMap<String, String>, Error> {
        let judge = self.state.within_own_mask(self.judge()?)?;
        Ok(judge.machine().mask_in(self.mask_style, devices)?)
    }

    /// The visible devices, and why there may be more.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge) and [`Judge::devices`].
    pub fn devices(&self) -> Result<DeviceList, Error> {
        self.devices_for(&Test::default())
    }

    /// Like [`devices`](Self::devices), with those that are withheld from this test marked so.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge) and [`Judge::devices_for`].
    pub fn devices_for(&self, test: &Test) -> Result<DeviceList, Error> {
        let judge = self.judge()?;
        Ok(DeviceList {
            visible: judge.devices_for(test)?,
            hidden: judge.hidden(),
            faults: self.faults()?,
            notes: judge.machine().notes.clone(),
        })
    }

    /// The drivers that are broken, and so may have devices that are not listed.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge).
    pub fn faults(&self) -> Result<Vec<Fault>, Error> {
        Ok(self.judge()?.machine().faults.clone())
    }

    /// What the policies found wrong with the visible devices, in visible order.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge) and [`Judge::ailments`].
    pub fn ailments(&self) -> Result<Vec<Ailment>, Error> {
        let judge = self.judge()?;
        let mut ailments = Vec::new();
        for &device in judge.visible() {
            ailments.extend(judge.ailments(device)?);
        }
        Ok(ailments)
    }

    /// Checks the machine against [`Config::expect`], if that was given.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge). [`Error::Undecided`] if the machine is not as expected, and
    /// [`Error::Mistake`] if the expectation is mistyped.
    pub fn check_expectation(&self) -> Result<(), Error> {
        if self.engine().config().expect.is_none() {
            return Ok(());
        }
        match self.judge()?.unmet_expectation()? {
            Some(reason) => Err(Error::Undecided(reason)),
            None => Ok(()),
        }
    }

    /// A diagnosis of each platform, or of the one that the configuration keeps to.
    ///
    /// It needs a [thorough](Probe::thorough) probe. If the session's is not, it makes one of its
    /// own, which changes no other answer.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge). A platform that is broken is no error.
    pub fn doctor(&self) -> Result<Vec<Diagnosis>, Error> {
        let engine = self.engine();
        let probe = match self.state.source()? {
            MachineSource::Live(probe) => Some(engine.config().add_platforms_to(probe.clone())),
            MachineSource::Named(_) => None,
        };
        let judge = match &probe {
            Some(probe) if !probe.is_thorough && engine.config().expect.is_none() => {
                self.state.new_judge(&engine, &probe.clone().thorough().run())?
            }
            _ => self.judge()?,
        };
        let mut diagnoses = judge.diagnose(probe.as_ref());
        #[cfg(target_os = "linux")]
        holders::add(&crate::lease::Pool::new(judge), &mut diagnoses);
        if let Some(only) = engine.config().platform {
            diagnoses.retain(|diagnosis| diagnosis.platform == only);
        }
        Ok(diagnoses)
    }

    /// What a scheme calls each of these names. It needs no machine.
    ///
    /// # Errors
    /// Those of [`Judge::name`].
    pub fn name(&self, scheme: &str, names: &[String]) -> Result<Vec<Named>, Error> {
        let all_fields = self.engine().judge(Machine::default())?.name(scheme, names)?;
        let mut named = Vec::new();
        for (name, fields) in names.iter().zip(all_fields) {
            named.push(Named { input: Some(name.clone()), index: None, fields });
        }
        Ok(named)
    }

    /// What a scheme calls each visible device.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge) and [`Judge::name_devices`].
    pub fn name_devices(&self, scheme: &str) -> Result<Vec<Named>, Error> {
        let judge = self.judge()?;
        let mut named = Vec::new();
        for (device, fields) in judge.hardware()?.into_iter().zip(judge.name_devices(scheme)?) {
            named.push(Named { input: device.name, index: Some(device.index), fields });
        }
        Ok(named)
    }

    /// Judges a requirement on the configuration's targets, or else on every known architecture.
    ///
    /// With `local`, only the visible devices' architectures are judged. With no requirement, every
    /// one is listed as met.
    ///
    /// # Errors
    /// Those of [`Engine::archs`]. With `local`, those of [`snapshot`](Self::snapshot) and
    /// [`Engine::archs_of`].
    pub fn arch_list(&self, needs: Option<&str>, local: bool) -> Result<ArchList, Error> {
        let engine = self.engine();
        let needs = needs.unwrap_or(Test::ANY_DEVICE);
        let judged = if local {
            let machine = self.snapshot()?;
            self.state.given.check_devices(&machine)?;
            self.state.with_installed(&engine).archs_of(Machine::clone(&machine), needs)?
        } else {
            engine.archs(needs)?
        };
        Ok(ArchList::new(judged, local || engine.config().has_targets()))
    }

    /// The architectures that meet a requirement.
    ///
    /// # Errors
    /// Those of [`arch_list`](Self::arch_list), and [`Error::Undecided`] if the verdict is undecided
    /// on an architecture that was asked for, as a target or as `local`.
    pub fn archs(&self, needs: &str, local: bool) -> Result<Vec<ArchVerdict>, Error> {
        self.arch_list(Some(needs), local)?.into_met()
    }

    /// A test's marks, and its fate here.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge) and [`Judge::marks`].
    pub fn marks(&self, request: &MarkRequest) -> Result<Marking, Error> {
        self.judge()?.marks(request)
    }

    /// Divides a device.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge) and [`Judge::plan`].
    pub fn plan(&self, request: &PlanRequest) -> Result<Plan, Error> {
        self.judge()?.plan(request)
    }

    /// The machine as a scheduler should know it.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge) and [`Node::of`].
    pub fn node(&self, features: &[String]) -> Result<Node, Error> {
        Node::of(&*self.judge()?, features)
    }

    /// The devices that CTest may hand to tests like this one, as its resource file.
    ///
    /// # Errors
    /// Those of [`judge`](Self::judge). Also those of [`Judge::admitted`], and [`Error::Undecided`]
    /// if a driver is broken, or every device that CTest could be given is.
    pub fn ctest_resources(&self, test: &Test) -> Result<serde_json::Value, Error> {
        ctest_resources(&*self.state.within_own_mask(self.judge()?)?, test)
    }

    /// Every test's verdict on every runner of a fleet.
    ///
    /// # Errors
    /// Those of [`Coverage::judge`].
    pub fn coverage<'f>(
        &self,
        fleet: &'f Fleet,
        threads: NonZeroUsize,
    ) -> Result<Coverage<'f>, Error> {
        Coverage::judge(fleet, &self.engine(), threads)
    }

    /// Runs a pytest suite once for each distinct machine, with that machine standing in, and records
    /// which tests would skip. `on_progress` hears of the machines in hand, many times a second.
    ///
    /// This is the only method that runs a command.
    ///
    /// # Errors
    /// If a runner or a file is mistyped, or the session was not [opened](Self::open) from options.
    /// [`AuditError::Suite`] if the suite crashes, hangs or has no tests.
    pub fn audit(
        &self,
        options: &AuditOptions,
        on_progress: impl FnMut(&[AuditProgress]),
    ) -> Result<Audit, AuditError> {
        let Some(own_options) = &self.options else {
            return Err(
                Mistake::new("a suite cannot be given a configuration that is in code").into()
            );
        };
        Audit::run(&self.engine(), options, &own_options.handover(), on_progress)
    }

    /// What policies have logged since the last call.
    pub fn take_logs(&self) -> Vec<LogLine> {
        self.engine().take_logs()
    }
}
