//! One machine, as the policies see it.

mod admit;
mod archs;
pub(crate) mod batch;
mod checkup;
mod decide;
mod devices;
mod diagnosis;
mod findings;
mod health;
mod instances;
mod layout;
pub(crate) mod log;
mod loops;
mod marks;
mod name;
mod plan;
pub(crate) mod search;
mod sets;
mod subjects;
mod verdict;
mod worlds;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

pub use archs::ArchVerdict;
pub use checkup::{Checkup, DeviceHealth};
pub use devices::DeviceSummary;
pub use diagnosis::{Diagnosis, Health};
pub use health::Ailment;
pub use layout::{Group, Plan};
pub use marks::{Mark, Marking};
pub use verdict::{Finding, Verdict};

use super::Engine;
use super::policy::Policy;
use crate::error::{Error, Failure, Mistake};
use crate::machine::{Machine, Platform};
use crate::platform::snapshot;
use crate::platform::visibility::View;
use crate::sandbox::answers::Outcome;
use crate::sandbox::requests::Test;
use crate::sandbox::{Instance, Role, World};
use crate::sync::lock;
use crate::text;
use instances::Instances;
use subjects::Unjudged;
use worlds::Worlds;

/// Requests cross into a policy in chunks of this many, which saves calls. A chunk has the limits of
/// a single request, and if it fails its requests are put one by one. So each gets the answer that
/// it would get alone.
const CHUNK: usize = 256;

/// Answers questions about one machine. Threads may share it; they take turns.
///
/// Every answer is a function of the machine, the configuration and the request.
///
/// ```
/// use hwpolicy::{Config, Engine, Outcome, PlanRequest};
///
/// let engine = Engine::new(Config::default())?;
/// let judge = engine.judge(engine.machine("2xMI300X")?)?;
///
/// let verdict = judge.eval("rocm and count >= 4")?;
/// assert_eq!(verdict.outcome, Outcome::Skip);
/// println!("{}", verdict.reason);
///
/// let plan = judge.plan(&PlanRequest::new("groups", ["50%", "rest"]))?;
/// assert_eq!(plan.groups.len(), 2);
/// # Ok::<(), hwpolicy::Error>(())
/// ```
pub struct Judge {
    engine: Engine,
    machine: Machine,
    view: View,
    /// What the describing policies said of the machine. If one of them failed there is nothing to
    /// judge by, and every answer gives that failure.
    worlds: Result<Worlds, Failure>,
    instances: Mutex<Instances>,
    expect: Option<String>,
    /// Whether its callers' verdicts go to the decision log, if there is one.
    is_logged: bool,
    /// For the log: whether the machine was probed, if that is known.
    pub(crate) is_live: Option<bool>,
    circumstances: OnceLock<log::Circumstances>,
}

impl Judge {
    pub(super) fn new(
        engine: &Engine,
        machine: Machine,
        only: Option<Platform>,
        expect: Option<&str>,
    ) -> Result<Self, Error> {
        let mut machine = snapshot::checked(machine)?;
        engine.config().adopt(&mut machine)?;
        if let Some(platform) = only {
            machine.faults.retain(|fault| fault.platform == platform);
        }
        let view = View::of(&machine, only);
        let mut instances = Instances::new(engine);
        let unjudged = Unjudged { machine: &machine, view: &view, expect };
        let worlds = match Worlds::describe(engine, &mut instances, &unjudged) {
            Ok(worlds) => Ok(worlds),
            Err(Error::Failure(failure)) => Err(failure),
            Err(other) => return Err(other),
        };
        Ok(Self {
            engine: engine.clone(),
            machine,
            view,
            worlds,
            instances: Mutex::new(instances),
            expect: expect.map(String::from),
            is_logged: true,
            is_live: None,
            circumstances: OnceLock::new(),
        })
    }

    /// For questions about a machine on which no test is about to run.
    pub(crate) fn without_log(self) -> Self {
        Self { is_logged: false, ..self }
    }

    /// The machine that it judges.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The indices of the devices that a process would see, in that order.
    pub fn visible(&self) -> &[u32] {
        &self.view.visible
    }

