//! MIG layouts. Sums are not enough, since each profile may start only at certain memory slices.

use hwpolicy_sdk::{Device, Group, Layout, Machine, Problem};
use itertools::Itertools;

use crate::mig_profiles::{self, MAX_SLICES, Profile, compute_slices};
use crate::refusal::{bad_value, does_not_fit, with_nearest};
use crate::selector::selector;

const UNIT: &str = "memory slices";

/// How many groups of a refused request are tried for the nearest one that works.
const MAX_TRIED: usize = 16;

/// A MIG instance in its place.
struct Instance<'p> {
    profile: &'p Profile,
    /// Its first memory slice.
    start: u32,
}

/// Lists the device's profiles.
pub fn profiles(device: Device<'_>) -> Result<Layout, Problem> {
    let profiles = mig_profiles::of(device)?;
    Ok(empty_layout(&profiles).with("modes", names_of(&profiles)))
}

/// Places an instance of each named profile.
pub fn plan(machine: &Machine, device: Device<'_>, names: &[String]) -> Result<Layout, Problem> {
    let profiles = mig_profiles::of(device)?;
    let instances = match place_named(&profiles, names) {
        Ok(instances) => instances,
        Err(problem) => return Err(with_nearest(problem, nearest(&profiles, names))),
    };
    let mut layout = empty_layout(&profiles);
    if instances.is_empty() {
        return Ok(layout);
    }
    for &Instance { profile, start } in &instances {
        let group = Group::placed(start, profile.size)
            .with("profile", profile.name.as_str())
            .with("start", start)
            .with("size", profile.size)
            .with("sms", profile.sms);
        layout.groups.push(group);
    }
    Ok(layout.with("commands", commands(machine, device, &instances)))
}

fn empty_layout(profiles: &[Profile]) -> Layout {
    let ends = profiles.iter().flat_map(|it| it.starts.iter().map(|start| start + it.size));
    Layout::new(UNIT, ends.max().unwrap_or(0), Vec::new())
}

fn names_of(profiles: &[Profile]) -> Vec<String> {
    profiles.iter().map(|profile| profile.name.clone()).collect()
}

fn find<'p>(profiles: &'p [Profile], name: &str) -> Option<&'p Profile> {
    profiles.iter().find(|profile| profile.name.eq_ignore_ascii_case(name.trim()))
}

/// Adds one profile at a time, so that a refusal names the first group that fails.
fn place_named<'p>(
    profiles: &'p [Profile],
    names: &[String],
) -> Result<Vec<Instance<'p>>, Problem> {
    let mut wanted = Vec::new();
    let mut instances = Vec::new();
    for (number, name) in (1..).zip(names) {
        let fails = format!("group {number} (`{name:.40}`) fails");
        let Some(profile) = find(profiles, name) else {
            let choices = names_of(profiles).join(", ");
            return Err(bad_value(format!("{fails}: this GPU's profiles are {choices}")));
        };
        wanted.push(profile);
        let Some(placed) = place(&wanted) else {
            let cause = "no placement holds it beside the groups before it";
            return Err(does_not_fit(format!("{fails}: {cause}")));
        };
        instances = placed;
    }
    Ok(instances)
}

/// Finds a start for each profile, such that none overlap.
fn place<'p>(wanted: &[&'p Profile]) -> Option<Vec<Instance<'p>>> {
    let with_media = wanted.iter().filter(|profile| profile.has_media()).count();
    let slices: u32 = wanted.iter().map(|profile| profile.size).sum();
    if with_media > 1 || slices > MAX_SLICES {
        return None;
    }
    place_around(wanted, 0)
}

/// Tries each start of the first profile, and then places the others. `taken` has a bit set for each
/// memory slice that is in use.
fn place_around<'p>(wanted: &[&'p Profile], taken: u32) -> Option<Vec<Instance<'p>>> {
    let Some((&profile, others)) = wanted.split_first() else { return Some(Vec::new()) };
    for &start in &profile.starts {
        let needed = ((1 << profile.size) - 1) << start;
        if taken & needed == 0
            && let Some(mut instances) = place_around(others, taken | needed)
        {
            instances.insert(0, Instance { profile, start });
            return Some(instances);
        }
    }
    None
}

/// The commands that make the instances.
fn commands(machine: &Machine, device: Device<'_>, instances: &[Instance<'_>]) -> Vec<String> {
    let is_partitioned = device.has("partitioned") == Some(true);
    let card_key = if is_partitioned { "parent" } else { "uuid" };
    let gpu = selector(machine, device, &[card_key, "pci_address"]);

    let mut commands = Vec::new();
    if is_partitioned {
        // Destroy the compute instances and the GPU instances that it has now.
        commands.push(format!("sudo nvidia-smi mig -i {gpu} -dci"));
        commands.push(format!("sudo nvidia-smi mig -i {gpu} -dgi"));
    } else {
        commands.push(format!("sudo nvidia-smi -i {gpu} -mig 1"));
    }
    let places = instances.iter().map(|it| format!("{}:{}", it.profile.id, it.start)).join(",");
    commands.push(format!("sudo nvidia-smi mig -i {gpu} -cgi {places} -C"));
    commands
}

/// A request that works. It keeps each group that fits, takes the largest smaller profile for one
/// that does not, and drops it if none does.
fn nearest(profiles: &[Profile], names: &[String]) -> String {
    let mut kept = Vec::new();
    for name in names.iter().take(MAX_TRIED) {
        let Some(wanted) = nearest_profile(profiles, name) else { continue };
        let smaller = profiles.iter().take_while(|profile| *profile != wanted);
        let smaller: Vec<&Profile> = smaller.filter(|profile| !profile.has_suffix()).collect();
        for profile in [wanted].into_iter().chain(smaller.into_iter().rev()) {
            kept.push(profile);
            if place(&kept).is_some() {
                break;
            }
            kept.pop();
        }
    }
    format!("--mig {}", kept.iter().map(|profile| &profile.name).join(","))
}

/// Another GPU's profile stands for this one's with as many compute slices, and any other unknown
/// name for the smallest profile.
fn nearest_profile<'p>(profiles: &'p [Profile], name: &str) -> Option<&'p Profile> {
    let as_large = || profiles.iter().find(|it| it.compute_slices() == compute_slices(name));
    find(profiles, name).or_else(as_large).or(profiles.first())
}
