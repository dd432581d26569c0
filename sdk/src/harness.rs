//! Runs a policy natively, for `cargo test`.
//!
//! No other policy runs here, so a fake device has only the facts that the test gives it.
//!
//! Build a [`Harness`] from settings and [`FakeDevice`]s, [`start`](Harness::start) the policy, and
//! call its roles on the [`Running`] that comes back. The crate's front page has an example.

use std::collections::BTreeSet;

use crate::bindings::hwpolicy::policy::facts::Subject;
use crate::machine::Vocabulary;
use crate::value::{Pairs, find};
use crate::{
    Answer, Exported, Fields, Layout, Machine, MarkRequest, Marking, NameInput, Options,
    PlanRequest, Problem, Settings, Term, Test, Value, Withheld, facts, fold,
};

/// A device for a [`Harness`].
#[derive(Clone)]
pub struct FakeDevice {
    subject: Subject,
    facts: Pairs,
}

impl FakeDevice {
    /// A visible device of which nothing is known.
    pub fn new(platform: &str) -> Self {
        Self::of_kind("device", platform)
    }

    /// Sets a snapshot key, such as `uuid`. `hidden_by` hides the device.
    pub fn probed(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.subject.probed.push((key.into(), value.into()));
        self
    }

    /// Records one of the snapshot's `facts`, such as `recovery_action`.
    pub fn recorded(self, key: &str, value: impl Into<Value>) -> Self {
        self.probed(&format!("{}{key}", facts::PREFIX), value)
    }

    /// Attaches an operator's fact.
    pub fn supplied(self, key: &str, value: &str) -> Self {
        self.probed(&format!("set.{}", fold(key)), value)
    }

    /// Gives a word the value that an earlier policy would have described, such as `H100` true.
    pub fn fact(mut self, word: &str, value: impl Into<Value>) -> Self {
        self.facts.push((fold(word), value.into()));
        self
    }

    fn of_kind(kind: &str, platform: &str) -> Self {
        let subject = Subject { kind: kind.into(), platform: platform.into(), probed: Vec::new() };
        Self { subject, facts: Vec::new() }
    }
}

/// Settings and a machine for a policy under test.
#[derive(Clone, Default)]
pub struct Harness {
    settings: Pairs,
    devices: Vec<FakeDevice>,
    faults: Vec<FakeDevice>,
    facts: Pairs,
}

impl Harness {
    /// No settings, and a machine with no accelerator.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a setting.
    pub fn setting(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.settings.push((key.into(), value.into()));
        self
    }

    /// Adds a device.
    pub fn device(mut self, device: FakeDevice) -> Self {
        self.devices.push(device);
        self
    }

    /// Adds a broken driver.
    pub fn fault(mut self, platform: &str, message: &str) -> Self {
        self.faults.push(FakeDevice::of_kind("fault", platform).probed("message", message));
        self
    }

    /// Records one of the machine's own `facts`, such as `cpu_arch`.
    pub fn recorded(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.facts.push((format!("{}{key}", facts::PREFIX), value.into()));
        self
    }

    /// Supplies a fact as `--set` does.
    pub fn supplied(mut self, key: &str, value: &str) -> Self {
        self.facts.push((format!("set.{}", fold(key)), value.into()));
        self
    }

    /// Configures the policy as the host would.
    ///
    /// # Errors
    /// If the policy refuses its settings, or there is a setting that it never reads.
    pub fn start<P: Exported>(self) -> Result<Running<P>, Problem> {
        let mut visible = Vec::new();
        for (index, device) in (0..).zip(&self.devices) {
            if find(&device.subject.probed, "hidden_by") == &Value::Unknown {
                visible.push(index);
            }
        }
        // The host lists subjects in this order too.
        let cpu = FakeDevice::of_kind("cpu", "cpu");
        let mut subjects = Vec::new();
        let mut by_subject = Vec::new();
        for fake in self.devices.into_iter().chain(self.faults).chain([cpu]) {
            subjects.push(fake.subject);
            by_subject.push(fake.facts);
        }
        let machine = Machine::new(subjects, visible, self.facts, GivenFacts { by_subject });
        let (policy, _words) = Settings::configure(self.settings)?;
        Ok(Running { policy, machine })
    }
}

/// The words that the test gave values with [`FakeDevice::fact`].
struct GivenFacts {
    by_subject: Vec<Pairs>,
}

