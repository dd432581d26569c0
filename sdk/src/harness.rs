//! Runs a policy natively, for `cargo test`.
//!
//! No other policy runs here, so a fake device has only the facts that the test gives it.

use crate::bindings::hwpolicy::policy::facts::Subject;
use crate::machine::Vocabulary;
use crate::value::{Pairs, find};
use crate::{
    Answer, Description, Exported, Fields, Layout, Machine, MarkRequest, Marking, NameInput,
    Options, PlanRequest, Problem, Settings, Term, Test, Value, Withheld, fold,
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

    /// Supplies a fact as `--set` does.
    pub fn supplied(mut self, key: &str, value: &str) -> Self {
        self.facts.push((format!("set.{}", fold(key)), value.into()));
        self
    }

    /// Configures the policy as the host would.
    pub fn start<P: Exported>(self) -> Result<Running<P>, Problem> {
        let shown =
            |device: &FakeDevice| find(&device.subject.probed, "hidden_by") == &Value::Unknown;
        let visible = (0..).zip(&self.devices).filter(|(_, device)| shown(device));
        let visible = visible.map(|(index, _)| index).collect();
        let all = [self.devices, self.faults, vec![FakeDevice::of_kind("cpu", "cpu")]].concat();
        let (subjects, facts) = all.into_iter().map(|fake| (fake.subject, fake.facts)).unzip();
        let machine = Machine::new(subjects, visible, self.facts, GivenFacts(facts));
        Ok(Running { policy: Settings::configure(self.settings)?, machine })
    }
}

/// The facts of each subject.
struct GivenFacts(Vec<Pairs>);

impl Vocabulary for GivenFacts {
    fn lookup(&self, word: &str) -> Option<Term> {
        let kind = self.values(word).iter().find_map(|value| match value {
            Value::Flag(_) => Some("flag"),
            Value::Integer(_) => Some("integer"),
            Value::Size(_) => Some("size"),
            Value::Version(_) => Some("version"),
            Value::Text(_) => Some("text"),
            _ => None,
        })?;
        Some(Term { word: fold(word), kind: kind.into(), more: Vec::new() })
    }

    fn words(&self) -> Vec<String> {
        let words = self.0.iter().flatten().map(|(word, _)| word.clone());
        words.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    fn values(&self, word: &str) -> Vec<Value> {
        self.0.iter().map(|facts| find(facts, &fold(word)).clone()).collect()
    }
}

/// A configured policy and its machine.
///
/// Each method panics if its role is not listed in [`export!`](crate::export), since the host
/// would never call it.
pub struct Running<P> {
    policy: P,
    machine: Machine,
}

impl<P: Exported> Running<P> {
    /// The value that [`Describe`](crate::Describe) gives a word for one device.
    pub fn described(&self, device: u32, word: &str) -> Result<Value, Problem> {
        let role = exported(self.policy.as_describe(), "describe");
        let same = |other: &String| fold(other) == fold(word);
        let covers = |description: &Description| description.subjects.contains(&device);
        let values =
            role.describe(&self.machine)?.into_iter().filter(covers).flat_map(|d| d.values);
        let given = values.rev().find(|(own, _)| same(own)).map(|(_, value)| value);
        let declared = role.vocabulary().into_iter().find(|group| group.words.iter().any(same));
        Ok(given.or(declared.map(|group| group.otherwise)).unwrap_or(Value::Unknown))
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
        role.kinds().contains(&request.kind).then(|| role.plan(&self.machine, request))?
    }

    fn name_input(&self, scheme: &str, input: NameInput<'_>) -> Option<Result<Fields, Problem>> {
        let role = exported(self.policy.as_name(), "name");
        let listed = role.schemes().iter().any(|own| own == scheme);
        listed.then(|| role.name(scheme, input, &Options::default()))?
    }
}

#[track_caller]
#[expect(clippy::panic, reason = "this fails the author's test")]
fn exported<R>(role: Option<R>, name: &str) -> R {
    role.unwrap_or_else(|| {
        panic!("`{name}` is not listed in export!, so the host would never call it")
    })
}
