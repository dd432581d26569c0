//! The words that this policy gives to requirements.

use std::collections::BTreeMap;

use hwpolicy_catalogue::{Board, NEUTRAL_FEATURES, Vendor};
use hwpolicy_sdk::{Declaration, Value, fold};

use crate::catalogue::{Catalogue, agreed};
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
        integers.extend(vendor.numbers);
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
        Declaration::texts(["memory_range", "memory_sold_as", "units_range"])
            .hint("compare `memory` or `units`"),
        Declaration::texts(["partition"])
            .hint("write `partitioned`")
            .otherwise(Value::Inapplicable),
        Declaration::ambiguous(
            "blackwell",
            "write `cc == 10.x` for the data-centre parts, `cc == 12.x` for the RTX parts, or `cc >= 10.0`",
        ),
        Declaration::ambiguous(AMBIGUOUS_MODEL, "write `nvidia-a2` or `atlas-a2`"),
        Declaration::ambiguous("gaudi", "write `hpu` for any Gaudi, or `gaudi1` for the first"),
    ]
}

/// The words that may be true of any vendor's device.
fn neutral_flags(catalogue: &Catalogue) -> Vec<&'static str> {
    let mut flags = vec!["partitioned", "integrated", "idle", "exclusive", "sxm", "pcie"];
    flags.extend(NEUTRAL_FEATURES);
    flags.extend(&catalogue.own_features);
    flags
}

/// The words that are true only of one vendor's devices, grouped by what else they imply.
fn vendor_flags(vendor: &Vendor) -> Vec<Declaration> {
    let flags = |words: Vec<String>| {
        Declaration::flags(words).otherwise(false).implies("platform", vendor.platform)
    };
    let on_arch = |words: Vec<String>, arch: &str| match capability(arch) {
        Some(cc) => flags(words).implies("arch", arch).implies("cc", cc),
        None => flags(words).implies("arch", arch),
    };
    let mut declarations = Vec::new();
    let mut general = vec![String::from(vendor.platform)];
    general.extend(vendor.features.iter().copied().map(String::from));

    let mut models_by_arch: BTreeMap<Option<&str>, Vec<String>> = BTreeMap::new();
    for ModelWord { word, model, arch } in model_words(vendor) {
        // An alias holds beside its model, so it is no model of its own.
        let words =
            if word == model { models_by_arch.entry(arch).or_default() } else { &mut general };
        words.push(word.into());
    }
    for (arch, models) in models_by_arch {
        match arch {
            Some(arch) => declarations.push(on_arch(models, arch).models()),
            None => declarations.push(flags(models).models()),
        }
    }
    for arch in vendor.public_archs() {
        declarations.push(on_arch(vec![arch.name.into()], arch.name));
    }
    general.extend(target_words(vendor));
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
        for &family in arch.families {
            archs.entry(family).or_default().push(arch.name.into());
        }
    }
    archs
}

/// A word for a model: its id, or an alias.
pub struct ModelWord {
    pub word: &'static str,
    pub model: &'static str,
    /// The architecture of all the model's boards.
    pub arch: Option<&'static str>,
}

pub fn model_words(vendor: &Vendor) -> Vec<ModelWord> {
    let mut model_words = Vec::with_capacity(vendor.boards.len() + vendor.aliases.len());
    for boards in vendor.models() {
        if let Some(&Board { model, .. }) = boards.first()
            && model != AMBIGUOUS_MODEL
        {
            model_words.push(ModelWord { word: model, model, arch: agreed(boards, |it| it.arch) });
        }
    }
    for &(word, model) in vendor.aliases {
        if is_word(word) {
            let arch = agreed(vendor.boards_of(model), |board| board.arch);
            model_words.push(ModelWord { word, model, arch });
        }
    }
    model_words
}

/// A model's id and its aliases, without their architecture.
pub fn words_of_model(vendor: &Vendor, model: &'static str) -> Vec<ModelWord> {
    let aliases = vendor.aliases.iter().filter(|(_, meant)| *meant == model);
    let words = aliases.map(|(alias, _)| *alias).chain([model]);
    let usable = words.filter(|word| is_word(word) && *word != AMBIGUOUS_MODEL);
    usable.map(|word| ModelWord { word, model, arch: None }).collect()
}

/// The words, besides its own name, that the name of an architecture settles: `sm_90a` and the like.
pub fn target_words(vendor: &Vendor) -> Vec<String> {
    match vendor.platform {
        "cuda" => vendor.archs.iter().flat_map(|arch| suffixed_targets(arch.name)).collect(),
        "rocm" => vec!["HasXnack".into()],
        _ => Vec::new(),
    }
}

/// Whether a requirement can hold this text as one word.
pub fn is_word(text: &str) -> bool {
    text.len() <= 128
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
}
