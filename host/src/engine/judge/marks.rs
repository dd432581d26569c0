//! A test's marks.

use schemars::JsonSchema;
use serde::Serialize;

use super::Judge;
use crate::error::{Error, Failure, Mistake};
use crate::sandbox::Role;
use crate::sandbox::answers::{Marks, Outcome};
use crate::sandbox::requests::MarkRequest;
use crate::text::shortened;
use crate::value::Fields;

/// One mark, such as `distributed_cuda(num_cards=2)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Mark {
    /// Safe to print.
    pub name: String,
    /// Its keyword arguments.
    #[serde(skip_serializing_if = "Fields::is_empty")]
    pub kwargs: Fields,
}

/// A test's marks, which are the same on every machine, and its fate on this one.
#[derive(Clone, Debug, PartialEq, Eq, JsonSchema)]
#[non_exhaustive]
#[schemars(with = "MarkingJson<'static>")]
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

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct MarkingJson<'a> {
    marks: &'a [Mark],
    /// Whether the verdict is skip.
    skip: bool,
    /// Why it does not run.
    reason: Option<&'a str>,
    verdict: Outcome,
    #[serde(flatten)]
    more: &'a Fields,
}

impl Serialize for Marking {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = MarkingJson {
            marks: &self.marks,
            skip: self.outcome == Outcome::Skip,
            reason: self.reason.as_deref(),
            verdict: self.outcome,
            more: &self.more,
        };
        json.serialize(serializer)
    }
}

impl Judge {
    /// The marks that the last policy to answer gives.
    ///
    /// ```
    /// use hwpolicy::{Config, Engine, MarkRequest, Outcome};
    ///
    /// let engine = Engine::new(Config::default())?;
    /// let judge = engine.judge(engine.machine("H100")?)?;
    /// let marking = judge.marks(&MarkRequest::new([("cuda", "H100")]).cards(2))?;
    /// assert!(marking.marks.iter().any(|mark| mark.name == "H100"));
    /// assert_eq!(marking.outcome, Outcome::Skip);
    /// # Ok::<(), hwpolicy::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Mistake`] for a platform, resource or count that the policy refuses, and
    /// [`Error::Failure`] if it breaks or no policy answers.
    pub fn marks(&self, request: &MarkRequest) -> Result<Marking, Error> {
        let world = self.world()?;
        for policy in self.engine.with_role(Role::Mark).rev() {
            let reply = self.instances().call(policy, |instance| instance.mark(world, request))?;
            let Some(reply) = reply else { continue };
            let answer = reply.map_err(|problem| self.mistake(policy, &problem, ""))?;
            let mut marking = marking(answer).map_err(|cause| policy.failure(cause))?;
            if let Some(reason) = self.unmet_expectation()? {
                marking.outcome = Outcome::Undecided;
                marking.reason = Some(reason);
            }
            return Ok(marking);
        }
        Err(Failure::new("marks", "it is switched off, and no other policy gave marks").into())
    }

    /// Why the machine is not as [`Config::expect`](crate::Config::expect) says, if it is not.
    fn unmet_expectation(&self) -> Result<Option<String>, Mistake> {
        let Some(expectation) = &self.engine.config().expect else {
            return Ok(None);
        };
        // On a machine that does not meet the expectation every verdict is undecided, this one too.
        let verdict = self.eval(expectation.as_str())?;
        Ok(if verdict.outcome == Outcome::Undecided { Some(verdict.reason) } else { None })
    }
}

/// The error is what the policy did wrong.
fn marking(answer: Marks) -> Result<Marking, String> {
    let mut marks = Vec::new();
    for (name, kwargs) in answer.marks {
        let is_word = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        if !is_word {
            return Err(format!("it gave the mark `{name:.100}`, which is not a word"));
        }
        marks.push(Mark { name, kwargs });
    }
    let reason = match answer.outcome {
        Outcome::Run => None,
        _ => Some(shortened(&answer.reason, 4096)),
    };
    let more = answer.more.without(&["marks", "skip", "reason", "verdict"]);
    Ok(Marking { marks, outcome: answer.outcome, reason, more })
}
