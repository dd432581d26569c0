//! A test's marks.

use serde::Serialize;
use serde::ser::SerializeMap;

use super::{Judge, Outcome};
use crate::sandbox::{Role, wit};
use crate::{Error, Failure, Fields, Mistake, printable};

/// The hardware that a test is written for.
#[derive(Clone, Debug)]
pub struct MarkRequest(wit::mark::MarkRequest);

impl MarkRequest {
    /// Each platform with its resource, as `("cuda", "H100")`. Their order is that of the marks.
    pub fn new(
        resources: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let resources =
            resources.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        Self(wit::mark::MarkRequest { resources, cards: Vec::new(), more: Vec::new() })
    }

    /// Sets every platform's card count. Default: 1.
    pub fn cards(mut self, count: i64) -> Self {
        self.0.cards =
            self.0.resources.iter().map(|(platform, _)| (platform.clone(), count)).collect();
        self
    }

    /// Sets one platform's card count.
    pub fn cards_on(mut self, platform: impl Into<String>, count: i64) -> Self {
        self.0.cards.push((platform.into(), count));
        self
    }
}

/// One mark, such as `distributed_cuda(num_cards=2)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Mark {
    /// Safe to print.
    pub name: String,
    /// Its keyword arguments.
    #[serde(skip_serializing_if = "Fields::is_empty")]
    pub kwargs: Fields,
}

/// A test's marks, which are the same on every machine, and its fate on this one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Marking {
    /// In order. They may repeat.
    pub marks: Vec<Mark>,
    /// Run, skip or undecided.
    pub outcome: Outcome,
    /// Why it does not run. Safe to print.
    pub reason: Option<String>,
    /// The policy's further fields, such as `needs`.
    pub more: Fields,
}

impl Serialize for Marking {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("marks", &self.marks)?;
        map.serialize_entry("skip", &(self.outcome == Outcome::Skip))?;
        map.serialize_entry("reason", &self.reason)?;
        map.serialize_entry("verdict", &self.outcome)?;
        self.more.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}

impl Judge {
    /// The marks that the last policy to answer gives.
    pub fn marks(&self, request: &MarkRequest) -> Result<Marking, Error> {
        let world = self.world()?;
        for (at, policy) in self.engine.with_role(Role::Mark).rev() {
            let mut answers = self.instances().with(&self.engine, (at, policy), |instance| {
                instance.call_each(Some(world), 1, |exports, store| {
                    exports.mark()?.call_mark(store, std::slice::from_ref(&request.0))
                })
            })?;
            let Some(answer) = answers.pop().flatten() else { continue };
            let answer = answer.map_err(|problem| self.mistake(policy, problem, ""))?;
            let mut marking = marking(answer).map_err(|cause| policy.failure(cause))?;
            if let Some(reason) = self.unexpected()? {
                (marking.outcome, marking.reason) = (Outcome::Undecided, Some(reason));
            }
            return Ok(marking);
        }
        Err(Failure::new("marks", "it is switched off, and no other policy gave marks").into())
    }

    /// Why the deciding policies find that the machine is not as expected.
    fn unexpected(&self) -> Result<Option<String>, Mistake> {
        let verdict =
            self.engine.0.config.expect.as_deref().map(|needs| self.eval(needs)).transpose()?;
        Ok(verdict
            .filter(|verdict| verdict.outcome == Outcome::Undecided)
            .map(|verdict| verdict.reason))
    }
}

fn marking(answer: wit::mark::Marking) -> Result<Marking, String> {
    let mark = |mark: wit::mark::TestMark| {
        let is_word = mark.name.starts_with(char::is_alphanumeric)
            && mark.name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        match is_word {
            true => Ok(Mark { name: mark.name, kwargs: Fields::from_wit(mark.kwargs, &[]) }),
            false => Err(format!("it gave the mark `{:.100}`, which is not a word", mark.name)),
        }
    };
    let outcome = Outcome::from_wit(answer.outcome);
    Ok(Marking {
        marks: answer.marks.into_iter().map(mark).collect::<Result<_, _>>()?,
        outcome,
        reason: (outcome != Outcome::Run)
            .then(|| printable(&format!("{:.4096}", answer.reason)).into_owned()),
        more: Fields::from_wit(answer.more, &["marks", "skip", "reason", "verdict"]),
    })
}
