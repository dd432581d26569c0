//! Reads a file of boards. docs/developing.md says what each field means.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::files::{in_file, text, texts};
use crate::sources::{self, Sourced, value, values};
use crate::squash::squash;
use crate::types::{Arch, Board, ComputeMode, Extras, Form, IdKind, MigProfile, PciId, Support};
use crate::vendors::VendorFile;
use crate::{Result, archs};

/// The models that tuning keys go by, each with the PCI ids that they go by. The entry `names`
/// among those stands for the model's `names`.
pub type Keyed = BTreeMap<String, Vec<String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BoardsFile {
    board: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(default)]
    model: String,
    #[serde(default)]
    variant: Vec<String>,
    #[serde(default)]
    other_variant_words: Vec<String>,
    #[serde(default)]
    aliases: Vec<String>,
    #[serde(default)]
    names: Vec<String>,
    #[serde(default)]
    usual: bool,
    vgpu_name: Option<Sourced<String>>,
    vgpus_without_class: Option<Sourced<bool>>,
    arch: Option<Sourced<String>>,
    misreported_arch: Option<Sourced<String>>,
    form: Option<Sourced<String>>,
    memory_mib: Option<Sourced<u32>>,
    sold_gb: Option<Sourced<Vec<u32>>>,
    units: Option<Sourced<u32>>,
    linked: Option<Sourced<u32>>,
    pci_ids: Option<Sourced<Vec<String>>>,
    virtual_pci_ids: Option<Sourced<Vec<String>>>,
    borrowed_pci_ids: Option<Sourced<Vec<String>>>,
    lacks: Option<Sourced<Vec<String>>>,
    mig: Option<Mig>,
    modes: Option<Sourced<Vec<Mode>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Mig {
    /// A key of the vendor's `mig_shapes`.
    shapes: String,
    /// The size in each profile's name, by its shape's `kind`.
    gigabytes: Sourced<BTreeMap<String, u32>>,
    sms: Option<Sourced<BTreeMap<String, u32>>>,
}

/// What a profile has in common with its like on other boards.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MigShape {
    /// Its compute slices, as in `3g`, or `1g-double` for one with twice the memory.
    kind: String,
    #[serde(default)]
    suffix: String,
    id: u32,
    size: u32,
    starts: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Mode {
    compute: String,
    devices: u32,
    memory: Vec<String>,
}

/// Each board of the file, with its aliases.
pub fn read(
    path: &Path,
    vendor: &VendorFile,
    archs: &[Arch],
    keyed: &Keyed,
) -> Result<Vec<(Board, Vec<String>)>> {
    let file: BoardsFile = sources::read(path)?;
    let mut boards = Vec::new();
    for entry in file.board {
        let (model, aliases) = (entry.model.clone(), entry.aliases.clone());
        match board(entry, vendor, archs, keyed) {
            Ok(board) => boards.push((board, aliases)),
            Err(mistake) => return Err(in_file(path, format!("{model}: {mistake}"))),
        }
    }
    Ok(boards)
}

