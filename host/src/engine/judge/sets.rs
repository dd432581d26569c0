//! Which sets of devices would do for a test, if it were shown them alone.

use itertools::Itertools;

use super::Judge;
use crate::error::Error;
use crate::sandbox::answers::Outcome;
use crate::sandbox::requests::Test;

/// Up to this many sets of one size, all are tried. That covers every size of 13 devices.
const MAX_COMBINATIONS: usize = 2016;

impl Judge {
    /// For each set, whether all of it is admitted, and the test runs when it alone is visible.
    ///
    /// # Errors
    /// [`Error::Mistake`] for a mistyped requirement, and [`Error::Failure`] for a policy that breaks.
    pub fn fits(&self, test: &Test, sets: &[Vec<u32>]) -> Result<Vec<bool>, Error> {
        let admitted = self.admitted(test)?;
        let verdicts = self.eval_all(sets.iter().map(|set| test.clone().among(set.as_slice())));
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
        let matching = self.eval(test.clone())?.devices;
        let smallest_size = if admitted.is_empty() { 0 } else { 1 };
        for size in smallest_size..=admitted.len() {
            let candidates = candidate_sets(size, &admitted, &matching);
            let fits = self.fits(test, &candidates)?;
            let mut sets = Vec::new();
            for (set, fits) in candidates.into_iter().zip(fits) {
                if fits {
                    sets.push(set);
                }
            }
            if !sets.is_empty() {
                // `false` sorts first.
                sets.sort_by_key(|set| !is_subset(set, &matching));
                return Ok(sets);
            }
        }
        Ok(Vec::new())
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
