//! A project's own architectures, models and aliases, from `[devices]`.
//!
//! An entry that the catalogue has already amends it, so a configuration outlives the release that
//! learns of its GPU. Tables are `'static`, and an instance is configured once, so additions leak.

use std::collections::BTreeSet;

use hwpolicy_sdk::{PLATFORMS, Problem, Settings, did_you_mean, fold};

use crate::catalogue::{Arch, Catalogue, NEUTRAL_FEATURES, Part, Vendor, part, words};
use crate::identify::Identity;
use crate::target::Target;
use crate::vocabulary::{self, is_word, own_features};

pub fn apply(catalogue: &mut Catalogue, settings: &Settings) -> Result<(), Problem> {
    let (archs, models) = (settings.tables("archs"), settings.tables("models"));
    let aliases = settings.entries::<String>("aliases")?;
    if archs.is_empty() && models.is_empty() && aliases.is_empty() {
        return Ok(());
    }
    for name in archs {
        add_arch(catalogue, &Table { settings, path: format!("archs.{name}") }, name)?;
    }
    let declarations = vocabulary::declarations(catalogue);
    let mut taken: BTreeSet<_> =
        declarations.iter().flat_map(|all| &all.words).map(|word| fold(word)).collect();
    for name in models {
        add_model(
            catalogue,
            &Table { settings, path: format!("models.{name}") },
            name,
            &mut taken,
        )?;
    }
    for (alias, model) in aliases {
        add_alias(catalogue, &alias, &model, &mut taken)
            .map_err(|cause| Problem::new(cause).in_setting(&format!("aliases.{alias}")))?;
    }
    Ok(())
}

struct Table<'a> {
    settings: &'a Settings,
    path: String,
}

impl Table<'_> {
    fn key(&self, name: &str) -> String {
        format!("{}.{name}", self.path)
    }

    fn text(&self, name: &str) -> Result<Option<String>, Problem> {
        Ok(self
            .settings
            .get::<String>(&self.key(name))?
            .map(|text| text.trim().to_ascii_lowercase()))
    }

    fn list(&self, name: &str) -> Result<Vec<String>, Problem> {
        Ok(self.settings.get(&self.key(name))?.unwrap_or_default())
    }

    fn refuse(&self, name: &str, message: String) -> Problem {
        Problem::new(message).in_setting(&self.key(name))
    }
}

fn add_arch(catalogue: &mut Catalogue, table: &Table<'_>, name: &str) -> Result<(), Problem> {
    let parsed = catalogue
        .vendors
        .iter_mut()
        .find_map(|vendor| Some((Target::parse(vendor, name)?.name, vendor)));
    let (name, vendor) = parsed.ok_or_else(|| {
        table
            .refuse("", format!("`{name}` is not an architecture's name such as sm_130 or gfx1300"))
    })?;
    let mut arch = match table.text("like")? {
        Some(like) => *vendor
            .arch(&like)
            .ok_or_else(|| table.refuse("like", unknown_arch(&like, [&*vendor])))?,
        None => vendor.arch(&name).copied().unwrap_or(Arch::unconfirmed("")),
    };
    arch.name = name.leak();
    table.settings.update(&table.key("warp"), &mut arch.warp)?;
    table.settings.update(&table.key("shared_memory_kib"), &mut arch.shared_kib)?;
    let mut traits = vec![arch.traits.to_owned()];
    for (key, sign) in [("has", ""), ("lacks", "-")] {
        for typed in table.list(key)? {
            let known = || {
                own_features(vendor)
                    .chain(vendor.families())
                    .chain(NEUTRAL_FEATURES.iter().copied())
            };
            let feature = known().find(|own| fold(own) == fold(&typed)).map(String::from);
            let feature =
                feature.or_else(|| (is_word(&typed) && typed.contains('.')).then(|| fold(&typed)));
            let feature = feature.ok_or_else(|| {
                let hint = did_you_mean(&typed, known());
                table.refuse(key, format!("`{typed}` is no {} feature, and one of your own needs a prefix, as in `acme.fp6`{hint}", vendor.platform))
            })?;
            traits.push(format!("{sign}{feature}"));
        }
    }
    arch.traits = traits.join(" ").leak();
    let others = vendor.archs.iter().filter(|own| own.name != arch.name).copied();
    vendor.archs = others.chain([arch]).collect::<Vec<_>>().leak();
    Ok(())
}

