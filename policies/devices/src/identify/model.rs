//! Puts a model id together from the words of a name.
//!
//! An id is a series, a number with any letters joined to it, and qualifiers: `rtx`, `4070`, `ti`.
//! All of it must match, so `A1000` is never taken for `A100`, nor `L40S` for `L40`.

use super::ascend;
use super::spelling::Spelling;
use crate::catalogue::{Catalogue, Part, Vendor, words};
use crate::target::capability;

/// Words that make a different product, in the order that ids have them.
const QUALIFIERS: &[&str] = &["ti", "super", "xt", "xtx", "gre", "ada"];

/// Letters that a vGPU name adds to a board for its variant, as in `H100XM-80C`.
const VIRTUAL_MARKS: &[&str] = &["dx", "xl", "xm", "xs", "c", "d", "x", "l"];

/// Generations that sites write before a model, as in `ampere_a100`.
const GENERATIONS: &[&str] =
    &["pascal", "volta", "turing", "ampere", "ada", "lovelace", "grace", "hopper", "blackwell"];

/// The vendor, and every part of every model that the name mentions. No parts means unknown.
pub fn find<'c>(
    catalogue: &'c Catalogue,
    spelling: &Spelling<'_>,
    vendor: Option<&'c Vendor>,
) -> (Option<&'c Vendor>, Vec<&'static Part>) {
    if let Some(vendor) = vendor {
        return (Some(vendor), parts(vendor, spelling));
    }
    // NVIDIA's A2 and Huawei's Atlas A2 are both common.
    if spelling.words.first().is_some_and(|word| word == "a2") {
        return (None, Vec::new());
    }
    let mut found = catalogue.vendors.iter().map(|vendor| (Some(vendor), parts(vendor, spelling)));
    let mut next = || found.find(|(_, parts)| !parts.is_empty());
    match (next(), next()) {
        (Some(only), None) => only,
        _ => (None, Vec::new()),
    }
}

fn parts(vendor: &Vendor, spelling: &Spelling<'_>) -> Vec<&'static Part> {
    let reader = Reader { vendor, spelling };
    let series = spelling.words.first().filter(|word| vendor.series.contains(&word.as_str()));
    let read = |mention: Vec<&str>| {
        // The series carries over in `RX 7900 XT/7900 XTX`.
        let bare = mention.first().is_some_and(|word| word.starts_with(char::is_numeric));
        let inherited = series.filter(|_| bare).map(String::as_str);
        reader.model(&inherited.into_iter().chain(mention).collect::<Vec<_>>())
    };
    let models: Option<Vec<_>> = reader.mentions().into_iter().map(read).collect();
    models.unwrap_or_default().into_iter().flat_map(|model| vendor.parts_of(model)).collect()
}

struct Reader<'a> {
    vendor: &'a Vendor,
    spelling: &'a Spelling<'a>,
}

