//! Adds or amends a model, from a table under `[devices.models]`.

use hwpolicy_sdk::{PLATFORMS, Problem, fold};
use itertools::Itertools;

use super::table::Table;
use super::{TakenWords, arch};
use crate::catalogue::{Catalogue, Part, Vendor, part, words};
use crate::text::is_pci_half;
use crate::vocabulary::is_word;

pub fn add(
    catalogue: &mut Catalogue,
    table: &Table<'_>,
    taken: &mut TakenWords,
) -> Result<(), Problem> {
    let id: &'static str = fold(table.name).replace('_', "-").leak();
    let arch = table.text("arch")?;
    let platform = table.text("platform")?;
    for vendor in &mut catalogue.vendors {
        if is_vendor_of(vendor, id, arch.as_deref(), platform.as_deref()) {
            return add_to(vendor, table, id, arch.as_deref(), taken);
        }
    }
    if let Some(arch) = arch {
        return Err(table.bad_key("arch", arch::unknown(&arch, &catalogue.vendors)));
    }
    let platforms = PLATFORMS.join(", ");
    let message = format!("`{}` needs an `arch`, or a `platform`: one of {platforms}", table.name);
    Err(table.bad_key("platform", message))
}

/// A table that gives neither `arch` nor `platform` can only amend a model that the vendor has.
fn is_vendor_of(vendor: &Vendor, id: &str, arch: Option<&str>, platform: Option<&str>) -> bool {
    match (arch, platform) {
        (None, None) => vendor.model(id).is_some(),
        (None, Some(platform)) => vendor.platform == platform,
        (Some(arch), None) => vendor.arch(arch).is_some(),
        (Some(arch), Some(platform)) => vendor.arch(arch).is_some() && vendor.platform == platform,
    }
}

fn add_to(
    vendor: &mut Vendor,
    table: &Table<'_>,
    id: &'static str,
    arch: Option<&str>,
    taken: &mut TakenWords,
) -> Result<(), Problem> {
    let (mut model_parts, mut all_parts): (Vec<Part>, Vec<Part>) =
        vendor.parts.iter().partition(|part| part.model == id);
    if model_parts.is_empty() {
        if !is_word(id) || !taken.insert(fold(id)) {
            return Err(table.bad_name(format!(
                "`{}` cannot be a model's id: it is taken, or is not one word",
                table.name
            )));
        }
        model_parts.push(part(id, "", "", 0, 0, ""));
    }

    let pci_ids = read_pci_ids(table, vendor)?;
    for other in &mut all_parts {
        remove_pci_ids(other, &pci_ids);
    }
    for mut part in model_parts {
        if let Some(name) = arch
            && let Some(arch) = vendor.arch(name)
        {
            part.arch = arch.name;
        }
        part.pci_ids = format!("{} {}", part.pci_ids, pci_ids.join(" ")).leak();
        table.update("memory_mib", &mut part.memory_mib)?;
        table.update("units", &mut part.units)?;
        all_parts.push(part);
    }
    vendor.parts = all_parts.leak();
    Ok(())
}

/// Takes from a part the ids that the project has given to another model.
fn remove_pci_ids(part: &mut Part, ids: &[String]) {
    let is_removed = |entry: &str| ids.iter().any(|id| entry.starts_with(id));
    if words(part.pci_ids).any(is_removed) {
        part.pci_ids = words(part.pci_ids).filter(|entry| !is_removed(entry)).join(" ").leak();
    }
}

/// The device halves of the table's PCI ids, which are written as `10de:2330`.
fn read_pci_ids(table: &Table<'_>, vendor: &Vendor) -> Result<Vec<String>, Problem> {
    let mut devices = Vec::new();
    for typed in table.list("pci_ids")? {
        match typed.to_ascii_lowercase().split_once(':') {
            Some((maker, device)) if maker == vendor.pci_vendor && is_pci_half(device) => {
                devices.push(device.to_owned());
            }
            _ => {
                let message = format!(
                    "`{typed}` is not a {} PCI id such as {}:12ab",
                    vendor.platform, vendor.pci_vendor
                );
                return Err(table.bad_key("pci_ids", message));
            }
        }
    }
    Ok(devices)
}
