//! A test's marks.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Ailment, Judge, Verdict};
use crate::engine::policy::Policy;
use crate::error::{Error, Failure};
use crate::sandbox::Role;
use crate::sandbox::answers::{Decision, Marks, More, Outcome};
use crate::sandbox::requests::{MarkRequest, Test};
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

impl Marking {
    /// A test that runs has no reason.
    fn set_fate(&mut self, outcome: Outcome, reason: String) {
        self.outcome = outcome;
        self.reason = if outcome == Outcome::Run { None } else { Some(reason) };
    }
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
    /// The marks that the last policy to answer gives. Broken devices, and every plugin's refusals
    /// and vetoes, count for the outcome as they do for a verdict.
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
    /// [`Error::Failure`] if it breaks or no policy answers. Any other policy that breaks, or calls
    /// the test mistyped, leaves the outcome undecided.
    pub fn marks(&self, request: &MarkRequest) -> Result<Marking, Error> {
        let (mut marking, policy) = self.ask_for_marks(request)?;
        let mut test = request.test.clone();
        test.needs = match marking.more.get("needs").as_text() {
            Some(needs) => needs.into(),
            None => format!("total >= {}", request.most_cards()),
        };
        self.check_test(&test)?;
        match self.fate(&test, &marking, policy) {
            Ok(verdict) => marking.set_fate(verdict.outcome, verdict.reason),
            // The marks hold whatever a plugin makes of the test, which may have no labels yet.
            Err(error) => marking.set_fate(Outcome::Undecided, error.to_string()),
        }
        if let Some(reason) = self.unmet_expectation()? {
            marking.set_fate(Outcome::Undecided, reason);
        }
        if self.is_logged {
            self.log_marking(request, &test, &marking);
        }
        Ok(marking)
    }

    fn ask_for_marks(&self, request: &MarkRequest) -> Result<(Marking, &Policy), Error> {
        self.world()?;
        for policy in self.engine.by_precedence(Role::Mark) {
            let reply = self.call(policy, |instance, world| instance.mark(world, request))?;
            let Some(reply) = reply else { continue };
            let answer = reply.map_err(|problem| self.engine.mistake(policy, &problem, ""))?;
            return Ok((marking(answer).map_err(|cause| policy.failure(cause))?, policy));
        }
        Err(Failure::new("marks", "it is switched off, and no other policy gave marks").into())
    }

    /// What becomes of a marked test once every plugin has had its say.
    fn fate(&self, test: &Test, marking: &Marking, policy: &Policy) -> Result<Verdict, Error> {
        let test = self.with_refusals(test)?;
        let offered = self.offered_to(&test);
        let runs = marking.outcome == Outcome::Run;
        // Marks may let a test run on any machine, with whatever devices it finds there. That will
        // not do where one is withheld, so then its requirement must be met.
        if runs && offered != self.visible() {
            return Ok(self.eval_unlogged(test)?);
        }
        let decision = Decision {
            outcome: marking.outcome,
            reason: marking.reason.clone().unwrap_or_default(),
            devices: if runs { self.working(&offered)? } else { Vec::new() },
            observations: Vec::new(),
            more: More::default(),
        };
        let verdict = self.review(self.world()?, test.clone(), decision, policy)?;
        match self.first_breakage(&offered) {
            Some(ailment) if verdict.outcome == Outcome::Run => self.fate_beside(&ailment, test),
            _ => Ok(verdict),
        }
    }

    /// The fate of a test that would run if no device were broken. It still does if the working ones
    /// meet its requirement, and it never skips.
    fn fate_beside(&self, ailment: &Ailment, test: Test) -> Result<Verdict, Error> {
        let mut verdict = self.eval_unlogged(test)?;
        if verdict.outcome == Outcome::Skip {
            verdict.outcome = Outcome::Undecided;
            verdict.reason = format!("its marks let it run on any device, and {ailment}");
        }
        Ok(verdict)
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
    let more = answer.more.without(&["marks", "skip", "reason", "verdict"]);
    let mut marking = Marking { marks, outcome: answer.outcome, reason: None, more };
    marking.set_fate(answer.outcome, shortened(&answer.reason, 4096));
    Ok(marking)
}
