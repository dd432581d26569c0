//! What pytest would do with a listed test on one runner.

use super::list::ListedTest;
use crate::engine::judge::batch::Batch;
use crate::engine::judge::{Judge, Verdict};
use crate::error::Error;
use crate::machine::Platform;
use crate::sandbox::answers::Outcome;
use crate::sandbox::requests::Test;

/// One test's fate, without its reason. A million tests' reasons would not fit in memory.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub outcome: Outcome,
    pub fit: Fit,
    /// Of the devices that it would use.
    pub platform: Option<Platform>,
    /// For a skip, how much is missing. It is the largest value if the policy did not say.
    pub distance: u16,
}

/// Whether a plan may put the test on the runner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    No,
    /// It has a gate that we could not see. That is no reason to leave it out of a plan.
    Perhaps,
    Yes,
}

pub(super) struct Fate {
    pub cell: Cell,
    pub reason: String,
    /// About a condition that this runner just misses.
    pub near_miss: Option<String>,
    /// About a requirement that no runner could meet.
    pub warning: Option<String>,
}

impl Cell {
    pub fn new(outcome: Outcome) -> Self {
        let fit = if outcome == Outcome::Run { Fit::Yes } else { Fit::No };
        Self { outcome, fit, platform: None, distance: u16::MAX }
    }
}

impl Fate {
    fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { cell: Cell::new(outcome), reason: reason.into(), near_miss: None, warning: None }
    }
}

/// Puts tests to one runner's policies.
#[derive(Clone, Copy)]
pub(super) struct Questions<'j> {
    pub judge: &'j Judge,
    /// Whether a plugin may judge by ids and labels.
    pub reads_context: bool,
}

impl Questions<'_> {
    /// One for each test.
    pub fn fates(self, tests: &[&ListedTest]) -> impl Iterator<Item = Result<Fate, Error>> {
        let gated = tests.iter().filter(|test| test.has_requirement());
        let questions = gated.map(move |test| self.question(test, &test.needs));
        let mut answers = Batch::new(self.judge, questions, false);
        tests.iter().map(move |test| {
            let answer = if test.has_requirement() { answers.next() } else { None };
            let fate = match answer {
                Some(answer) => self.of_verdict(answer?.unless_failed()?),
                None => Fate::new(Outcome::Run, "it has no requirement"),
            };
            self.with_other_gates(test, fate)
        })
    }

    /// Keeps a plan from putting the test on a runner that it is not written for.
    pub fn apply_route(self, test: &ListedTest, cell: &mut Cell) -> Result<(), Error> {
        if let Some(route) = &test.route
            && cell.fit != Fit::No
        {
            let verdict = self.judge.eval(self.question(test, route))?.unless_failed()?;
            if verdict.outcome != Outcome::Run {
                cell.fit = Fit::No;
            }
            cell.platform = self.platform_of(&verdict.devices).or(cell.platform);
        }
        Ok(())
    }

    pub fn platform_of(self, devices: &[u32]) -> Option<Platform> {
        Some(self.judge.machine().devices.get(*devices.first()? as usize)?.platform)
    }

    fn with_other_gates(self, test: &ListedTest, mut fate: Fate) -> Result<Fate, Error> {
        for marks in &test.marks {
            let marking =
                self.judge.marks(&marks.request(self.question(test, Test::ANY_DEVICE)))?;
            if let Some(reason) = marking.reason {
                fate = Fate::new(marking.outcome, reason);
            }
        }
        if let Some(reason) = &test.skip {
            fate = Fate::new(Outcome::Skip, &**reason);
        }
        if let Some(gate) = &test.unseen
            && fate.cell.outcome == Outcome::Run
        {
            fate.cell = Cell { outcome: Outcome::Undecided, fit: Fit::Perhaps, ..fate.cell };
            fate.reason = format!("{gate}; only `hwpolicy audit` can tell what a runner would do");
        }
        self.apply_route(test, &mut fate.cell)?;
        Ok(fate)
    }

    fn of_verdict(self, verdict: Verdict) -> Fate {
        let mut fate = Fate::new(verdict.outcome, verdict.reason);
        fate.cell.platform = self.platform_of(&verdict.devices);
        if let Some(distance) = verdict.more.get("distance").as_integer() {
            fate.cell.distance = u16::try_from(distance).unwrap_or(u16::MAX);
        }
        fate.near_miss = verdict.more.get("near_miss").as_text().map(String::from);
        fate.warning = verdict.more.get("warning").as_text().map(String::from);
        fate
    }

    fn question(self, listed: &ListedTest, needs: &str) -> Test {
        let mut test = Test::new(needs).measured();
        if listed.leading {
            test = test.leading();
        }
        if self.reads_context {
            test = test.id(&listed.id);
            for label in &listed.labels {
                test = test.label(label);
            }
        }
        test
    }
}
