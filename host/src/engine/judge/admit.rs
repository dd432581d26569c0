//! Which devices the admitting policies keep from a test.

use super::Judge;
use super::loops::Loops;
use crate::error::{Error, Failure};
use crate::sandbox::Role;
use crate::sandbox::requests::Test;

impl Judge {
    /// The visible devices that are not broken, and that no policy withholds from the test.
    ///
    /// # Errors
    /// [`Error::Mistake`] if [`Test::among`] names a device that the machine lacks, and
    /// [`Error::Failure`] for a policy that breaks.
    pub fn admitted(&self, test: &Test) -> Result<Vec<u32>, Error> {
        Ok(self.working(&self.offered_to(&self.with_refusals(test)?))?)
    }

    /// A copy of the test, with every refusal recorded in it.
    pub(crate) fn with_refusals(&self, test: &Test) -> Result<Test, Error> {
        self.check_test(test)?;
        let mut tests = [test.clone()];
        self.world()?;
        self.admit(&mut tests, &mut Loops::default())?;
        let [test] = tests;
        Ok(test)
    }

    /// The visible devices that are not kept from a test, once its refusals are recorded. Some may
    /// be broken.
    pub(crate) fn offered_to(&self, test: &Test) -> Vec<u32> {
        self.visible().iter().copied().filter(|&device| test.may_use(device)).collect()
    }

    /// Records every admitting policy's refusals in the tests, in place of any that they had.
    pub(super) fn admit(&self, tests: &mut [Test], loops: &mut Loops) -> Result<(), Failure> {
        for test in tests.iter_mut() {
            test.forget_refusals();
        }
        // They are recorded at the end, so that no policy sees another's.
        let mut by_policy = Vec::new();
        for policy in self.engine.with_role(Role::Admit) {
            let by_test = loops.guard(policy, Role::Admit, tests.len(), || {
                self.call(policy, |instance, world| instance.admit(world, tests))
            })?;
            for refusal in by_test.iter().flatten() {
                let device = refusal.device;
                if self.machine.check_index(device).is_err() {
                    let cause = format!("it withheld device {device}, which does not exist");
                    return Err(policy.failure(cause));
                }
            }
            by_policy.push(by_test);
        }
        for by_test in by_policy {
            for (test, refusals) in tests.iter_mut().zip(by_test) {
                for refusal in refusals {
                    test.withhold(refusal);
                }
            }
        }
        Ok(())
    }
}
