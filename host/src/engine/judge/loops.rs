//! Keeps a policy that loops from spending its whole allowance on every test of a batch.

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
    /// Only for those that have.
    records: Vec<Record>,
}

/// Of one policy in one role.
struct Record {
    position: usize,
    role: Role,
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
        let is_its =
            |record: &&mut Record| record.position == policy.position && record.role == role;
        let record = self.records.iter_mut().find(is_its);
        if let Some(record) = &record {
            record.check(policy)?;
        }
        let answer = call();
        let exhausted = match &answer {
            Ok(_) => None,
            // Several tests together may need more than any one of them.
            Err(_) if tests > 1 => return answer,
            Err(failure) => failure.exhausted(),
        };
        if let Some(record) = record {
            record.count(exhausted);
        } else if exhausted.is_some() {
            let position = policy.position;
            let mut record = Record { position, role, out_of_fuel: 0, out_of_memory_in_a_row: 0 };
            record.count(exhausted);
            self.records.push(record);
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
