//! The standard policy that reads requirements and gives verdicts.
//!
//! docs/requirements.md has the rules. A requirement passes through these modules:
//!
//! 1. `syntax` parses it into a tree, and looks its words up in `defines` and `lexicon`.
//! 2. `view` sorts the devices that the test can use into groups of alike ones.
//! 3. `evaluate` judges the tree against each group, in the three-valued logic of `truth`.
//! 4. `report` puts the result into words.
//!
//! This code runs once for every test, in a sandbox that charges fuel for each branch. Where it
//! avoids the obvious library call, a comment says what that call would cost.

mod companions;
mod defines;
mod evaluate;
mod hardware;
mod lexicon;
mod links;
mod report;
mod syntax;
mod truth;
mod view;
mod work;

use std::cell::OnceCell;

use hwpolicy_sdk::{
    Answer, Decide, Machine, Options, Outcome, Policy, Problem, Settings, Test, Verdict,
};

use defines::Defines;
use evaluate::{Conclusion, Evaluation};
use hardware::Hardware;
use lexicon::Lexicon;
use syntax::Scope;
use truth::Truth;
use view::View;

/// The `require` policy.
pub struct Require {
    defines: Defines,
    /// There is no machine yet during `configure`, so the first test fills this in.
    prepared: OnceCell<Result<Prepared, Problem>>,
}

/// The work that every requirement on this machine shares.
struct Prepared {
    hardware: Hardware,
    lexicon: Lexicon,
    /// The machine as a test sees it when it may use every visible device.
    full_views: Vec<View>,
    /// The machine as such a test sees it if it is a leading one.
    leading_views: OnceCell<Vec<View>>,
    /// Why the machine is not what `--expect` says, if it is not.
    unmet_expectation: Option<String>,
}

impl Policy for Require {
    fn configure(settings: &Settings) -> Result<Self, Problem> {
        Ok(Self { defines: Defines::read(settings)?, prepared: OnceCell::new() })
    }
}

impl Decide for Require {
    fn decide(
        &self,
        machine: &Machine,
        test: &Test,
        _: Option<&Answer>,
        options: &Options,
    ) -> Option<Answer> {
        match self.prepared.get_or_init(|| self.prepare(machine)) {
            Ok(prepared) => Some(self.judge(machine, prepared, test, options.explain())),
            Err(problem) => Some(Err(problem.clone())),
        }
    }
}

impl Require {
    fn prepare(&self, machine: &Machine) -> Result<Prepared, Problem> {
        let hardware = Hardware::read(machine);
        let lexicon = Lexicon::new(machine, &hardware)?;
        self.defines.check(machine, &lexicon)?;
        let mut prepared = Prepared {
            full_views: View::all(machine, &hardware, &Test::new("")),
            leading_views: OnceCell::new(),
            unmet_expectation: None,
            hardware,
            lexicon,
        };
        prepared.unmet_expectation = self.check_expectation(machine, &prepared)?;
        Ok(prepared)
    }

    /// The reason for every verdict, if the machine does not meet `--expect`.
    fn check_expectation(
        &self,
        machine: &Machine,
        prepared: &Prepared,
    ) -> Result<Option<String>, Problem> {
        let Some(expected) = machine.expectation() else { return Ok(None) };
        match self.judge(machine, prepared, &Test::new(expected), false) {
            Ok(verdict) if verdict.outcome == Outcome::Run => Ok(None),
            Ok(verdict) => {
                Ok(Some(format!("this machine is not what --expect says: it {}", verdict.reason)))
            }
            Err(mut problem) => {
                problem.message.insert_str(0, "in --expect: ");
                Err(problem.in_text(expected))
            }
        }
    }

    fn judge(&self, machine: &Machine, prepared: &Prepared, test: &Test, explain: bool) -> Answer {
        // A mistake is reported on every machine, so parsing comes before all else.
        let scope = Scope { machine, lexicon: &prepared.lexicon, defines: &self.defines };
        let requirement = syntax::parse(&test.needs, &scope)?;
        if let Some(reason) = &prepared.unmet_expectation {
            return Ok(Verdict::undecided(reason));
        }

        let hardware = &prepared.hardware;
        let narrowed_views;
        let views = if test.among().is_some() || !test.withheld().is_empty() || test.is_leased() {
            narrowed_views = View::all(machine, hardware, test);
            &narrowed_views
        } else if test.is_leading() {
            prepared.leading_views.get_or_init(|| View::all(machine, hardware, test))
        } else {
            &prepared.full_views
        };
        let Some((view, other_views)) = views.split_first() else {
            return Ok(Verdict::undecided("no runtime's list of devices could be worked out"));
        };

        let evaluation = Evaluation::new(&requirement, view, hardware);
        let mut verdict = verdict_of(&evaluation)?;
        for other_view in other_views {
            let other = verdict_of(&Evaluation::new(&requirement, other_view, hardware))?;
            if other.outcome != verdict.outcome {
                let unmet = if verdict.outcome == Outcome::Run { other } else { verdict };
                verdict = Verdict::undecided(
                    unmet.reason + "; that depends on NVIDIA's driver, whose version is unknown",
                );
            }
        }
        if verdict.outcome == Outcome::Skip && test.is_measured() {
            verdict.more = report::measures(&evaluation);
        }
        if verdict.outcome == Outcome::Skip
            && let Some(warning) = report::slip(&requirement)
        {
            // In the reason, it reaches every test runner's report.
            verdict.reason.extend(["; warning: ", &warning]);
            verdict.more.push(("warning".into(), warning.into()));
        }
        if explain {
            verdict.findings = report::findings(&evaluation);
        }
        Ok(verdict)
    }
}

fn verdict_of(evaluation: &Evaluation<'_>) -> Answer {
    work::check(evaluation)?;
    Ok(match evaluation.conclude() {
        Conclusion::Met { group, devices } => {
            let reason = report::met(group, devices.len());
            Verdict::run(devices, reason)
        }
        Conclusion::Unmet => Verdict::skip(report::unmet(evaluation, Truth::False)),
        Conclusion::Unknown => Verdict::undecided(report::unmet(evaluation, Truth::Unknown)),
    })
}

hwpolicy_sdk::export!(Require: decide);
