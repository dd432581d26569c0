//! Takes a name apart into the words of a model id and everything else: brands, sizes, profiles.

mod asides;

use hwpolicy_catalogue::{Chip, Vendor, pci_half};

use super::joined::{separate_size, split_joined};
use crate::catalogue::Catalogue;
use crate::target::Target;
use crate::text::{is_digit, is_number, split_number};

/// Words that mean nothing, wherever they stand.
const FILLERS: &[&str] = &[
    "r",
    "tm",
    "corporation",
    "corp",
    "inc",
    "co",
    "ltd",
    "labs",
    "cloud",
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

/// Where the dots of a shortened name start.
#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    AfterWord,
    InWord,
}

/// A name as lower-case words.
#[derive(Default)]
pub struct Spelling<'c> {
    /// The vendors that its brand, series and chip words point to.
    pub vendors: Vec<&'c Vendor>,
    /// The words that name the product. A slash is a word.
    pub words: Vec<String>,
    /// The brand words that it had, such as `geforce`.
    brands: Vec<&'static str>,
    /// Memory sizes, each as `80gb`.
    pub sizes: Vec<String>,
    /// The chip that it names, as `lspci` does.
    pub chip: Option<&'static Chip>,
    /// The architecture that it names, as in `AMD Radeon Graphics (gfx1100)`.
    pub arch: Option<Target>,
    /// The device half of a PCI id in the name.
    pub pci_device: Option<u16>,
    /// A profile such as `3g.40gb`, or `MIG` if the name says no more than that.
    pub mig_profile: Option<String>,
    /// The words with a digit that stand with the MIG profile, and are none.
    pub after_mig_profile: Vec<String>,
    /// A virtual GPU's profile, such as `24q`.
    pub virtual_profile: Option<String>,
    /// Whether it has a brand, a space, and last a hyphen and a number, as `NVIDIA A10G-4` has.
    pub ends_as_the_driver_ends_a_profile: bool,
    pub cut: Option<Cut>,
}

impl<'c> Spelling<'c> {
    pub fn read(catalogue: &'c Catalogue, name: &str) -> Self {
        let mut spelling = Self::default();
        let name = spelling.take_dots(name.trim()).to_ascii_lowercase();
        let ends_in_number = name.rsplit_once('-').is_some_and(|(_, end)| is_number(end));
        let has_shape_of_profile = ends_in_number && name.contains(' ') && spelling.cut.is_none();
        let name = spelling.take_arch(catalogue, &name);
        let name = spelling.take_mig_profile(catalogue, &name);
        let name = name.split("(rev ").next().unwrap_or_default();

        // lspci writes `chip [product] [vendor:device]`, so every second piece is in brackets.
        let mut outside = Vec::new();
        let mut inside = Vec::new();
        for (index, piece) in name.split(['[', ']']).enumerate() {
            if index % 2 == 0 {
                outside.extend(spelling.sift(catalogue, piece));
            } else if let Some(id) = pci_device(piece) {
                spelling.pci_device = Some(id);
            } else {
                inside.extend(spelling.sift(catalogue, piece));
            }
        }
        // A Radeon Vega 10 is an APU with ten CUs, and no Vega 10 chip.
        if !name.split('[').next().is_some_and(|start| start.contains("radeon vega")) {
            spelling.note_chip(catalogue, &outside.concat());
        }

        // Brackets may also hold a remark, such as `[ZLUDA]`. They hold the product if they follow
        // a chip or have a number in them.
        let follows_chip = spelling.chip.is_some_and(|chip| chip.arch.is_some());
        let product_is_inside = inside
            .iter()
            .any(|word| word != "/" && (follows_chip || word.contains(char::is_numeric)));
        spelling.words = if product_is_inside { inside } else { outside };
        spelling.take_later_chip(catalogue);
        spelling.virtual_profile =
            spelling.words.iter().skip(1).find(|word| is_virtual_profile(word)).cloned();
        spelling.ends_as_the_driver_ends_a_profile = has_shape_of_profile
            && ["nvidia", "grid", "geforce"].iter().any(|brand| spelling.has_brand(brand));
        spelling
    }

