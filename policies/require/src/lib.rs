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
    full_view: View,
    /// The machine as such a test sees it if it is a leading one.
    leading_view: OnceCell<View>,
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
            full_view: View::new(machine, &hardware, &Test::new("")),
            leading_view: OnceCell::new(),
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
        let narrowed_view;
        let view = if test.among().is_some() || !test.withheld().is_empty() {
            narrowed_view = View::new(machine, hardware, test);
            &narrowed_view
        } else if test.is_leading() {
            prepared.leading_view.get_or_init(|| View::new(machine, hardware, test))
        } else {
            &prepared.full_view
        };

        let evaluation = Evaluation::new(&requirement, view, hardware);
        work::check(&evaluation)?;
        let mut verdict = match evaluation.conclude() {
            Conclusion::Met { group, devices } => {
                let reason = report::met(group, devices.len());
                Verdict::run(devices, reason)
            }
            Conclusion::Unmet => Verdict::skip(report::unmet(&evaluation, Truth::False)),
            Conclusion::Unknown => Verdict::undecided(report::unmet(&evaluation, Truth::Unknown)),
        };
        if verdict.outcome == Outcome::Skip && test.is_measured() {
            verdict.more = report::measures(&evaluation);
        }
        if explain {
            verdict.findings = report::findings(&evaluation);
        }
        Ok(verdict)
    }
}

hwpolicy_sdk::export!(Require: decide);
