//! Adds or amends an architecture, from a table under `[devices.archs]`.

use hwpolicy_catalogue::{Arch, NEUTRAL_FEATURES, Support, Vendor};
use hwpolicy_sdk::{Problem, did_you_mean, fold};

use super::table::Table;
use crate::catalogue::Catalogue;
use crate::target::Target;
use crate::vocabulary::is_word;

pub fn add_all(catalogue: &mut Catalogue, tables: &[Table<'_>]) -> Result<(), Problem> {
    // How the name starts says whose architecture it is.
    for table in tables {
        if !catalogue.vendors.iter().any(|vendor| Target::parse(vendor, table.name).is_some()) {
            return Err(table.bad_name(format!(
                "`{}` is not an architecture's name such as sm_130 or gfx1300",
                table.name
            )));
        }
    }
    for vendor in &mut catalogue.vendors {
        let mut archs = vendor.archs.to_vec();
        for table in tables {
            if let Some(target) = Target::parse(vendor, table.name) {
                let arch = read(vendor, &archs, table, target.name)?;
                let features = arch.features.iter().map(|(name, _)| *name);
                catalogue.own_features.extend(features.filter(|name| name.contains('.')));
                archs.retain(|listed| listed.name != arch.name);
                archs.push(arch);
            }
        }
        vendor.archs = archs.leak();
    }
    Ok(())
}

/// `archs` are the vendor's, with those of the earlier tables.
fn read(vendor: &Vendor, archs: &[Arch], table: &Table<'_>, name: String) -> Result<Arch, Problem> {
    let find = |wanted: &str| archs.iter().find(|arch| arch.name == wanted).copied();
    let mut arch = match table.text("like")? {
        Some(like) => match find(&like) {
            // It has the other's features, and not its chips.
            Some(arch) => Arch { pci_ids: &[], stepping_of: None, is_integrated: false, ..arch },
            None => return Err(table.bad_key("like", unknown(&like, archs))),
        },
        None => find(&name).unwrap_or_default(),
    };
    arch.name = name.leak();
    table.update("warp", &mut arch.warp)?;
    table.update("shared_memory_kib", &mut arch.shared_kib)?;

    let mut all = arch.features.to_vec();
    for (key, support) in [("has", Support::Has), ("lacks", Support::Lacks)] {
        for feature in features(vendor, table, key)? {
            all.push((feature.leak(), support));
        }
    }
    arch.features = all.leak();
    Ok(arch)
}

/// The features that `has` or `lacks` lists, as the catalogue spells them.
fn features(vendor: &Vendor, table: &Table<'_>, key: &str) -> Result<Vec<String>, Problem> {
    let mut known = vendor.features.to_vec();
    known.extend(vendor.families());
    known.extend(NEUTRAL_FEATURES);

    let mut features = Vec::new();
    for typed in table.list(key)? {
        let folded = fold(&typed);
        if let Some(feature) = known.iter().find(|feature| fold(feature) == folded) {
            features.push(feature.to_string());
        } else if is_word(&typed) && typed.contains('.') {
            features.push(folded);
        } else {
            let hint = did_you_mean(&typed, known);
            let message = format!(
                "`{typed}` is no {} feature, and one of your own needs a prefix, as in \
                 `acme.fp6`{hint}",
                vendor.platform
            );
            return Err(table.bad_key(key, message));
        }
    }
    Ok(features)
}

/// The message for an architecture that is not among the known ones.
pub fn unknown<'a>(name: &str, known: impl IntoIterator<Item = &'a Arch>) -> String {
    let hint = did_you_mean(name, known.into_iter().map(|arch| arch.name));
    format!(
        "`{name}` is not an architecture of this platform, in the catalogue or in \
         [devices.archs]{hint}"
    )
}
