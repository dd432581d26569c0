//! The largest set of devices in which every two are linked.

use crate::truth::Range;

/// How many pairs the exact search may look at.
const BUDGET: usize = 100_000;

/// One number, or the bounds that were proved when the budget ran out.
pub fn largest(devices: &[u32], linked: impl Fn(u32, u32) -> bool) -> Range {
    let most = colours(devices, &linked);
    let mut best = 0;
    let mut budget = BUDGET + devices.len() * devices.len() / 2;
    // Entry `n` holds the devices not yet tried that are linked to all `n` chosen ones.
    let mut levels = vec![devices.to_vec()];
    while let Some(mut candidates) = levels.pop().filter(|_| best < most) {
        let chosen = levels.len();
        best = best.max(chosen);
        if chosen + candidates.len() <= best {
            continue;
        }
        let Some(left) = budget.checked_sub(candidates.len()) else {
            return Range::between(best, most);
        };
        budget = left;
        let Some(next) = candidates.pop() else { continue };
        let narrowed = candidates.iter().copied().filter(|&other| linked(next, other)).collect();
        levels.extend([candidates, narrowed]);
    }
    Range::between(best, best)
}

/// An upper bound: a linked set has at most one device from each class of unlinked ones. On
/// switches, rings, hives and pairs the first set found reaches it, and the search ends at once.
fn colours(devices: &[u32], linked: &impl Fn(u32, u32) -> bool) -> usize {
    let mut classes: Vec<Vec<u32>> = Vec::new();
    for &device in devices {
        match classes.iter_mut().find(|class| class.iter().all(|&other| !linked(device, other))) {
            Some(class) => class.push(device),
            None => classes.push(vec![device]),
        }
    }
    classes.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_brute_force_on_every_graph_of_five_devices() {
        let pairs: Vec<(u32, u32)> = (0..5).flat_map(|a| (0..a).map(move |b| (a, b))).collect();
        for edges in 0_u32..1 << pairs.len() {
            let bit = |a: u32, b: u32| {
                pairs.iter().position(|&pair| pair == (a.max(b), a.min(b))).unwrap()
            };
            let linked = |a, b| edges >> bit(a, b) & 1 == 1;
            let is_clique = |set: &u32| {
                pairs.iter().all(|&(a, b)| set >> a & set >> b & 1 == 0 || linked(a, b))
            };
            let size = (0..32).filter(is_clique).map(u32::count_ones).max().unwrap() as usize;
            assert_eq!(largest(&[0, 1, 2, 3, 4], linked), Range::between(size, size), "{edges:b}");
        }
    }

    #[test]
    fn gives_bounds_when_the_budget_runs_out() {
        let devices: Vec<u32> = (0..200).collect();
        let range =
            largest(&devices, |a, b| ((a + 1) * (b + 1)).wrapping_mul(2_654_435_761) >> 29 != 0);
        assert!(1 < range.least && range.least < range.most, "{range}");
    }
}
