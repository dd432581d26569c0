//! What policies are asked, as plain types. `convert/to_wit.rs` gives them the WIT's shapes.

use std::fmt;
use std::sync::Arc;

use crate::value::Value;

/// A policy's settings or a subject's facts, in order. Nested tables have dotted keys.
pub type Pairs = Vec<(String, Value)>;

/// Something that a requirement can be judged against.
pub enum Subject {
    Device {
        platform: &'static str,
        facts: Pairs,
    },
    /// It stands for the devices that a broken driver may hide.
    Fault {
        platform: &'static str,
        message: String,
    },
    Cpu,
}

/// A requirement, and what plugins may want to know of the test that has it.
///
/// ```
/// use hwpolicy::{Config, Engine, Outcome, Test};
///
/// let engine = Engine::new(Config::default())?;
/// let judge = engine.judge(engine.machine("L4,H100")?)?;
/// let test = Test::new("cc >= 9.0").id("test_attention.py::test_fp8").label("nightly");
/// assert_eq!(judge.eval(test.clone())?.outcome, Outcome::Run);
/// assert_eq!(judge.eval(test.among([0]))?.outcome, Outcome::Skip);
/// # Ok::<(), hwpolicy::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Test {
    pub(crate) needs: String,
    /// `None` until something is set, so that a bare requirement stays small.
    pub(crate) context: Option<Box<Context>>,
}

#[derive(Clone, Debug, Default)]
pub struct Context {
    pub id: String,
    pub labels: Vec<String>,
    pub among: Option<Vec<u32>>,
    pub is_leading: bool,
    pub is_leased: bool,
    pub is_measured: bool,
    pub ignores_refusals: bool,
    /// The engine fills this in from the admitting policies' answers.
    pub withheld: Vec<Withheld>,
}

/// A device that a policy keeps from a test.
#[derive(Clone, Debug)]
pub struct Withheld {
    pub device: u32,
    pub policy: Arc<str>,
    pub reason: String,
}

/// As in `quarantine: its fan is broken`.
impl fmt::Display for Withheld {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.policy, self.reason)
    }
}

impl Test {
    /// The requirement that any accelerator meets. Plugins are shown it where a question has no
    /// requirement of its own, such as which devices may be listed or divided.
    pub const ANY_DEVICE: &str = "count >= 1";

    /// A test with no id or labels.
    pub fn new(needs: impl Into<String>) -> Self {
        Self { needs: needs.into(), context: None }
    }

    /// Sets the test runner's id for it.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.context_mut().id = id.into();
        self
    }

    /// Adds a label, such as a pytest mark.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.context_mut().labels.push(label.into());
        self
    }

    /// Judges it as if the other devices were hidden. An index that the machine lacks is a mistake.
    pub fn among(mut self, devices: impl Into<Vec<u32>>) -> Self {
        self.context_mut().among = Some(devices.into());
        self
    }

    /// For a test that cannot be told which devices to use, and so takes device 0, then 1, and so on.
    /// Of each platform's visible devices, only those before the first unfit one count.
    pub fn leading(mut self) -> Self {
        self.context_mut().is_leading = true;
        self
    }

    /// For a test that will be shown only the devices that it needs. It is then judged on every
    /// visible device, though CUDA may list only some of them while a MIG instance is among them.
    /// [`Judge::fits`](crate::Judge::fits) tells which sets will really do.
    pub fn leased(mut self) -> Self {
        self.context_mut().is_leased = true;
        self
    }

    /// Asks for a skip's `distance` from a run and any `near_miss`, in
    /// [`Verdict::more`](crate::Verdict::more).
    pub fn measured(mut self) -> Self {
        self.context_mut().is_measured = true;
        self
    }

    /// Judges it as it will run once a lease shows it just these devices, when MIG's rules apply again.
    pub(crate) fn shown(self, devices: &[u32]) -> Self {
        let mut test = self.among(devices);
        test.context_mut().is_leased = false;
        test
    }

    /// Judges the hardware itself, as if no device were withheld.
    pub(crate) fn ignoring_refusals(mut self) -> Self {
        self.context_mut().ignores_refusals = true;
        self
    }

    /// The devices that [`among`](Self::among) gave it, if it was called.
    pub(crate) fn among_devices(&self) -> Option<&[u32]> {
        self.context.as_ref()?.among.as_deref()
    }

    pub(crate) fn withheld(&self) -> &[Withheld] {
        match &self.context {
            Some(context) => &context.withheld,
            None => &[],
        }
    }

    /// Records a refusal, unless an earlier policy has withheld that device already.
    pub(crate) fn withhold(&mut self, refusal: Withheld) {
        if self.refusal_of(refusal.device).is_none() && !self.context_mut().ignores_refusals {
            self.context_mut().withheld.push(refusal);
        }
    }

    pub(crate) fn forget_refusals(&mut self) {
        if let Some(context) = &mut self.context {
            context.withheld.clear();
        }
    }

    /// Whether neither a policy nor [`among`](Self::among) keeps the device from it.
    pub(crate) fn may_use(&self, device: u32) -> bool {
        self.among_devices().is_none_or(|among| among.contains(&device))
            && self.refusal_of(device).is_none()
    }

    pub(crate) fn refusal_of(&self, device: u32) -> Option<&Withheld> {
        self.withheld().iter().find(|refusal| refusal.device == device)
    }

    fn context_mut(&mut self) -> &mut Context {
        self.context.get_or_insert_default()
    }
}

