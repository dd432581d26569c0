//! Pieces that several runtimes' rules are made of.

use std::ops::Range;

use itertools::Itertools;

use crate::machine::Device;

/// Where a device is among the cards.
pub struct PlaceOnCard {
    /// The card's number.
    pub card: usize,
    /// The device's number on that card.
    pub part: usize,
}

/// For each card, the positions of its devices. A card's devices are neighbours with the same
/// `card_id`, and a device with none is a card by itself.
pub fn cards(devices: &[&Device], card_id: fn(&Device) -> Option<&String>) -> Vec<Range<usize>> {
    let mut cards = Vec::new();
    let mut start = 0;
    for on_card in devices.chunk_by(|a, b| card_id(a).is_some() && card_id(a) == card_id(b)) {
        cards.push(start..start + on_card.len());
        start += on_card.len();
    }
    cards
}

/// Finds a position in what [`cards`] gave.
pub fn place_on_card(cards: &[Range<usize>], position: usize) -> Option<PlaceOnCard> {
    for (card, positions) in cards.iter().enumerate() {
        if positions.contains(&position) {
            return Some(PlaceOnCard { card, part: position - positions.start });
        }
    }
    None
}

/// Whether there is a UUID, and it starts so. Runtimes take any prefix that fits one device.
pub fn has_prefix(uuid: Option<&String>, prefix: &str) -> bool {
    uuid.is_some_and(|uuid| uuid.starts_with(prefix))
}

/// A lost GPU may not tell its UUID. So a UUID that no device has is taken for such a GPU's: the
/// job was probably given that GPU, and must not be told that it has none.
pub fn lost_without_uuid(devices: &[&Device], listed: &[usize]) -> Option<usize> {
    let is_anonymous = |device: &&Device| device.facts.error().is_some() && device.uuid.is_none();
    devices.iter().positions(is_anonymous).find(|position| !listed.contains(position))
}

/// Reads as C's `strtol` does, and also gives what follows. A negative number is no index.
pub fn leading_number(text: &str, radix: u32) -> Option<(usize, &str)> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let end = unsigned.find(|c: char| !c.is_digit(radix)).unwrap_or(unsigned.len());
    let (digits, rest) = unsigned.split_at(end);
    let number = usize::from_str_radix(digits, radix).ok()?;
    if text.starts_with('-') && number != 0 {
        return None;
    }
    Some((number, rest))
}

/// Reads as `strtol` does with base 0, where `0x` starts hex and `0` starts octal.
pub fn c_number(text: &str) -> Option<(usize, &str)> {
    if let Some(hex) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        leading_number(hex, 16)
    } else if text.starts_with('0') {
        leading_number(text, 8)
    } else {
        leading_number(text, 10)
    }
}

/// Reads a list such as `2,0`. `None` if it is empty, or has an entry twice or one that is no number.
pub fn distinct_numbers(value: &str) -> Option<Vec<usize>> {
    let numbers = value.split(',').map(|entry| entry.trim().parse().ok());
    numbers.collect::<Option<Vec<usize>>>().filter(|numbers| numbers.iter().all_unique())
}
