//! Accessors for the requests that a policy gets, and constructors for tests to make them with.

use crate::bindings::hwpolicy::policy::types::TestContext;
use crate::value::{Pairs, find, is_true};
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

    /// The test runner's id for it, such as pytest's node id. Empty if the caller gave none.
    pub fn id(&self) -> &str {
        match &self.context {
            Some(context) => &context.id,
            None => "",
        }
    }

    /// Its labels, such as its pytest marks.
    pub fn labels(&self) -> &[String] {
        match &self.context {
            Some(context) => &context.labels,
            None => &[],
        }
    }

    /// Whether it has this label.
    pub fn has_label(&self, label: &str) -> bool {
        self.labels().iter().any(|given| given == label)
    }

    /// The devices to judge it on, when that is not all the visible ones.
    pub fn among(&self) -> Option<&[u32]> {
        self.context.as_ref()?.among.as_deref()
    }

    /// Whether the test takes devices in visible order, from the first one on, as most tests do when
    /// nothing sets a mask for them. A suitable device behind an unsuitable one is then of no use.
    pub fn is_leading(&self) -> bool {
        self.has_flag("leading")
    }

    /// Whether a lease will show the test only the devices that it needs. Then none is out of its
    /// reach because another is visible, as a whole GPU may be beside a MIG instance.
    pub fn is_leased(&self) -> bool {
        self.has_flag("leased")
    }

    /// Whether the caller wants to know how near a skip is to a run.
    pub fn is_measured(&self) -> bool {
        self.has_flag("measured")
    }

    /// The devices that `admit` policies refused it.
    pub fn withheld(&self) -> &[Withheld] {
        match &self.context {
            Some(context) => &context.withheld,
            None => &[],
        }
    }

    fn has_flag(&self, key: &str) -> bool {
        match &self.context {
            Some(context) => is_true(&context.more, key),
            None => false,
        }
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
        is_true(&self.0, "explain")
    }

    /// The option with this key, or [`Value::Unknown`].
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
        let mut request = Self { resources: Vec::new(), cards: Vec::new(), more: Vec::new() };
        for &(platform, resource) in resources {
            request.resources.push((platform.into(), resource.into()));
            request.cards.push((platform.into(), cards));
        }
        request
    }

    /// The option with this key, or [`Value::Unknown`]. docs/plugins.md lists them.
    pub fn option(&self, key: &str) -> &Value {
        find(&self.more, key)
    }

    /// Whether the option with this key is the flag `true`.
    pub fn has_flag(&self, key: &str) -> bool {
        is_true(&self.more, key)
    }

    /// A platform's card count, which is 1 unless the request says otherwise.
    pub fn cards_on(&self, platform: &str) -> i64 {
        match self.cards.iter().rfind(|(name, _)| name == platform) {
            Some((_, cards)) => *cards,
            None => 1,
        }
    }
}

impl PlanRequest {
    /// A request with no options.
    pub fn new(kind: &str, device: u32, items: &[&str]) -> Self {
        let items = items.iter().map(|&item| item.into()).collect();
        Self { kind: kind.into(), device, items, options: Vec::new() }
    }

    /// The option with this key, or [`Value::Unknown`].
    pub fn option(&self, key: &str) -> &Value {
        find(&self.options, key)
    }
}

impl Term {
    /// What to write instead, if requirements may not use the word.
    pub fn hint(&self) -> Option<&str> {
        find(&self.more, "hint").as_text()
    }

    /// Whether the project's own configuration added the word.
    #[doc(hidden)]
    pub fn is_configured(&self) -> bool {
        is_true(&self.more, "configured")
    }

    /// Whether the word is about the whole machine, and so has the same value for every subject.
    #[doc(hidden)]
    pub fn is_of_machine(&self) -> bool {
        is_true(&self.more, "of-machine")
    }

    /// What else is so of any device for which the word holds. See
    /// [`Declaration::implies`](crate::Declaration::implies).
    #[doc(hidden)]
    pub fn implied(&self) -> Vec<(String, Value)> {
        let mut implied = Vec::new();
        for (key, value) in &self.more {
            if let Some(fact) = key.strip_prefix("implies.") {
                implied.push((fact.into(), value.clone()));
            }
        }
        if is_true(&self.more, "model") {
            implied.push(("model".into(), Value::Text(self.word.clone())));
        }
        implied
    }

    /// Whether this version is always two small numbers, so that `90` is a mistake for `9.0`.
    pub fn is_major_minor(&self) -> bool {
        is_true(&self.more, "major-minor")
    }
}
