//! Takes a name apart, and sets aside all that is no part of a model id.

use crate::catalogue::{Catalogue, Vendor};

/// Words that mean nothing, wherever they stand.
const FILLERS: &[&str] = &[
    "r",
    "tm",
    "corporation",
    "corp",
    "inc",
    "co",
    "ltd",
    "technologies",
    "technology",
    "threads",
    "advanced",
    "micro",
    "devices",
    "data",
    "center",
    "gpu",
    "graphics",
    "ai",
    "generation",
    "with",
    "design",
];

/// Words that people run together with their neighbours, as in `RTX4070TiSuper` and `a100pcie`.
const JOINABLE: &[&str] = &[
    "super", "ti", "xtx", "xt", "gre", "ada", "laptop", "mobile", "sxm", "pcie", "nvl", "oam",
    "vf", "maxq", "pro",
];

/// Memory sizes that people run together with a model's number, as in `a10080gb`.
const JOINED_SIZES: &[&str] =
    &["141gb", "16gb", "24gb", "32gb", "40gb", "48gb", "80gb", "94gb", "96gb"];

/// A name as lower-case words.
#[derive(Default)]
pub struct Spelling<'c> {
    /// The vendors that its brand, series and chip words point to.
    pub vendors: Vec<&'c Vendor>,
    /// The words that name the product. A slash is a word.
    pub words: Vec<String>,
    pub brands: Vec<&'static str>,
    /// Memory sizes, each as `80gb`.
    pub sizes: Vec<String>,
    pub chip_arch: Option<&'static str>,
    pub pci_device: Option<String>,
    pub mig_profile: Option<String>,
    pub virtual_profile: Option<String>,
}

impl<'c> Spelling<'c> {
    pub fn read(catalogue: &'c Catalogue, name: &str) -> Self {
        let mut spelling = Self::default();
        let name = spelling.take_mig_profile(catalogue, &name.to_ascii_lowercase());
        let name = name.split("(rev ").next().unwrap_or_default();
        // lspci writes `chip [product] [vendor:device]`.
        let mut pieces = name.split(['[', ']']);
        let mut product = Vec::new();
        let mut outside = Vec::new();
        while let Some(piece) = pieces.next() {
            outside.extend(spelling.sift(catalogue, piece));
            match pieces.next() {
                Some(inside) if spelling.take_pci_id(inside) => {}
                Some(inside) => product.extend(spelling.sift(catalogue, inside)),
                None => {}
            }
        }
        spelling.note_chip(catalogue, &outside.concat());
        // Brackets after a product hold a remark, such as `[ZLUDA]`.
        let is_product = |word: &String| {
            word != "/" && (spelling.chip_arch.is_some() || word.contains(char::is_numeric))
        };
        let has_product = product.iter().any(is_product);
        spelling.words = if has_product { product } else { outside };
        spelling.take_virtual_profile();
        spelling
    }

