//! A request gets one answer, whichever surface it is put to and whatever shares its batch.

mod ask;
mod generate;

use std::collections::BTreeSet;

use fastrand::Rng;
use hwpolicy::{Config, Engine, Machine};
use itertools::Itertools;

use crate::support::Scratch;
use ask::Answer;
use generate::{Request, batches};

/// More than one chunk of the engine's.
const REQUESTS: usize = 300;

/// One machine and its requests, each with the answer that it gets alone.
struct Round {
    seed: u64,
    project: Scratch,
    engine: Engine,
    machine: Machine,
    requests: Vec<Request>,
    expected: Vec<Answer>,
}

#[test]
#[ignore = "needs the Wasm target, the C library and the wheel, which scripts/test builds"]
fn every_surface_gives_each_request_the_answer_that_it_gets_alone() {
    let mut seen = Vec::new();
    for (seed, device_count) in [(1, 0), (2, 2), (3, 9), (4, 41), (5, 72)] {
        let rng = &mut Rng::with_seed(seed);
        let round = Round::new(seed, rng, device_count);
        round.check_library(rng);
        round.check_serve_and_c(rng);
        round.check_command_line(rng);
        round.check_pytest(rng);
        seen.extend(round.expected);
    }
    // The requests reached every kind of answer.
    let verdicts: BTreeSet<_> = seen.iter().map(|answer| answer.verdict.as_str()).collect();
    assert_eq!(verdicts, ["invalid", "run", "skip", "undecided"].into());
    for cause in [
        "quarantine:",
        "rogue: reserved",
        "is broken",
        "vetoed",
        "panicked",
        "fuel",
        "of memory",
        "device 99",
        "no device",
    ] {
        assert!(seen.iter().any(|answer| answer.reason.contains(cause)), "no reason has `{cause}`");
    }
}

impl Round {
    fn new(seed: u64, rng: &mut Rng, device_count: u32) -> Self {
        let project = generate::project(rng, device_count);
        let requests = generate::requests(rng, REQUESTS, device_count);
        let config = Config::load(&project.path("hwpolicy.toml")).unwrap();
        let engine = Engine::new(config.cache(None)).unwrap();
        let machine = Machine::load(&project.path("machine.json")).unwrap();
        // Each has a judge of its own, whose policies have seen no other request.
        let mut expected = Vec::new();
        for request in &requests {
            expected.push(engine.judge(machine.clone()).unwrap().eval(request.test()).into());
        }
        Self { seed, project, engine, machine, requests, expected }
    }

    fn check_library(&self, rng: &mut Rng) {
        let judge = self.engine.judge(self.machine.clone()).unwrap();
        for cut in self.cuts(rng) {
            let answers =
                cut.iter().flat_map(|batch| judge.eval_all(batch.iter().map(Request::test)));
            self.compare("the library", 0..REQUESTS, answers.map(Answer::from).collect());
        }
    }

    fn check_serve_and_c(&self, rng: &mut Rng) {
        ask::build_c_program(&self.project);
        for program in ["hwpolicy serve", "./requests"] {
            for cut in self.cuts(rng) {
                self.compare(program, 0..REQUESTS, ask::json_lines(&self.project, program, &cut));
            }
        }
        let bare = self.positions(|request| {
            request.context.labels.is_empty() && request.context.among.is_none()
        });
        self.check("hwpolicy_eval", &bare, ask::c_function);
    }

    fn check_command_line(&self, rng: &mut Rng) {
        let mut contexts = Vec::new();
        for request in &self.requests {
            if !contexts.contains(&&request.context) {
                contexts.push(&request.context);
            }
        }
        for context in contexts {
            let positions = self.positions(|request| request.context == *context);
            self.check("eval --batch", &positions, ask::command_line);
        }
        for position in rng.choose_multiple(0..REQUESTS, 10) {
            self.check("eval", &[position], ask::command_line);
        }
    }

    fn check_pytest(&self, rng: &mut Rng) {
        let positions = self.positions(|request| request.context.among.is_none());
        self.check("pytest", &positions, ask::pytest);
        self.check("pytest", &[*rng.choice(&positions).unwrap()], ask::pytest);
    }

    /// The requests singly, all in one batch, and in batches of random sizes.
    fn cuts(&self, rng: &mut Rng) -> [Vec<&[Request]>; 3] {
        [self.requests.chunks(1).collect(), vec![&self.requests], batches(rng, &self.requests)]
    }

    fn positions(&self, is_wanted: impl Fn(&Request) -> bool) -> Vec<usize> {
        self.requests.iter().positions(is_wanted).collect()
    }

    fn check(
        &self,
        surface: &str,
        positions: &[usize],
        ask: fn(&Scratch, &[&Request]) -> Vec<Answer>,
    ) {
        let requests = positions.iter().map(|&position| &self.requests[position]).collect_vec();
        self.compare(surface, positions.iter().copied(), ask(&self.project, &requests));
    }

    fn compare(&self, surface: &str, positions: impl Iterator<Item = usize>, answers: Vec<Answer>) {
        for (position, answer) in positions.zip_eq(answers) {
            let (seed, request) = (self.seed, &self.requests[position]);
            let expected = self.expected[position].clone();
            assert_eq!(
                answer.unplaced(),
                expected.unplaced(),
                "{surface}, seed {seed}: {request:?}"
            );
        }
    }
}
