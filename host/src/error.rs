//! What can go wrong. A skip is never among these, and none of these ever becomes a skip.

use std::fmt;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;

use crate::text::{line_of, printable, shortened};

/// Why a request got no answer.
///
/// ```
/// use hwpolicy::{Config, Engine, Error, PlanRequest};
///
/// let engine = Engine::new(Config::default())?;
/// let judge = engine.judge(engine.machine("MI300X")?)?;
/// match judge.plan(&PlanRequest::new("groups", [200, 200])) {
///     Err(Error::Refusal(refusal)) => assert_eq!(refusal.nearest.unwrap(), "--groups 200,104"),
///     other => panic!("304 CUs cannot hold these groups, but we got {other:?}"),
/// }
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, thiserror::Error, JsonSchema)]
#[schemars(with = "ErrorJson", description = "Why a request got no answer.")]
#[non_exhaustive]
pub enum Error {
    /// The caller's input is wrong.
    #[error(transparent)]
    Mistake(#[from] Mistake),
    /// A policy broke.
    #[error(transparent)]
    Failure(#[from] Failure),
    /// The answer depends on a fact that is unknown, or on a driver that is broken.
    #[error("undecided: {0}")]
    Undecided(String),
    /// The request is valid, and the plan cannot be made.
    #[error(transparent)]
    Refusal(Refusal),
}

impl Error {
    /// Places a mistake, as [`Mistake::at`] does. Other errors have no place.
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        match self {
            Self::Mistake(mistake) => mistake.at(place).into(),
            other => other,
        }
    }

    /// Adds to the end of its message.
    pub(crate) fn with_remark(mut self, remark: &str) -> Self {
        let message = match &mut self {
            Self::Mistake(Mistake(details)) => &mut details.message,
            Self::Failure(failure) => &mut failure.cause,
            Self::Undecided(reason) | Self::Refusal(Refusal { reason, .. }) => reason,
        };
        // It goes in brackets, since the message may end with a question mark.
        *message = format!("{message} ({remark})");
        self
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[schemars(inline)]
enum ErrorJson {
    /// The request, the machine or the configuration is mistyped.
    Invalid { reason: String },
    /// A policy broke.
    Failed { reason: String },
    /// A fact is unknown, or a driver is broken.
    Undecided { reason: String },
    /// The plan cannot be made.
    Refused { reason: String, class: String, nearest: Option<String> },
}

/// As `kind` and `reason`, and for a refusal its `class` and `nearest` too.
impl Serialize for Error {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = match self.clone() {
            Self::Mistake(mistake) => ErrorJson::Invalid { reason: mistake.to_string() },
            Self::Failure(failure) => ErrorJson::Failed { reason: failure.to_string() },
            Self::Undecided(reason) => ErrorJson::Undecided { reason },
            Self::Refusal(Refusal { class, reason, nearest }) => {
                ErrorJson::Refused { reason, class, nearest }
            }
        };
        json.serialize(serializer)
    }
}

/// Why a plan cannot be made. Its texts are safe to print.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize)]
#[error("{class}: {reason}")]
#[non_exhaustive]
pub struct Refusal {
    /// `invalid-value`, `invalid-resource-type` or `invalid-resource-configuration`.
    #[serde(rename = "error")]
    pub class: String,
    /// Which group fails, and why.
    pub reason: String,
    /// The nearest request that would work, as command-line options.
    pub nearest: Option<String>,
}

impl Refusal {
    /// The error for a device that cannot be divided at all.
    pub(crate) fn of_resource(reason: String) -> Error {
        Error::Refusal(Self { class: "invalid-resource-type".into(), reason, nearest: None })
    }
}

/// Bad input: a requirement, a snapshot, a configuration or an option.
///
/// ```
/// use hwpolicy::{Config, Engine};
///
/// let engine = Engine::new(Config::default())?;
/// let judge = engine.judge(engine.machine("H100")?)?;
/// let mistake = judge.eval("cuda and memroy >= 40GB").unwrap_err();
/// assert_eq!(mistake.column(), Some(10));
/// assert!(mistake.message().contains("did you mean `memory`?"));
/// # Ok::<(), hwpolicy::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Mistake(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
    place: Option<String>,
    excerpt: Option<Excerpt>,
}

/// The line that holds a mistake.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Excerpt {
    line: String,
    /// The mistake's bytes in `line`.
    span: Range<usize>,
}

