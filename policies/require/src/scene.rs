//! What a requirement is judged against: the groups of alike devices that a test can see.

use std::cell::RefCell;
use std::collections::BTreeMap;

use hwpolicy_sdk::{Device, Machine, Test, Value};

use crate::clique;
use crate::truth::{Range, Truth};

/// What this policy needs to know of each subject, whatever the test.
pub struct Hardware {
    pub subjects: Vec<Subject>,
    /// Searches are dear, and tests ask about the same few sets.
    cliques: RefCell<BTreeMap<(Vec<u32>, Truth), Range>>,
}

pub struct Subject {
    /// The first subject of the same platform, model (else name), architecture and partition profile.
    pub first_alike: u32,
    label: String,
    is_integrated: bool,
    is_mig: bool,
    /// Sorted. `None` is unknown.
    links: Option<Vec<u32>>,
}

impl Hardware {
    pub fn read(machine: &Machine) -> Self {
        let [models, archs, partitions, integrated] =
            ["model", "arch", "partition", "integrated"].map(|word| machine.values(word));
        let mut firsts = BTreeMap::new();
        let subjects = machine.subjects().map(|device| {
            let at = device.index() as usize;
            let [model, arch, partition] =
                [&models, &archs, &partitions].map(|all| all.get(at).and_then(Value::as_text));
            let likeness =
                (device.is_real(), device.platform(), model.or(device.name()), arch, partition);
            let mut links = match device.probed("links") {
                Value::Indices(links) => Some(links.clone()),
                _ => None,
            };
            links.iter_mut().for_each(|links| links.sort_unstable());
            Subject {
                first_alike: *firsts.entry(likeness).or_insert(device.index()),
                label: label(device, model, arch, partition),
                is_integrated: integrated.get(at) == Some(&Value::Flag(true)),
                is_mig: device.platform() == "cuda" && partition.is_some(),
                links,
            }
        });
        Self { subjects: subjects.collect(), cliques: RefCell::default() }
    }

    /// The size of the largest set in which every two are linked, where a link counts if it is at
    /// least as certain as `certainty`. It is a range if the search ran out of budget.
    pub fn largest_linked(&self, devices: &[u32], certainty: Truth) -> Range {
        let mut cliques = self.cliques.borrow_mut();
        if cliques.len() > 256 {
            cliques.clear();
        }
        let search = || clique::largest(devices, |a, b| self.link(a, b) >= certainty);
        *cliques.entry((devices.into(), certainty)).or_insert_with(search)
    }

    /// Links are symmetric, so either end's list settles it.
    fn link(&self, a: u32, b: u32) -> Truth {
        let lists = |from: u32, to| {
            Some(self.subjects.get(from as usize)?.links.as_ref()?.binary_search(&to).is_ok())
        };
        match lists(a, b) {
            Some(true) => Truth::True,
            forward => lists(b, a).or(forward).map_or(Truth::Unknown, Truth::from),
        }
    }
}

fn label(
    device: Device<'_>,
    model: Option<&str>,
    arch: Option<&str>,
    partition: Option<&str>,
) -> String {
    let named = model
        .map(str::to_ascii_uppercase)
        .or_else(|| Some(format!("{:.80}", device.name().or(arch)?)));
    let product = named.unwrap_or_else(|| format!("{} device", device.platform()));
    partition.map(|profile| format!("{product} {profile:.40}")).unwrap_or(product)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Devices,
    /// Any number of unknown devices, perhaps none.
    Fault,
    Cpu,
}

pub struct Group {
    pub role: Role,
    /// In visible order. A stand-in is its own only member.
    pub members: Vec<u32>,
    pub label: String,
    pub is_mig: bool,
    /// The platform's `total`. A fault leaves it, `count` and `linked` with no upper bound.
    pub total: Range,
    /// The most that a match on this group can be.
    pub ceiling: Truth,
}

pub struct Scene {
    pub groups: Vec<Group>,
    /// Whether a device counts only if all before it in its group do.
    pub is_leading: bool,
    /// The visible order.
    pub order: Vec<u32>,
    /// What was left out, as in ` (6 more hidden by CUDA_VISIBLE_DEVICES)`.
    pub left_out: String,
    /// What is broken, as in `; the cuda probe failed: …`.
    pub faults: String,
}