    /// The indices of the other devices, by what hides them: `VARIABLE=value`, or `--platform`.
    pub fn hidden(&self) -> BTreeMap<String, Vec<u32>> {
        let mut hidden = BTreeMap::<_, Vec<_>>::new();
        for (index, &hidden_by) in (0..).zip(&self.view.hidden_by) {
            let Some(name) = hidden_by else { continue };
            let cause = match self.machine.env.get(name) {
                Some(value) => format!("{name}={value:.200}"),
                None => name.to_owned(),
            };
            hidden.entry(cause).or_default().push(index);
        }
        hidden
    }

    /// The judge of a copy of its machine that a lease has narrowed or changed. The expectation is
    /// about the original, so if that does not meet it, this gives the original's judge.
    pub(crate) fn altered(self: &Arc<Self>, machine: Machine) -> Result<Arc<Self>, Error> {
        if machine == self.machine || self.unmet_expectation()?.is_some() {
            return Ok(self.clone());
        }
        Ok(Arc::new(Self { is_live: self.is_live, ..self.engine.judge_other(machine)? }))
    }

    /// For an answer that must cover every device: a broken driver may be hiding some.
    pub(crate) fn check_no_fault(&self) -> Result<(), Error> {
        match self.machine.faults.first() {
            Some(fault) => Err(Error::Undecided(text::printable(&fault.to_string()).into())),
            None => Ok(()),
        }
    }

    /// Why the machine is not as [`Config::expect`](crate::Config::expect) says, if it is not.
    pub(crate) fn unmet_expectation(&self) -> Result<Option<String>, Mistake> {
        let Some(expectation) = &self.engine.config().expect else {
            return Ok(None);
        };
        // On a machine that does not meet the expectation every verdict is undecided, this one too.
        let verdict = self.eval_unlogged(Test::new(expectation))?;
        Ok(if verdict.outcome == Outcome::Undecided { Some(verdict.reason) } else { None })
    }

    /// Frees the policies' memory, some tens of MiB of address space, until the next question.
    pub(crate) fn rest(&self) {
        self.instances().stop_all();
    }

    fn worlds(&self) -> Result<&Worlds, Failure> {
        self.worlds.as_ref().map_err(Failure::clone)
    }

    /// The project's world.
    fn world(&self) -> Result<&Arc<World>, Failure> {
        Ok(&self.worlds()?.project)
    }

    /// Calls a policy's instance, with the world that the policy is shown.
    fn call<T>(
        &self,
        policy: &Policy,
        mut call: impl FnMut(&mut Instance, &Arc<World>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let world = self.worlds()?.shown_to(policy);
        self.instances().call(policy, |instance| call(instance, world))
    }

    fn instances(&self) -> MutexGuard<'_, Instances> {
        lock(&self.instances)
    }

    /// Each policy with a role, and the name schemes and plan kinds that it serves. The one whose
    /// answer wins comes first.
    fn handles(&self, role: Role) -> Result<Vec<(&Policy, Vec<String>)>, Failure> {
        let mut all = Vec::new();
        for policy in self.engine.by_precedence(role) {
            let handles =
                self.instances().call(policy, |instance| Ok(instance.about.handles.clone()))?;
            all.push((policy, handles));
        }
        Ok(all)
    }

    /// The policies with a role that serve the scheme or plan kind `wanted`, in that order. If none
    /// does, that is a mistake, such as "unknown scheme" for the `noun` "scheme".
    fn serving(&self, role: Role, noun: &str, wanted: &str) -> Result<Vec<&Policy>, Error> {
        let mut serving = Vec::new();
        let mut known = Vec::new();
        for (policy, handles) in self.handles(role)? {
            if handles.iter().any(|handle| handle == wanted) {
                serving.push(policy);
            }
            known.extend(handles);
        }
        if serving.is_empty() {
            let known: Vec<_> = known.iter().map(String::as_str).collect();
            return Err(Mistake::new(text::unknown(noun, wanted, &known)).into());
        }
        Ok(serving)
    }
}
