//! The standard policy that reads requirements and gives verdicts. docs/requirements.md has the rules.

mod clique;
mod defines;
mod evaluate;
mod lexicon;
mod report;
mod scene;
mod syntax;
mod truth;

use std::cell::OnceCell;

use hwpolicy_sdk::{
    Answer, Decide, Machine, Options, Outcome, Policy, Problem, Settings, Test, Verdict,
};

use defines::Defines;
use lexicon::Lexicon;
use scene::{Hardware, Scene};
use truth::Truth;

/// The `require` policy.
pub struct Require {
    defines: Defines,
    prepared: OnceCell<Result<Prepared, Problem>>,
}

/// What every requirement on this machine shares.
struct Prepared {
    hardware: Hardware,
    lexicon: Lexicon,
    /// The machine as a test with no context sees it.
    whole: Scene,
    /// The same for a leading test.
    leading: OnceCell<Scene>,
    /// Why the machine is not what `--expect` says.
    unexpected: Option<String>,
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
        Some(match self.prepared.get_or_init(|| self.prepare(machine)) {
            Ok(prepared) => self.judge(machine, prepared, test, options.explain()),
            Err(problem) => Err(problem.clone()),
        })
    }
}

impl Require {
    fn prepare(&self, machine: &Machine) -> Result<Prepared, Problem> {
        let hardware = Hardware::read(machine);
        let lexicon = Lexicon::new(machine, &hardware)?;
        self.defines.check(machine, &lexicon)?;
        let whole = Scene::new(machine, &hardware, &Test::new(""));
        let mut prepared =
            Prepared { hardware, lexicon, whole, leading: OnceCell::new(), unexpected: None };
        if let Some(expected) = machine.expectation() {
            let verdict = self.judge(machine, &prepared, &Test::new(expected), false).map_err(
                |mut problem| {
                    problem.message.insert_str(0, "in --expect: ");
                    problem.in_text(expected)
                },
            )?;
            prepared.unexpected = (verdict.outcome != Outcome::Run)
                .then(|| format!("this machine is not what --expect says: it {}", verdict.reason));
        }
        Ok(prepared)
    }

    fn judge(&self, machine: &Machine, prepared: &Prepared, test: &Test, explain: bool) -> Answer {
        let names = syntax::Names { machine, lexicon: &prepared.lexicon, defines: &self.defines };
        let tree = syntax::parse(&test.needs, &names)?;
        if let Some(reason) = &prepared.unexpected {
            return Ok(Verdict::undecided(reason));
        }
        let is_narrowed = test.among().is_some() || !test.withheld().is_empty();
        let own = || Scene::new(machine, &prepared.hardware, test);
        let narrowed = is_narrowed.then(own);
        let scene = match &narrowed {
            Some(scene) => scene,
            None if test.is_leading() => prepared.leading.get_or_init(own),
            None => &prepared.whole,
        };
        let trial = evaluate::Trial::new(&tree, scene, &prepared.hardware);
        let mut verdict = match trial.best() {
            Ok((group, devices)) => {
                let reason = report::met(group, devices.len());
                Verdict::run(devices, reason)
            }
            Err(Truth::False) => Verdict::skip(report::unmet(&trial, Truth::False)),
            Err(_) => Verdict::undecided(report::unmet(&trial, Truth::Unknown)),
        };
        if verdict.outcome == Outcome::Skip && test.is_measured() {
            verdict.more = report::measures(&trial);
        }
        if explain {
            verdict.findings = report::findings(&trial);
        }
        Ok(verdict)
    }
}

hwpolicy_sdk::export!(Require: decide);
