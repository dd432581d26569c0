//! Constructors for the answers that a policy gives. The types themselves come from the WIT.

use std::ops::{Range, RangeInclusive};

use crate::{
    Declaration, Description, Finding, Group, Layout, Marking, Outcome, Problem, TestMark, Value,
    Verdict,
};

impl Problem {
    /// A refusal of bad input. The message is one line: the cause and the way out.
    ///
    /// ```
    /// # use hwpolicy_sdk::Problem;
    /// Problem::new("a tier is a multiple of 8 CUs").in_setting("sizes.small");
    /// ```
    pub fn new(message: impl Into<String>) -> Self {
        Self::coded("invalid", message)
    }

    /// A refusal with a class of its own, such as a plan's `invalid-value`.
    pub fn coded(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), span: None, more: Vec::new() }
    }

    /// The answer to a plan that depends on an unknown fact. The command line exits 99 for it.
    pub fn undecided(message: impl Into<String>) -> Self {
        Self::coded("undecided", message)
    }

    /// Adds a field, such as the `nearest` plan request that would work.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.more.push((key.into(), value.into()));
        self
    }

    /// Points at these bytes of the text that was refused, so that the host can underline them.
    pub fn at(mut self, span: Range<usize>) -> Self {
        self.span = match (u32::try_from(span.start), u32::try_from(span.end)) {
            (Ok(start), Ok(end)) => Some((start, end)),
            _ => None,
        };
        self
    }

    /// Says which text the span points into, when that is not the request.
    ///
    /// Later calls change nothing. So when a problem is passed up through nested texts, it keeps
    /// the innermost one.
    pub fn in_text(self, text: &str) -> Self {
        self.with_unless_set("text", text)
    }

    /// Names the setting at fault, so that the host can give its file and line. As with
    /// [`in_text`](Self::in_text), later calls change nothing.
    pub fn in_setting(self, key: &str) -> Self {
        self.with_unless_set("setting", key)
    }

    fn with_unless_set(self, key: &str, text: &str) -> Self {
        let is_set = self.more.iter().any(|(name, _)| name == key);
        if is_set { self } else { self.with(key, text) }
    }
}

impl Verdict {
    /// The test runs on these devices.
    pub fn run(devices: Vec<u32>, reason: impl Into<String>) -> Self {
        Self { devices, ..Self::new(Outcome::Run, reason.into()) }
    }

    /// The machine is known not to suit the test.
    pub fn skip(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Skip, reason.into())
    }

    /// Something that matters is unknown or broken. Test runners treat this as an error.
    pub fn undecided(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Undecided, reason.into())
    }

    fn new(outcome: Outcome, reason: String) -> Self {
        Self { outcome, reason, devices: Vec::new(), findings: Vec::new(), more: Vec::new() }
    }
}

impl Finding {
    /// One row of `--explain`: a `condition` on `word`, the value that was `found` for these
    /// subjects, and whether the condition `holds` for them (`None` is unknown).
    pub fn new(
        condition: String,
        word: &str,
        subjects: Vec<u32>,
        found: String,
        holds: Option<bool>,
    ) -> Self {
        Self { condition, word: word.into(), subjects, found, holds, more: Vec::new() }
    }
}

/// A declared word is unknown for a subject until a [`Description`] gives it a value, unless
/// [`otherwise`](Self::otherwise) sets a default.
impl Declaration {
    /// Words that hold or do not, such as `acme.burned_in`.
    pub fn flags(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new("flag", words)
    }

    /// Facts that compare with whole numbers.
    pub fn integers(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new("integer", words)
    }

    /// Facts that compare with sizes such as `80GB`.
    pub fn sizes(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new("size", words)
    }

    /// Facts that compare with versions such as `12.8`.
    pub fn versions(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new("version", words)
    }

    /// Facts that other policies can read, and requirements cannot.
    pub fn texts(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new("text", words)
    }

    /// A word that is refused because people mean different things by it.
    pub fn ambiguous(word: &str, hint: &str) -> Self {
        Self::new("ambiguous", [word]).hint(hint)
    }

    /// Sets the value for subjects that no description covers.
    pub fn otherwise(mut self, value: impl Into<Value>) -> Self {
        self.otherwise = value.into();
        self
    }

