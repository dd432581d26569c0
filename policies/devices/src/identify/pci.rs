//! What a PCI id adds to a name, or puts in its place.

use hwpolicy_catalogue::{Board, IdKind, PciId, Vendor};

use super::Identity;
use super::device::Evidence;
use crate::catalogue::agreed;
use crate::target::Target;

/// A board, and its entry for the id that a device has.
#[derive(Clone, Copy)]
struct Holder {
    board: &'static Board,
    entry: &'static PciId,
}

impl Identity<'_> {
    /// Applies the id in a name such as `Intel(R) Graphics [0xe211]`.
    pub(super) fn apply_pci_id_in_name(&mut self, device: u16) {
        self.apply_pci_id(device, None, &Evidence::default());
    }

    /// Narrows the name's boards by the id, or replaces them if the two disagree.
    pub(super) fn apply_pci_id(&mut self, device: u16, revision: Option<u8>, evidence: &Evidence) {
        let Some(vendor) = self.vendor else { return };
        let mut holders = holders(vendor, device, revision);

        // Where several products have the id, the name picks one.
        let has_id = |board: &&Board| holders.iter().any(|it| std::ptr::eq(it.board, *board));
        if self.boards.iter().any(has_id) {
            self.boards.retain(has_id);
            self.has_unkeyed_evidence &= !is_keyed(vendor, device, revision);
            return;
        }

        holders.retain(|holder| holder.entry.kind != IdKind::Borrowed);
        // An entry for the device's own revision outranks one for any revision. If the revision is
        // not known, it is the other way round.
        let is_best = |holder: &Holder| holder.entry.revision == revision;
        if holders.iter().any(is_best) {
            holders.retain(is_best);
        }
        if holders.is_empty() {
            if self.boards.is_empty() {
                self.take_arch_of_id(vendor, device);
            }
            return;
        }

        // Without the revision, the device may be a model that the catalogue lacks.
        let lacks_revision =
            revision.is_none() && holders.iter().all(|holder| holder.entry.revision.is_some());
        holders.retain(|holder| !holder.is_ruled_out(vendor, evidence));
        if holders.is_empty() {
            // The id is borrowed, as those of Hoppers that are sold under another name are.
            self.boards.retain(|board| !evidence.rules_out_arch(vendor, board));
            return;
        }
        let has_same_units =
            evidence.units.is_some() && holders.iter().all(|it| it.board.units == evidence.units);
        if lacks_revision && !has_same_units {
            self.boards.clear();
            self.take_arch_of_id(vendor, device);
            return;
        }
        self.has_unkeyed_evidence = lacks_revision || !is_keyed(vendor, device, revision);
        self.boards = holders.iter().map(|holder| holder.board).collect();
    }

    /// An id that settles no model may still settle the architecture.
    fn take_arch_of_id(&mut self, vendor: &Vendor, device: u16) {
        let boards = vendor.boards.iter().chain(vendor.unnamed_boards);
        let with_id = boards.filter(|board| board.arch.is_some() && board.pci_id(device).is_some());
        let of_boards = agreed(with_id, |board| board.arch);
        let listed = vendor.archs.iter().find(|arch| arch.pci_ids.contains(&device));
        if let Some(arch) = of_boards.or(listed.map(|arch| arch.name))
            && vendor.reports_archs()
        {
            self.target = Some(Target::named(arch));
        }
    }
}

impl Holder {
    fn is_ruled_out(self, vendor: &Vendor, evidence: &Evidence) -> bool {
        match self.entry.kind {
            IdKind::Virtual => evidence.rules_out_arch(vendor, self.board),
            IdKind::Own | IdKind::Borrowed => evidence.rules_out(vendor, self.board),
        }
    }
}

fn holders(vendor: &Vendor, device: u16, revision: Option<u8>) -> Vec<Holder> {
    let mut holders = Vec::new();
    for board in vendor.boards {
        for entry in board.pci_ids {
            let fits = entry.revision.is_none() || revision.is_none() || entry.revision == revision;
            if entry.device == device && fits {
                holders.push(Holder { board, entry });
            }
        }
    }
    holders
}

/// Whether the entries that tuning keys go by lead from this id to one model.
fn is_keyed(vendor: &Vendor, device: u16, revision: Option<u8>) -> bool {
    let keyed = holders(vendor, device, revision).into_iter().filter(|it| it.entry.is_keyed);
    agreed(keyed.map(|holder| holder.board), |board| Some(board.model)).is_some()
}
