//! Adds or amends a model, from a table under `[devices.models]`.

use hwpolicy_sdk::{PLATFORMS, Problem, fold};
use itertools::Itertools;

use super::arch;
use super::table::Table;
use super::words::Words;
use crate::catalogue::{Catalogue, Part, Vendor, part, words};
use crate::text::is_pci_half;
use crate::vocabulary::is_word;

/// A vendor's parts, while the tables are added to them.
struct Draft<'c> {
    vendor: &'c mut Vendor,
    parts: Vec<Part>,
}

pub fn add_all(
    catalogue: &mut Catalogue,
    tables: &[Table<'_>],
    taken: &mut Words,
) -> Result<(), Problem> {
    let mut drafts = Vec::new();
    for vendor in &mut catalogue.vendors {
        drafts.push(Draft { parts: vendor.parts.to_vec(), vendor });
    }
    for table in tables {
        add(&mut drafts, table, taken)?;
    }
    for Draft { vendor, parts } in drafts {
        vendor.parts = parts.leak();
    }
    Ok(())
}

fn add(drafts: &mut [Draft<'_>], table: &Table<'_>, taken: &mut Words) -> Result<(), Problem> {
    let id: &'static str = fold(table.name).replace('_', "-").leak();
    let arch = table.text("arch")?;
    let platform = table.text("platform")?;
    for draft in drafts.iter_mut() {
        if draft.is_vendor_of(id, arch.as_deref(), platform.as_deref()) {
            return draft.add(table, id, arch.as_deref(), taken);
        }
    }
    if let Some(arch) = arch {
        let known = drafts.iter().flat_map(|draft| draft.vendor.archs);
        return Err(table.bad_key("arch", arch::unknown(&arch, known)));
    }
    let platforms = PLATFORMS.join(", ");
    let message = format!("`{}` needs an `arch`, or a `platform`: one of {platforms}", table.name);
    Err(table.bad_key("platform", message))
}

impl Draft<'_> {
    /// A table that gives neither `arch` nor `platform` can only amend a model that the vendor has.
    fn is_vendor_of(&self, id: &str, arch: Option<&str>, platform: Option<&str>) -> bool {
        if arch.is_none() && platform.is_none() {
            return self.has_model(id);
        }
        arch.is_none_or(|arch| self.vendor.arch(arch).is_some())
            && platform.is_none_or(|platform| self.vendor.platform == platform)
    }

    fn has_model(&self, id: &str) -> bool {
        self.parts.iter().any(|part| part.model == id)
    }

    fn add(
        &mut self,
        table: &Table<'_>,
        id: &'static str,
        arch: Option<&str>,
        taken: &mut Words,
    ) -> Result<(), Problem> {
        if !self.has_model(id) {
            if !is_word(id) || !taken.claim(id, id) {
                return Err(table.bad_name(format!(
                    "`{}` cannot be a model's id: it is taken, or is not one word",
                    table.name
                )));
            }
            self.parts.push(part(id, "", "", 0, 0, ""));
        }
        let arch = arch.and_then(|name| self.vendor.arch(name));
        let pci_ids = read_pci_ids(table, self.vendor)?;
        for part in &mut self.parts {
            if part.model != id {
                remove_pci_ids(part, &pci_ids);
                continue;
            }
            if let Some(arch) = arch {
                part.arch = arch.name;
            }
            part.pci_ids = format!("{} {}", part.pci_ids, pci_ids.join(" ")).leak();
            table.update("memory_mib", &mut part.memory_mib)?;
            table.update("units", &mut part.units)?;
        }
        Ok(())
    }
}

/// Takes from a part the ids that the project has given to another model.
fn remove_pci_ids(part: &mut Part, ids: &[String]) {
    let is_removed = |entry: &str| ids.iter().any(|id| entry.starts_with(id));
    if !ids.is_empty() && words(part.pci_ids).any(is_removed) {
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
