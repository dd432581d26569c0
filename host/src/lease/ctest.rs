//! The devices that CTest allocated to a test.

use super::held::Lease;
use super::locks::Locks;
use super::pool::Pool;
use crate::error::{Error, Mistake};
use crate::sandbox::requests::Test;

impl Pool {
    /// The devices that CTest's variables give this process. CTest keeps its own tests apart, so
    /// the lease locks nothing.
    ///
    /// # Errors
    /// [`Error::Mistake`] if CTest names a device that is not visible or is withheld from the test,
    /// [`Error::Undecided`] if it names a broken one, and [`Error::Failure`] for a policy that breaks.
    pub fn allocated_by_ctest(&self, test: &Test) -> Result<Lease, Error> {
        let test = self.judge.with_refusals(test)?;
        let count = std::env::var("CTEST_RESOURCE_GROUP_COUNT").unwrap_or_default();
        let devices = match count.parse().unwrap_or(0) {
            // Without a resource file, CTest allocates nothing and the test sees all that it may.
            0 => self.judge.leaving_out_broken(&self.judge.offered_to(&test))?,
            groups => allocated(groups, self.judge.visible())?,
        };
        for &device in &devices {
            if let Some(refusal) = test.refusal_of(device) {
                let cause = format!(
                    "CTest allocated device {device}, which is withheld by {refusal}; \
                     run `hwpolicy export ctest` again"
                );
                return Err(Mistake::new(cause).into());
            }
        }
        if let Some(ailment) = self.judge.first_breakage(&devices) {
            let cause =
                format!("{ailment}; CTest allocated it, so run `hwpolicy export ctest` again");
            return Err(Error::Undecided(cause));
        }
        Ok(Lease::new(self, self.judge.machine(), Locks::none_on(devices))?)
    }
}

/// Each group's variable is a list such as `id:0,slots:100;id:2,slots:100`.
fn allocated(groups: u16, visible: &[u32]) -> Result<Vec<u32>, Mistake> {
    let mut devices = Vec::new();
    for group in 0..groups {
        let variable = format!("CTEST_RESOURCE_GROUP_{group}_GPUS");
        for allocation in std::env::var(&variable).unwrap_or_default().split_terminator(';') {
            let id = allocation.split(',').find_map(|item| item.strip_prefix("id:")?.parse().ok());
            match id {
                Some(id) if devices.contains(&id) => {}
                Some(id) if visible.contains(&id) => devices.push(id),
                _ => {
                    return Err(Mistake::new(format!(
                        "{variable} is `{allocation}`, which is no visible device; \
                         run `hwpolicy export ctest` again, inside any lease that `ctest` runs in"
                    )));
                }
            }
        }
    }
    Ok(devices)
}