impl Scene {
    pub fn new(machine: &Machine, hardware: &Hardware, test: &Test) -> Self {
        let mut left_out = Tally::default();
        machine
            .devices()
            .filter_map(|device| device.hidden_by())
            .for_each(|by| left_out.add(format!("hidden by {by}")));
        let subject = |device: &Device<'_>| hardware.subjects.get(device.index() as usize);
        let is_integrated =
            |device: &Device<'_>| subject(device).is_some_and(|subject| subject.is_integrated);
        let mut devices: Vec<_> = machine
            .visible()
            .filter(|device| test.among().is_none_or(|among| among.contains(&device.index())))
            .collect();
        let shown = devices.clone();
        // A withheld GPU is still visible, so an integrated one does not step into its place.
        let has_discrete = !devices.iter().all(is_integrated);
        devices.retain(|device| {
            let refusal = test.withheld().iter().find(|refusal| refusal.device == device.index());
            match refusal {
                Some(refusal) => left_out.add(format!("withheld by {}", refusal.reason)),
                None if has_discrete && is_integrated(device) => {
                    left_out.add("left out as integrated".into())
                }
                None => return true,
            }
            false
        });

        let is_faulty = |platform: &str| machine.faults().any(|fault| fault.platform() == platform);
        let doubted = if machine.faults().next().is_some() { Truth::Unknown } else { Truth::True };
        let group = |device: Device<'_>, role, ceiling| {
            let platform = device.platform();
            let known = devices.iter().filter(|other| other.platform() == platform).count();
            let total = known + usize::from(role == Role::Fault);
            Group {
                role,
                members: vec![device.index()],
                label: subject(&device).map(|subject| subject.label.clone()).unwrap_or_default(),
                is_mig: subject(&device).is_some_and(|subject| subject.is_mig),
                total: Range::between(total, total).unbounded_if(is_faulty(platform)),
                ceiling,
            }
        };
        let mut groups: Vec<Group> = Vec::new();
        let mut positions = BTreeMap::new();
        for device in &devices {
            // MIG instances never pair up.
            let alike = subject(device)
                .filter(|subject| !subject.is_mig)
                .map(|subject| subject.first_alike);
            let position =
                *positions.entry(alike.unwrap_or(device.index())).or_insert(groups.len());
            match groups.get_mut(position) {
                Some(group) => group.members.push(device.index()),
                None => groups.push(group(
                    *device,
                    Role::Devices,
                    if has_discrete { Truth::True } else { doubted },
                )),
            }
        }
        if test.is_leading() {
            keep_leading(&mut groups, &shown, &mut left_out);
        }
        if devices.is_empty() {
            groups.extend(machine.subjects().last().map(|cpu| group(cpu, Role::Cpu, doubted)));
        }
        groups.extend(machine.faults().map(|fault| group(fault, Role::Fault, Truth::Unknown)));

        let describe = |fault: Device<'_>| {
            format!(
                "; the {} probe failed: {:.300}",
                fault.platform(),
                fault.fault().unwrap_or_default()
            )
        };
        Self {
            groups,
            is_leading: test.is_leading(),
            left_out: left_out.sentence(if devices.is_empty() { "" } else { "more " }),
            order: devices.iter().map(Device::index).collect(),
            faults: machine.faults().take(5).map(describe).collect(),
        }
    }
}

/// Cuts each group to the unbroken run that starts at its platform's first visible device.
fn keep_leading(groups: &mut Vec<Group>, shown: &[Device<'_>], left_out: &mut Tally) {
    groups.retain_mut(|group| {
        let first = shown.iter().find(|device| group.members.first() == Some(&device.index()));
        let own =
            shown.iter().filter(|device| Some(device.platform()) == first.map(Device::platform));
        let run = own
            .zip(&group.members)
            .take_while(|(device, member)| device.index() == **member)
            .count();
        for _ in group.members.split_off(run) {
            left_out.add("behind a different device, which the test would use first".into());
        }
        run > 0
    });
}

/// How many devices were left out for each cause.
#[derive(Default)]
struct Tally(Vec<(String, usize)>);

impl Tally {
    fn add(&mut self, cause: String) {
        match self.0.iter_mut().find(|(own, _)| *own == cause) {
            Some((_, count)) => *count += 1,
            None => self.0.push((cause, 1)),
        }
    }

    fn sentence(&self, more: &str) -> String {
        let parts: Vec<_> =
            self.0.iter().take(8).map(|(cause, count)| format!("{count} {more}{cause}")).collect();
        if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
    }
}
