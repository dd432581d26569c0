//! Judges any number of tests, a chunk at a time.

use std::iter::Peekable;
use std::ops::Deref;

use super::verdict::Verdict;
use super::{CHUNK, Judge};
use crate::error::{Failure, Mistake};
use crate::sandbox::requests::Test;

const MAX_REQUIREMENT_BYTES: usize = 128 << 10;
/// A chunk ends early once its requirements are this long together.
const CHUNK_BYTES: usize = 32 << 10;

impl Judge {
    /// Whether a test runs here. A policy that fails leaves it undecided.
    ///
    /// # Errors
    /// If the requirement is mistyped. That is a mistake on every machine.
    pub fn eval(&self, test: impl Into<Test>) -> Result<Verdict, Mistake> {
        self.one(test.into(), false)
    }

    /// Like [`eval`](Self::eval), and the verdict has a [`Finding`](crate::Finding) for each condition.
    ///
    /// # Errors
    /// If the requirement is mistyped.
    pub fn explain(&self, test: impl Into<Test>) -> Result<Verdict, Mistake> {
        self.one(test.into(), true)
    }

    /// One answer for each test. It is faster than a call for each.
    pub fn eval_all(
        &self,
        tests: impl IntoIterator<Item = impl Into<Test>>,
    ) -> Vec<Result<Verdict, Mistake>> {
        Batch::new(self, tests.into_iter().map(Into::into), false).collect()
    }

    /// Like [`eval_all`](Self::eval_all), and each verdict has its findings.
    pub fn explain_all(
        &self,
        tests: impl IntoIterator<Item = impl Into<Test>>,
    ) -> Vec<Result<Verdict, Mistake>> {
        Batch::new(self, tests.into_iter().map(Into::into), true).collect()
    }

    fn one(&self, test: Test, explain: bool) -> Result<Verdict, Mistake> {
        let answer = Batch::new(self, std::iter::once(test), explain).next();
        answer.unwrap_or_else(|| Err(Mistake::new("no test was given")))
    }
}

/// An iterator of one answer for each test. It holds only one chunk of them at a time.
///
/// `J` is a reference to a [`Judge`], or an `Arc` of one.
pub(crate) struct Batch<J, T: Iterator> {
    judge: J,
    tests: Peekable<T>,
    explain: bool,
    /// The answers of the latest chunk that have not been taken yet.
    ready: std::vec::IntoIter<Result<Verdict, Mistake>>,
    /// Once a policy has run out of fuel, the rest of the batch is undecided. It would probably
    /// loop again, and cost its whole fuel for each chunk.
    out_of_fuel: Option<Failure>,
}

impl<J: Deref<Target = Judge>, T: Iterator<Item = Test>> Batch<J, T> {
    pub fn new(judge: J, tests: T, explain: bool) -> Self {
        let ready = Vec::new().into_iter();
        Self { judge, tests: tests.peekable(), explain, ready, out_of_fuel: None }
    }

    /// The next tests to judge together. It stops before a requirement that is too long.
    fn next_chunk(&mut self) -> Vec<Test> {
        let mut chunk = Vec::new();
        let mut bytes = 0;
        while chunk.len() < CHUNK
            && bytes < CHUNK_BYTES
            && let Some(test) = self.tests.next_if(|test| !is_too_long(test))
        {
            bytes += test.needs.len();
            chunk.push(test);
        }
        chunk
    }

    fn answer(&mut self, mut chunk: Vec<Test>) -> Vec<Result<Verdict, Mistake>> {
        match (&self.judge.world, &self.out_of_fuel) {
            (Err(failure), _) | (_, Some(failure)) => vec![Ok(failure.clone().into()); chunk.len()],
            (Ok(world), None) => {
                let decided = self.judge.decide(world, &mut chunk, self.explain);
                self.out_of_fuel = decided.failure.filter(Failure::is_out_of_fuel);
                decided.answers
            }
        }
    }
}

impl<J: Deref<Target = Judge>, T: Iterator<Item = Test>> Iterator for Batch<J, T> {
    type Item = Result<Verdict, Mistake>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(answer) = self.ready.next() {
            return Some(answer);
        }
        if is_too_long(self.tests.peek()?) {
            self.tests.next();
            return Some(Err(Mistake::new("the requirement is longer than the limit of 128 KiB")));
        }
        let chunk = self.next_chunk();
        self.ready = self.answer(chunk).into_iter();
        self.ready.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (unjudged, _) = self.tests.size_hint();
        (unjudged.saturating_add(self.ready.len()), None)
    }
}

fn is_too_long(test: &Test) -> bool {
    test.needs.len() > MAX_REQUIREMENT_BYTES
}
