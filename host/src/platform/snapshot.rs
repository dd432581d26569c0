//! Reads snapshots, with the checks that take knowledge of the vendors.

use std::path::Path;

use super::{collected, vendors, visibility};
use crate::error::Mistake;
use crate::machine::{Machine, Platform, Variable};
use crate::{input, text};

const MAX_FILE_MIB: u64 = 16;
/// A variable that is this few edits away from one that a runtime reads is taken for a typo.
const MAX_TYPO_DISTANCE: usize = 2;

impl Machine {
    /// Reads a snapshot file.
    ///
    /// # Errors
    /// If the file cannot be read, is larger than 16 MiB or is no valid snapshot.
    pub fn load(path: &Path) -> Result<Self, Mistake> {
        let json = input::read_text(path, MAX_FILE_MIB)?;
        read(&json, &path.display().to_string())
    }

    /// Reads the text of a snapshot.
    ///
    /// # Errors
    /// If it is no valid snapshot. The mistake names the line or the key.
    pub fn from_json(json: &str) -> Result<Self, Mistake> {
        read(json, "snapshot")
    }
}

fn read(json: &str, file: &str) -> Result<Machine, Mistake> {
    let machine = Machine::parse(json, file)?;
    checked(machine).map_err(|mistake| mistake.at(file))
}

/// Refuses what no machine can be, and puts PCI ids in lower case.
pub(crate) fn checked(mut machine: Machine) -> Result<Machine, Mistake> {
    machine.check()?;
    for (platform, variable) in &machine.variables {
        if Platform::ALL.contains(platform) {
            return Err(Mistake::new(format!("variables: {platform} has its runtime's own")));
        }
        collected::check_variable(variable.name())
            .map_err(|cause| Mistake::new(format!("variables: {cause}")))?;
    }
    for variable in machine.env.keys() {
        if let Some(meant) = misspelt(variable) {
            let cause = format!("env: no runtime reads `{variable}`; did you mean `{meant}`?");
            return Err(Mistake::new(cause));
        }
    }
    Ok(machine)
}

/// The visibility variable that this one is a typo for, if it is one.
fn misspelt(variable: &str) -> Option<&'static str> {
    if visibility::is_recorded(variable) || Variable::is_known(variable) {
        return None;
    }
    let known = vendors().flat_map(|vendor| vendor.visibility.variables).copied();
    let meant = text::nearest(variable, known)?;
    let distance = strsim::osa_distance(&variable.to_ascii_uppercase(), meant);
    if distance <= MAX_TYPO_DISTANCE { Some(meant) } else { None }
}
