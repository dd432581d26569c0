//! How Level Zero reads `ZE_AFFINITY_MASK`, and how to write it.

use std::ops::Range;

use super::selector;
use crate::machine::{Device, Machine, Platform};
use crate::platform::mask::{Mask, Selection};
use crate::platform::probe::cause::Cause;
use crate::platform::visibility::entries::{self, PlaceOnCard, c_number, place_on_card};
use crate::platform::visibility::{Filter, Visibility};

pub const VARIABLE: &str = "ZE_AFFINITY_MASK";
/// It says whether a plain number in the mask counts cards or tiles.
const HIERARCHY: &str = "ZE_FLAT_DEVICE_HIERARCHY";

pub const VISIBILITY: Visibility = Visibility {
    variables: &[VARIABLE, HIERARCHY, selector::VARIABLE],
    variable_prefixes: &[],
    filters: |_| vec![Filter { variable: VARIABLE, select, doubt }, selector::FILTER],
    can_reorder: false,
    only_sets: None,
    masks,
};

/// An entry that names no device is skipped, and an empty mask hides nothing.
fn select(value: &str, tiles: &[&Device], machine: &Machine) -> Vec<usize> {
    let all = 0..tiles.len();
    // No device is hidden by a mask that the driver fails on. Each is in doubt instead.
    if value.is_empty() || value == "default" || fails_the_driver(value) {
        return all.collect();
    }
    let cards = cards(tiles);
    let counts_tiles = counts_tiles(machine);
    let shown: Vec<Range<usize>> =
        value.split(',').filter_map(|entry| read_entry(entry, &cards, counts_tiles)).collect();
    all.filter(|tile| shown.iter().any(|range| range.contains(tile))).collect()
}

/// Whether the driver lists each tile as a device. If not, it lists cards.
pub fn counts_tiles(machine: &Machine) -> bool {
    // The driver passes over any other spelling. By default it counts tiles where cards have several.
    match machine.env.get(HIERARCHY).map(String::as_str) {
        Some("COMPOSITE") => false,
        Some("FLAT" | "COMBINED") => true,
        _ => {
            let tiles = machine.devices_at(&machine.indices_of(Platform::Xpu));
            cards(&tiles).len() < tiles.len()
        }
    }
}

fn doubt(value: &str, _: &[&Device], _: usize) -> Option<Cause> {
    fails_the_driver(value).then_some(Cause::MaskEntryIsNoNumber)
}

/// The driver throws a C++ exception at a number that does not start with a digit.
pub fn fails_the_driver(value: &str) -> bool {
    let starts_with_digit = |number: &str| {
        let signed = number.trim_start();
        signed.strip_prefix(['+', '-']).unwrap_or(signed).starts_with(|c: char| c.is_ascii_digit())
    };
    value != "default"
        && value.split([',', '.']).any(|number| !number.is_empty() && !starts_with_digit(number))
}

/// The positions of the tiles that `TILE`, `CARD` or `CARD.TILE` names.
fn read_entry(entry: &str, cards: &[Range<usize>], counts_tiles: bool) -> Option<Range<usize>> {
    let tile = match entry.split_once('.') {
        None if counts_tiles => number(entry)?,
        None => return cards.get(number(entry)?).cloned(),
        // Where numbers count tiles, `CARD.TILE` names nothing.
        Some(_) if counts_tiles => return None,
        Some((card, tile_on_card)) => {
            let mut tiles = cards.get(number(card)?)?.clone();
            tiles.nth(number(tile_on_card)?)?
        }
    };
    Some(tile..tile.saturating_add(1))
}

fn masks(selection: &Selection<'_>) -> Vec<Mask> {
    let cards = cards(&selection.devices);
    let by_card_and_tile = selection.list(|position| {
        let PlaceOnCard { card, part } = place_on_card(&cards, position)?;
        Some(format!("{card}.{part}"))
    });
    // An empty mask hides nothing, so it takes a number past the end to hide all.
    let past_the_end = selection.devices.len().to_string();
    let values = [Some(selection.positions()), by_card_and_tile, Some(past_the_end)];
    let mut masks = Vec::new();
    for value in values.into_iter().flatten() {
        let mut mask = vec![(VARIABLE, value)];
        mask.extend(selector::renumbered(selection));
        masks.push(mask);
    }
    masks
}

/// For each card, the positions of its tiles.
pub fn cards(tiles: &[&Device]) -> Vec<Range<usize>> {
    entries::cards(tiles, |tile| tile.pci_address.as_ref())
}

fn number(text: &str) -> Option<usize> {
    let (number, _) = c_number(text.trim())?;
    Some(number)
}