    /// Says that a device for which one of the words holds has this value of `fact`, or one of a
    /// list of texts. It changes no verdict. It lets a skip for `H100 and rocm` carry a warning.
    pub fn implies(mut self, fact: &str, value: impl Into<Value>) -> Self {
        self.more.push((["implies.", fact].concat(), value.into()));
        self
    }

    /// Says that each word is one model, so that it holds beside no other such word.
    #[doc(hidden)]
    pub fn models(mut self) -> Self {
        self.more.push(("model".into(), true.into()));
        self
    }

    /// Says what to write instead of a word that requirements may not use.
    pub fn hint(mut self, hint: &str) -> Self {
        self.more.push(("hint".into(), hint.into()));
        self
    }

    /// Marks versions that are always two small numbers, so that `90` is refused for `9.0`.
    pub fn major_minor(mut self) -> Self {
        self.more.push(("major-minor".into(), true.into()));
        self
    }

    /// Says that these words are about the whole machine, so that a reason gives each value once.
    /// Give every subject the same one.
    pub fn of_machine(mut self) -> Self {
        self.more.push(("of-machine".into(), true.into()));
        self
    }

    /// Says that the project's own configuration added these words, so that no define may hide them.
    #[doc(hidden)]
    pub fn configured(mut self) -> Self {
        self.more.push(("configured".into(), true.into()));
        self
    }

    fn new(kind: &str, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let words = words.into_iter().map(Into::into).collect();
        Self { words, kind: kind.into(), otherwise: Value::Unknown, more: Vec::new() }
    }
}

impl Description {
    /// A description of these subjects, with no values yet. `--explain` shows `source` as the place
    /// that the values came from.
    pub fn of(subjects: Vec<u32>, source: &str) -> Self {
        Self { subjects, values: Vec::new(), source: source.into(), more: Vec::new() }
    }

    /// Gives a word its value.
    pub fn with(mut self, word: &str, value: impl Into<Value>) -> Self {
        self.set(word, value);
        self
    }

    /// Gives a word its value, in place.
    pub fn set(&mut self, word: &str, value: impl Into<Value>) {
        self.values.push((word.into(), value.into()));
    }

    /// Says that a size, in bytes, or an integer is unknown but lies within a range. A comparison is
    /// settled if the whole range agrees. Declare the word `WORD_range` among your texts to hold it.
    pub fn set_range(&mut self, word: &str, range: RangeInclusive<u64>) {
        self.set(word, Value::Unknown);
        self.set(&format!("{word}_range"), format!("{}..{}", range.start(), range.end()));
    }
}

impl TestMark {
    /// A mark with no arguments.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), kwargs: Vec::new() }
    }

    /// Adds a keyword argument.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.kwargs.push((key.into(), value.into()));
        self
    }
}

impl Marking {
    /// These marks, on a test that runs.
    pub fn new(marks: Vec<TestMark>) -> Self {
        Self { marks, outcome: Outcome::Run, reason: String::new(), more: Vec::new() }
    }

    /// Adds a field to the answer.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.more.push((key.into(), value.into()));
        self
    }
}

impl Group {
    /// A group of `size` units, where only the driver knows which ones they will be.
    pub fn sized(size: u32) -> Self {
        Self { size, ranges: Vec::new(), env: Vec::new(), more: Vec::new() }
    }

    /// A group of `size` units from `start` on.
    pub fn placed(start: u32, size: u32) -> Self {
        Self { ranges: vec![(start, size)], ..Self::sized(size) }
    }

    /// Adds an environment variable that confines a process to the group, such as `HSA_CU_MASK`.
    /// The host accepts the vendors' own variables for this, and any that starts with
    /// `HWPOLICY_PLAN_`. It fails a plan that sets another.
    pub fn env(mut self, variable: &str, value: impl Into<String>) -> Self {
        self.env.push((variable.into(), value.into()));
        self
    }

    /// Adds a field to the answer.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.more.push((key.into(), value.into()));
        self
    }
}

impl Layout {
    /// An exact division of `total` units. `unit` is a plural, such as `CUs`.
    pub fn new(unit: &str, total: u32, groups: Vec<Group>) -> Self {
        Self {
            unit: unit.into(),
            total,
            groups,
            exact: true,
            warnings: Vec::new(),
            more: Vec::new(),
        }
    }

    /// Adds a field to the answer.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.more.push((key.into(), value.into()));
        self
    }
}
