//! The words that this policy gives to requirements.

use hwpolicy_sdk::{Declaration, Value};

use crate::catalogue::{Catalogue, NEUTRAL_FEATURES, Part, Vendor, words};
use crate::target::suffixed_targets;

/// Both NVIDIA and Huawei have an A2, so the model's word is its alias `nvidia-a2`.
const AMBIGUOUS_MODEL: &str = "a2";

pub fn declarations(catalogue: &Catalogue) -> Vec<Declaration> {
    let mut flags: Vec<String> = ["cpu", "partitioned", "integrated"].map(String::from).into();
    flags.extend(NEUTRAL_FEATURES.iter().map(|&feature| feature.into()));
    for vendor in &catalogue.vendors {
        flags.push(vendor.platform.into());
        flags.extend(model_words(vendor).map(|(word, _)| word.into()));
        flags.extend(arch_words(vendor));
        flags.extend(vendor.families().into_iter().chain(own_features(vendor)).map(String::from));
    }
    let traits = catalogue
        .vendors
        .iter()
        .flat_map(|vendor| vendor.archs)
        .flat_map(|arch| words(arch.traits));
    let projects_own =
        traits.map(|name| name.trim_start_matches('-')).filter(|name| name.contains('.'));
    flags.extend(
        projects_own.collect::<std::collections::BTreeSet<_>>().into_iter().map(String::from),
    );
    let numbers = catalogue.vendors.iter().flat_map(|vendor| vendor.numbers).map(|(name, _)| *name);
    let absent = |declaration: Declaration| declaration.otherwise(Value::Inapplicable);
    vec![
        Declaration::flags(flags).otherwise(false),
        absent(Declaration::integers(["units", "warp", "revision"].into_iter().chain(numbers))),
        absent(Declaration::sizes(["memory", "free_memory", "shared_memory"])),
        absent(Declaration::versions(["cc"]).major_minor()),
        absent(Declaration::versions(["driver"])),
        absent(
            Declaration::texts(["model", "arch"]).hint("write it alone, as in `H100` or `gfx942`"),
        ),
        absent(Declaration::texts(["partition"]).hint("write `partitioned`")),
        Declaration::ambiguous(
            "blackwell",
            "write `cc == 10.x` for the data-centre parts, `cc == 12.x` for the RTX parts, or `cc >= 10.0`",
        ),
        Declaration::ambiguous(AMBIGUOUS_MODEL, "write `nvidia-a2` or `atlas-a2`"),
    ]
}

/// Each word for one of the vendor's models, with a part of that model.
pub fn model_words(vendor: &Vendor) -> impl Iterator<Item = (&'static str, &'static Part)> {
    let ids = vendor.models().map(|part| (part.model, part));
    let aliases =
        vendor.aliases.iter().filter_map(|(alias, model)| Some((*alias, vendor.model(model)?)));
    ids.filter(|(word, _)| *word != AMBIGUOUS_MODEL)
        .chain(aliases.filter(|(alias, _)| is_word(alias)))
}

/// The words that the name of an architecture settles, whether or not the catalogue has it.
pub fn arch_words(vendor: &Vendor) -> impl Iterator<Item = String> {
    let names = vendor.public_archs().iter().map(|arch| arch.name);
    let xnack = (vendor.platform == "rocm").then(|| "HasXnack".into());
    names.flat_map(|name| std::iter::once(name.into()).chain(suffixed_targets(name))).chain(xnack)
}

/// The features that no other vendor has.
pub fn own_features(vendor: &Vendor) -> impl Iterator<Item = &'static str> {
    let names = vendor.features.iter().flat_map(|(names, _)| words(names));
    names.filter(|name| !NEUTRAL_FEATURES.contains(name))
}

/// Whether a requirement can hold this text as one word.
pub fn is_word(text: &str) -> bool {
    text.len() <= 128
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
}
