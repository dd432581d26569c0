//! Keeps a policy that loops from spending its whole allowance on every test of a batch.

use std::collections::BTreeMap;

use crate::engine::policy::Policy;
use crate::error::{Exhausted, Failure};
use crate::sandbox::Role;

/// A policy that has run out of fuel on this many single tests is asked no more in that batch.
const MAX_OUT_OF_FUEL: usize = 5;
/// A loop that allocates runs out of memory first. So may a few large tests, but hardly this many
/// in a row.
const MAX_OUT_OF_MEMORY_IN_A_ROW: usize = 16;

/// How often each policy has looped on a single test of one batch.
#[derive(Default)]
pub(super) struct Loops {
    /// By the policy's position and role. A policy has no record until it loops.
    records: BTreeMap<(usize, Role), Record>,
}

#[derive(Default)]
struct Record {
    out_of_fuel: usize,
    out_of_memory_in_a_row: usize,
}

impl Loops {
    /// Makes a call that puts this many tests to a policy, unless that policy has looped too often.
    pub fn guard<T>(
        &mut self,
        policy: &Policy,
        role: Role,
        tests: usize,
        call: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let key = (policy.position, role);
        if let Some(record) = self.records.get(&key) {
            record.check(policy)?;
        }
        let answer = call();
        let exhausted = match &answer {
            Ok(_) => None,
            // Several tests together may need more than any one of them.
            Err(_) if tests > 1 => return answer,
            Err(failure) => failure.exhausted(),
        };
        if exhausted.is_some() || self.records.contains_key(&key) {
            self.records.entry(key).or_default().count(exhausted);
        }
        answer
    }
}

impl Record {
    fn count(&mut self, exhausted: Option<Exhausted>) {
        match exhausted {
            Some(Exhausted::Fuel) => self.out_of_fuel += 1,
            Some(Exhausted::Memory) => self.out_of_memory_in_a_row += 1,
            None => self.out_of_memory_in_a_row = 0,
        }
    }

    fn check(&self, policy: &Policy) -> Result<(), Failure> {
        let (exhausted, history) = if self.out_of_fuel >= MAX_OUT_OF_FUEL {
            (Exhausted::Fuel, format!("fuel on {MAX_OUT_OF_FUEL} earlier tests"))
        } else if self.out_of_memory_in_a_row >= MAX_OUT_OF_MEMORY_IN_A_ROW {
            (Exhausted::Memory, format!("memory on {MAX_OUT_OF_MEMORY_IN_A_ROW} tests in a row"))
        } else {
            return Ok(());
        };
        let cause = format!("it ran out of {history}, and was asked no more in this batch");
        Err(policy.failure(cause).for_lack_of(exhausted))
    }
}
