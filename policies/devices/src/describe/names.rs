//! The words that name a device's model and architecture.

use hwpolicy_catalogue::Vendor;
use hwpolicy_sdk::{Description, Value, fold};

use crate::catalogue::OwnWords;
use crate::identify::Identity;
use crate::target::{Capability, capability, runs};
use crate::vocabulary::{model_words, target_words, words_of_model};

/// Sets `model`, and the flags such as `H100`.
pub fn describe_model(
    vendor: &Vendor,
    identity: &Identity<'_>,
    own_words: &OwnWords,
    description: &mut Description,
) {
    let model = identity.model();
    description.set("model", model);
    let arch = if vendor.reports_archs() { identity.hardware_arch() } else { None };
    // Of a known model, only its own words need a value.
    let mut model_words = match model {
        Some(model) => words_of_model(vendor, model),
        None => model_words(vendor),
    };
    for (hidden, meant) in &own_words.hiding {
        model_words.retain(|it| it.model == *meant || fold(it.word) != *hidden);
    }
    for candidate in model_words {
        match (model, arch.zip(candidate.arch)) {
            (Some(_), _) => description.set(candidate.word, true),
            // An unknown model is still not one of another architecture.
            (None, Some((own, other))) if !vendor.is_same_chip(own, other) => {}
            (None, _) => description.set(candidate.word, Value::Unknown),
        }
    }
}

/// Sets `arch`, `cc`, `oldest_cuda`, and the flags such as `sm_90a`.
pub fn describe_arch(vendor: &Vendor, identity: &Identity<'_>, description: &mut Description) {
    let arch = identity.public_arch();
    // Where the runtime has no name for an architecture, `arch` does not apply.
    if arch.is_some() || vendor.reports_archs() {
        description.set("arch", arch);
    }
    if vendor.platform == "cuda" {
        let cc = arch.and_then(capability);
        description.set("cc", cc);
        description.set("oldest_cuda", cc.map_or(Value::Unknown, Capability::oldest_cuda));
    }
    let Some(arch) = arch else {
        let names = vendor.public_archs().iter().map(|listed| listed.name.into());
        for word in names.chain(target_words(vendor)) {
            description.set(&word, Value::Unknown);
        }
        return;
    };
    if vendor.reports_archs() && vendor.arch(arch).is_some() {
        description.set(arch, true);
    }
    for word in target_words(vendor) {
        if runs(arch, &word) || (word == "HasXnack" && identity.has_xnack()) {
            description.set(&word, true);
        }
    }
}