impl Vocabulary for GivenFacts {
    /// Nothing declared the word, so its kind is that of the first value that it was given.
    fn lookup(&self, word: &str) -> Option<Term> {
        let kind = self.values(word).iter().find_map(kind_of)?;
        Some(Term { word: fold(word), kind: kind.into(), more: Vec::new() })
    }

    fn words(&self) -> Vec<String> {
        let mut words = BTreeSet::new();
        for (word, _) in self.by_subject.iter().flatten() {
            words.insert(word.clone());
        }
        words.into_iter().collect()
    }

    fn values(&self, word: &str) -> Vec<Value> {
        let word = fold(word);
        self.by_subject.iter().map(|facts| find(facts, &word).clone()).collect()
    }
}

/// The kind of word that can have this value.
fn kind_of(value: &Value) -> Option<&'static str> {
    match value {
        Value::Flag(_) => Some("flag"),
        Value::Integer(_) => Some("integer"),
        Value::Size(_) => Some("size"),
        Value::Version(_) => Some("version"),
        Value::Text(_) => Some("text"),
        _ => None,
    }
}

/// A configured policy and its machine.
///
/// Each method panics if its role is not listed in [`export!`](crate::export!), since the host
/// would never call it.
pub struct Running<P> {
    policy: P,
    machine: Machine,
}

impl<P: Exported> Running<P> {
    /// The value that [`Describe`](crate::Describe) gives a word for one device.
    ///
    /// # Errors
    /// If the policy refuses the machine.
    pub fn described(&self, device: u32, word: &str) -> Result<Value, Problem> {
        let role = exported(self.policy.as_describe(), "describe");
        let word = fold(word);
        // The last value wins, so the search starts at the end.
        for description in role.describe(&self.machine)?.into_iter().rev() {
            if !description.subjects.contains(&device) {
                continue;
            }
            for (described, value) in description.values.into_iter().rev() {
                if fold(&described) == word {
                    return Ok(value);
                }
            }
        }
        for declaration in role.vocabulary() {
            if declaration.words.iter().any(|declared| fold(declared) == word) {
                return Ok(declaration.otherwise);
            }
        }
        Ok(Value::Unknown)
    }

    /// Calls [`Admit`](crate::Admit).
    pub fn admit(&self, test: &Test) -> Vec<Withheld> {
        exported(self.policy.as_admit(), "admit").admit(&self.machine, test)
    }

    /// Calls [`Decide`](crate::Decide).
    pub fn decide(&self, test: &Test, so_far: Option<Answer>) -> Option<Answer> {
        let role = exported(self.policy.as_decide(), "decide");
        role.decide(&self.machine, test, so_far.as_ref(), &Options::default())
    }

    /// Calls [`Name`](crate::Name) on a text.
    pub fn name(&self, scheme: &str, text: &str) -> Option<Result<Fields, Problem>> {
        self.name_input(scheme, NameInput::Text(text))
    }

    /// Calls [`Name`](crate::Name) on a device.
    pub fn name_device(&self, scheme: &str, device: u32) -> Option<Result<Fields, Problem>> {
        self.name_input(scheme, NameInput::Device(self.machine.device(device)?))
    }

    /// Calls [`Mark`](crate::Mark).
    pub fn mark(&self, request: &MarkRequest) -> Option<Result<Marking, Problem>> {
        exported(self.policy.as_mark(), "mark").mark(&self.machine, request)
    }

    /// Calls [`Plan`](crate::Plan), if the policy lists the request's kind.
    pub fn plan(&self, request: &PlanRequest) -> Option<Result<Layout, Problem>> {
        let role = exported(self.policy.as_plan(), "plan");
        if !role.kinds().contains(&request.kind) {
            return None;
        }
        role.plan(&self.machine, request)
    }

    fn name_input(&self, scheme: &str, input: NameInput<'_>) -> Option<Result<Fields, Problem>> {
        let role = exported(self.policy.as_name(), "name");
        if !role.schemes().contains(&scheme.to_owned()) {
            return None;
        }
        role.name(scheme, input, &Options::default())
    }
}

#[track_caller]
#[expect(clippy::panic, reason = "this fails the author's test")]
fn exported<R>(role: Option<R>, name: &str) -> R {
    match role {
        Some(role) => role,
        None => panic!("`{name}` is not listed in export!, so the host would never call it"),
    }
}
