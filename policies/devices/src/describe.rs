//! The value of each word for each device.
//!
//! Flags are false unless described, so only those that hold or are unknown are listed, and devices
//! of one kind share their long description.

use hwpolicy_sdk::{Description, Device, Machine, Problem, Value, fold};

use crate::catalogue::{Arch, Catalogue, NEUTRAL_FEATURES, NONE, OwnWords, UNSURE, Vendor, words};
use crate::identify::{Identity, probed_partition};
use crate::target::{Capability, capability, runs};
use crate::vocabulary::{arch_words, model_words, vendor_features};
use crate::{declared, host, usage};

const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;

/// The snapshot keys that identification reads.
const IDENTIFYING_KEYS: &[&str] = &[
    "name",
    "arch",
    "hardware_arch",
    "pci_id",
    "pci_revision",
    "partition",
    "memory_mib",
    "units",
];

/// How many of the latest products a device is compared with. Like devices stand together in a
/// machine, and a missed match only costs a second description.
const LOOK_BACK: usize = 8;

/// Devices that the catalogue cannot tell apart.
struct Product<'m> {
    example: Device<'m>,
    indexes: Vec<u32>,
}

/// Products that differ at most in their figures, such as two sizes of one model, or any two that
/// the catalogue lacks. Hundreds of words are unknown for those.
struct Kind<'c> {
    vendor: &'c Vendor,
    example: Identity<'c>,
    indexes: Vec<u32>,
}

/// What the catalogue knows of each product, and then what the machine records of each device.
/// A later description outranks an earlier one.
pub fn descriptions(catalogue: &Catalogue, machine: &Machine) -> Result<Vec<Description>, Problem> {
    let mut descriptions = Vec::new();
    let mut kinds: Vec<Kind<'_>> = Vec::new();
    for Product { example, indexes } in products(machine) {
        let identity = Identity::of_device(catalogue, example)?;
        let Some(vendor) = identity.vendor else {
            if !is_cpu(example) {
                descriptions.push(declared::unknowns(indexes));
            }
            continue;
        };
        descriptions.push(figures(&identity, indexes.clone()));
        match kinds.iter_mut().find(|kind| kind.example.is_same_kind(&identity)) {
            Some(kind) => kind.indexes.extend(indexes),
            None => kinds.push(Kind { vendor, example: identity, indexes }),
        }
    }
    let own_words = &catalogue.own_words;
    for Kind { vendor, example, indexes } in kinds {
        let mut description = Description::of(indexes, "catalogue");
        describe_arch_name(vendor, &example, &mut description);
        describe_xnack_mode(machine, &example, &mut description);
        describe_features(vendor, &example, &mut description);
        remove_hidden_words(own_words, &mut description);
        describe_model(vendor, &example, own_words, &mut description);
        descriptions.push(description);
    }
    let of_subjects = machine.subjects().map(|subject| recorded(machine, subject));
    for mut description in of_subjects.chain(host::descriptions(machine)?) {
        remove_hidden_words(own_words, &mut description);
        descriptions.push(description);
    }
    Ok(descriptions)
}

fn figures(identity: &Identity<'_>, indexes: Vec<u32>) -> Description {
    Description::of(indexes, "catalogue")
        .with("memory", size(identity.memory_mib(), MIB))
        .with("units", identity.units())
        .with("revision", identity.revision())
}

/// Where a project has taken one of our words for a model, our own meaning gets no value.
fn remove_hidden_words(own_words: &OwnWords, description: &mut Description) {
    for (hidden, _) in &own_words.hiding {
        description.values.retain(|(word, _)| fold(word) != *hidden);
    }
}

fn products(machine: &Machine) -> Vec<Product<'_>> {
    let mut products: Vec<Product<'_>> = Vec::new();
    for device in machine.subjects() {
        let mut latest = products.iter_mut().rev().take(LOOK_BACK);
        match latest.find(|product| is_same_product(product.example, device)) {
            Some(product) => product.indexes.push(device.index()),
            None => products.push(Product { example: device, indexes: vec![device.index()] }),
        }
    }
    products
}

fn is_same_product(a: Device<'_>, b: Device<'_>) -> bool {
    a.platform() == b.platform()
        && a.is_real() == b.is_real()
        && IDENTIFYING_KEYS.iter().all(|key| a.probed(key) == b.probed(key))
}

/// Sets `model`, and the flags such as `H100`.
fn describe_model(
    vendor: &Vendor,
    identity: &Identity<'_>,
    own_words: &OwnWords,
    description: &mut Description,
) {
    let model = identity.model();
    description.set("model", model);
    let arch = if vendor.reports_archs() { identity.hardware_arch() } else { None };
    let mut model_words = model_words(vendor);
    for (hidden, meant) in &own_words.hiding {
        model_words.retain(|(word, part)| part.model == *meant || fold(word) != *hidden);
    }
    for (word, part) in model_words {
        match (model, arch) {
            (Some(model), _) if model == part.model => description.set(word, true),
            (Some(_), _) => {}
            // An unknown model is still not one of another architecture.
            (None, Some(arch)) if !part.arch.is_empty() && part.arch != arch => {}
            (None, _) => description.set(word, Value::Unknown),
        }
    }
}

/// Sets `arch`, `cc`, `oldest_cuda`, and the flags such as `sm_90a`.
fn describe_arch_name(vendor: &Vendor, identity: &Identity<'_>, description: &mut Description) {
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
    for word in arch_words(vendor) {
        let Some(arch) = arch else {
            description.set(&word, Value::Unknown);
            continue;
        };
        if word == arch || runs(arch, &word) || (word == "HasXnack" && identity.has_xnack()) {
            description.set(&word, true);
        }
    }
}

