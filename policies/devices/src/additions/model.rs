//! Adds or amends a model, from a table under `[devices.models]`.

use hwpolicy_catalogue::{Board, IdKind, PciId, Vendor};
use hwpolicy_sdk::{PLATFORMS, Problem, fold};

use super::arch;
use super::table::Table;
use super::words::Words;
use crate::catalogue::Catalogue;
use crate::vocabulary::is_word;

/// A vendor's boards, while the tables are added to them.
struct Draft<'c> {
    vendor: &'c mut Vendor,
    boards: Vec<Board>,
}

pub fn add_all(
    catalogue: &mut Catalogue,
    tables: &[Table<'_>],
    taken: &mut Words,
) -> Result<(), Problem> {
    let mut drafts = Vec::new();
    for vendor in &mut catalogue.vendors {
        drafts.push(Draft { boards: vendor.boards.to_vec(), vendor });
    }
    for table in tables {
        add(&mut drafts, table, taken)?;
    }
    for Draft { vendor, boards } in drafts {
        vendor.boards = boards.leak();
    }
    Ok(())
}

fn add(drafts: &mut [Draft<'_>], table: &Table<'_>, taken: &mut Words) -> Result<(), Problem> {
    let id: &'static str = fold(table.name).replace('_', "-").leak();
    let arch = table.text("arch")?;
    let platform = table.text("platform")?;
    let is_its_vendor =
        |draft: &&mut Draft<'_>| draft.is_vendor_of(id, arch.as_deref(), platform.as_deref());
    if let Some(draft) = drafts.iter_mut().find(is_its_vendor) {
        draft.add(table, id, arch.as_deref(), taken)?;
        // A later release may have given the id to another vendor's model. The project's wins.
        let own_platform = draft.vendor.platform;
        for other in drafts.iter_mut().filter(|other| other.vendor.platform != own_platform) {
            other.boards.retain(|board| board.model != id);
        }
        return Ok(());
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
        self.boards.iter().any(|board| board.model == id)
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
            self.boards.push(Board { model: id, ..Board::default() });
        }
        let arch = arch.and_then(|name| self.vendor.arch(name));
        let pci_ids = read_pci_ids(table, self.vendor)?;
        for board in &mut self.boards {
            if board.model != id {
                remove_pci_ids(board, &pci_ids);
                continue;
            }
            if let Some(arch) = arch {
                board.arch = Some(arch.name);
            }
            // Tuning keys go by a project's model. That must not change when a release adds it too.
            board.is_keyed = true;
            board.pci_ids = [board.pci_ids, &pci_ids].concat().leak();
            table.update("memory_mib", &mut board.memory_mib)?;
            table.update("units", &mut board.units)?;
        }
        Ok(())
    }
}

/// Takes from a board the ids that the project has given to another model.
fn remove_pci_ids(board: &mut Board, ids: &[PciId]) {
    let is_kept = |entry: &PciId| ids.iter().all(|id| id.device != entry.device);
    if !ids.is_empty() && !board.pci_ids.iter().all(is_kept) {
        board.pci_ids = board.pci_ids.iter().copied().filter(is_kept).collect::<Vec<_>>().leak();
    }
}

/// The table's PCI ids, which are written as `10de:2330`.
fn read_pci_ids(table: &Table<'_>, vendor: &Vendor) -> Result<Vec<PciId>, Problem> {
    let mut devices = Vec::new();
    for typed in table.list("pci_ids")? {
        match vendor.pci_device(&typed) {
            Some(device) => {
                devices.push(PciId { device, revision: None, kind: IdKind::Own, is_keyed: true });
            }
            None => {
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
