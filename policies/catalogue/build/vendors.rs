//! Puts a platform's folder together: its `vendor.toml`, its `archs.toml` and its files of boards.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::boards::{self, Keyed, MigShape};
use crate::files::{self, in_file, text, texts};
use crate::sources::{self, Sourced};
use crate::types::{Board, Chip, Vendor};
use crate::{Result, archs};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VendorFile {
    /// Lists, such as that of `hwpolicy archs`, have the vendors in this order.
    order: u32,
    id: String,
    platform: String,
    pci_vendor: String,
    #[serde(default)]
    brands: Vec<String>,
    #[serde(default)]
    series: Vec<String>,
    #[serde(default)]
    optional_series: Vec<String>,
    #[serde(default)]
    qualifiers: Vec<String>,
    #[serde(default)]
    chips_of_several_archs: Vec<String>,
    #[serde(default)]
    older_chips: Vec<String>,
    #[serde(default)]
    arch_prefix: String,
    #[serde(default)]
    pub features: Vec<String>,
    #[serde(default)]
    pub numbers: Vec<String>,
    #[serde(default)]
    pub mig_shapes: BTreeMap<String, Sourced<Vec<MigShape>>>,
}

pub fn read_all(data: &Path) -> Result<Vec<Vendor>> {
    let keyed: Keyed = files::read(&data.join("keyed.toml"))?;
    let mut vendors = Vec::new();
    for folder in files::list(&data.join("platforms"))? {
        let file: VendorFile = sources::read(&folder.join("vendor.toml"))?;
        vendors.push((file.order, read(&folder, file, &keyed)?));
    }
    vendors.sort_by_key(|(order, _)| *order);
    Ok(vendors.into_iter().map(|(_, vendor)| vendor).collect())
}

fn read(folder: &Path, file: VendorFile, keyed: &Keyed) -> Result<Vendor> {
    let (archs, mut chips) = archs::read(&folder.join("archs.toml"), &file)?;
    for prefix in &file.chips_of_several_archs {
        chips.push(Chip { prefix: text(prefix), arch: None, is_too_old: false });
    }
    for prefix in &file.older_chips {
        chips.push(Chip { prefix: text(prefix), arch: None, is_too_old: true });
    }
    chips.sort_by_key(|chip| Reverse(chip.prefix.len()));

    let mut all_boards = Vec::new();
    let mut aliases = Vec::new();
    for path in files::list(folder)? {
        if path.ends_with("vendor.toml") || path.ends_with("archs.toml") {
            continue;
        }
        for (board, its_aliases) in boards::read(&path, &file, &archs, keyed)? {
            check_adjacent(&all_boards, &board).map_err(|mistake| in_file(&path, mistake))?;
            aliases.extend(its_aliases.iter().map(|alias| (text(alias), board.model)));
            all_boards.push(board);
        }
    }
    let (unnamed, named): (Vec<_>, Vec<_>) =
        all_boards.into_iter().partition(|board| board.model.is_empty());

    Ok(Vendor {
        id: text(file.id),
        platform: text(file.platform),
        pci_vendor: text(file.pci_vendor),
        brands: texts(file.brands),
        series: texts(file.series),
        optional_series: texts(file.optional_series),
        qualifiers: texts(file.qualifiers),
        chips: chips.leak(),
        aliases: aliases.leak(),
        arch_prefix: text(file.arch_prefix),
        features: texts(file.features),
        numbers: texts(file.numbers),
        archs: archs.leak(),
        boards: named.leak(),
        unnamed_boards: unnamed.leak(),
    })
}

fn check_adjacent(earlier: &[Board], board: &Board) -> Result<()> {
    let is_same_model = |other: &Board| other.model == board.model;
    if earlier.iter().any(is_same_model) && !earlier.last().is_some_and(is_same_model) {
        return Err(format!("put the boards of `{}` next to each other", board.model));
    }
    Ok(())
}