/// `HSA_XNACK=1` asks AMD's runtime for `xnack+`, which sysfs does not show. From gfx90a on an
/// Instinct grants that to any process. An earlier gfx9 depends on how the kernel was started.
fn describe_xnack_mode(machine: &Machine, identity: &Identity<'_>, description: &mut Description) {
    if machine.env("HSA_XNACK") != Some("1") || identity.has_xnack() {
        return;
    }
    match identity.hardware_arch() {
        Some("gfx90a" | "gfx940" | "gfx941" | "gfx942" | "gfx950") => {
            description.set("HasXnack", true);
        }
        Some(arch) if arch.starts_with("gfx9") => description.set("HasXnack", Value::Unknown),
        _ => {}
    }
}

/// Sets all that follows from the row and column of the chip's own architecture in the vendor's tables.
fn describe_features(vendor: &Vendor, identity: &Identity<'_>, description: &mut Description) {
    let listed = identity.hardware_arch().and_then(|name| vendor.arch(name));
    let arch = listed.copied().unwrap_or(Arch::unconfirmed(""));
    description.set("warp", unless_zero(arch.warp));
    description.set("shared_memory", size(unless_zero(arch.shared_kib), KIB));
    match arch.column {
        Some(column) => describe_column(vendor, &arch, column, description),
        None => describe_as_unknown(vendor, description),
    }
    for name in words(arch.traits).chain(words(identity.traits())) {
        // Only the machine's own record says whether a device is integrated.
        if name != "integrated" {
            description.set(name.trim_start_matches('-'), !name.starts_with('-'));
        }
    }
}

fn describe_column(vendor: &Vendor, arch: &Arch, column: usize, description: &mut Description) {
    for family in words(arch.families) {
        description.set(family, true);
    }
    // These stay unknown unless the vendor's table has a row for them.
    for feature in NEUTRAL_FEATURES {
        description.set(feature, Value::Unknown);
    }
    for (names, cells) in vendor.features {
        for name in words(names) {
            match cells.as_bytes().get(column) {
                Some(b'Y') => description.set(name, true),
                Some(b'.') if NEUTRAL_FEATURES.contains(&name) => description.set(name, false),
                Some(b'.') => {}
                _ => description.set(name, Value::Unknown),
            }
        }
    }
    for (name, cells) in vendor.numbers {
        match cells.get(column) {
            None | Some(&UNSURE) => description.set(name, Value::Unknown),
            Some(&NONE) => {}
            Some(&number) => description.set(name, number),
        }
    }
}

fn describe_as_unknown(vendor: &Vendor, description: &mut Description) {
    let mut unknown = vendor.families();
    unknown.extend(NEUTRAL_FEATURES);
    unknown.extend(vendor_features(vendor));
    unknown.extend(vendor.numbers.iter().map(|(name, _)| name));
    for word in unknown {
        description.set(word, Value::Unknown);
    }
}

/// A job that is confined to a share of a device has only that share's figures.
fn describe_share(device: Device<'_>, description: &mut Description) {
    if let Some(units) = device.facts().get("share_units").as_integer::<u32>() {
        description.set("units", units);
    }
    if let Some(limit) = device.facts().get("share_memory_mib").as_integer::<u32>() {
        let free = device.probed("free_memory_mib").as_integer::<u32>();
        description.set("memory", size(Some(limit), MIB));
        description.set("free_memory", size(free.map(|free| free.min(limit)), MIB));
    }
}

/// What the machine itself records of a device.
fn recorded(machine: &Machine, device: Device<'_>) -> Description {
    let mut description = device.describe("machine").with(device.platform(), true);
    if is_cpu(device) {
        return description;
    }
    description.set("driver", machine.driver(device.platform()).map_or(Value::Unknown, version));
    description.set("free_memory", size(device.probed("free_memory_mib").as_integer(), MIB));
    if let Some(mib) = device.probed("memory_mib").as_integer() {
        description.set("memory", size(Some(mib), MIB));
    }
    for key in ["units", "revision"] {
        if let Some(number) = device.probed(key).as_integer::<u32>() {
            description.set(key, number);
        }
    }
    if !device.is_real() {
        description.set("partitioned", Value::Unknown);
        description.set("integrated", Value::Unknown);
    } else if let Some(partition) = probed_partition(device) {
        description.set("partitioned", true);
        description.set("partition", partition);
    } else if device.error().is_some() {
        description.set("partitioned", Value::Unknown);
    }
    usage::describe(device, &mut description);
    describe_share(device, &mut description);
    if device.probed("integrated") == &Value::Flag(true) {
        description.set("integrated", true);
    }
    description
}

fn is_cpu(subject: Device<'_>) -> bool {
    subject.platform() == "cpu"
}

/// The tables write zero for a figure that is unknown.
fn unless_zero(figure: u32) -> Option<u32> {
    if figure == 0 { None } else { Some(figure) }
}

fn size(count: Option<u32>, unit: u64) -> Value {
    match count {
        Some(count) => Value::Size(u64::from(count) * unit),
        None => Value::Unknown,
    }
}

/// The leading numbers of a driver's version: `24.1.rc2` is 24.1.
fn version(text: &str) -> Value {
    let numbers =
        text.trim().split(|c: char| c != '.' && !c.is_ascii_digit()).next().unwrap_or_default();
    let parts: Vec<u32> = numbers.split('.').map_while(|part| part.parse().ok()).collect();
    if parts.is_empty() { Value::Unknown } else { Value::Version(parts) }
}