/// A test with no id or labels, which needs [any device](Self::ANY_DEVICE).
impl Default for Test {
    fn default() -> Self {
        Self::new(Self::ANY_DEVICE)
    }
}

impl From<&str> for Test {
    fn from(needs: &str) -> Self {
        Self::new(needs)
    }
}

impl From<String> for Test {
    fn from(needs: String) -> Self {
        Self::new(needs)
    }
}

/// What is to be named.
#[derive(Clone, Copy)]
pub enum NameInput<'a> {
    Text(&'a str),
    Device(u32),
}

/// The hardware that a test is written for.
#[derive(Clone, Debug)]
pub struct MarkRequest {
    pub(crate) resources: Vec<(String, String)>,
    pub(crate) cards: Vec<(String, i64)>,
    /// docs/plugins.md lists the keys.
    pub(crate) options: Pairs,
    pub(crate) test: Test,
}

impl MarkRequest {
    /// Each platform with its resource, as `("cuda", "H100")`. Their order is that of the marks.
    pub fn new(
        resources: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let resources =
            resources.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        Self { resources, cards: Vec::new(), options: Vec::new(), test: Test::default() }
    }

    /// Sets every platform's card count. Default: 1.
    pub fn cards(mut self, count: i64) -> Self {
        self.cards = self.resources.iter().map(|(platform, _)| (platform.clone(), count)).collect();
        self
    }

    /// Sets one platform's card count.
    pub fn cards_on(mut self, platform: impl Into<String>, count: i64) -> Self {
        self.cards.push((platform.into(), count));
        self
    }

    pub(crate) fn option(mut self, key: &str, value: Value) -> Self {
        self.options.push((key.into(), value));
        self
    }

    /// The largest card count of any platform.
    pub(crate) fn most_cards(&self) -> i64 {
        self.cards.iter().map(|&(_, count)| count).fold(1, i64::max)
    }

    /// The test that is marked, so that plugins can withhold devices from it or veto it. Its id, its
    /// labels and [`leading`](Test::leading) count, and its requirement is the marks' own.
    pub fn for_test(mut self, test: Test) -> Self {
        self.test = test;
        self
    }
}

/// How a device is to be divided.
#[derive(Clone, Debug)]
pub struct PlanRequest {
    pub(crate) kind: String,
    pub(crate) items: Vec<String>,
    pub(crate) device: Option<u32>,
    pub(super) options: Vec<(String, String)>,
    pub(crate) test: Test,
}

impl PlanRequest {
    /// The standard kinds are `groups`, `min-count`, `equal`, `mig` and `modes`. Items are as on
    /// the command line: `PlanRequest::new("groups", ["25%", "rest"])`.
    pub fn new(kind: &str, items: impl IntoIterator<Item = impl ToString>) -> Self {
        let items = items.into_iter().map(|item| item.to_string()).collect();
        Self { kind: kind.into(), items, options: Vec::new(), device: None, test: Test::default() }
    }

    /// Chooses the device by its index. Default: the first visible one.
    pub fn device(mut self, index: u32) -> Self {
        self.device = Some(index);
        self
    }

    /// Adds an option, such as `max-groups`.
    pub fn option(mut self, key: &str, value: impl ToString) -> Self {
        self.options.push((key.into(), value.to_string()));
        self
    }

    /// The test that the groups are for. A device that is withheld from it is not divided.
    pub fn for_test(mut self, test: Test) -> Self {
        self.test = test;
        self
    }
}

/// The device that a plan is for, once the engine has chosen it.
#[derive(Clone, Copy)]
pub struct PlanTarget {
    pub index: u32,
    /// The number by which its runtime's variables name it. `None` if the runtime cannot see it.
    pub ordinal: Option<u32>,
}
