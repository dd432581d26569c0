//! Keeps a policy that loops from spending its whole fuel on every test of a batch.

use crate::engine::policy::Policy;
use crate::error::Failure;

/// A policy that has run out of fuel on this many single tests is asked no more in that batch.
const MAX_LOOPS: usize = 5;

/// Which policies have run out of fuel on a single test of one batch.
#[derive(Default)]
pub(super) struct Loops {
    /// A policy's position, once for each such test.
    positions: Vec<usize>,
}

impl Loops {
    /// Makes a call that puts this many tests to a policy, unless that policy has looped too often.
    pub fn guard<T>(
        &mut self,
        policy: &Policy,
        tests: usize,
        call: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let loops = self.positions.iter().filter(|&&position| position == policy.position).count();
        if loops >= MAX_LOOPS {
            let cause = format!(
                "it ran out of fuel on {MAX_LOOPS} earlier tests of this batch, and was asked no more"
            );
            return Err(Failure::out_of_fuel(policy.name(), cause));
        }
        let answer = call();
        // Several tests together may need more fuel than any one of them.
        if tests == 1 && answer.as_ref().is_err_and(Failure::is_out_of_fuel) {
            self.positions.push(policy.position);
        }
        answer
    }
}
