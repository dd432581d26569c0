//! The value of each word for each device.
//!
//! Flags are false unless described, so only those that hold or are unknown are listed, and devices
//! of one kind share their long description.

mod features;
mod figures;
mod names;
mod recorded;

use hwpolicy_catalogue::Vendor;
use hwpolicy_sdk::{Description, Device, Machine, Problem, Value, fold};

use crate::catalogue::{Catalogue, OwnWords};
use crate::identify::{IDENTIFYING_KEYS, Identity};
use crate::{declared, host};

pub const MIB: u64 = 1 << 20;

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
        descriptions.push(figures::describe(&identity, indexes.clone()));
        match kinds.iter_mut().find(|kind| kind.example.is_same_kind(&identity)) {
            Some(kind) => kind.indexes.extend(indexes),
            None => kinds.push(Kind { vendor, example: identity, indexes }),
        }
    }
    let own_words = &catalogue.own_words;
    for Kind { vendor, example, indexes } in kinds {
        let mut description = Description::of(indexes, "catalogue");
        names::describe_arch(vendor, &example, &mut description);
        features::describe_xnack_mode(machine, &example, &mut description);
        features::describe(vendor, &example, &mut description);
        features::describe_apple_bf16(machine, &example, &mut description);
        remove_hidden_words(own_words, &mut description);
        names::describe_model(vendor, &example, own_words, &mut description);
        descriptions.push(description);
    }
    let of_subjects = machine.subjects().map(|subject| recorded::describe(machine, subject));
    for mut description in of_subjects.chain(host::descriptions(machine)?) {
        remove_hidden_words(own_words, &mut description);
        descriptions.push(description);
    }
    Ok(descriptions)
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

fn is_cpu(subject: Device<'_>) -> bool {
    subject.platform() == "cpu"
}

fn size(count: Option<u32>, unit: u64) -> Value {
    match count {
        Some(count) => Value::Size(u64::from(count) * unit),
        None => Value::Unknown,
    }
}
