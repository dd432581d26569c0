//! Reads the clouds' instance types.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;

use crate::Result;
use crate::files::{self, in_file, text};
use crate::sources::{self, Sourced, value};
use crate::squash::squash;
use crate::types::InstanceType;

const MIB_IN_A_GB: f64 = 1e9 / 1_048_576.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CloudFile {
    #[serde(rename = "sources")]
    _sources: toml::Table,
    family: Vec<Family>,
}

/// Instance types that differ only in size.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Family {
    device: Sourced<String>,
    cpu_arch: Option<Sourced<String>>,
    linked: Option<Sourced<bool>>,
    /// Of the figures in `types`.
    #[serde(rename = "source")]
    _source: String,
    types: Vec<Size>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Size {
    name: String,
    count: u32,
    ram_gib: Option<f64>,
    share_gib: Option<f64>,
}

pub fn read_all(folder: &Path) -> Result<Vec<InstanceType>> {
    let mut instance_types = Vec::new();
    let mut seen = BTreeSet::new();
    for path in files::list(folder)? {
        let file: CloudFile = sources::read(&path)?;
        for family in file.family {
            let device = text(family.device.value);
            let cpu_arch = value(family.cpu_arch).map(text);
            let is_linked = value(family.linked);
            for size in family.types {
                if !seen.insert(squash(&size.name)) {
                    return Err(in_file(&path, format!("`{}` is listed twice", size.name)));
                }
                instance_types.push(InstanceType {
                    name: text(size.name),
                    device,
                    count: size.count,
                    is_linked,
                    share_mib: size.share_gib.map(|gib| (gib * 1024.0) as u32),
                    cpu_arch,
                    // The kernel keeps a few per cent, so `ram >= 16GB` holds on a machine that is
                    // sold as 16 GiB, and `ram >= 16GiB` does not.
                    ram_mib: size.ram_gib.map(|gib| (gib * MIB_IN_A_GB).ceil() as u32),
                });
            }
        }
    }
    instance_types.sort_by_key(|instance| squash(instance.name));
    Ok(instance_types)
}
