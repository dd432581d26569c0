//! Finds the largest set of devices in which every two are linked: the graph's largest clique.

use crate::truth::Bounds;

/// How many pairs the search may look at, beyond one look at each.
const BUDGET: usize = 100_000;

/// The size of the largest linked set. If the search runs out of budget, the bounds that it proved.
///
/// This is a depth-first search. It chooses a device, keeps only the candidates that are linked to
/// it, and goes on among those. A branch ends as soon as it cannot beat the best set so far.
pub fn largest(devices: &[u32], is_linked: impl Fn(u32, u32) -> bool) -> Bounds {
    let most = upper_bound(devices, &is_linked);
    let mut best = 0;
    let mut budget = BUDGET + devices.len() * devices.len() / 2;
    // Entry `n` holds the devices not yet tried that are linked to all `n` chosen ones.
    let mut stack = vec![devices.to_vec()];
    while best < most
        && let Some(mut candidates) = stack.pop()
    {
        let chosen = stack.len();
        best = best.max(chosen);
        if chosen + candidates.len() <= best {
            continue;
        }
        if budget < candidates.len() {
            return Bounds::between(best, most);
        }
        budget -= candidates.len();
        let Some(next) = candidates.pop() else { continue };
        let mut linked_to_next = candidates.clone();
        linked_to_next.retain(|&other| is_linked(next, other));
        stack.push(candidates);
        stack.push(linked_to_next);
    }
    Bounds::exactly(best)
}

/// Sorts the devices into classes within which no two are linked, and counts the classes. A linked
/// set can take at most one device from each.
///
/// On switches, rings, hives and pairs the first set found is this large, so the search ends at once.
fn upper_bound(devices: &[u32], is_linked: &impl Fn(u32, u32) -> bool) -> usize {
    let mut classes: Vec<Vec<u32>> = Vec::new();
    'devices: for &device in devices {
        for class in &mut classes {
            if !class.iter().any(|&member| is_linked(device, member)) {
                class.push(device);
                continue 'devices;
            }
        }
        classes.push(vec![device]);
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
            assert_eq!(largest(&[0, 1, 2, 3, 4], linked), Bounds::exactly(size), "{edges:b}");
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
