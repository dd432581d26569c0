//! Which sets of devices would do for a test, if it were shown them alone.

use super::Judge;
use crate::error::Error;
use crate::sandbox::answers::Outcome;
use crate::sandbox::requests::Test;

/// Up to this many sets of one size, all are tried. That covers every size of 13 devices.
const MAX_COMBINATIONS: usize = 2016;

impl Judge {
    /// The visible devices that no policy withholds from the test.
    pub fn admitted(&self, test: &Test) -> Result<Vec<u32>, Error> {
        let mut tests = [test.clone()];
        self.admit(&mut self.instances(), self.world()?, &mut tests)?;
        let [test] = tests;
        Ok(self.visible().iter().copied().filter(|&device| test.may_use(device)).collect())
    }

    /// For each set, whether all of it is admitted, and the test runs when it alone is visible.
    pub fn fits(&self, test: &Test, sets: &[Vec<u32>]) -> Result<Vec<bool>, Error> {
        let admitted = self.admitted(test)?;
        let verdicts = self.eval_all(sets.iter().map(|set| test.clone().among(set.as_slice())));
        let mut fits = Vec::new();
        for (set, verdict) in sets.iter().zip(verdicts) {
            let runs = verdict?.unless_failed()?.outcome == Outcome::Run;
            fits.push(runs && set.iter().all(|device| admitted.contains(device)));
        }
        Ok(fits)
    }

    /// The smallest sets that [fit](Self::fits), with those of the verdict's own devices first. A set
    /// is empty only if no device is admitted. On a large machine, only runs of neighbours are tried.
    pub fn smallest_sets(&self, test: &Test) -> Result<Vec<Vec<u32>>, Error> {
        let (admitted, matching) = (self.admitted(test)?, self.eval(test.clone())?.devices);
        for size in admitted.len().min(1)..=admitted.len() {
            let neighbours =
                || admitted.windows(size).chain(matching.windows(size)).map(Vec::from).collect();
            let sets = combinations(&admitted, size).unwrap_or_else(neighbours);
            let fits = self.fits(test, &sets)?;
            let mut sets: Vec<_> =
                sets.into_iter().zip(fits).filter_map(|(set, fits)| fits.then_some(set)).collect();
            if !sets.is_empty() {
                sets.sort_by_key(|set| !set.iter().all(|device| matching.contains(device)));
                return Ok(sets);
            }
        }
        Ok(Vec::new())
    }
}

/// In order, or `None` if there are too many.
fn combinations(devices: &[u32], size: usize) -> Option<Vec<Vec<u32>>> {
    let mut sets = vec![(Vec::new(), devices)];
    for later in (0..size).rev() {
        let mut longer = Vec::new();
        for (set, mut rest) in sets {
            while let Some((&next, after)) =
                rest.split_first().filter(|(_, after)| after.len() >= later)
            {
                longer.push(([set.as_slice(), &[next]].concat(), after));
                rest = after;
            }
            if longer.len() > MAX_COMBINATIONS {
                return None;
            }
        }
        sets = longer;
    }
    Some(sets.into_iter().map(|(set, _)| set).collect())
}