fn board(entry: Entry, vendor: &VendorFile, archs: &[Arch], keyed: &Keyed) -> Result<Board> {
    let keyed_ids = keyed.get(&entry.model);
    let mut pci_ids = Vec::new();
    for (ids, kind) in [
        (entry.pci_ids, IdKind::Own),
        (entry.virtual_pci_ids, IdKind::Virtual),
        (entry.borrowed_pci_ids, IdKind::Borrowed),
    ] {
        for id in values(ids) {
            pci_ids.push(pci_id(&id, kind, keyed_ids.is_some_and(|ids| ids.contains(&id)))?);
        }
    }
    let mut modes = Vec::new();
    for Mode { compute, devices, memory } in values(entry.modes) {
        modes.push(ComputeMode { name: text(compute), devices, memory_modes: texts(memory) });
    }
    let mig = match entry.mig {
        Some(mig) => mig_profiles(mig, vendor)?,
        None => Vec::new(),
    };
    let extras = Extras {
        misreported_arch: known_arch(value(entry.misreported_arch), archs)?,
        other_variant_words: texts(entry.other_variant_words),
        names: texts(entry.names.iter().map(|name| squash(name)).collect()),
        are_names_keyed: keyed_ids.is_some_and(|ids| ids.iter().any(|id| id == "names")),
        has_vgpus_without_class: values(entry.vgpus_without_class),
        vgpu_name: value(entry.vgpu_name).map(|name| text(squash(&name))),
        features: archs::listed(values(entry.lacks), Support::Lacks, vendor)?.leak(),
        mig: mig.leak(),
        modes: modes.leak(),
    };
    Ok(Board {
        model: text(entry.model),
        arch: known_arch(value(entry.arch), archs)?,
        variant: texts(entry.variant),
        is_usual: entry.usual,
        is_keyed: keyed_ids.is_some(),
        form: value(entry.form).as_deref().map(form).transpose()?,
        memory_mib: value(entry.memory_mib),
        sold_gb: values(entry.sold_gb).leak(),
        units: value(entry.units),
        linked: value(entry.linked),
        pci_ids: pci_ids.leak(),
        extras: Box::leak(Box::new(extras)),
    })
}

fn known_arch(name: Option<String>, archs: &[Arch]) -> Result<Option<&'static str>> {
    let Some(name) = name else { return Ok(None) };
    match archs.iter().find(|arch| arch.name == name) {
        Some(arch) => Ok(Some(arch.name)),
        None => Err(format!("archs.toml has no `{name}`")),
    }
}

fn form(name: &str) -> Result<Form> {
    match name {
        "pcie" => Ok(Form::Pcie),
        "sxm" => Ok(Form::Sxm),
        "module" => Ok(Form::Module),
        "laptop" => Ok(Form::Laptop),
        "integrated" => Ok(Form::Integrated),
        _ => Err(format!("`{name}` is none of pcie, sxm, module, laptop and integrated")),
    }
}

/// Reads `744c`, or `744c/c8` with a revision.
fn pci_id(id: &str, kind: IdKind, is_keyed: bool) -> Result<PciId> {
    let Some((device, revision)) = id.split_once('/') else {
        return Ok(PciId { device: device_id(id)?, revision: None, kind, is_keyed });
    };
    let revision = u8::from_str_radix(revision, 16).map_err(|error| format!("`{id}`: {error}"))?;
    Ok(PciId { device: device_id(device)?, revision: Some(revision), kind, is_keyed })
}

pub fn device_id(id: &str) -> Result<u16> {
    u16::from_str_radix(id, 16).map_err(|error| format!("`{id}`: {error}"))
}

fn mig_profiles(mig: Mig, vendor: &VendorFile) -> Result<Vec<MigProfile>> {
    let Some(shapes) = vendor.mig_shapes.get(&mig.shapes) else {
        return Err(format!("vendor.toml has no `mig_shapes.{}`", mig.shapes));
    };
    let sms = values(mig.sms);
    if let Some(kind) = sms.keys().find(|kind| !mig.gigabytes.value.contains_key(*kind)) {
        return Err(format!("`mig.sms` has `{kind}`, and `mig.gigabytes` does not"));
    }
    let mut profiles = Vec::new();
    for MigShape { kind, suffix, id, size, starts } in &shapes.value {
        let Some(gigabytes) = mig.gigabytes.value.get(kind) else {
            return Err(format!("`mig.gigabytes` lacks `{kind}`"));
        };
        profiles.push(MigProfile {
            name: text(format!("{}.{gigabytes}gb{suffix}", kind.trim_end_matches("-double"))),
            id: *id,
            size: *size,
            starts: starts.clone().leak(),
            sms: sms.get(kind).copied(),
        });
    }
    Ok(profiles)
}
