//! The words that this policy gives to requirements.

use std::collections::{BTreeMap, BTreeSet};

use hwpolicy_sdk::{Declaration, Value, fold};

use crate::catalogue::{Catalogue, NEUTRAL_FEATURES, Part, Vendor, words};
use crate::host;
use crate::target::{capability, suffixed_targets};

/// Both NVIDIA and Huawei have an A2, so the model's word is its alias `nvidia-a2`.
const AMBIGUOUS_MODEL: &str = "a2";
/// The host limits a declaration's details, and a project may add any number of architectures.
const MAX_IMPLIED_ARCHS: usize = 32;

/// Every word, with the project's own in a declaration by themselves.
pub fn declarations(catalogue: &Catalogue) -> Vec<Declaration> {
    let mut declarations = by_kind(catalogue);
    for vendor in &catalogue.vendors {
        declarations.extend(vendor_flags(vendor));
    }
    declarations.extend(host::declarations());
    let own = &catalogue.own_words.all;
    if !own.is_empty() {
        for declaration in &mut declarations {
            declaration.words.retain(|word| !own.contains_key(&fold(word)));
        }
        declarations.push(Declaration::flags(own.values()).otherwise(false).configured());
    }
    for platform in &catalogue.declared_platforms {
        let word = Declaration::flags([platform]).otherwise(false).configured();
        declarations.push(word.implies("platform", platform.as_str()));
    }
    declarations
}

fn by_kind(catalogue: &Catalogue) -> Vec<Declaration> {
    let mut integers = vec!["units", "warp", "revision"];
    for vendor in &catalogue.vendors {
        for (name, _) in vendor.numbers {
            integers.push(name);
        }
    }
    vec![
        Declaration::flags(neutral_flags(catalogue)).otherwise(false),
        Declaration::flags(["cpu"]).otherwise(false).implies("platform", "cpu"),
        Declaration::integers(integers).otherwise(Value::Inapplicable),
        Declaration::sizes(["memory", "free_memory", "shared_memory"])
            .otherwise(Value::Inapplicable),
        Declaration::versions(["cc"])
            .major_minor()
            .otherwise(Value::Inapplicable)
            .implies("platform", "cuda"),
        Declaration::versions(["driver", "oldest_cuda"]).otherwise(Value::Inapplicable),
        Declaration::texts(["model", "arch"])
            .hint("write it alone, as in `H100` or `gfx942`")
            .otherwise(Value::Inapplicable),
        Declaration::texts(["partition"])
            .hint("write `partitioned`")
            .otherwise(Value::Inapplicable),
        Declaration::ambiguous(
            "blackwell",
            "write `cc == 10.x` for the data-centre parts, `cc == 12.x` for the RTX parts, or `cc >= 10.0`",
        ),
        Declaration::ambiguous(AMBIGUOUS_MODEL, "write `nvidia-a2` or `atlas-a2`"),
    ]
}

/// The words that may be true of any vendor's device.
fn neutral_flags(catalogue: &Catalogue) -> Vec<&'static str> {
    let mut flags = vec!["partitioned", "integrated", "idle", "exclusive"];
    flags.extend(NEUTRAL_FEATURES);
    flags.extend(project_features(catalogue));
    flags
}

/// The words that are true only of one vendor's devices, grouped by what else they imply.
fn vendor_flags(vendor: &Vendor) -> Vec<Declaration> {
    let flags = |words: Vec<String>| {
        Declaration::flags(words).otherwise(false).implies("platform", vendor.platform)
    };
    let on_arch = |words: Vec<String>, arch: &str| match capability(arch) {
        Some(cc) => flags(words).implies("arch", arch).implies("cc", cc),
        None if arch.is_empty() => flags(words),
        None => flags(words).implies("arch", arch),
    };
    let mut declarations = Vec::new();
    let mut general = vec![String::from(vendor.platform)];
    general.extend(vendor_features(vendor).map(String::from));

    let mut models_by_arch: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (word, part) in model_words(vendor) {
        // An alias holds beside its model, so it is no model of its own.
        let words = if word == part.model {
            models_by_arch.entry(part.arch).or_default()
        } else {
            &mut general
        };
        words.push(word.into());
    }
    for (arch, models) in models_by_arch {
        declarations.push(on_arch(models, arch).models());
    }
    for word in arch_words(vendor) {
        match vendor.arch(&word) {
            Some(arch) => declarations.push(on_arch(vec![word], arch.name)),
            None => general.push(word),
        }
    }
    for (family, archs) in archs_by_family(vendor) {
        if archs.len() <= MAX_IMPLIED_ARCHS {
            declarations.push(flags(vec![family.into()]).implies("arch", archs));
        } else {
            general.push(family.into());
        }
    }
    declarations.push(flags(general));
    declarations
}

fn archs_by_family(vendor: &Vendor) -> BTreeMap<&'static str, Vec<String>> {
    let mut archs: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for arch in vendor.archs {
        for family in words(arch.families) {
            archs.entry(family).or_default().push(arch.name.into());
        }
    }
    archs
}

/// The features that `[devices.archs]` made up. Only they have a dot, as in `acme.fp6`.
fn project_features(catalogue: &Catalogue) -> BTreeSet<&'static str> {
    let mut features = BTreeSet::new();
    for vendor in &catalogue.vendors {
        for arch in vendor.archs {
            for name in words(arch.traits) {
                if name.contains('.') {
                    features.insert(name.trim_start_matches('-'));
                }
            }
        }
    }
    features
}

/// Each word for one of the vendor's models, with a part of that model.
pub fn model_words(vendor: &Vendor) -> Vec<(&'static str, &'static Part)> {
    let mut model_words = Vec::new();
    for part in vendor.models() {
        if part.model != AMBIGUOUS_MODEL {
            model_words.push((part.model, part));
        }
    }
    for &(alias, model) in vendor.aliases.iter() {
        if is_word(alias)
            && let Some(part) = vendor.model(model)
        {
            model_words.push((alias, part));
        }
    }
    model_words
}

/// The words that the name of an architecture settles, whether or not the catalogue has it.
pub fn arch_words(vendor: &Vendor) -> Vec<String> {
    let mut arch_words = Vec::new();
    for arch in vendor.public_archs() {
        arch_words.push(arch.name.into());
        arch_words.extend(suffixed_targets(arch.name));
    }
    if vendor.platform == "rocm" {
        arch_words.push("HasXnack".into());
    }
    arch_words
}

/// The features that no other vendor has.
pub fn vendor_features(vendor: &Vendor) -> impl Iterator<Item = &'static str> {
    let names = vendor.features.iter().flat_map(|(names, _)| words(names));
    names.filter(|name| !NEUTRAL_FEATURES.contains(name))
}

/// Whether a requirement can hold this text as one word.
pub fn is_word(text: &str) -> bool {
    text.len() <= 128
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
}