impl Reader<'_> {
    /// The words of each product that the name lists, as in `MI250X/MI250` or `MI250X_MI250`.
    fn mentions(&self) -> Vec<Vec<&str>> {
        let mut mentions: Vec<Vec<&str>> = Vec::new();
        for piece in self.spelling.words.split(|word| word == "/") {
            let mut starts = piece.iter().any(|word| has_digit(word));
            for word in piece {
                let numbered = |mention: &Vec<&str>| mention.iter().any(|word| has_digit(word));
                let another = mentions.last().is_some_and(numbered)
                    && word.starts_with(char::is_alphabetic)
                    && self.known(word).is_some();
                match mentions.last_mut() {
                    Some(mention) if !starts && !another => mention.push(word),
                    _ => mentions.push(vec![word]),
                }
                starts = false;
            }
        }
        mentions
    }

    fn model(&self, mention: &[&str]) -> Option<&'static str> {
        let keeps_pro = !["rocm", "xpu"].contains(&self.vendor.platform);
        let mention: Vec<_> =
            mention.iter().copied().filter(|word| keeps_pro || *word != "pro").collect();
        if let ["atlas", _, .., series @ ("a2" | "a3")] = mention.as_slice() {
            return self.known(&format!("atlas{series}"));
        }
        if self.vendor.platform == "npu"
            && let Some(series) = ascend::series(&mention.concat())
        {
            return series;
        }
        let model = self.numbered(&mention).or_else(|| self.worded(&mention))?;
        self.fits_generation(model).then_some(model)
    }

    fn numbered(&self, mention: &[&str]) -> Option<&'static str> {
        let number = mention.iter().position(|word| has_digit(word))?;
        let (head, rest) = mention.split_at(number + 1);
        let mut tail: String =
            QUALIFIERS.iter().copied().filter(|word| rest.contains(word)).collect();
        let is_ada = head.contains(&"ada");
        let mut head: String =
            head.iter().copied().filter(|word| !GENERATIONS.contains(word)).collect();
        // `RTX 6000 Pro` and `RTX Ada 6000` are not the Turing board of that number.
        let number = head.trim_start_matches("rtx");
        if number.starts_with(char::is_numeric) && self.vendor.platform == "cuda" {
            if is_ada && number.ends_with("00") {
                tail = "ada".into();
            } else if rest.contains(&"pro") {
                head = format!("rtxpro{number}");
            }
        }
        // A Max-Q board of the RTX PRO or GB line is for desktops.
        let max_q =
            rest.contains(&"maxq") && !head.starts_with("rtxpro") && !head.starts_with("gb");
        if max_q || rest.contains(&"laptop") || rest.contains(&"mobile") {
            tail.push_str("laptop");
        }
        // A lone letter may belong to the number (`4090 D`, `L40-S`); so may a board number.
        if let Some(next) = rest.first().filter(|word| word.len() == 1 || has_digit(word)) {
            let longer = self.known(&format!("{head}{next}{tail}"));
            if longer.is_some() || *next == "d" {
                return longer;
            }
        }
        let board = self.without_virtual_mark(&head);
        let id = format!("{board}{tail}");
        // GP100 and GV100 are products only as Quadro boards, and otherwise chips.
        if self.spelling.chip_arch.is_some()
            && self.spelling.brands.iter().all(|brand| *brand != "quadro")
            && ["gp100", "gv100"].contains(&board)
        {
            return None;
        }
        self.known(&id).or_else(|| self.with_series(&id))
    }

    /// Ids with no number, such as `titan-rtx` and `orin`. Later words name a module or an edition.
    fn worded(&self, mention: &[&str]) -> Option<&'static str> {
        let mention = mention.strip_prefix(&["tegra"]).unwrap_or(mention);
        let lengths = 1..=mention.iter().take(4).take_while(|word| !has_digit(word)).count();
        lengths.rev().find_map(|length| self.known(&mention.get(..length)?.concat()))
    }

    fn without_virtual_mark<'h>(&self, head: &'h str) -> &'h str {
        let is_virtual =
            self.spelling.virtual_profile.is_some() || self.spelling.brands.contains(&"grid");
        let marks = match (self.vendor.platform, is_virtual) {
            ("cuda", true) if head.starts_with("rtx") => &["p"],
            ("cuda", true) => VIRTUAL_MARKS,
            ("cuda", false) if head.ends_with("00l") => &["l"],
            _ => &[],
        };
        marks.iter().find_map(|mark| head.strip_suffix(mark)).unwrap_or(head)
    }

    /// People leave the series out: `a6000`, `2080ti`, `7900xtx`. Round numbers and the Quadro and
    /// Radeon Pro lines have older or other products under the same bare number.
    fn with_series(&self, id: &str) -> Option<&'static str> {
        let bare = id.starts_with(char::is_numeric);
        let other_line = self.spelling.has("pro") || self.spelling.brands.contains(&"quadro");
        if bare && (other_line || id.ends_with("000")) {
            return None;
        }
        ["rtx", "gtx", "rx"].iter().find_map(|series| self.known(&format!("{series}{id}")))
    }

    /// `RTX 6000 Blackwell` is not the Turing board of that number.
    fn fits_generation(&self, model: &str) -> bool {
        let arch = self.vendor.model(model).map_or("", |part| part.arch);
        let own = self.vendor.arch(arch).map_or("", |arch| arch.families);
        let other_family =
            |family: &&str| self.spelling.has(family) && words(own).all(|own| own != *family);
        let too_old =
            self.spelling.has("blackwell") && capability(arch).is_some_and(|(major, _)| major < 10);
        !too_old
            && !self.vendor.families().iter().any(other_family)
            && self.spelling.chip_arch.is_none_or(|chip| chip == arch)
    }

    /// The model whose id or alias has these letters and digits.
    fn known(&self, squashed: &str) -> Option<&'static str> {
        let spells = |id: &str| id.bytes().filter(u8::is_ascii_alphanumeric).eq(squashed.bytes());
        let alias =
            || self.vendor.aliases.iter().find(|(alias, _)| spells(alias)).map(|(_, model)| *model);
        self.vendor.parts.iter().map(|part| part.model).find(|model| spells(model)).or_else(alias)
    }
}

fn has_digit(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit())
}