    /// The words that may tell a model's parts apart, with `sxm5` as `sxm`.
    pub fn variant_words(&self) -> impl Iterator<Item = String> {
        // Slurm sites and vGPU boards mark the larger part with an L: `a100l`, `H100L`.
        let large = self.words.first().filter(|word| word.ends_with("00l")).map(|_| "l".to_owned());
        let forms = self.words.iter().map(|word| {
            ["sxm", "nvl"]
                .into_iter()
                .find(|form| word.starts_with(form))
                .unwrap_or(word)
                .to_owned()
        });
        self.sizes.iter().cloned().chain(large).chain(forms)
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    fn note_vendor(&mut self, vendor: &'c Vendor) {
        if self.vendors.iter().all(|own| own.id != vendor.id) {
            self.vendors.push(vendor);
        }
    }

    fn note_chip(&mut self, catalogue: &'c Catalogue, text: &str) {
        for vendor in &catalogue.vendors {
            if let Some((_, arch)) = vendor.chips.iter().find(|(chip, _)| text.starts_with(chip)) {
                self.note_vendor(vendor);
                self.chip_arch = Some(*arch).filter(|arch| !arch.is_empty());
            }
        }
    }

    /// Cuts the name at `MIG` or at a profile such as `3g.40gb`, whose size is not the board's.
    fn take_mig_profile(&mut self, catalogue: &'c Catalogue, name: &str) -> String {
        let words: Vec<_> = name.split([' ', '_', '-']).collect();
        let is_profile =
            |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains("g.");
        let Some(cut) = words.iter().position(|word| *word == "mig" || is_profile(word)) else {
            return name.into();
        };
        let (board, rest) = words.split_at(cut);
        let profile = rest.iter().find(|word| is_profile(word)).map_or("MIG", |word| word);
        let without_engines = if rest.contains(&"me") { "-me" } else { "" };
        self.mig_profile = Some(format!("{profile}{without_engines}"));
        catalogue.of_platform("cuda").into_iter().for_each(|nvidia| self.note_vendor(nvidia));
        board.join(" ")
    }

    /// Takes `0xe211` or `10de:2330`.
    fn take_pci_id(&mut self, text: &str) -> bool {
        let id = text.strip_prefix("0x").or_else(|| Some(text.split_once(':')?.1));
        let id = id.filter(|id| id.len() == 4 && id.chars().all(|c| c.is_ascii_hexdigit()));
        id.map(|id| self.pci_device = Some(id.into())).is_some()
    }

    /// Notes the end of `A10-24Q` or `A100X-1-5C`: memory in GB and a class letter.
    fn take_virtual_profile(&mut self) {
        let is_profile = |word: &String| {
            let class = word.trim_start_matches(|c: char| c.is_ascii_digit());
            (1..=3).contains(&(word.len() - class.len()))
                && ["a", "b", "c", "q", "cme"].contains(&class)
        };
        if let Some(at) = self.words.iter().skip(1).position(is_profile) {
            self.virtual_profile = self.words.get(at + 1).cloned();
        }
    }

    /// The words of a text that may belong to a model id.
    fn sift(&mut self, catalogue: &'c Catalogue, text: &str) -> Vec<String> {
        let text = separate_size(text).replace('/', " / ").replace("0dv2", "0d v2");
        let mut tokens = text
            .split(|c: char| !c.is_alphanumeric() && c != '/')
            .filter(|t| !t.is_empty())
            .peekable();
        let mut words = Vec::new();
        while let Some(token) = tokens.next() {
            let token = self.strip_brands(catalogue, token);
            let unit = token.trim_start_matches(|c: char| c.is_ascii_digit());
            let number = token.strip_suffix(unit).unwrap_or_default();
            let is_unit = |unit: &str| ["g", "gb", "gib"].contains(&unit);
            let spaced = unit.is_empty() && tokens.next_if(|next| is_unit(next)).is_some();
            if !number.is_empty() && (spaced || is_unit(unit)) {
                self.sizes.push(format!("{number}gb"));
            } else if token == "max" && tokens.next_if_eq(&"q").is_some() {
                words.push("maxq".into());
            } else if !token.is_empty() && !FILLERS.contains(&token) {
                self.note_series(catalogue, token);
                split_joined(token, &mut words);
            }
        }
        words
    }

    fn strip_brands<'t>(&mut self, catalogue: &'c Catalogue, token: &'t str) -> &'t str {
        for vendor in &catalogue.vendors {
            for brand in vendor.brands {
                // Short brands also start ordinary words: Arcturus is no Arc.
                let joined = |rest: &str| {
                    brand.len() > 3 || rest.is_empty() || rest.ends_with(char::is_numeric)
                };
                if let Some(rest) = token.strip_prefix(brand).filter(|rest| joined(rest)) {
                    self.note_vendor(vendor);
                    self.brands.push(brand);
                    return self.strip_brands(catalogue, rest);
                }
            }
        }
        token
    }

    fn note_series(&mut self, catalogue: &'c Catalogue, token: &str) {
        let letters = token.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
        for vendor in catalogue.vendors.iter().filter(|vendor| vendor.series.contains(&letters)) {
            self.note_vendor(vendor);
        }
    }
}

fn separate_size(text: &str) -> String {
    let split = JOINED_SIZES.iter().find_map(|size| {
        let (before, after) = text.split_once(size)?;
        let number = before.rsplit(|c: char| !c.is_ascii_digit()).next()?;
        (number.len() >= 2).then(|| format!("{before} {size} {after}"))
    });
    split.unwrap_or_else(|| text.into())
}

/// Splits `rx7900xtx` into `rx7900` and `xtx`, and leaves `l40s` whole.
fn split_joined(token: &str, words: &mut Vec<String>) {
    let is_digit = |c: char| c.is_ascii_digit();
    let after_number = token.trim_start_matches(|c| !is_digit(c)).trim_start_matches(is_digit);
    // A letter may stand between: `mi300xvf`, `rx6650mxt`.
    for tail in [after_number, after_number.get(1..).unwrap_or_default(), token] {
        let (mut rest, mut found) = (tail, Vec::new());
        while let Some((word, after)) =
            JOINABLE.iter().find_map(|word| Some((word, rest.strip_prefix(word)?)))
        {
            found.push((*word).to_owned());
            // A connector has a generation, as in `sxm5`.
            let has_generation = ["sxm", "pcie", "nvl"].contains(word);
            rest = if has_generation { after.trim_start_matches(is_digit) } else { after };
        }
        if rest.is_empty() && !found.is_empty() {
            words
                .extend(token.strip_suffix(tail).filter(|head| !head.is_empty()).map(String::from));
            return words.append(&mut found);
        }
    }
    words.push(token.into());
}
