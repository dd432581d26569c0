//! Which sets of devices would do for a test, if it were shown them alone.

use itertools::Itertools;

use super::Judge;
use crate::error::Error;
use crate::sandbox::answers::Outcome;
use crate::sandbox::requests::Test;

/// Up to this many sets of one size, all are tried. That covers every size of 13 devices.
const MAX_COMBINATIONS: usize = 2016;
/// No real machine has more devices. The time to try every size grows with the fourth power of
/// their number, so a larger machine is searched by halving.
const MAX_DEVICES_FOR_EVERY_SIZE: usize = 72;
/// On a larger machine, the sizes that are still tried one by one.
const MAX_SMALL_SIZE: usize = 16;

impl Judge {
    /// For each set, whether all of it is admitted, and the test runs when it alone is visible.
    ///
    /// # Errors
    /// [`Error::Mistake`] for a mistyped requirement, and [`Error::Failure`] for a policy that breaks.
    pub fn fits(&self, test: &Test, sets: &[Vec<u32>]) -> Result<Vec<bool>, Error> {
        let admitted = self.admitted(test)?;
        let verdicts = self.eval_all(sets.iter().map(|set| test.clone().shown(set)));
        let mut fits = Vec::new();
        for (set, verdict) in sets.iter().zip(verdicts) {
            let runs = verdict?.unless_failed()?.outcome == Outcome::Run;
            fits.push(runs && is_subset(set, &admitted));
        }
        Ok(fits)
    }

    /// The smallest sets that [fit](Self::fits), with those of the verdict's own devices first. A set
    /// is empty only if no device is admitted. On a large machine, only runs of neighbours are tried.
    ///
    /// # Errors
    /// Those of [`fits`](Self::fits).
    pub fn smallest_sets(&self, test: &Test) -> Result<Vec<Vec<u32>>, Error> {
        let admitted = self.admitted(test)?;
        let matching = self.eval(test.clone().leased())?.devices;
        let smallest_size = if admitted.is_empty() { 0 } else { 1 };
        let is_huge = admitted.len() > MAX_DEVICES_FOR_EVERY_SIZE;
        let largest_size = if is_huge { MAX_SMALL_SIZE } else { admitted.len() };
        for size in smallest_size..=largest_size {
            let mut sets = self.fitting(test, candidate_sets(size, &admitted, &matching))?;
            if !sets.is_empty() {
                // `false` sorts first.
                sets.sort_by_key(|set| !is_subset(set, &matching));
                return Ok(sets);
            }
        }
        if is_huge {
            for devices in [matching, admitted] {
                let blocks = self.fitting_blocks(test, &devices)?;
                if !blocks.is_empty() {
                    return Ok(blocks);
                }
            }
        }
        Ok(Vec::new())
    }

    /// Finds by halving how many of these devices the test needs, from the first one on. Then cuts
    /// them into blocks of that size, and gives those that fit.
    fn fitting_blocks(&self, test: &Test, devices: &[u32]) -> Result<Vec<Vec<u32>>, Error> {
        let (mut too_few, mut enough) = (0, devices.len().max(1));
        while enough - too_few > 1 {
            let middle = too_few.midpoint(enough);
            let first_ones = devices.iter().copied().take(middle).collect();
            if self.fitting(test, vec![first_ones])?.is_empty() {
                too_few = middle;
            } else {
                enough = middle;
            }
        }
        self.fitting(test, devices.chunks_exact(enough).map(Vec::from).collect())
    }

    /// Those of the sets that [fit](Self::fits).
    fn fitting(&self, test: &Test, sets: Vec<Vec<u32>>) -> Result<Vec<Vec<u32>>, Error> {
        let fits = self.fits(test, &sets)?;
        Ok(sets.into_iter().zip(fits).filter(|&(_, fits)| fits).map(|(set, _)| set).collect())
    }
}

/// Every set of this many admitted devices or, if those are too many, each run of neighbours among
/// the admitted devices and among the matching ones.
fn candidate_sets(size: usize, admitted: &[u32], matching: &[u32]) -> Vec<Vec<u32>> {
    let combinations = admitted.iter().copied().combinations(size);
    let sets: Vec<Vec<u32>> = combinations.take(MAX_COMBINATIONS + 1).collect();
    if sets.len() <= MAX_COMBINATIONS {
        return sets;
    }
    admitted.windows(size).chain(matching.windows(size)).map(Vec::from).collect()
}

fn is_subset(devices: &[u32], of: &[u32]) -> bool {
    devices.iter().all(|device| of.contains(device))
}
