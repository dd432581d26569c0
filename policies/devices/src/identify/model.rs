//! Puts a model id together from the words of a name.
//!
//! An id is a series, a number with any letters joined to it, and qualifiers: `rtx`, `4070`, `ti`.
//! All of it must match, so `A1000` is never taken for `A100`, nor `L40S` for `L40`.

use hwpolicy_catalogue::{Arch, Board, Vendor};
use hwpolicy_sdk::fold;
use itertools::Itertools;

use super::ascend::{self, Chip};
use super::spelling::Spelling;
use crate::catalogue::Catalogue;
use crate::target::capability;
use crate::text::{has_digit, is_spelled};

/// Words that make a different product, in the order that ids have them.
pub const QUALIFIERS: &[&str] = &["ti", "super", "xt", "xtx", "gre", "ada"];

/// Letters that a vGPU name adds to a board for its variant, as in `H100XM-80C`.
const VIRTUAL_MARKS: &[&str] = &["dx", "xl", "xm", "xs", "c", "d", "x", "l"];

/// Generations that sites write before a model, as in `ampere_a100`.
const GENERATIONS: &[&str] =
    &["pascal", "volta", "turing", "ampere", "ada", "lovelace", "grace", "hopper", "blackwell"];

/// The most words that an id without a number, or one of a board's `names`, may have.
const MAX_WORDS: usize = 4;

/// What the words of a name came to.
#[derive(Default)]
pub struct Reading {
    /// Every board of every model that the name mentions. Empty if any of the models is unknown.
    pub boards: Vec<&'static Board>,
    /// The words with a digit that are no part of a model's id.
    pub unread: Vec<String>,
    /// Whether it took one of the boards' `names` that tuning keys do not go by.
    pub is_by_unkeyed_name: bool,
}

/// The boards that the first words of a mention stand for.
struct Found {
    boards: Vec<&'static Board>,
    /// How many words that took.
    length: usize,
    is_by_unkeyed_name: bool,
}

impl Found {
    fn by_rule(boards: Vec<&'static Board>, length: usize) -> Self {
        Self { boards, length, is_by_unkeyed_name: false }
    }
}

/// Finds the one vendor that has a model of this name, for a name that mentions no vendor.
pub fn guess_vendor<'c>(catalogue: &'c Catalogue, spelling: &Spelling<'_>) -> Option<&'c Vendor> {
    let mut candidates = Vec::new();
    for vendor in &catalogue.vendors {
        let Some(board) = read(vendor, spelling).boards.pop() else { continue };
        // A project's own model may be older than ours of that name, such as Apple's `M1`.
        if catalogue.own_words.all.contains_key(&fold(board.model)) {
            return Some(vendor);
        }
        candidates.push(vendor);
    }
    // NVIDIA's A2 and Huawei's Atlas A2 are both common, and the Tesla M4 came before Apple's.
    let is_ambiguous = spelling.first_word() == Some("a2") || spelling.words == ["m4"];
    if is_ambiguous { None } else { candidates.into_iter().exactly_one().ok() }
}

pub fn read(vendor: &Vendor, spelling: &Spelling<'_>) -> Reading {
    let reader = Reader { vendor, spelling };
    let series = spelling.first_word().filter(|word| vendor.series.contains(word));
    let mut reading = Reading::default();
    for mut mention in reader.mentions() {
        // The series carries over in `RX 7900 XT/7900 XTX`.
        if let Some(series) = series
            && let Some(first) = mention.first()
            && first.starts_with(char::is_numeric)
        {
            mention.insert(0, series);
        }
        // AMD's and Intel's ids leave "Pro" out.
        if matches!(vendor.platform, "rocm" | "xpu") {
            mention.retain(|word| *word != "pro");
        }
        let Some(Found { boards, length, is_by_unkeyed_name }) = reader.boards(&mention) else {
            // A longer number is the model's, but a short one at the end may be a count.
            let last = spelling.words.last().filter(|word| word.len() <= 2 && has_digit(word));
            return Reading { unread: last.into_iter().cloned().collect(), ..Reading::default() };
        };
        reading.boards.extend(boards);
        reading.is_by_unkeyed_name |= is_by_unkeyed_name;
        let rest = mention.iter().skip(length).filter(|word| has_digit(word));
        reading.unread.extend(rest.map(|word| word.to_string()));
    }
    reading
}

/// Reads one name as the name of one vendor's product.
struct Reader<'a> {
    vendor: &'a Vendor,
    spelling: &'a Spelling<'a>,
}

