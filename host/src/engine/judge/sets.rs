//! Which sets of devices would do for a test, if it were shown them alone.

use itertools::Itertools;

use super::Judge;
use super::batch::Batch;
use super::search::Search;
use crate::error::Error;
use crate::sandbox::answers::Outcome;
use crate::sandbox::requests::Test;

/// Up to this many sets of one size, all are listed. That covers every size of 13 devices.
const MAX_COMBINATIONS: usize = 2016;

impl Judge {
    /// For each set, whether all of it is admitted, and the test runs when it alone is visible.
    ///
    /// # Errors
    /// [`Error::Mistake`] for a mistyped requirement, and [`Error::Failure`] for a policy that breaks.
    pub fn fits(&self, test: &Test, sets: &[Vec<u32>]) -> Result<Vec<bool>, Error> {
        let admitted = self.admitted(test)?;
        let runs = self.runs_on(test, sets)?;
        Ok(sets.iter().zip(runs).map(|(set, runs)| runs && is_subset(set, &admitted)).collect())
    }

    /// The smallest sets that [fit](Self::fits), with those of the verdict's own devices first. A set
    /// is empty only if no device is admitted. Where there are thousands, it lists only some.
    ///
    /// # Errors
    /// Those of [`fits`](Self::fits).
    pub fn smallest_sets(&self, test: &Test) -> Result<Vec<Vec<u32>>, Error> {
        let admitted = self.admitted(test)?;
        if admitted.is_empty() {
            return self.fitting(test, vec![Vec::new()]);
        }
        let search = Search::new(self, test);
        let Some(smallest) = search.smallest(&admitted)? else { return Ok(Vec::new()) };
        let combinations = admitted.iter().copied().combinations(smallest.len());
        let mut sets: Vec<Vec<u32>> = combinations.take(MAX_COMBINATIONS + 1).collect();
        if sets.len() <= MAX_COMBINATIONS {
            sets = self.fitting(test, sets)?;
        } else {
            sets = search.disjoint_sets(&admitted)?;
            sets.retain(|set| set.len() == smallest.len());
        }
        let matching = self.eval_unlogged(test.clone().leased())?.devices;
        // `false` sorts first.
        sets.sort_by_key(|set| !is_subset(set, &matching));
        Ok(sets)
    }

    /// For each set, whether a mask can show it, and the test runs when it alone is visible.
    pub(super) fn runs_on(&self, test: &Test, sets: &[Vec<u32>]) -> Result<Vec<bool>, Error> {
        let mut runs = Vec::new();
        let only_sets = self.machine.only_sets();
        let verdicts = Batch::unlogged(self, sets.iter().map(|set| test.clone().shown(set)));
        for (set, verdict) in sets.iter().zip(verdicts) {
            let is_run = verdict?.unless_failed()?.outcome == Outcome::Run;
            runs.push(is_run && can_show(set, &only_sets));
        }
        Ok(runs)
    }

    /// Those of these sets of admitted devices that [fit](Self::fits).
    pub(super) fn fitting(&self, test: &Test, sets: Vec<Vec<u32>>) -> Result<Vec<Vec<u32>>, Error> {
        let runs = self.runs_on(test, &sets)?;
        Ok(sets.into_iter().zip(runs).filter(|&(_, runs)| runs).map(|(set, _)| set).collect())
    }
}

/// Whether a mask can show a set. Some devices, such as TPUs, can be shown only as one of
/// `only_sets`, so the set's devices of that sort must be exactly one of those.
fn can_show(set: &[u32], only_sets: &[Vec<u32>]) -> bool {
    let mut bound = set.to_vec();
    bound.retain(|device| only_sets.iter().any(|only| only.contains(device)));
    bound.is_empty()
        || only_sets.iter().any(|only| only.len() == bound.len() && is_subset(only, &bound))
}

pub(super) fn is_subset(devices: &[u32], of: &[u32]) -> bool {
    devices.iter().all(|device| of.contains(device))
}
