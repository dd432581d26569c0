//! Reads a platform's `archs.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::files::{in_file, text, texts};
use crate::sources::{self, Sourced, value, values};
use crate::squash::squash;
use crate::types::{Arch, Chip, NEUTRAL_FEATURES, Support};
use crate::vendors::VendorFile;
use crate::{Result, boards};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ArchsFile {
    arch: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    /// An earlier entry, whose features and numbers this one starts from.
    like: Option<Sourced<String>>,
    stepping_of: Option<Sourced<String>>,
    #[serde(default)]
    families: Vec<String>,
    warp: Option<Sourced<u32>>,
    shared_memory_kib: Option<Sourced<u32>>,
    integrated: Option<Sourced<bool>>,
    has: Option<Sourced<Vec<String>>>,
    lacks: Option<Sourced<Vec<String>>>,
    #[serde(default)]
    unconfirmed: Vec<String>,
    numbers: Option<Sourced<BTreeMap<String, u32>>>,
    chips: Option<Sourced<Vec<String>>>,
    pci_ids: Option<Sourced<Vec<String>>>,
}

pub fn read(path: &Path, vendor: &VendorFile) -> Result<(Vec<Arch>, Vec<Chip>)> {
    let file: ArchsFile = sources::read(path)?;
    let mut archs = Vec::new();
    let mut chips = Vec::new();
    for mut entry in file.arch {
        let name = text(&entry.name);
        for chip in values(entry.chips.take()) {
            chips.push(Chip { prefix: text(squash(&chip)), arch: Some(name), is_too_old: false });
        }
        match arch(entry, &archs, vendor) {
            Ok(arch) => archs.push(arch),
            Err(mistake) => return Err(in_file(path, format!("{name}: {mistake}"))),
        }
    }
    Ok((archs, chips))
}

fn arch(entry: Entry, earlier: &[Arch], vendor: &VendorFile) -> Result<Arch> {
    let is_surveyed = entry.like.is_some() || entry.has.is_some() || entry.lacks.is_some();
    let mut features = BTreeMap::new();
    features.extend(NEUTRAL_FEATURES.iter().map(|name| (*name, Support::Unconfirmed)));
    if let Some(like) = value(entry.like) {
        let Some(other) = earlier.iter().find(|other| other.name == like) else {
            return Err(format!("`{like}` is no earlier architecture"));
        };
        features.extend(other.features.iter().copied());
    }
    features.extend(listed(values(entry.has), Support::Has, vendor)?);
    features.extend(listed(values(entry.lacks), Support::Lacks, vendor)?);
    features.extend(listed(entry.unconfirmed, Support::Unconfirmed, vendor)?);
    for (name, number) in values(entry.numbers) {
        features.extend(listed(vec![name], Support::Number(number), vendor)?);
    }
    // A vendor's own features are false, and its numbers do not apply, unless they are listed.
    features.retain(|name, support| *support != Support::Lacks || NEUTRAL_FEATURES.contains(name));

    let mut pci_ids = Vec::new();
    for id in values(entry.pci_ids) {
        pci_ids.push(boards::device_id(&id)?);
    }
    Ok(Arch {
        name: text(entry.name),
        stepping_of: value(entry.stepping_of).map(text),
        families: texts(entry.families),
        warp: value(entry.warp),
        shared_kib: value(entry.shared_memory_kib),
        is_integrated: values(entry.integrated),
        is_surveyed,
        features: Vec::from_iter(features).leak(),
        pci_ids: pci_ids.leak(),
    })
}

/// Pairs each name with `support`. A name that the vendor has not declared is a mistake.
pub fn listed(
    names: Vec<String>,
    support: Support,
    vendor: &VendorFile,
) -> Result<Vec<(&'static str, Support)>> {
    let mut features = Vec::new();
    for name in names {
        let is_feature =
            NEUTRAL_FEATURES.contains(&name.as_str()) || vendor.features.contains(&name);
        let is_number = vendor.numbers.contains(&name);
        let fits = match support {
            Support::Has => is_feature,
            Support::Number(_) => is_number,
            Support::Lacks | Support::Unconfirmed => is_feature || is_number,
        };
        if !fits {
            return Err(format!("vendor.toml does not declare `{name}` for this use"));
        }
        features.push((text(name), support));
    }
    Ok(features)
}
