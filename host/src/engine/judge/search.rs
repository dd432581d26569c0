//! Finds a small set of devices on which a test runs, without trying every set.
//!
//! Only the policies know what a requirement means, so the search asks them about one set after
//! another. It lines the devices up with the most promising first, takes the shortest start of the
//! line that fits, and then drops each device that the test can do without.

use itertools::Itertools;

use super::Judge;
use super::sets::is_subset;
use crate::error::Error;
use crate::sandbox::answers::Outcome;
use crate::sandbox::requests::Test;

/// Up to this size each length of a line is tried, and so `count in [3, 8]` gets 3. Beyond it the
/// search halves.
const MAX_SMALL_SIZE: usize = 16;
/// How many sets may be tried to prove that none is smaller. That covers all those of 8 devices.
const MAX_PROOF_SETS: usize = 256;
/// How many groups of alike devices get a line of their own.
const MAX_GROUPS: usize = 16;

/// Its methods take admitted devices, and prefer those that come first.
pub(crate) struct Search<'a> {
    judge: &'a Judge,
    test: &'a Test,
}

impl<'a> Search<'a> {
    pub fn new(judge: &'a Judge, test: &'a Test) -> Self {
        Self { judge, test }
    }

    /// The fewest of these devices that fit, in visible order. `None` if none do.
    pub fn smallest(&self, devices: &[u32]) -> Result<Option<Vec<u32>>, Error> {
        for &device in devices {
            if self.fits(&[device])? {
                return Ok(Some(vec![device]));
            }
        }
        let groups = self.groups()?;
        let Some(found) = self.several(devices, &groups)? else { return Ok(None) };
        let mut neighbours = devices.iter().tuple_windows();
        let are_interchangeable = neighbours.all(|(&a, &b)| self.are_twins(a, b, devices, &groups));
        let smaller = if are_interchangeable { None } else { self.smaller(devices, found.len())? };
        Ok(Some(self.in_visible_order(&smaller.unwrap_or(found))))
    }

    /// A set for each of these devices that fits alone.
    pub fn singles(&self, devices: &[u32]) -> Result<Vec<Vec<u32>>, Error> {
        self.judge.fitting(self.test, devices.iter().map(|&device| vec![device]).collect())
    }

    /// Sets that fit and have no device in common, until too few devices are left for another.
    pub fn disjoint_sets(&self, devices: &[u32]) -> Result<Vec<Vec<u32>>, Error> {
        let mut sets = self.singles(devices)?;
        let mut left = without(devices, &sets.concat());
        let groups = self.groups()?;
        while let Some(set) = self.several(&left, &groups)? {
            left = without(&left, &set);
            sets.push(self.in_visible_order(&set));
        }
        Ok(sets)
    }

    /// Those of these devices that could be of use: the members of the disjoint sets, and those
    /// that could take a member's place.
    #[cfg(target_os = "linux")]
    pub fn useful(&self, devices: &[u32], sets: &[Vec<u32>]) -> Result<Vec<u32>, Error> {
        let mut useless = Vec::new();
        for device in without(devices, &sets.concat()) {
            let mut swaps = Vec::new();
            for set in sets.iter().filter(|set| set.len() > 1) {
                for place in [0, set.len() - 1] {
                    let mut swapped = set.clone();
                    swapped.splice(place..=place, [device]);
                    swaps.push(swapped);
                }
            }
            if self.judge.fitting(self.test, swaps)?.is_empty() {
                useless.push(device);
            }
        }
        Ok(without(devices, &useless))
    }

    /// The devices that the verdict names, then those that it would name without them, and so on.
    fn groups(&self) -> Result<Vec<Vec<u32>>, Error> {
        let mut left = self.judge.offered_to(self.test);
        let mut groups = Vec::new();
        while groups.len() < MAX_GROUPS && !left.is_empty() {
            let verdict =
                self.judge.eval_unlogged(self.test.clone().among(left.clone()).leased())?;
            if verdict.outcome != Outcome::Run || verdict.devices.is_empty() {
                break;
            }
            left = without(&left, &verdict.devices);
            groups.push(verdict.devices);
        }
        Ok(groups)
    }

