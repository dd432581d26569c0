//! The platforms that a configuration declares. The catalogue has no table for them, so all that a
//! device's own record does not say is unknown, until a plugin describes it.

use hwpolicy_catalogue::NEUTRAL_FEATURES;
use hwpolicy_sdk::{Description, Problem, Settings, Value, fold, is_first_release_word};

use crate::catalogue::Catalogue;
use crate::vocabulary;

const TABLE: &str = "declared_platforms";
/// The facts that apply to any accelerator.
const FIGURES: &[&str] = &["memory", "model", "pcie", "shared_memory", "units", "warp"];

/// Each becomes a word.
pub fn read(catalogue: &Catalogue, settings: &Settings) -> Result<Vec<String>, Problem> {
    let mut platforms = Vec::new();
    for (name, _) in settings.entries::<bool>(TABLE)? {
        let mut words = vocabulary::declarations(catalogue).into_iter().flat_map(|all| all.words);
        if is_first_release_word(&name) || words.any(|word| fold(&word) == name) {
            let message = format!("`{name}` is a word already; give the platform another name");
            return Err(Problem::new(message).in_setting(&format!("{TABLE}.{name}")));
        }
        platforms.push(name);
    }
    Ok(platforms)
}

pub fn unknowns(subjects: Vec<u32>) -> Description {
    let mut description = Description::of(subjects, "catalogue");
    for word in FIGURES.iter().chain(NEUTRAL_FEATURES) {
        description.set(word, Value::Unknown);
    }
    description
}