    /// The words that may tell a model's boards apart, with `sxm5` as `sxm`.
    pub fn variant_words(&self) -> Vec<&str> {
        let mut variants: Vec<&str> = self.sizes.iter().map(String::as_str).collect();
        // Slurm sites and vGPU boards mark the larger part with an L: `a100l`, `H100L`.
        if let Some(first) = self.first_word()
            && first.ends_with("00l")
        {
            variants.push("l");
        }
        for word in &self.words {
            if word.starts_with("sxm") {
                variants.push("sxm");
            } else if word.starts_with("pcie") {
                variants.push("pcie");
            } else if word.trim_end_matches(is_digit) == "nvl" {
                variants.push("nvl");
            } else {
                variants.push(word);
            }
        }
        variants
    }

    pub fn first_word(&self) -> Option<&str> {
        self.words.first().map(String::as_str)
    }

    pub fn has_word(&self, wanted: &str) -> bool {
        self.words.iter().any(|word| word == wanted)
    }

    pub fn has_brand(&self, brand: &str) -> bool {
        self.brands.contains(&brand)
    }

    /// `Intel` alone means its GPUs, but the `Gaudi` after it says more, so a later word wins.
    fn note_vendor(&mut self, vendor: &'c Vendor) {
        self.vendors.retain(|noted| noted.id != vendor.id);
        self.vendors.push(vendor);
    }

    /// Notes the chip whose code name starts the text, and its vendor. Returns whether any does.
    fn note_chip(&mut self, catalogue: &'c Catalogue, text: &str) -> bool {
        for vendor in &catalogue.vendors {
            if let Some(chip) = vendor.chips.iter().find(|chip| text.starts_with(chip.prefix)) {
                self.note_vendor(vendor);
                self.chip = Some(chip);
                return true;
            }
        }
        false
    }

    /// Notes the vendors that have a series of the token's first letters, such as `rtx`.
    fn note_series(&mut self, catalogue: &'c Catalogue, token: &str) {
        let letters = token.split(is_digit).next().unwrap_or_default();
        for vendor in &catalogue.vendors {
            if vendor.series.contains(&letters) {
                self.note_vendor(vendor);
            }
        }
    }

    /// Notes the text's brands and sizes, and returns the words that may belong to a model id.
    fn sift(&mut self, catalogue: &'c Catalogue, text: &str) -> Vec<String> {
        // `4090dv2` is the 4090 D in its second version.
        let text = separate_size(text).replace('/', " / ").replace("0dv2", "0d v2");
        let mut tokens = text.split(is_separator).filter(|token| !token.is_empty()).peekable();
        let mut words = Vec::new();
        while let Some(token) = tokens.next() {
            let token = self.take_brands(catalogue, token);
            let (number, mut unit) = split_number(token);
            // A size may have a space in it, as in `80 GB`.
            if unit.is_empty()
                && let Some(next) = tokens.next_if(|next| is_size_unit(next))
            {
                unit = next;
            }
            if !number.is_empty() && is_size_unit(unit) {
                self.sizes.push(format!("{number}gb"));
            } else if token == "max" && tokens.next_if_eq(&"q").is_some() {
                words.push("maxq".into());
            } else if !token.is_empty() && !FILLERS.contains(&token) {
                self.note_series(catalogue, token);
                words.extend(split_joined(token).into_iter().map(String::from));
            }
        }
        words
    }

    /// Notes the brands that a token starts with, as in `nvidiateslat4`, and returns the rest.
    fn take_brands<'t>(&mut self, catalogue: &'c Catalogue, token: &'t str) -> &'t str {
        for vendor in &catalogue.vendors {
            for brand in vendor.brands {
                let Some(rest) = token.strip_prefix(brand) else { continue };
                // Short brands also start ordinary words: Arcturus is no Arc.
                if brand.len() > 3 || rest.is_empty() || rest.ends_with(char::is_numeric) {
                    self.note_vendor(vendor);
                    self.brands.push(brand);
                    return self.take_brands(catalogue, rest);
                }
            }
        }
        token
    }
}

fn is_separator(c: char) -> bool {
    !c.is_alphanumeric() && c != '/'
}

fn is_size_unit(word: &str) -> bool {
    matches!(word, "g" | "gb" | "gib")
}

/// Whether this is the end of `A10-24Q` or `A100X-1-5C`: memory in GB and a class letter.
fn is_virtual_profile(word: &str) -> bool {
    let (gigabytes, class) = split_number(word);
    (1..=3).contains(&gigabytes.len()) && matches!(class, "a" | "b" | "b4" | "c" | "q" | "cme")
}

/// The device half of `0xe211` or `10de:2330`.
fn pci_device(text: &str) -> Option<u16> {
    let device = match text.strip_prefix("0x") {
        Some(device) => device,
        None => text.split_once(':')?.1,
    };
    pci_half(device)
}
