//! Names that were cut short to fit a column, as in `NVIDIA GeForce RTX 4070 ...`.

use hwpolicy_catalogue::{Board, Vendor};

use super::model::{QUALIFIERS, Reading};
use super::spelling::{Cut, Spelling};
use crate::text::{has_digit, is_number};

/// Every board whose name could start with what is left. The dots may hide `Ti` or `Laptop GPU`.
pub fn read(vendor: &Vendor, spelling: &Spelling<'_>, cut: Cut) -> Reading {
    let mut words: Vec<&str> = spelling.words.iter().map(String::as_str).collect();
    if vendor.platform != "cuda" {
        words.retain(|word| *word != "pro");
    }
    let Some(number_index) = words.iter().position(|word| has_digit(word)) else {
        return Reading::default();
    };
    let (up_to_number, after_number) = words.split_at(number_index + 1);
    let stem = up_to_number.concat();
    let is_number_cut = cut == Cut::InWord && after_number.is_empty() && spelling.sizes.is_empty();

    let mut reading = Reading::default();
    // In `NVIDIA L40S-4...` the number may start the profile of a virtual GPU.
    if let Some(next) = after_number.iter().find(|word| !is_qualifier(word))
        && is_number(next)
    {
        reading.unread.push(next.to_string());
    }
    for board in vendor.boards {
        let (its_stem, its_qualifiers) = split_id(board);
        let has_stem = if is_number_cut { its_stem.starts_with(&stem) } else { its_stem == stem };
        let lacks = |word: &&str| is_qualifier(word) && !its_qualifiers.contains(word);
        if has_stem && !after_number.iter().any(lacks) {
            reading.boards.push(board);
        }
    }
    reading
}

fn is_qualifier(word: &str) -> bool {
    word == "laptop" || QUALIFIERS.contains(&word)
}

/// Splits the id `rtx-4070-ti-super` into `rtx4070` and the words after it.
fn split_id(board: &Board) -> (String, Vec<&'static str>) {
    let mut words = board.model.split('-');
    let mut stem = String::new();
    for word in words.by_ref() {
        stem.push_str(word);
        if has_digit(word) {
            break;
        }
    }
    (stem, words.collect())
}
