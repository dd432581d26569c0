//! Reading what a policy is asked.

use crate::bindings::hwpolicy::policy::types::TestContext;
use crate::value::{Pairs, find};
use crate::{Device, MarkRequest, PlanRequest, Term, Test, Value, Withheld};

impl Test {
    /// A test with this requirement, and no id or labels.
    pub fn new(needs: &str) -> Self {
        Self { needs: needs.into(), context: None }
    }

    /// Sets the id.
    pub fn with_id(mut self, id: &str) -> Self {
        self.context_mut().id = id.into();
        self
    }

    /// Adds a label.
    pub fn with_label(mut self, label: &str) -> Self {
        self.context_mut().labels.push(label.into());
        self
    }

    /// The test runner's id for it, or nothing.
    pub fn id(&self) -> &str {
        self.context.as_ref().map_or("", |context| &context.id)
    }

    /// Its labels, such as its pytest marks.
    pub fn labels(&self) -> &[String] {
        self.context.as_ref().map_or(&[], |context| &context.labels)
    }

    /// Whether it has this label.
    pub fn has_label(&self, label: &str) -> bool {
        self.labels().iter().any(|own| own == label)
    }

    /// The devices to judge it on, when that is not all the visible ones.
    pub fn among(&self) -> Option<&[u32]> {
        self.context.as_ref()?.among.as_deref()
    }

    /// Whether it will use each platform's devices from the first visible one on, whichever qualify.
    pub fn is_leading(&self) -> bool {
        self.context
            .as_ref()
            .is_some_and(|context| find(&context.more, "leading") == &Value::Flag(true))
    }

    /// Whether the caller wants to know how near a skip is to a run.
    pub fn is_measured(&self) -> bool {
        self.context
            .as_ref()
            .is_some_and(|context| find(&context.more, "measured") == &Value::Flag(true))
    }

    /// The devices that `admit` policies refused it.
    pub fn withheld(&self) -> &[Withheld] {
        self.context.as_ref().map_or(&[], |context| &context.withheld)
    }

    fn context_mut(&mut self) -> &mut TestContext {
        self.context.get_or_insert_with(|| TestContext {
            id: String::new(),
            labels: Vec::new(),
            among: None,
            withheld: Vec::new(),
            more: Vec::new(),
        })
    }
}

/// How the caller wants its answers.
#[derive(Clone, Debug, Default)]
pub struct Options(pub(crate) Pairs);

impl Options {
    /// Whether verdicts should carry their findings.
    pub fn explain(&self) -> bool {
        self.get("explain") == &Value::Flag(true)
    }

    /// Any option, or unknown.
    pub fn get(&self, key: &str) -> &Value {
        find(&self.0, key)
    }
}

/// What is to be named.
#[derive(Clone, Copy)]
pub enum NameInput<'a> {
    /// A name as some driver, scheduler or person spells it.
    Text(&'a str),
    /// A device of the machine.
    Device(Device<'a>),
}

impl MarkRequest {
    /// A request for these platforms and resources, with one card count for all.
    pub fn new(resources: &[(&str, &str)], cards: i64) -> Self {
        Self {
            resources: resources.iter().map(|&(key, value)| (key.into(), value.into())).collect(),
            cards: resources.iter().map(|&(key, _)| (key.into(), cards)).collect(),
            more: Vec::new(),
        }
    }

    /// A platform's card count, which is 1 unless the request says otherwise.
    pub fn cards_on(&self, platform: &str) -> i64 {
        self.cards.iter().rfind(|(own, _)| own == platform).map_or(1, |(_, cards)| *cards)
    }
}

impl PlanRequest {
    /// A request with no options.
    pub fn new(kind: &str, device: u32, items: &[&str]) -> Self {
        let items = items.iter().map(|&item| item.into()).collect();
        Self { kind: kind.into(), device, items, options: Vec::new() }
    }

    /// An option, or unknown.
    pub fn option(&self, key: &str) -> &Value {
        find(&self.options, key)
    }
}

impl Term {
    /// What to write instead, if requirements may not use the word.
    pub fn hint(&self) -> Option<&str> {
        find(&self.more, "hint").as_text()
    }

    /// Whether this version is always two small numbers, so that `90` is a mistake for `9.0`.
    pub fn is_major_minor(&self) -> bool {
        find(&self.more, "major-minor") == &Value::Flag(true)
    }
}
