//! What the catalogue says of a device's memory, units and links. Where its possible boards differ,
//! or it is only a share of one, a figure is a range.

use std::ops::RangeInclusive;

use hwpolicy_catalogue::{Board, bytes_sold_as};

use super::Identity;
use crate::describe::MIB;
use crate::text::{gigabytes, split_number};

/// A share's name rounds its memory up: a `1g.18gb` has 16 GiB.
const LEAST_PERCENT_OF_SHARE: u64 = 80;

impl Identity<'_> {
    /// In bytes.
    pub fn memory(&self) -> Option<RangeInclusive<u64>> {
        if let Some(most) = self.share_bytes() {
            return Some(most / 100 * LEAST_PERCENT_OF_SHARE..=most);
        }
        if let Some(variant) = &self.unlisted_variant {
            // A Mac is sold by its memory. Any other size that a board is not sold in may be the whole
            // machine's, or that of a board of two devices.
            let size = gigabytes(variant)?;
            let is_sold = self.model().is_some()
                && self.boards.iter().all(|board| board.sold_gb.contains(&size));
            let is_mac = self.vendor.is_some_and(|vendor| vendor.platform == "mps");
            let range = bytes_sold_as(size);
            return Some(if (is_sold || is_mac) && self.is_whole() {
                range
            } else {
                0..=*range.end()
            });
        }
        let whole = self.span(Board::memory)?;
        Some(if self.is_whole() { whole } else { 0..=*whole.end() })
    }

    pub fn units(&self) -> Option<RangeInclusive<u64>> {
        if self.unlisted_variant.is_some() {
            return None;
        }
        if let Some(units) = self.span(|board| exactly(self.units_of_partition(board))) {
            return Some(units);
        }
        let whole = self.span(|board| exactly(board.units))?;
        Some(if self.is_whole() { whole } else { 1..=*whole.end() })
    }

    pub fn certain_memory_mib(&self) -> Option<u32> {
        u32::try_from(only_value(self.memory()?)? / MIB).ok()
    }

    pub fn certain_units(&self) -> Option<u32> {
        u32::try_from(only_value(self.units()?)?).ok()
    }

    /// The size on the box, if it is a whole board that is sold in one size.
    pub fn sold_gb(&self) -> Option<u32> {
        match self.agreed(|board| Some(board.sold_gb))? {
            &[size] if self.is_whole() && self.unlisted_variant.is_none() => Some(size),
            _ => None,
        }
    }

    /// Up to this many in one machine are all linked. It is 1 if none are.
    pub fn linked(&self) -> Option<u32> {
        if !self.is_whole() {
            return None;
        }
        match self.instance.and_then(|instance| Some((instance.is_linked?, instance.count))) {
            Some((true, count)) => Some(count),
            Some((false, _)) => Some(1),
            None => self.agreed(|board| board.linked),
        }
    }

    fn is_whole(&self) -> bool {
        self.partition.is_none() && self.virtual_profile.is_none() && self.stray_number().is_none()
    }

    /// The memory that the name of a share gives, as in `3g.40gb` and `24q`.
    fn share_bytes(&self) -> Option<u64> {
        if let Some(mib) = self.instance.and_then(|instance| instance.share_mib) {
            return Some(u64::from(mib) * MIB);
        }
        let of_partition = self.partition.as_deref().and_then(|name| name.rsplit_once("g."));
        let text = self.virtual_profile.as_deref().or(of_partition.map(|(_, size)| size))?;
        // The class of `M60-0B` has half a GiB.
        let size: u32 = split_number(text).0.parse().ok().filter(|&size| size > 0)?;
        Some(*bytes_sold_as(size).end())
    }

    fn units_of_partition(&self, board: &Board) -> Option<u32> {
        let partition = self.partition.as_deref()?;
        match board.extras.modes.iter().find(|mode| mode.name.eq_ignore_ascii_case(partition)) {
            Some(mode) => Some(board.units? / mode.devices),
            None => board.extras.mig.iter().find(|profile| profile.name == partition)?.sms,
        }
    }

    /// The range that covers every possible board's, if each has one.
    fn span(
        &self,
        read: impl Fn(&Board) -> Option<RangeInclusive<u64>>,
    ) -> Option<RangeInclusive<u64>> {
        let ranges: Vec<_> = self.boards.iter().map(|board| read(board)).collect::<Option<_>>()?;
        let least = ranges.iter().map(|range| *range.start()).min()?;
        let most = ranges.iter().map(|range| *range.end()).max()?;
        Some(least..=most)
    }
}

fn only_value(range: RangeInclusive<u64>) -> Option<u64> {
    let (least, most) = range.into_inner();
    if least == most { Some(most) } else { None }
}

fn exactly(figure: Option<u32>) -> Option<RangeInclusive<u64>> {
    figure.map(|figure| figure.into()..=figure.into())
}
