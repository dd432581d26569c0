//! What policies answer, as plain types. They are as the policy gave them: the engine checks them,
//! and makes their texts safe to print.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Role, wit};
use crate::value::Fields;

/// From loosest to tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The machine meets the requirement.
    Run,
    /// The machine is known not to meet it.
    Skip,
    /// A fact is unknown, a driver is broken or a policy failed. Treat it as an error.
    Undecided,
}

impl Outcome {
    /// Its word in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Skip => "skip",
            Self::Undecided => "undecided",
        }
    }
}

/// A policy's answer, or its refusal of the input.
pub type Reply<T> = Result<T, Problem>;

/// The further fields of an answer that later policies are shown. They are kept in the WIT's form,
/// since [`Fields`] does not tell a size from a number, or a version from a text.
#[derive(Default)]
pub struct More(pub(super) wit::Pairs);

impl More {
    pub fn into_fields(self) -> Fields {
        super::convert::fields(self.0)
    }

    fn text(&self, wanted: &str) -> Option<&str> {
        for (key, value) in &self.0 {
            if key == wanted
                && let wit::Value::Text(text) = value
            {
                return Some(text);
            }
        }
        None
    }
}

/// A policy's refusal of the caller's input. It is no failure of the policy.
pub struct Problem {
    /// A class such as `invalid-value`.
    pub code: String,
    pub message: String,
    pub(super) span: Option<(u32, u32)>,
    pub(super) more: More,
}

impl Problem {
    /// The bytes of the mistake, in [`text`](Self::text) or else in the request.
    pub fn span(&self) -> Option<Range<usize>> {
        let (start, end) = self.span?;
        Some(start as usize..end as usize)
    }

    /// The text that was refused, where that is not the request itself.
    pub fn text(&self) -> Option<&str> {
        self.more.text("text")
    }

    /// The key of the setting or supplied fact that is at fault.
    pub fn setting(&self) -> Option<&str> {
        self.more.text("setting")
    }

    /// For a plan, the nearest request that would work.
    pub fn nearest(&self) -> Option<&str> {
        self.more.text("nearest")
    }
}

/// What a policy says of itself once it has its settings.
pub struct About {
    pub name: String,
    pub version: String,
    /// The name schemes and plan kinds that it serves.
    pub handles: Vec<String>,
    /// The roles that it has, if it says that it exports more than those.
    pub roles: Option<Vec<Role>>,
    /// The key of each setting that must be a known word, with its value.
    pub words: Vec<(String, String)>,
}

/// The words that a describing policy declares, for [`World::declare`](super::World::declare).
#[derive(Clone)]
pub struct Vocabulary(pub(super) Vec<wit::describe::Declaration>);

impl Vocabulary {
    pub fn into_words(self) -> Vec<String> {
        self.0.into_iter().flat_map(|declaration| declaration.words).collect()
    }
}

/// The values that it gives those words, for [`World::describe`](super::World::describe).
#[derive(Clone)]
pub struct Descriptions(pub(super) Vec<wit::describe::Description>);

/// One deciding policy's verdict on one test.
pub struct Decision {
    pub outcome: Outcome,
    pub reason: String,
    pub devices: Vec<u32>,
    pub observations: Vec<Observation>,
    pub more: More,
}

/// One condition beside what was found, which the WIT calls a finding.
pub struct Observation {
    pub condition: String,
    /// The word that was read.
    pub word: String,
    /// Positions among the world's subjects.
    pub subjects: Vec<u32>,
    pub found: String,
    /// `None` is unknown.
    pub holds: Option<bool>,
    pub(super) more: More,
}

/// A marking policy's answer for one test.
pub struct Marks {
    /// Each mark's name and keyword arguments.
    pub marks: Vec<(String, Fields)>,
    pub outcome: Outcome,
    pub reason: String,
    pub more: Fields,
}

/// A planning policy's division of a device.
pub struct Layout {
    pub unit: String,
    pub total: u32,
    pub groups: Vec<LayoutGroup>,
    pub exact: bool,
    pub warnings: Vec<String>,
    pub more: Fields,
}

pub struct LayoutGroup {
    pub size: u32,
    /// The start and size of each run of units.
    pub ranges: Vec<(u32, u32)>,
    pub env: Vec<(String, String)>,
    pub more: Fields,
}
