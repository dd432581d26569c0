//! How Level Zero reads `ZE_AFFINITY_MASK`, and how to write it.

use std::ops::Range;

use crate::machine::{Device, Machine};
use crate::platform::mask::{Mask, Selection};
use crate::platform::visibility::entries::{self, PlaceOnCard, c_number, place_on_card};
use crate::platform::visibility::{Filter, Visibility};

const VARIABLE: &str = "ZE_AFFINITY_MASK";
/// It says whether a plain number in the mask counts cards or tiles.
const HIERARCHY: &str = "ZE_FLAT_DEVICE_HIERARCHY";

pub const VISIBILITY: Visibility = Visibility {
    variables: &[VARIABLE, HIERARCHY],
    variable_prefixes: &[],
    filters: |_| vec![Filter { variable: VARIABLE, select }],
    can_reorder: false,
    masks,
};

/// A bad entry is skipped, and an empty mask hides nothing.
fn select(value: &str, tiles: &[&Device], machine: &Machine) -> Vec<usize> {
    let all = 0..tiles.len();
    if value.is_empty() || value == "default" {
        return all.collect();
    }
    let cards = cards(tiles);
    let counts_tiles = match machine.env.get(HIERARCHY) {
        Some(mode) => !mode.eq_ignore_ascii_case("COMPOSITE"),
        None => cards.len() < tiles.len(),
    };
    let shown: Vec<Range<usize>> =
        value.split(',').filter_map(|entry| read_entry(entry, &cards, counts_tiles)).collect();
    all.filter(|tile| shown.iter().any(|range| range.contains(tile))).collect()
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
    values.into_iter().flatten().map(|value| vec![(VARIABLE, value)]).collect()
}

/// For each card, the positions of its tiles.
fn cards(tiles: &[&Device]) -> Vec<Range<usize>> {
    entries::cards(tiles, |tile| tile.pci_address.as_ref())
}

fn number(text: &str) -> Option<usize> {
    let (number, _) = c_number(text.trim())?;
    Some(number)
}
