//! A machine as the few plain words by which schedulers match jobs to nodes.
//!
//! `export` puts them on a node and `fleet plan` asks for them, so both get them here.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::{Itertools, izip};
use sha2::{Digest, Sha256};

use crate::engine::judge::{DeviceSummary, Judge};
use crate::error::Error;
use crate::platform::{SchedulerNames, scheduler_names};
use crate::value::Fields;

pub const BUILDKITE_PREFIX: &str = "hw_";
pub const KUBERNETES_PREFIX: &str = "hwpolicy.feature.node.kubernetes.io/";
/// The longest value that Kubernetes takes for a label.
const MAX_VALUE_CHARS: usize = 63;

/// The labels of the machine's visible devices. A withheld device counts, since it is only reserved:
/// a job with the right labels may use it. A broken one does not, nor an integrated GPU beside another.
#[derive(Debug)]
pub struct Labels {
    /// `platform`, and whichever of `arch`, `model` and `part` are known, from general to particular.
    ///
    /// Schedulers hand out a node's devices as if they were all alike. So where they differ, these are
    /// only the labels that all share, and `part` names the whole mix, as in `2xl4.1xh100`.
    pub kind: Kind,
    /// Whether the devices differ.
    pub is_mixed: bool,
    /// Whether a visible device is left out as broken.
    pub has_broken: bool,
    devices: Vec<Counted>,
}

type Kind = Vec<(&'static str, String)>;

/// A device that the labels count.
#[derive(Debug)]
struct Counted {
    kind: Kind,
    names: &'static SchedulerNames,
    model: String,
    partition: Option<String>,
    pci_address: Option<String>,
}

impl Labels {
    /// A machine with a fault has none, since its devices are not known. Nor has one whose devices
    /// are all broken.
    pub fn of(judge: &Judge) -> Result<Self, Error> {
        judge.check_no_fault()?;
        let working = judge.leaving_out_broken(judge.visible())?;
        let has_broken = working.len() < judge.visible().len();
        let recorded = judge.machine().devices_at(judge.visible());
        let has_discrete = recorded.iter().any(|device| device.integrated != Some(true));
        let mut devices = Vec::new();
        for (device, key, recorded) in
            izip!(judge.hardware()?, judge.name_devices("key")?, recorded)
        {
            let is_passed_over = has_discrete && recorded.integrated == Some(true);
            if device.broken.is_none() && !is_passed_over {
                devices.push(Counted {
                    kind: kind_of(&device, &key),
                    names: scheduler_names(device.platform),
                    model: device.model.unwrap_or_default(),
                    partition: device.partition,
                    pci_address: recorded.pci_address.clone(),
                });
            }
        }
        let is_mixed = !devices.iter().map(|device| &device.kind).all_equal();
        let mut kind = match devices.first() {
            Some(first) => first.kind.clone(),
            None => vec![("platform", "cpu".into())],
        };
        if is_mixed {
            kind.retain(|label| {
                label.0 != "part" && devices.iter().all(|device| device.kind.contains(label))
            });
            kind.push(("part", mix_of(&devices)));
        }
        Ok(Self { kind, is_mixed, has_broken, devices })
    }

    /// How many devices there are.
    pub fn count(&self) -> usize {
        self.devices.len()
    }

    /// How many Slurm counts.
    pub fn card_count(&self) -> usize {
        cards_among(self.devices.iter())
    }

    /// What schedulers call the devices, for each platform that there is.
    pub fn scheduler_names(&self) -> Vec<&'static SchedulerNames> {
        let names = self.devices.iter().map(|device| device.names);
        names.unique_by(|names| names.kubernetes_resource).collect()
    }

    /// How much of each Kubernetes resource the devices are.
    pub fn kubernetes_resources(&self) -> Vec<(String, usize)> {
        let mut by_resource: IndexMap<String, Vec<&Counted>> = IndexMap::new();
        for device in &self.devices {
            // The device plugin can offer unlike partitions only under names of their own.
            let resource = match device.partition_resource() {
                Some(own_name) if self.is_mixed => own_name,
                _ => device.names.kubernetes_resource_of(&device.model).into(),
            };
            by_resource.entry(resource).or_default().push(device);
        }
        by_resource
            .into_iter()
            .map(|(name, devices)| (name, cards_among(devices.into_iter())))
            .collect()
    }

    /// The other name that Kubernetes may have for alike partitions, depending on the cluster.
    pub fn other_kubernetes_resource(&self) -> Option<String> {
        if self.is_mixed { None } else { self.devices.first()?.partition_resource() }
    }

    /// The most particular label, which a job asks of a node. With no device it asks for nothing.
    pub fn wanted(&self) -> Option<(&str, &str)> {
        match self.kind.last() {
            Some((key, value)) if self.count() > 0 => Some((key, value)),
            _ => None,
        }
    }
}

