//! Adds or amends an architecture, from a table under `[devices.archs]`.

use hwpolicy_sdk::{Problem, did_you_mean, fold};

use super::table::Table;
use crate::catalogue::{Arch, Catalogue, NEUTRAL_FEATURES, Vendor};
use crate::target::Target;
use crate::vocabulary::{is_word, vendor_features};

pub fn add(catalogue: &mut Catalogue, table: &Table<'_>) -> Result<(), Problem> {
    // How the name starts says whose architecture it is.
    for vendor in &mut catalogue.vendors {
        if let Some(target) = Target::parse(vendor, table.name) {
            let arch = read(vendor, table, target.name)?;
            let mut archs = vendor.archs.to_vec();
            archs.retain(|listed| listed.name != arch.name);
            archs.push(arch);
            vendor.archs = archs.leak();
            return Ok(());
        }
    }
    Err(table.bad_name(format!(
        "`{}` is not an architecture's name such as sm_130 or gfx1300",
        table.name
    )))
}

fn read(vendor: &Vendor, table: &Table<'_>, name: String) -> Result<Arch, Problem> {
    let mut arch = match table.text("like")? {
        Some(like) => match vendor.arch(&like) {
            Some(arch) => *arch,
            None => return Err(table.bad_key("like", unknown(&like, &[*vendor]))),
        },
        None => vendor.arch(&name).copied().unwrap_or(Arch::unconfirmed("")),
    };
    arch.name = name.leak();
    table.update("warp", &mut arch.warp)?;
    table.update("shared_memory_kib", &mut arch.shared_kib)?;

    let mut traits = vec![arch.traits.to_owned()];
    traits.extend(features(vendor, table, "has")?);
    for feature in features(vendor, table, "lacks")? {
        traits.push(format!("-{feature}"));
    }
    arch.traits = traits.join(" ").leak();
    Ok(arch)
}

/// The features that `has` or `lacks` lists, as the catalogue spells them.
fn features(vendor: &Vendor, table: &Table<'_>, key: &str) -> Result<Vec<String>, Problem> {
    let mut known: Vec<&str> = vendor_features(vendor).collect();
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

/// The message for an architecture that none of these vendors has.
pub fn unknown(name: &str, vendors: &[Vendor]) -> String {
    let known = vendors.iter().flat_map(|vendor| vendor.archs).map(|arch| arch.name);
    let hint = did_you_mean(name, known);
    format!(
        "`{name}` is not an architecture of this platform, in the catalogue or in \
         [devices.archs]{hint}"
    )
}
