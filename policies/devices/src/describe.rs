//! The value of each word for each device.
//!
//! Flags are false unless described, so only those that hold or are unknown are listed, and devices
//! that are the same product share one description.

use hwpolicy_sdk::{Description, Device, Machine, Problem, Value};

use crate::catalogue::{Catalogue, NEUTRAL_FEATURES, NONE, UNSURE, Vendor, words};
use crate::identify::Identity;
use crate::target::{capability, runs};
use crate::vocabulary::{arch_words, model_words, own_features};

const MIB: u64 = 1 << 20;

/// The snapshot keys that identification reads.
const IDENTIFYING: &[&str] =
    &["name", "arch", "pci_id", "pci_revision", "partition", "memory_mib", "units"];

pub fn descriptions(catalogue: &Catalogue, machine: &Machine) -> Result<Vec<Description>, Problem> {
    let mut products: Vec<(Device<'_>, Vec<u32>)> = Vec::new();
    for device in machine.subjects() {
        let same = |other: &Device<'_>| {
            (other.platform(), other.is_real()) == (device.platform(), device.is_real())
                && IDENTIFYING.iter().all(|key| other.probed(key) == device.probed(key))
        };
        // Like devices stand together, so a short look back finds them.
        match products.iter_mut().rev().take(8).find(|(other, _)| same(other)) {
            Some((_, subjects)) => subjects.push(device.index()),
            None => products.push((device, vec![device.index()])),
        }
    }
    let mut descriptions = Vec::new();
    for (device, subjects) in products {
        let mut known = Description::of(subjects, "catalogue");
        let identity = Identity::of_device(catalogue, device)?;
        if let Some(vendor) = identity.vendor {
            describe_model(vendor, &identity, &mut known);
            describe_arch_name(vendor, &identity, &mut known);
            describe_features(vendor, &identity, &mut known);
            known.set("memory", size(identity.memory_mib()));
            known.set("units", identity.units());
            known.set("revision", identity.target().and_then(|target| target.revision));
            descriptions.push(known);
        }
    }
    descriptions.extend(machine.subjects().map(|device| recorded(catalogue, machine, device)));
    Ok(descriptions)
}

fn describe_model(vendor: &Vendor, identity: &Identity<'_>, known: &mut Description) {
    known.set("model", identity.model());
    let model = identity.model();
    let arch = identity.arch().filter(|_| !vendor.arch_prefix.is_empty());
    for (word, part) in model_words(vendor) {
        let ruled_out = arch.is_some_and(|own| !part.arch.is_empty() && own != part.arch);
        match model {
            Some(own) if own == part.model => known.set(word, true),
            None if !ruled_out => known.set(word, Value::Unknown),
            _ => {}
        }
    }
}

fn describe_arch_name(vendor: &Vendor, identity: &Identity<'_>, known: &mut Description) {
    let arch = identity.public_arch();
    // Intel's and Huawei's runtimes have no name for it.
    if arch.is_some() || !vendor.arch_prefix.is_empty() {
        known.set("arch", arch);
    }
    if vendor.platform == "cuda" {
        let cc = arch.and_then(capability);
        known.set(
            "cc",
            cc.map_or(Value::Unknown, |(major, minor)| Value::Version(vec![major, minor])),
        );
    }
    let xnack = identity.target().is_some_and(|target| target.xnack);
    for word in arch_words(vendor) {
        match arch {
            None => known.set(&word, Value::Unknown),
            Some(arch) if word == arch || runs(arch, &word) || word == "HasXnack" && xnack => {
                known.set(&word, true)
            }
            Some(_) => {}
        }
    }
}

fn describe_features(vendor: &Vendor, identity: &Identity<'_>, known: &mut Description) {
    let arch = identity.arch().and_then(|name| vendor.arch(name));
    let figure = |figure: Option<u32>| figure.filter(|&figure| figure > 0);
    known.set("warp", figure(arch.map(|arch| arch.warp)));
    let shared_kib = figure(arch.map(|arch| arch.shared_kib));
    known.set(
        "shared_memory",
        shared_kib.map_or(Value::Unknown, |kib| Value::Size(u64::from(kib) << 10)),
    );
    match arch.filter(|arch| arch.column.is_some()) {
        Some(arch) => words(arch.families).for_each(|family| known.set(family, true)),
        None => vendor.families().into_iter().for_each(|family| known.set(family, Value::Unknown)),
    }

    let column = arch.and_then(|arch| arch.column);
    NEUTRAL_FEATURES.iter().for_each(|feature| known.set(feature, Value::Unknown));
    if let Some(column) = column {
        for (names, cells) in vendor.features {
            let cell = cells.as_bytes().get(column);
            let listed =
                words(names).filter(|name| cell != Some(&b'.') || NEUTRAL_FEATURES.contains(name));
            listed.for_each(|name| {
                known.set(name, cell.filter(|&&cell| cell != b'?').map(|&cell| cell == b'Y'))
            });
        }
    } else {
        own_features(vendor).for_each(|feature| known.set(feature, Value::Unknown));
    }
    for (name, cells) in vendor.numbers {
        match column.and_then(|column| cells.get(column)) {
            None | Some(&UNSURE) => known.set(name, Value::Unknown),
            Some(&NONE) => {}
            Some(&number) => known.set(name, number),
        }
    }
    let traits = words(arch.map_or("", |arch| arch.traits)).chain(words(identity.traits()));
    for name in traits.filter(|name| *name != "integrated") {
        known.set(name.trim_start_matches('-'), !name.starts_with('-'));
    }
}

/// What the machine itself records. It comes last, and so outranks the catalogue.
fn recorded(catalogue: &Catalogue, machine: &Machine, device: Device<'_>) -> Description {
    let mut recorded = device.describe("machine").with(device.platform(), true);
    let Some(vendor) = catalogue.of_platform(device.platform()) else { return recorded };
    let number = |key| device.probed(key).as_integer::<u32>();
    recorded.set("driver", machine.driver(vendor.platform).map_or(Value::Unknown, version));
    recorded.set("free_memory", size(number("free_memory_mib")));
    if let Some(mib) = number("memory_mib") {
        recorded.set("memory", size(Some(mib)));
    }
    for key in ["units", "revision"] {
        number(key).into_iter().for_each(|number| recorded.set(key, number));
    }
    let partition = device.probed("partition").as_text();
    if !device.is_real() {
        ["partitioned", "integrated"].iter().for_each(|word| recorded.set(word, Value::Unknown));
    } else if let Some(profile) =
        partition.filter(|p| !p.is_empty() && !p.eq_ignore_ascii_case("SPX"))
    {
        recorded = recorded.with("partitioned", true).with("partition", profile);
    }
    if device.probed("integrated") == &Value::Flag(true) {
        recorded.set("integrated", true);
    }
    recorded
}

fn size(mib: Option<u32>) -> Value {
    mib.map_or(Value::Unknown, |mib| Value::Size(u64::from(mib) * MIB))
}

/// The leading numbers of a driver's version: `24.1.rc2` is 24.1.
fn version(text: &str) -> Value {
    let numbers =
        text.trim().split(|c: char| c != '.' && !c.is_ascii_digit()).next().unwrap_or_default();
    let parts: Vec<u32> = numbers.split('.').map_while(|part| part.parse().ok()).collect();
    if parts.is_empty() { Value::Unknown } else { Value::Version(parts) }
}
