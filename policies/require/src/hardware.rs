//! What this policy needs to know of each subject, whatever the test.

use std::cell::RefCell;
use std::collections::BTreeMap;

use hwpolicy_sdk::{Device, Fabric, Machine, Value};

use crate::links;
use crate::truth::{Bounds, Truth};

/// The cache of searches is emptied when it holds more than this.
const MAX_CACHED_SEARCHES: usize = 256;

pub struct Hardware {
    /// In the order of the machine's subjects.
    pub subjects: Vec<Subject>,
    /// The results of [`Self::largest_linked`]. A search is slow, and tests ask about the same few sets.
    searches: RefCell<BTreeMap<(Vec<u32>, Truth), Bounds>>,
}

/// A device, or the stand-in for a fault or the CPU.
pub struct Subject {
    /// The index of the first subject that is alike, which may be this one.
    pub first_alike: u32,
    /// What a reason calls it, such as `H100` or `A100 3g.40gb`.
    pub label: String,
    pub is_integrated: bool,
    pub is_mig: bool,
    /// Why it is broken, if a policy says that it is.
    pub broken: Option<String>,
    /// For a broken device, the `first_alike` of each other kind that it may be of. A driver that
    /// has lost a device may not say what it was.
    pub perhaps_alike: Vec<u32>,
    /// The devices that it is linked to, sorted. `None` is unknown.
    links: Option<Vec<u32>>,
    /// Whether its links may only be down for now, in which case drivers report that there are none.
    is_cut_off: bool,
}

/// Two subjects are alike when all of this is equal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness<'a> {
    is_real: bool,
    platform: &'a str,
    model_or_name: Option<&'a str>,
    arch: Option<&'a str>,
    partition: Option<&'a str>,
}

impl Likeness<'_> {
    /// Whether it could turn out to be the other, if more were known of it.
    fn could_be(&self, other: &Self) -> bool {
        let is_anonymous = self.model_or_name.is_none();
        other.is_real
            && self.platform == other.platform
            && (is_anonymous || self.model_or_name == other.model_or_name)
            && (self.arch.is_none() || self.arch == other.arch)
            && (self.partition == other.partition || (is_anonymous && self.partition.is_none()))
    }
}

impl Hardware {
    pub fn read(machine: &Machine) -> Self {
        let models = machine.values("model");
        let archs = machine.values("arch");
        let partitions = machine.values("partition");
        let integrated = machine.values("integrated");
        let broken = machine.values("broken");

        let mut first_by_likeness = BTreeMap::new();
        let mut likenesses = Vec::new();
        let mut subjects = Vec::new();
        for (index, device) in machine.subjects().enumerate() {
            let model = models.get(index).and_then(Value::as_text);
            let arch = archs.get(index).and_then(Value::as_text);
            let partition = partitions.get(index).and_then(Value::as_text);
            let likeness = Likeness {
                is_real: device.is_real(),
                platform: device.platform(),
                model_or_name: model.or(device.name()),
                arch,
                partition,
            };
            likenesses.push(likeness);
            let broken = broken.get(index).and_then(Value::as_text).map(String::from);
            subjects.push(Subject {
                first_alike: *first_by_likeness.entry(likeness).or_insert(device.index()),
                label: label(device, model, arch, partition),
                is_integrated: integrated.get(index) == Some(&Value::Flag(true)),
                is_mig: device.platform() == "cuda" && partition.is_some(),
                perhaps_alike: Vec::new(),
                links: sorted_links(device),
                is_cut_off: broken.is_some() && is_cut_off(device),
                broken,
            });
        }
        for (subject, likeness) in subjects.iter_mut().zip(&likenesses) {
            if subject.broken.is_none() {
                continue;
            }
            for (other, &first) in &first_by_likeness {
                if other != likeness && likeness.could_be(other) {
                    subject.perhaps_alike.push(first);
                }
            }
        }
        Self { subjects, searches: RefCell::default() }
    }

    pub fn subject(&self, index: u32) -> Option<&Subject> {
        self.subjects.get(index as usize)
    }

    pub fn is_broken(&self, index: u32) -> bool {
        self.subject(index).is_some_and(|subject| subject.broken.is_some())
    }

    /// The size of the largest set of these devices in which every two are linked.
    ///
    /// With a `certainty` of `True` only known links count. With `Unknown`, possible ones do too.
    pub fn largest_linked(&self, devices: &[u32], certainty: Truth) -> Bounds {
        let mut searches = self.searches.borrow_mut();
        let key = (devices.to_vec(), certainty);
        if let Some(size) = searches.get(&key) {
            return *size;
        }
        if searches.len() > MAX_CACHED_SEARCHES {
            searches.clear();
        }
        let size = links::largest(devices, |a, b| self.are_linked(a, b) >= certainty);
        searches.insert(key, size);
        size
    }

    /// Links are symmetric, so the list at either end can settle it.
    fn are_linked(&self, a: u32, b: u32) -> Truth {
        let forward = self.lists_link(a, b);
        if forward == Some(true) {
            return Truth::True;
        }
        let is_cut_off = |index| self.subject(index).is_some_and(|subject| subject.is_cut_off);
        match self.lists_link(b, a).or(forward) {
            Some(false) if is_cut_off(a) || is_cut_off(b) => Truth::Unknown,
            Some(is_linked) => is_linked.into(),
            None => Truth::Unknown,
        }
    }

    /// Whether `to` is among the links of `from`. `None` if those are unknown.
    fn lists_link(&self, from: u32, to: u32) -> Option<bool> {
        let links = self.subject(from)?.links.as_ref()?;
        Some(links.binary_search(&to).is_ok())
    }
}

fn is_cut_off(device: Device<'_>) -> bool {
    device.error().is_some() || device.fabric().is_some_and(|state| state != Fabric::Completed)
}

fn sorted_links(device: Device<'_>) -> Option<Vec<u32>> {
    let Value::Indices(links) = device.probed("links") else { return None };
    let mut links = links.clone();
    links.sort_unstable();
    Some(links)
}

fn label(
    device: Device<'_>,
    model: Option<&str>,
    arch: Option<&str>,
    partition: Option<&str>,
) -> String {
    let mut label = if let Some(model) = model {
        model.to_ascii_uppercase()
    } else if let Some(name) = device.name().or(arch) {
        format!("{name:.80}")
    } else {
        format!("{} device", device.platform())
    };
    if let Some(profile) = partition {
        label += &format!(" {profile:.40}");
    }
    // Its features are this chip's, which a reason would otherwise seem to get wrong.
    if let Some(chip) = device.probed("hardware_arch").as_text()
        && Some(chip) != arch
    {
        label += &format!(" (a {chip:.40} chip)");
    }
    label
}