    /// The smallest set that any line gives, if no device fits alone.
    fn several(&self, devices: &[u32], groups: &[Vec<u32>]) -> Result<Option<Vec<u32>>, Error> {
        let mut lines = Vec::new();
        for group in groups {
            let (members, others): (Vec<u32>, Vec<u32>) =
                devices.iter().partition(|device| group.contains(device));
            lines.push([members.as_slice(), &others].concat());
            lines.push([self.linked_first(members), others].concat());
        }
        lines.push(devices.to_vec());
        let only_sets = self.judge.machine().only_sets();
        lines.extend(only_sets.into_iter().filter(|set| is_subset(set, devices)));

        let mut best: Option<Vec<u32>> = None;
        for line in lines.iter().unique() {
            let Some(start) = self.shortest_start(line)? else { continue };
            let set = self.without_spares(start, groups)?;
            if best.as_ref().is_none_or(|best| set.len() < best.len()) {
                best = Some(set);
            }
        }
        Ok(best)
    }

    /// The fewest devices from the start of a line that fit.
    fn shortest_start(&self, line: &[u32]) -> Result<Option<Vec<u32>>, Error> {
        let start = |length: usize| line.iter().copied().take(length).collect_vec();
        for length in 2..=line.len() {
            if self.fits(&start(length))? {
                return Ok(Some(start(length)));
            }
            if length == MAX_SMALL_SIZE && self.fits(line)? {
                let (mut too_few, mut enough) = (length, line.len());
                while enough - too_few > 1 {
                    let middle = too_few.midpoint(enough);
                    if self.fits(&start(middle))? { enough = middle } else { too_few = middle }
                }
                return Ok(Some(start(enough)));
            }
        }
        Ok(None)
    }

    /// Drops each device that the set fits without. If one is needed, so are its twins.
    fn without_spares(&self, mut set: Vec<u32>, groups: &[Vec<u32>]) -> Result<Vec<u32>, Error> {
        let mut needed = Vec::new();
        for device in set.clone().into_iter().rev() {
            if needed.iter().any(|&other| self.are_twins(device, other, &set, groups)) {
                continue;
            }
            let others = without(&set, &[device]);
            if !others.is_empty() && self.fits(&others)? {
                set = others;
            } else {
                needed.push(device);
            }
        }
        Ok(set)
    }

    /// A set with fewer than `size` devices, if one is among the first [`MAX_PROOF_SETS`].
    fn smaller(&self, devices: &[u32], size: usize) -> Result<Option<Vec<u32>>, Error> {
        let sets = (2..size).flat_map(|size| devices.iter().copied().combinations(size));
        let fitting = self.judge.fitting(self.test, sets.take(MAX_PROOF_SETS).collect())?;
        Ok(fitting.into_iter().next())
    }

    /// Whether two devices are in one group, and linked to the same others of `among`.
    fn are_twins(&self, a: u32, b: u32, among: &[u32], groups: &[Vec<u32>]) -> bool {
        let mut others = among.iter().filter(|&&other| other != a && other != b);
        groups.iter().any(|group| is_subset(&[a, b], group))
            && others.all(|&other| self.are_linked(a, other) == self.are_linked(b, other))
    }

    /// Sorts devices into sets that are all linked to each other, and puts the largest first.
    fn linked_first(&self, devices: Vec<u32>) -> Vec<u32> {
        let mut hives: Vec<Vec<u32>> = Vec::new();
        for device in devices {
            let is_its_hive =
                |hive: &&mut Vec<u32>| hive.iter().all(|&member| self.are_linked(device, member));
            match hives.iter_mut().find(is_its_hive) {
                Some(hive) => hive.push(device),
                None => hives.push(vec![device]),
            }
        }
        hives.sort_by_key(|hive| std::cmp::Reverse(hive.len()));
        hives.concat()
    }

    /// One end's entry is enough.
    fn are_linked(&self, a: u32, b: u32) -> bool {
        let lists = |from: u32, to: u32| {
            let device = self.judge.machine().devices.get(from as usize);
            device.and_then(|device| device.links.as_ref()).is_some_and(|links| links.contains(&to))
        };
        lists(a, b) || lists(b, a)
    }

    /// Whether the test runs when only this set is visible.
    pub fn fits(&self, set: &[u32]) -> Result<bool, Error> {
        Ok(self.judge.runs_on(self.test, &[set.to_vec()])? == [true])
    }

    fn in_visible_order(&self, set: &[u32]) -> Vec<u32> {
        self.judge.visible().iter().copied().filter(|device| set.contains(device)).collect()
    }
}

fn without(devices: &[u32], left_out: &[u32]) -> Vec<u32> {
    devices.iter().copied().filter(|device| !left_out.contains(device)).collect()
}