impl Mistake {
    /// A mistake with no place yet.
    pub fn new(message: impl AsRef<str>) -> Self {
        let message = printable(message.as_ref()).into_owned();
        Self(Box::new(Details { message, place: None, excerpt: None }))
    }

    /// Names the file, line or option that held the mistake, unless that is known already.
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        if self.0.place.is_none() {
            self.0.place = Some(printable(&place.to_string()).into_owned());
        }
        self
    }

    /// Keeps the line of `text` in which `span` starts. A span that does not fit is dropped.
    pub(crate) fn pointing(mut self, text: &str, span: Range<usize>) -> Self {
        if text.get(span.clone()).is_none() {
            return self;
        }
        let (before, from_span) = text.split_at(span.start);
        let line_before = before.rsplit('\n').next().unwrap_or_default();
        let line_from_span = from_span.lines().next().unwrap_or_default();
        let start = line_before.len();
        let end = start + span.len().min(line_from_span.len());
        let line = format!("{line_before}{line_from_span}");
        self.0.excerpt = Some(Excerpt { line, span: start..end });
        self
    }

    /// Starts its message with these words.
    pub(crate) fn after(mut self, words: &str) -> Self {
        self.0.message.insert_str(0, &printable(words));
        self
    }

    /// Drops the excerpt, any suggestion, and all that the message quotes.
    pub(crate) fn without_quotations(mut self) -> Self {
        const QUOTES: [char; 2] = ['`', '"'];
        let message = &mut self.0.message;
        if let Some(hint) = message.rfind("; did you mean ") {
            message.truncate(hint);
        }
        if let (Some(first), Some(last)) = (message.find(QUOTES), message.rfind(QUOTES)) {
            message.replace_range(first..=last, "`…`");
            message
                .push_str(" (an extended file is not quoted; name it with --config to see more)");
        }
        self.0.excerpt = None;
        self
    }

    /// Points into a file, and names the line.
    pub(crate) fn in_file(self, file: impl fmt::Display, text: &str, span: Range<usize>) -> Self {
        let line = line_of(text, span.start);
        self.pointing(text, span).at(format!("{file}:{line}"))
    }

    /// The cause and the way out, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The file and line, or the option.
    pub fn place(&self) -> Option<&str> {
        self.0.place.as_deref()
    }

    /// The line that holds the mistake, and the mistake's bytes in it.
    pub fn excerpt(&self) -> Option<(&str, Range<usize>)> {
        let Excerpt { line, span } = self.0.excerpt.as_ref()?;
        Some((line, span.clone()))
    }

    /// The mistake's column in its line, in characters from 1.
    pub fn column(&self) -> Option<usize> {
        let (line, span) = self.excerpt()?;
        Some(line.get(..span.start)?.chars().count() + 1)
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.place(), self.column()) {
            (Some(place), _) => write!(out, "{place}: {}", self.message()),
            (None, Some(column)) => write!(out, "column {column}: {}", self.message()),
            (None, None) => out.write_str(self.message()),
        }
    }
}

/// A policy that trapped, passed a limit or gave an answer that cannot be true.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("policy `{policy}` failed: {cause}")]
pub struct Failure {
    policy: String,
    cause: String,
    exhausted: Option<Exhausted>,
    /// Whether the policy caught its own error and returned, so that its instance is still sound.
    was_caught: bool,
}

/// What a policy that failed had used up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exhausted {
    Fuel,
    Memory,
}

impl Failure {
    pub(crate) fn new(policy: &str, cause: impl AsRef<str>) -> Self {
        let cause = shortened(cause.as_ref(), 1000);
        Self { policy: policy.into(), cause, exhausted: None, was_caught: false }
    }

    pub(crate) fn for_lack_of(self, exhausted: Exhausted) -> Self {
        Self { exhausted: Some(exhausted), ..self }
    }

    pub(crate) fn caught(self) -> Self {
        Self { was_caught: true, ..self }
    }

    pub(crate) fn was_caught(&self) -> bool {
        self.was_caught
    }

    pub(crate) fn exhausted(&self) -> Option<Exhausted> {
        self.exhausted
    }

    /// The policy's name.
    pub fn policy(&self) -> &str {
        &self.policy
    }

    /// Whether it ran out of fuel, and so would probably be slow to fail again. Fetching facts and
    /// logging have a fuel of their own, which counts too.
    pub fn is_out_of_fuel(&self) -> bool {
        self.exhausted == Some(Exhausted::Fuel)
    }

    /// What it did.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}