impl Reader<'_> {
    /// The words of each product that the name lists, as in `MI250X/MI250` or `MI250X_MI250`.
    fn mentions(&self) -> Vec<Vec<&str>> {
        let mut mentions: Vec<Vec<&str>> = Vec::new();
        for piece in self.spelling.words.split(|word| word == "/") {
            // After a slash, words with no number among them still belong to the last product.
            let piece_has_number = piece.iter().any(|word| has_digit(word));
            for (index, word) in piece.iter().enumerate() {
                let starts_product = index == 0 && piece_has_number;
                match mentions.last_mut() {
                    Some(mention) if !starts_product && !self.is_next_product(mention, word) => {
                        mention.push(word);
                    }
                    _ => mentions.push(vec![word]),
                }
            }
        }
        mentions
    }

    /// Whether `mention` has its number already, and `word` is a model id by itself.
    fn is_next_product(&self, mention: &[&str], word: &str) -> bool {
        mention.iter().any(|earlier| has_digit(earlier))
            && word.starts_with(char::is_alphabetic)
            && self.look_up(word).is_some()
    }

    /// The boards that one mention names.
    fn boards(&self, mention: &[&str]) -> Option<Found> {
        let by_rule = match self.vendor.platform {
            "npu" => self.ascend_series(mention),
            // A virtual machine's GPU is not the chip that is under it.
            "mps" if mention.iter().any(|word| word.ends_with("virtual")) => {
                let is_apples = mention.contains(&"apple");
                self.found("applevirtual", mention.len()).filter(|_| is_apples)
            }
            _ => self.by_id(mention),
        };
        // Where both take as many words, the listed name wins, since it is one board's.
        let readings = by_rule.into_iter().chain(self.by_listed_name(mention));
        let mut found = readings.max_by_key(|found| found.length)?;
        found.boards.retain(|board| self.fits_generation(board));
        if found.boards.is_empty() { None } else { Some(found) }
    }

    fn by_id(&self, mention: &[&str]) -> Option<Found> {
        self.by_id_with_number(mention).or_else(|| self.by_id_without_number(mention))
    }

    fn ascend_series(&self, mention: &[&str]) -> Option<Found> {
        // The A2 of the small Atlas 200I and 500 is another chip's.
        if let ["atlas", product, .., series @ ("a2" | "a3")] = mention
            && !matches!(*product, "200i" | "500")
        {
            return self.found(&format!("atlas{series}"), mention.len());
        }
        match ascend::chip(&mention.concat()) {
            Some(Chip::OfSeries(series)) => self.found(series, ascend::length(mention)),
            Some(Chip::Ambiguous) => None,
            None => self.by_id(mention),
        }
    }

    /// The longest of the boards' `names` that the mention starts with. It must take in the first
    /// number, so that `Gaudi 4` is not `Gaudi`.
    fn by_listed_name(&self, mention: &[&str]) -> Option<Found> {
        let shortest = mention.iter().position(|word| has_digit(word)).unwrap_or(0) + 1;
        for length in (shortest..=mention.len().min(MAX_WORDS)).rev() {
            let name = mention.get(..length)?.concat();
            let has_name = |board: &&Board| board.extras.names.contains(&name.as_str());
            if let Some(board) = self.vendor.boards.iter().find(has_name) {
                let is_by_unkeyed_name = !board.extras.are_names_keyed;
                return Some(Found { boards: vec![board], length, is_by_unkeyed_name });
            }
        }
        None
    }

    /// Reads ids such as `rtx-4070-ti`.
    fn by_id_with_number(&self, mention: &[&str]) -> Option<Found> {
        let length = mention.iter().position(|word| has_digit(word))? + 1;
        let (up_to_number, after_number) = mention.split_at(length);
        let Id { stem, qualifiers } = self.assemble_id(up_to_number, after_number);

        // A lone letter may belong to the number (`4090 D`, `L40-S`); so may a board number.
        if let Some(&next) = after_number.first()
            && (next.len() == 1 || has_digit(next))
            && !self.is_split_number(&stem, next)
        {
            let longer = self.found(&format!("{stem}{next}{qualifiers}"), length + 1);
            // A `D` always makes another product, even one that the catalogue lacks.
            if longer.is_some() || next == "d" {
                return longer;
            }
        }
        if self.is_virtual()
            && let Some(board) =
                self.vendor.boards.iter().find(|it| it.extras.vgpu_name == Some(&stem))
        {
            return Some(Found::by_rule(vec![board], length));
        }
        let board = self.without_virtual_mark(&stem);
        // GP100 and GV100 are products only as Quadro boards, and otherwise chips.
        if self.spelling.chip.is_some()
            && !self.spelling.has_brand("quadro")
            && matches!(board, "gp100" | "gv100")
        {
            return None;
        }
        let id = format!("{board}{qualifiers}");
        let model = self.look_up(&id).or_else(|| self.look_up_with_series(&id))?;
        Some(Found::by_rule(self.vendor.boards_of(model), length))
    }

    /// Whether a model's id would have to be split inside its number, as `A10 0` is no A100.
    fn is_split_number(&self, stem: &str, next: &str) -> bool {
        next.len() == 1 && has_digit(next) && self.look_up(stem).is_some()
    }

    fn assemble_id(&self, up_to_number: &[&str], after_number: &[&str]) -> Id {
        let mut stem: String =
            up_to_number.iter().copied().filter(|word| !GENERATIONS.contains(word)).collect();
        let known = QUALIFIERS.iter().chain(self.vendor.qualifiers).copied();
        let mut qualifiers: String = known.filter(|word| after_number.contains(word)).collect();

        // `RTX 6000 Pro` and `RTX Ada 6000` are not the Turing board of that number.
        let number = stem.trim_start_matches("rtx");
        if self.vendor.platform == "cuda" && number.starts_with(char::is_numeric) {
            if up_to_number.contains(&"ada") && number.ends_with("00") {
                qualifiers = "ada".into();
            } else if after_number.contains(&"pro") {
                stem = format!("rtxpro{number}");
            }
        }

        // Max-Q means a laptop part, except in the RTX PRO and GB lines.
        let is_desktop_line = stem.starts_with("rtxpro") || stem.starts_with("gb");
        if after_number.contains(&"laptop")
            || after_number.contains(&"mobile")
            || (after_number.contains(&"maxq") && !is_desktop_line)
        {
            qualifiers.push_str("laptop");
        }
        Id { stem, qualifiers }
    }

    /// Reads ids such as `titan-rtx` and `orin`. The longest id that the mention starts with wins,
    /// since later words name a module or an edition.
    fn by_id_without_number(&self, mention: &[&str]) -> Option<Found> {
        let skipped = usize::from(mention.first() == Some(&"tegra"));
        let mut id = String::new();
        let mut longest = None;
        for (length, word) in (1..).zip(mention).skip(skipped).take(MAX_WORDS) {
            if has_digit(word) {
                break;
            }
            id.push_str(word);
            longest = self.found(&id, length).or(longest);
        }
        longest
    }

    fn is_virtual(&self) -> bool {
        self.spelling.virtual_profile.is_some() || self.spelling.has_brand("grid")
    }

    /// Takes off the letters that a vGPU's name, or a Slurm site, adds to an NVIDIA board's.
    fn without_virtual_mark<'s>(&self, stem: &'s str) -> &'s str {
        if self.vendor.platform != "cuda" {
            return stem;
        }
        let is_virtual = self.is_virtual();
        let marks: &[&str] = if is_virtual && stem.starts_with("rtx") {
            &["p"]
        } else if is_virtual {
            VIRTUAL_MARKS
        } else if stem.ends_with("00l") {
            &["l"]
        } else {
            &[]
        };
        marks.iter().find_map(|mark| stem.strip_suffix(mark)).unwrap_or(stem)
    }

    /// Tries each series before the id, since people leave it out: `a6000`, `2080ti`, `7900xtx`.
    fn look_up_with_series(&self, id: &str) -> Option<&'static str> {
        // A bare number is not enough if it is round, or in another line, such as Quadro or
        // `Radeon 7800M Series`: older and other products have the same numbers.
        let is_bare_number = id.starts_with(char::is_numeric);
        let is_other_line = self.spelling.has_word("pro")
            || self.spelling.has_word("series")
            || self.spelling.has_brand("quadro");
        if is_bare_number && (is_other_line || id.ends_with("000")) {
            return None;
        }
        self.vendor.optional_series.iter().find_map(|series| self.look_up(&format!("{series}{id}")))
    }

    /// Whether the board is of every generation and chip that the name mentions. For example,
    /// `RTX 6000 Blackwell` is not the Turing board of that number.
    fn fits_generation(&self, board: &Board) -> bool {
        let arch_name = board.arch.unwrap_or_default();
        let its_families = self.vendor.arch(arch_name).map_or(&[][..], |arch| arch.families);
        for word in self.spelling.words.iter().filter(|word| word.starts_with(char::is_alphabetic))
        {
            let is_of = |arch: &Arch| arch.families.contains(&word.as_str());
            if !its_families.contains(&word.as_str()) && self.vendor.archs.iter().any(is_of) {
                return false;
            }
        }
        // Blackwell is not among the families, because the word is ambiguous in a requirement.
        if self.spelling.has_word("blackwell")
            && let Some(capability) = capability(arch_name)
            && capability.major < 10
        {
            return false;
        }
        match self.spelling.chip {
            Some(chip) => !chip.is_too_old && chip.arch.is_none_or(|arch| arch == arch_name),
            None => true,
        }
    }

    fn found(&self, squashed: &str, length: usize) -> Option<Found> {
        Some(Found::by_rule(self.vendor.boards_of(self.look_up(squashed)?), length))
    }

    /// The model whose id or alias has exactly these letters and digits.
    fn look_up(&self, squashed: &str) -> Option<&'static str> {
        for board in self.vendor.boards {
            if is_spelled(board.model, squashed) {
                return Some(board.model);
            }
        }
        for (alias, model) in self.vendor.aliases {
            if is_spelled(alias, squashed) {
                return Some(model);
            }
        }
        None
    }
}

/// A model id in two halves, without separators: `rtx4070` and `tisuper`.
struct Id {
    stem: String,
    qualifiers: String,
}
