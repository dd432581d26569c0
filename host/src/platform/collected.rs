//! A site's own platforms. The site's collector writes their devices to a file, and we only read it.

use std::path::PathBuf;
use std::time::Duration;

use super::SchedulerNames;
use super::mask::{Mask, Selection};
use super::probe::cause::Cause;
use super::probe::report::Report;
use super::visibility::{self, Filter, Visibility};
use crate::input;
use crate::machine::{Device, Machine, Platform, Variable};

/// One such platform.
#[derive(Clone, Debug)]
pub(crate) struct Collected {
    pub platform: Platform,
    /// A snapshot that has only this platform's devices.
    pub file: PathBuf,
    pub variable: Variable,
    /// A file that was written longer ago than this is stale.
    pub max_age: Duration,
}

/// Their filter comes from the machine, which knows each one's variable.
pub(super) static VISIBILITY: Visibility = Visibility {
    variables: &[],
    variable_prefixes: &[],
    filters: |_| Vec::new(),
    can_reorder: true,
    only_sets: None,
    masks,
};

/// We cannot know what Kubernetes calls their devices, so a fleet's runner has to say.
pub(super) static SCHEDULER_NAMES: SchedulerNames = SchedulerNames {
    kubernetes_resource: "",
    kubernetes_models: &[],
    kubernetes_partitions: None,
    two_tile_models: None,
    slurm_flags: "no_gpu_env",
    slurm_autodetect: None,
};

impl Collected {
    /// A file that is missing, damaged or stale is a fault, and never a machine without devices.
    pub(super) fn report(&self) -> Report {
        match self.read() {
            Ok(mut machine) => Report {
                driver: machine.driver.remove(&self.platform),
                faults: machine.faults.into_iter().map(|fault| fault.message).collect(),
                devices: machine.devices,
                notes: machine.notes,
                ..Report::default()
            },
            Err(cause) => Report::failed(format!("{}: {cause}", Cause::BadCollectorFile)),
        }
    }

    fn read(&self) -> Result<Machine, String> {
        let in_file = |cause: String| format!("{}: {cause}", self.file.display());
        input::check_regular_file(&self.file).map_err(in_file)?;
        self.check_age().map_err(in_file)?;
        let machine = Machine::load(&self.file).map_err(|mistake| mistake.to_string())?;
        let of_devices = machine.devices.iter().map(|device| device.platform);
        let mut platforms = of_devices.chain(machine.faults.iter().map(|fault| fault.platform));
        match platforms.find(|&platform| platform != self.platform) {
            Some(other) => Err(in_file(format!("it has an entry for {other}"))),
            None => Ok(machine),
        }
    }

    /// A time in the future counts too, or a wrong clock would keep a file fresh for ever.
    fn check_age(&self) -> Result<(), String> {
        let written = self.file.metadata().and_then(|metadata| metadata.modified());
        let age = written.map_err(|error| error.to_string())?.elapsed();
        if age.unwrap_or_else(|ahead| ahead.duration()) > self.max_age {
            let seconds = self.max_age.as_secs();
            return Err(format!("it is stale: it was not written in the last {seconds} s"));
        }
        Ok(())
    }
}

/// Refuses a variable that means something else already. A lease would overwrite it.
pub(crate) fn check_variable(name: &str) -> Result<(), String> {
    let is_taken = visibility::is_recorded(name)
        || ["HOME", "PATH"].contains(&name)
        || ["HWPOLICY_", "LD_"].iter().any(|prefix| name.starts_with(prefix));
    if is_taken {
        return Err(format!(
            "`{name:.100}` has another meaning; a platform needs its own variable"
        ));
    }
    Ok(())
}

pub(super) fn filter(variable: Variable) -> Filter {
    Filter { variable: variable.name(), select, doubt }
}

/// We do not know what the runtime makes of a list that it cannot follow. So that shows every device,
/// and puts each in doubt.
fn select(value: &str, devices: &[&Device], _: &Machine) -> Vec<usize> {
    positions(value, devices.len()).unwrap_or_else(|| (0..devices.len()).collect())
}

fn doubt(value: &str, devices: &[&Device], _: usize) -> Option<Cause> {
    positions(value, devices.len()).is_none().then_some(Cause::BadPositions)
}

/// Reads a list such as `0,2,4-7`. `None` if it is no such list, or names a device twice or one that
/// is not there.
fn positions(value: &str, count: usize) -> Option<Vec<usize>> {
    let mut positions = Vec::new();
    for entry in value.trim().split_terminator(',') {
        let (first, last) = entry.split_once('-').unwrap_or((entry, entry));
        let (first, last): (usize, usize) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        if first > last || last >= count || positions.iter().any(|it| (first..=last).contains(it)) {
            return None;
        }
        positions.extend(first..=last);
    }
    Some(positions)
}

fn masks(selection: &Selection<'_>) -> Vec<Mask> {
    match selection.machine.variables.get(&selection.platform) {
        Some(variable) => vec![vec![(variable.name(), selection.positions())]],
        // That is right only if all its devices are wanted, which the caller checks.
        None => vec![Mask::new()],
    }
}
