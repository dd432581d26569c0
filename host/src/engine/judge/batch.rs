//! Judges any number of tests, a chunk at a time.

use std::iter::Peekable;
use std::ops::Deref;

use super::loops::Loops;
use super::verdict::Verdict;
use super::{CHUNK, Judge};
use crate::error::{Error, Mistake};
use crate::sandbox::requests::Test;

const MAX_REQUIREMENT_BYTES: usize = 128 << 10;
/// A chunk ends early once its requirements are this long together.
const CHUNK_BYTES: usize = 32 << 10;

impl Judge {
    /// Whether a test runs here. A policy that fails leaves it undecided.
    ///
    /// # Errors
    /// If the requirement is mistyped, which is a mistake on every machine, or if
    /// [`Test::among`] names a device that this machine lacks.
    pub fn eval(&self, test: impl Into<Test>) -> Result<Verdict, Mistake> {
        only(Batch::new(self, std::iter::once(test.into()), false))
    }

    /// Like [`eval`](Self::eval), and the verdict has a [`Finding`](crate::Finding) for each condition.
    ///
    /// # Errors
    /// Those of [`eval`](Self::eval).
    pub fn explain(&self, test: impl Into<Test>) -> Result<Verdict, Mistake> {
        only(Batch::new(self, std::iter::once(test.into()), true))
    }

    /// The answer that each test would get alone, but faster.
    ///
    /// The one exception is a policy that loops: it has run out of fuel on five of the tests, or of
    /// memory on sixteen in a row. It is asked no more, which leaves the rest undecided.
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

    /// For a question of our own, which is only a step towards the caller's answer.
    pub(crate) fn eval_unlogged(&self, test: Test) -> Result<Verdict, Mistake> {
        only(Batch::unlogged(self, std::iter::once(test)))
    }

    /// Finds a mistyped define or fact, which shows only when some requirement is read.
    pub(crate) fn check_settings(&self) -> Result<(), Error> {
        self.eval_unlogged(Test::default())?.unless_failed()?;
        Ok(())
    }

    /// Refuses a test that no policy should be asked about.
    pub(crate) fn check_test(&self, test: &Test) -> Result<(), Mistake> {
        if test.needs.len() > MAX_REQUIREMENT_BYTES {
            return Err(Mistake::new("the requirement is longer than the limit of 128 KiB"));
        }
        for &device in test.among_devices().unwrap_or_default() {
            self.machine.check_index(device)?;
        }
        Ok(())
    }
}

fn only(mut answers: impl Iterator<Item = Result<Verdict, Mistake>>) -> Result<Verdict, Mistake> {
    answers.next().unwrap_or_else(|| Err(Mistake::new("no test was given")))
}

/// An iterator of one answer for each test. It holds only one chunk of them at a time.
///
/// `J` is a reference to a [`Judge`], or an `Arc` of one.
pub(crate) struct Batch<J, T: Iterator> {
    judge: J,
    tests: Peekable<T>,
    explain: bool,
    is_logged: bool,
    /// The answers of the latest chunk that have not been taken yet.
    ready: std::vec::IntoIter<Result<Verdict, Mistake>>,
    loops: Loops,
}

impl<J: Deref<Target = Judge>, T: Iterator<Item = Test>> Batch<J, T> {
    pub fn new(judge: J, tests: T, explain: bool) -> Self {
        let (ready, is_logged) = (Vec::new().into_iter(), judge.is_logged);
        Self { judge, tests: tests.peekable(), explain, is_logged, ready, loops: Loops::default() }
    }

    pub fn unlogged(judge: J, tests: T) -> Self {
        Self { is_logged: false, ..Self::new(judge, tests, false) }
    }

    /// The next tests to judge together. It stops before one that is refused.
    fn next_chunk(&mut self) -> Vec<Test> {
        let mut chunk = Vec::new();
        let mut bytes = 0;
        while chunk.len() < CHUNK
            && bytes < CHUNK_BYTES
            && let Some(test) = self.tests.next_if(|test| self.judge.check_test(test).is_ok())
        {
            bytes += test.needs.len();
            chunk.push(test);
        }
        chunk
    }

    fn answer(&mut self, chunk: &mut [Test]) -> Vec<Result<Verdict, Mistake>> {
        let world = match self.judge.world() {
            Ok(world) => world,
            Err(failure) => return vec![Ok(failure.into()); chunk.len()],
        };
        let together = self.judge.decide(world, chunk, self.explain, &mut self.loops);
        if !together.has_failed_call || chunk.len() == 1 {
            return together.answers;
        }
        let mut answers = Vec::with_capacity(chunk.len());
        for alone in chunk.chunks_mut(1) {
            answers.extend(self.judge.decide(world, alone, self.explain, &mut self.loops).answers);
        }
        answers
    }
}

impl<J: Deref<Target = Judge>, T: Iterator<Item = Test>> Iterator for Batch<J, T> {
    type Item = Result<Verdict, Mistake>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(answer) = self.ready.next() {
            return Some(answer);
        }
        if let Err(mistake) = self.judge.check_test(self.tests.peek()?) {
            self.tests.next();
            return Some(Err(mistake));
        }
        let mut chunk = self.next_chunk();
        let answers = self.answer(&mut chunk);
        if self.is_logged {
            self.judge.log_answers(&chunk, &answers);
        }
        self.ready = answers.into_iter();
        self.ready.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (unjudged, _) = self.tests.size_hint();
        (unjudged.saturating_add(self.ready.len()), None)
    }
}
