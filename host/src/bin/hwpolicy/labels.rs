//! A machine as the few plain words by which schedulers match jobs to nodes.
//!
//! `export` puts them on a node and `fleet plan` asks for them, so both get them here.

use anyhow::Result;
use hwpolicy::{Error, Judge};

pub const KUBERNETES_PREFIX: &str = "hwpolicy.feature.node.kubernetes.io/";

/// Of the machine's largest set of alike visible devices.
pub struct Labels {
    /// `platform`, and whichever of `arch`, `model` and `part` are known, from general to particular.
    pub kind: Vec<(&'static str, String)>,
    pub count: usize,
    pub is_mixed: bool,
}

impl Labels {
    pub fn of(judge: &Judge) -> Result<Self> {
        if let Some(fault) = judge.machine().faults.first() {
            return Err(Error::Undecided(fault.to_string()).into());
        }
        let kinds =
            judge.devices()?.into_iter().zip(judge.name_devices("key")?).map(|(device, key)| {
                // Without its memory, a model's part is open, and a real one would have a longer key.
                let is_part = device.model.is_some()
                    && (device.memory_mib.is_some() || device.partition.is_some());
                let part = key.get("name").as_text().filter(|_| is_part).map(String::from);
                let all = [
                    ("platform", Some(device.platform.to_string())),
                    ("arch", device.arch),
                    ("model", device.model),
                    ("part", part),
                ];
                all.into_iter()
                    .filter_map(|(key, value)| Some((key, word(&value?, 63))))
                    .collect::<Vec<_>>()
            });
        let kinds: Vec<_> = kinds.collect();
        let count = |kind| kinds.iter().filter(|other| *other == kind).count();
        Ok(match kinds.iter().rev().max_by_key(|kind| count(*kind)) {
            Some(kind) => {
                Self { kind: kind.clone(), count: count(kind), is_mixed: count(kind) < kinds.len() }
            }
            None => Self { kind: vec![("platform", "cpu".into())], count: 0, is_mixed: false },
        })
    }

    pub fn platform(&self) -> &str {
        self.kind.first().map_or("", |(_, platform)| platform)
    }

    /// What a job asks of a node. A job with no use for a device asks for nothing.
    pub fn wanted(&self) -> Option<(&str, &str)> {
        self.kind.last().filter(|_| self.count > 0).map(|(key, value)| (*key, value.as_str()))
    }
}

/// Text that every scheduler takes as a label's value.
pub fn word(text: &str, most: usize) -> String {
    let plain: String = text
        .chars()
        .take(most)
        .map(|c| if c.is_ascii_alphanumeric() || "._".contains(c) { c } else { '-' })
        .collect();
    plain.trim_matches(['-', '.', '_']).into()
}
