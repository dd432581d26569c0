//! A machine as the few plain words by which schedulers match jobs to nodes.
//!
//! `export` puts them on a node and `fleet plan` asks for them, so both get them here.

use crate::engine::judge::{DeviceSummary, Judge};
use crate::error::Error;
use crate::machine::Platform;
use crate::platform::{SchedulerNames, vendor};
use crate::value::Fields;

pub const BUILDKITE_PREFIX: &str = "hw_";
pub const KUBERNETES_PREFIX: &str = "hwpolicy.feature.node.kubernetes.io/";
/// The longest value that Kubernetes takes for a label.
const MAX_VALUE_CHARS: usize = 63;

/// The labels of the machine's largest set of alike visible devices. A withheld device counts, since
/// it is only reserved: a job with the right labels may use it. A broken one does not.
#[derive(Debug)]
pub struct Labels {
    /// `platform`, and whichever of `arch`, `model` and `part` are known, from general to particular.
    pub kind: Vec<(&'static str, String)>,
    pub count: usize,
    /// Whether other kinds of device are visible too.
    pub is_mixed: bool,
    /// Whether a visible device is left out as broken.
    pub has_broken: bool,
    /// `None` if no device is visible.
    platform: Option<Platform>,
}

impl Labels {
    /// A machine with a fault has none, since its devices are not known. Nor has one whose devices
    /// are all broken.
    pub fn of(judge: &Judge) -> Result<Self, Error> {
        judge.check_no_fault()?;
        let working = judge.leaving_out_broken(judge.visible())?;
        let has_broken = working.len() < judge.visible().len();
        let mut devices = Vec::new();
        for (device, key) in judge.hardware()?.into_iter().zip(judge.name_devices("key")?) {
            if device.broken.is_none() {
                devices.push((device.platform, kind_of(device, &key)));
            }
        }
        let mut labels = Self {
            kind: vec![("platform", "cpu".into())],
            count: 0,
            is_mixed: false,
            has_broken,
            platform: None,
        };
        // Of kinds that are equally many, the first one wins.
        for (platform, kind) in &devices {
            let count = devices.iter().filter(|(_, other)| other == kind).count();
            if count > labels.count {
                let is_mixed = count < devices.len();
                let platform = Some(*platform);
                labels = Self { kind: kind.clone(), count, is_mixed, has_broken, platform };
            }
        }
        Ok(labels)
    }

    /// What schedulers call the devices. `None` if there are none.
    pub fn scheduler_names(&self) -> Option<&'static SchedulerNames> {
        Some(&vendor(self.platform?).schedulers)
    }

    /// The most particular label, which a job asks of a node. With no device it asks for nothing.
    pub fn wanted(&self) -> Option<(&str, &str)> {
        match self.kind.last() {
            Some((key, value)) if self.count > 0 => Some((key, value)),
            _ => None,
        }
    }
}

/// One device's labels. `key` is its answer from the naming scheme `key`.
fn kind_of(device: DeviceSummary, key: &Fields) -> Vec<(&'static str, String)> {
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