impl Counted {
    fn partition_resource(&self) -> Option<String> {
        let profile = word(&self.partition.as_ref()?.replace('+', "."), MAX_VALUE_CHARS);
        // An unnamed profile is `MIG`, whereas a real one starts with its number of slices.
        let is_named = profile.starts_with(|c: char| c.is_ascii_digit());
        if is_named {
            Some(format!("{}{profile}", self.names.kubernetes_partitions?))
        } else {
            None
        }
    }

    /// The shortest label that tells it from most other kinds.
    fn short_name(&self) -> String {
        let name = self.kind.iter().rfind(|(key, _)| *key != "part").map(|(_, value)| value);
        name.into_iter().chain(&self.partition).join("-")
    }
}

/// Schedulers count a card of several tiles once. Its tiles share an address, where that is known.
fn cards_among<'d>(devices: impl Iterator<Item = &'d Counted>) -> usize {
    let mut addresses = HashSet::new();
    let (mut whole_cards, mut halves) = (0, 0_usize);
    for device in devices {
        match (device.names.two_tile_models, &device.pci_address) {
            (Some(_), Some(address)) => whole_cards += usize::from(addresses.insert(address)),
            (Some(models), None) if models.contains(&device.model.as_str()) => halves += 1,
            _ => whole_cards += 1,
        }
    }
    whole_cards + halves.div_ceil(2)
}

/// The name of a mix of devices, in their order. A digest stands in for the end of a long one.
fn mix_of(devices: &[Counted]) -> String {
    let runs = devices.iter().dedup_by_with_count(|a, b| a.kind == b.kind);
    let name = runs.map(|(count, device)| format!("{count}x{}", device.short_name())).join(".");
    if name.len() <= MAX_VALUE_CHARS {
        return word(&name, MAX_VALUE_CHARS);
    }
    format!("{}-{:.8}", word(&name, MAX_VALUE_CHARS - 9), format!("{:x}", Sha256::digest(&name)))
}

/// One device's labels. `key` is its answer from the naming scheme `key`.
fn kind_of(device: &DeviceSummary, key: &Fields) -> Kind {
    // A model may come in several sizes. Unless we know which this is, its key lacks the size, and so
    // would match no real node's.
    let is_known_part =
        device.model.is_some() && (device.memory_mib.is_some() || device.partition.is_some());
    let part = if is_known_part { key.get("name").as_text() } else { None };
    let mut kind = Vec::new();
    for (label, value) in [
        ("platform", Some(device.platform.name())),
        ("arch", device.arch.as_deref()),
        ("model", device.model.as_deref()),
        ("part", part),
    ] {
        if let Some(value) = value {
            kind.push((label, word(value, MAX_VALUE_CHARS)));
        }
    }
    kind
}

/// Text that every scheduler takes as a label's value, at most `most` characters long.
pub fn word(text: &str, most: usize) -> String {
    let plain: String = text
        .chars()
        .take(most)
        .map(|c| if c.is_ascii_alphanumeric() || "._".contains(c) { c } else { '-' })
        .collect();
    plain.trim_matches(['-', '.', '_']).into()
}