fn add_model(
    catalogue: &mut Catalogue,
    table: &Table<'_>,
    name: &str,
    taken: &mut BTreeSet<String>,
) -> Result<(), Problem> {
    let id: &'static str = fold(name).replace('_', "-").leak();
    let (arch, platform) = (table.text("arch")?, table.text("platform")?);
    let unknown = arch.as_ref().map(|arch| unknown_arch(arch, &catalogue.vendors));
    let is_its = |vendor: &&mut Vendor| match (&arch, &platform) {
        (None, None) => vendor.model(id).is_some(),
        _ => {
            arch.as_ref().is_none_or(|arch| vendor.arch(arch).is_some())
                && platform.as_ref().is_none_or(|platform| vendor.platform == platform)
        }
    };
    let vendor = catalogue.vendors.iter_mut().find(is_its).ok_or_else(|| match unknown {
        Some(message) => table.refuse("arch", message),
        None => table.refuse(
            "platform",
            format!("`{name}` needs an `arch`, or a `platform`: one of {}", PLATFORMS.join(", ")),
        ),
    })?;
    let mut own: Vec<Part> = vendor.parts_of(id).into_iter().copied().collect();
    if own.is_empty() {
        if !is_word(id) || !taken.insert(fold(id)) {
            return Err(table.refuse(
                "",
                format!("`{name}` cannot be a model's id: it is taken, or is not one word"),
            ));
        }
        own.push(part(id, "", "", 0, 0, ""));
    }
    let ids = pci_ids(table, vendor)?;
    for part in &mut own {
        part.arch =
            arch.as_ref().and_then(|arch| vendor.arch(arch)).map_or(part.arch, |arch| arch.name);
        part.pci_ids = [part.pci_ids, &ids.join(" ")].join(" ").leak();
        table.settings.update(&table.key("memory_mib"), &mut part.memory_mib)?;
        table.settings.update(&table.key("units"), &mut part.units)?;
    }
    let others = vendor.parts.iter().filter(|part| part.model != id).map(|part| {
        let is_claimed = |entry: &&str| ids.iter().any(|id| entry.starts_with(id));
        match words(part.pci_ids).any(|entry| is_claimed(&entry)) {
            true => Part {
                pci_ids: words(part.pci_ids)
                    .filter(|entry| !is_claimed(entry))
                    .collect::<Vec<_>>()
                    .join(" ")
                    .leak(),
                ..*part
            },
            false => *part,
        }
    });
    vendor.parts = others.chain(own).collect::<Vec<_>>().leak();
    Ok(())
}

/// The device halves of ids such as `10de:2330`.
fn pci_ids(table: &Table<'_>, vendor: &Vendor) -> Result<Vec<String>, Problem> {
    let read = |id: String| {
        let lower = id.to_ascii_lowercase();
        let own = lower.strip_prefix(vendor.pci_vendor).and_then(|rest| rest.strip_prefix(':'));
        let own = own.filter(|own| own.len() == 4 && own.chars().all(|c| c.is_ascii_hexdigit()));
        own.map(String::from).ok_or_else(|| {
            table.refuse(
                "pci_ids",
                format!(
                    "`{id}` is not a {} PCI id such as {}:12ab",
                    vendor.platform, vendor.pci_vendor
                ),
            )
        })
    };
    table.list("pci_ids")?.into_iter().map(read).collect()
}

fn add_alias(
    catalogue: &mut Catalogue,
    alias: &str,
    target: &str,
    taken: &mut BTreeSet<String>,
) -> Result<(), String> {
    let identity = Identity::of_name(catalogue, target, None);
    let Some((platform, model)) =
        identity.vendor.map(|vendor| vendor.platform).zip(identity.model())
    else {
        return Err(format!(
            "`{target}` is not a known model{}",
            did_you_mean(target, catalogue.names("model"))
        ));
    };
    if !alias.contains(|c: char| c.is_ascii_alphanumeric()) {
        return Err(format!("the alias `{alias}` needs a Latin letter or a digit"));
    }
    if is_word(alias) && !taken.insert(fold(alias)) {
        let is_redundant = Identity::of_name(catalogue, alias, None).model() == Some(model);
        return if is_redundant {
            Ok(())
        } else {
            Err(format!("`{alias}` is a word already; choose another"))
        };
    }
    for vendor in catalogue.vendors.iter_mut().filter(|vendor| vendor.platform == platform) {
        vendor.aliases =
            [vendor.aliases, &[(alias.to_ascii_lowercase().leak(), model)]].concat().leak();
    }
    Ok(())
}

fn unknown_arch<'a>(name: &str, vendors: impl IntoIterator<Item = &'a Vendor>) -> String {
    let hint = did_you_mean(
        name,
        vendors.into_iter().flat_map(|vendor| vendor.archs).map(|arch| arch.name),
    );
    format!(
        "`{name}` is not an architecture of this platform, in the catalogue or in [devices.archs]{hint}"
    )
}
