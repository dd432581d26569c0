//! Puts a model id together from the words of a name.
//!
//! An id is a series, a number with any letters joined to it, and qualifiers: `rtx`, `4070`, `ti`.
//! All of it must match, so `A1000` is never taken for `A100`, nor `L40S` for `L40`.

use itertools::Itertools;

use super::ascend::{self, Chip};
use super::spelling::Spelling;
use crate::catalogue::{Catalogue, Part, Vendor, words};
use crate::target::capability;
use crate::text::{has_digit, is_spelled};

/// Words that make a different product, in the order that ids have them.
const QUALIFIERS: &[&str] = &["ti", "super", "xt", "xtx", "gre", "ada"];

/// Letters that a vGPU name adds to a board for its variant, as in `H100XM-80C`.
const VIRTUAL_MARKS: &[&str] = &["dx", "xl", "xm", "xs", "c", "d", "x", "l"];

/// Generations that sites write before a model, as in `ampere_a100`.
const GENERATIONS: &[&str] =
    &["pascal", "volta", "turing", "ampere", "ada", "lovelace", "grace", "hopper", "blackwell"];

/// The most words that an id without a number may have.
const MAX_WORDS: usize = 4;

/// Finds the one vendor that has a model of this name, for a name that mentions no vendor.
pub fn guess_vendor<'c>(catalogue: &'c Catalogue, spelling: &Spelling<'_>) -> Option<&'c Vendor> {
    // NVIDIA's A2 and Huawei's Atlas A2 are both common.
    if spelling.first_word() == Some("a2") {
        return None;
    }
    let candidates = catalogue.vendors.iter().filter(|vendor| !parts(vendor, spelling).is_empty());
    candidates.exactly_one().ok()
}

/// Every part of every model that the name mentions. Empty if any of the models is unknown.
pub fn parts(vendor: &Vendor, spelling: &Spelling<'_>) -> Vec<&'static Part> {
    let reader = Reader { vendor, spelling };
    let series = spelling.first_word().filter(|word| vendor.series.contains(word));
    let mut parts = Vec::new();
    for mut mention in reader.mentions() {
        // The series carries over in `RX 7900 XT/7900 XTX`.
        if let Some(series) = series
            && let Some(first) = mention.first()
            && first.starts_with(char::is_numeric)
        {
            mention.insert(0, series);
        }
        match reader.model(mention) {
            Some(model) => parts.extend(vendor.parts_of(model)),
            None => return Vec::new(),
        }
    }
    parts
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

    /// The id of the model that one mention names.
    fn model(&self, mut mention: Vec<&str>) -> Option<&'static str> {
        // AMD's and Intel's ids leave "Pro" out.
        if matches!(self.vendor.platform, "rocm" | "xpu") {
            mention.retain(|word| *word != "pro");
        }
        if let ["atlas", _, .., series @ ("a2" | "a3")] = mention.as_slice() {
            return self.look_up(&format!("atlas{series}"));
        }
        if self.vendor.platform == "npu" {
            match ascend::chip(&mention.concat()) {
                Some(Chip::OfSeries(series)) => return Some(series),
                Some(Chip::Ambiguous) => return None,
                None => {}
            }
        }
        let model = match self.model_with_number(&mention) {
            Some(model) => model,
            None => self.model_without_number(&mention)?,
        };
        if self.fits_generation(model) { Some(model) } else { None }
    }

    /// Reads ids such as `rtx-4070-ti`.
    fn model_with_number(&self, mention: &[&str]) -> Option<&'static str> {
        let number_index = mention.iter().position(|word| has_digit(word))?;
        let (up_to_number, after_number) = mention.split_at(number_index + 1);
        let Id { stem, qualifiers } = self.assemble_id(up_to_number, after_number);

        // A lone letter may belong to the number (`4090 D`, `L40-S`); so may a board number.
        if let Some(&next) = after_number.first()
            && (next.len() == 1 || has_digit(next))
        {
            let longer = self.look_up(&format!("{stem}{next}{qualifiers}"));
            // A `D` always makes another product, even one that the catalogue lacks.
            if longer.is_some() || next == "d" {
                return longer;
            }
        }
        let board = self.without_virtual_mark(&stem);
        // GP100 and GV100 are products only as Quadro boards, and otherwise chips.
        if self.spelling.chip_arch.is_some()
            && !self.spelling.has_brand("quadro")
            && matches!(board, "gp100" | "gv100")
        {
            return None;
        }
        let id = format!("{board}{qualifiers}");
        self.look_up(&id).or_else(|| self.look_up_with_series(&id))
    }

    fn assemble_id(&self, up_to_number: &[&str], after_number: &[&str]) -> Id {
        let mut stem: String =
            up_to_number.iter().copied().filter(|word| !GENERATIONS.contains(word)).collect();
        let mut qualifiers: String =
            QUALIFIERS.iter().copied().filter(|word| after_number.contains(word)).collect();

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
    fn model_without_number(&self, mention: &[&str]) -> Option<&'static str> {
        let mention = mention.strip_prefix(&["tegra"]).unwrap_or(mention);
        let mut id = String::new();
        let mut longest = None;
        for word in mention.iter().take(MAX_WORDS) {
            if has_digit(word) {
                break;
            }
            id.push_str(word);
            if let Some(model) = self.look_up(&id) {
                longest = Some(model);
            }
        }
        longest
    }

    /// Takes off the letters that a vGPU's name, or a Slurm site, adds to an NVIDIA board's.
    fn without_virtual_mark<'s>(&self, stem: &'s str) -> &'s str {
        if self.vendor.platform != "cuda" {
            return stem;
        }
        let is_virtual = self.spelling.virtual_profile.is_some() || self.spelling.has_brand("grid");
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
        // A bare number is not enough if it is round, or in the Quadro or Radeon Pro line: older
        // and other products have the same numbers.
        let is_bare_number = id.starts_with(char::is_numeric);
        let is_other_line = self.spelling.has_word("pro") || self.spelling.has_brand("quadro");
        if is_bare_number && (is_other_line || id.ends_with("000")) {
            return None;
        }
        ["rtx", "gtx", "rx"].iter().find_map(|series| self.look_up(&format!("{series}{id}")))
    }

    /// Whether the model is of every generation and chip that the name mentions. For example,
    /// `RTX 6000 Blackwell` is not the Turing board of that number.
    fn fits_generation(&self, model: &str) -> bool {
        let arch_name = self.vendor.model(model).map_or("", |part| part.arch);
        let model_families = self.vendor.arch(arch_name).map_or("", |arch| arch.families);
        for family in self.vendor.families() {
            if self.spelling.has_word(family) && !words(model_families).contains(&family) {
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
        match self.spelling.chip_arch {
            Some(chip_arch) => chip_arch == arch_name,
            None => true,
        }
    }

    /// The model whose id or alias has exactly these letters and digits.
    fn look_up(&self, squashed: &str) -> Option<&'static str> {
        for part in self.vendor.parts {
            if is_spelled(part.model, squashed) {
                return Some(part.model);
            }
        }
        for (alias, model) in self.vendor.aliases.iter() {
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
