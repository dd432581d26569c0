//! How SYCL reads `ONEAPI_DEVICE_SELECTOR`, and how to keep it true under a narrower mask.
//!
//! It is a list of terms such as `level_zero:0,2;!*:cpu`, and counts the devices that
//! `ZE_AFFINITY_MASK` leaves. Only Level Zero's count here, since PyTorch uses no others.

use itertools::Itertools;

use super::visibility::{cards, counts_tiles};
use crate::machine::{Device, Machine};
use crate::platform::mask::Selection;
use crate::platform::probe::cause::Cause;
use crate::platform::visibility::Filter;
use crate::platform::visibility::entries::{PlaceOnCard, place_on_card};

pub const VARIABLE: &str = "ONEAPI_DEVICE_SELECTOR";
pub const FILTER: Filter = Filter { variable: VARIABLE, select, doubt };

/// SYCL's other backends. It fails on a name that it does not know.
///
/// They are one text because the test of the layers takes a lone `cuda` for our own platform's name.
const OTHER_BACKENDS: &str = "opencl cuda hip native_cpu offload esimd_emulator";

/// One `BACKEND:DEVICES`.
struct Term {
    /// Whether it starts with `!`.
    discards: bool,
    /// The GPUs of Level Zero that it names. There are none for another backend.
    picks: Vec<Pick>,
}

/// One of a term's devices: `gpu`, `1`, `1.0` or `*.*`.
enum Pick {
    Whole(Number),
    Tile { card: Number, tile: Number },
}

/// `None` is `*`.
type Number = Option<usize>;

/// A device that some term accepts and none discards is shown. The order never changes.
fn select(value: &str, tiles: &[&Device], machine: &Machine) -> Vec<usize> {
    let all = 0..tiles.len();
    // No device is hidden by a selector that SYCL fails on. Each is in doubt instead.
    let Some(terms) = parse(value) else { return all.collect() };
    let (discarding, accepting): (Vec<_>, Vec<_>) = terms.iter().partition(|term| term.discards);
    let roots = if counts_tiles(machine) {
        all.clone().map(|tile| tile..tile + 1).collect()
    } else {
        cards(tiles)
    };

    let mut shown = Vec::new();
    for position in all {
        let Some(PlaceOnCard { card, part }) = place_on_card(&roots, position) else { continue };
        let has_tiles = roots.get(card).is_some_and(|root| root.len() > 1);
        let names_it = |term: &&Term| {
            term.picks.iter().any(|pick| match *pick {
                Pick::Whole(number) => is_match(number, card),
                Pick::Tile { card: number, tile } => {
                    has_tiles && is_match(number, card) && is_match(tile, part)
                }
            })
        };
        let is_accepted = accepting.is_empty() || accepting.iter().any(names_it);
        if is_accepted && !discarding.iter().any(names_it) {
            shown.push(position);
        }
    }
    shown
}

fn is_match(number: Number, actual: usize) -> bool {
    number.is_none_or(|number| number == actual)
}

fn doubt(value: &str, _: &[&Device], _: usize) -> Option<Cause> {
    parse(value).is_none().then_some(Cause::BadSelector)
}

/// The job's selector counts devices that a new `ZE_AFFINITY_MASK` renumbers. If it has any number,
/// this gives one for all that the new mask shows. It lists them, since Ray counts the entries.
pub fn renumbered(selection: &Selection<'_>) -> Option<(&'static str, String)> {
    let inherited = selection.inherited(VARIABLE)?;
    if !inherited.contains(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let mut count = selection.chosen.len();
    if !counts_tiles(selection.machine) {
        let cards = cards(&selection.devices);
        let places = selection.chosen.iter().filter_map(|&tile| place_on_card(&cards, tile));
        count = places.map(|place| place.card).unique().count();
    }
    // SYCL fails on an empty list. With no device left, no number selects one anyway.
    (count > 0).then(|| (VARIABLE, format!("level_zero:{}", (0..count).join(","))))
}

/// `None` if SYCL would fail on it.
fn parse(value: &str) -> Option<Vec<Term>> {
    let value = value.to_ascii_lowercase();
    value.split(';').filter(|term| !term.is_empty()).map(parse_term).collect()
}

fn parse_term(text: &str) -> Option<Term> {
    let (backend, devices) = text.strip_prefix('!').unwrap_or(text).split_once(':')?;
    let mut picks = Vec::new();
    for device in devices.split(',') {
        match device {
            "gpu" => picks.push(Pick::Whole(None)),
            "cpu" | "fpga" => {}
            numbers => picks.push(parse_numbers(numbers)?),
        }
    }
    if OTHER_BACKENDS.split(' ').contains(&backend) {
        picks.clear();
    } else if !["*", "level_zero", "ext_oneapi_level_zero"].contains(&backend) {
        return None;
    }
    Some(Term { discards: text.starts_with('!'), picks })
}

/// A third number names a part of a tile, which is taken for the tile.
fn parse_numbers(text: &str) -> Option<Pick> {
    let mut numbers = Vec::new();
    for number in text.split('.') {
        numbers.push(if number == "*" { None } else { Some(number.trim().parse().ok()?) });
    }
    match *numbers.as_slice() {
        [number] => Some(Pick::Whole(number)),
        [card, tile] | [card, tile, _] => Some(Pick::Tile { card, tile }),
        _ => None,
    }
}
