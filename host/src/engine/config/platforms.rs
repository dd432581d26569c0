//! The platforms that a configuration adds, from `[platforms]`.

use std::time::Duration;

use super::load::absolute;
use super::toml_file::{File, Item};
use super::{Config, Layer, Place};
use crate::error::Mistake;
use crate::machine::{Machine, Platform, Variable};
use crate::platform::collected::{self, Collected};
use crate::platform::probe::Probe;

const KEYS: &[&str] = &["devices", "variable", "max_age_seconds"];
const MAX_PLATFORMS: usize = 16;
const USUAL_MAX_AGE: Duration = Duration::from_secs(300);

#[derive(Clone, Debug)]
pub(crate) struct DeclaredPlatform {
    pub platform: Platform,
    /// `None` for a bare name.
    pub collected: Option<Collected>,
    pub place: Place,
}

pub(super) fn read(
    file: &File<'_>,
    table: &Item<'_>,
    layer: Layer,
) -> Result<Vec<DeclaredPlatform>, Mistake> {
    let mut declared = Vec::new();
    for (name, entry) in file.table(table)? {
        if declared.len() == MAX_PLATFORMS {
            return Err(file.mistake(name, too_many()));
        }
        let keys = file.table_with_keys(entry, KEYS)?;
        // A bare name may be older than our own platform of that name, and then needs nothing.
        let is_ours = |own: &Platform| own.name().eq_ignore_ascii_case(name.get_ref().trim());
        if keys.is_empty() && Platform::ALL.iter().any(is_ours) {
            continue;
        }
        let platform =
            Platform::declare(name.get_ref()).map_err(|cause| file.mistake(name, cause))?;
        let collected = match keys.keys().next() {
            None => None,
            Some(_) if layer == Layer::Site => Some(collected(file, platform, entry)?),
            Some(key) => {
                let cause = "only a site's file may give a platform its devices; a project declares the bare name";
                return Err(file.mistake(key, cause));
            }
        };
        declared.push(DeclaredPlatform { platform, collected, place: file.place(name) });
    }
    Ok(declared)
}

fn collected(file: &File<'_>, platform: Platform, entry: &Item<'_>) -> Result<Collected, Mistake> {
    let keys = file.table(entry)?;
    let (Some(devices), Some(variable)) = (keys.get("devices"), keys.get("variable")) else {
        return Err(file.mistake(entry, "a platform needs both devices and a variable, or neither"));
    };
    let name = file.text(variable)?.trim();
    let checked = collected::check_variable(name).and_then(|()| Variable::new(name));
    let max_age = match keys.get("max_age_seconds") {
        Some(seconds) => Duration::from_secs(file.positive_number(seconds)?),
        None => USUAL_MAX_AGE,
    };
    Ok(Collected {
        platform,
        file: absolute(&file.path_in(devices)?),
        variable: checked.map_err(|cause| file.mistake(variable, cause))?,
        max_age,
    })
}

fn too_many() -> String {
    format!("a configuration has at most {MAX_PLATFORMS} platforms of its own")
}

impl Config {
    /// Adds the site's own platforms to a probe. A [`Session`](crate::Session) does this itself.
    pub fn add_platforms_to(&self, mut probe: Probe) -> Probe {
        probe.collected = self.collected_platforms().cloned().collect();
        probe
    }

    /// A later file's entry replaces an earlier one's, unless it is a bare name.
    pub(super) fn add_platform(&mut self, added: DeclaredPlatform) -> Result<(), Mistake> {
        let count = self.platforms.len();
        match self.platforms.iter_mut().find(|earlier| earlier.platform == added.platform) {
            Some(earlier) if added.collected.is_some() => *earlier = added,
            Some(_) => {}
            None if count == MAX_PLATFORMS => return Err(added.place.mistake(too_many())),
            None => self.platforms.push(added),
        }
        Ok(())
    }

    /// Two platforms with one variable could not be given different devices.
    pub(super) fn check_platforms(&self) -> Result<(), Mistake> {
        let mut variables = Vec::new();
        for DeclaredPlatform { collected, place, .. } in &self.platforms {
            let Some(Collected { variable, .. }) = collected else { continue };
            if variables.contains(&variable) {
                return Err(place.mistake("another platform has the same variable"));
            }
            variables.push(variable);
        }
        Ok(())
    }

    /// The site's, and then the project's others.
    pub(crate) fn declared_platforms(&self) -> Vec<&DeclaredPlatform> {
        let mut all: Vec<&DeclaredPlatform> = Vec::new();
        for declared in self.layers().flat_map(|(_, config)| &config.platforms) {
            if all.iter().all(|earlier| earlier.platform != declared.platform) {
                all.push(declared);
            }
        }
        all
    }

    fn collected_platforms(&self) -> impl Iterator<Item = &Collected> {
        self.declared_platforms().into_iter().filter_map(|declared| declared.collected.as_ref())
    }

    /// Refuses a platform that only some other configuration of this process has declared.
    pub(crate) fn check_declared(&self, platform: Platform) -> Result<(), Mistake> {
        let declared = self.declared_platforms();
        if Platform::ALL.contains(&platform) || declared.iter().any(|it| it.platform == platform) {
            return Ok(());
        }
        Err(Mistake::new(format!("unknown platform `{platform}`; declare it in [platforms]")))
    }

    /// Checks a machine's platforms, and tells it the variables that the site gives them.
    pub(crate) fn adopt(&self, machine: &mut Machine) -> Result<(), Mistake> {
        let platforms = machine.platforms();
        for &platform in &platforms {
            self.check_declared(platform)?;
        }
        for collected in self.collected_platforms() {
            if platforms.contains(&collected.platform) {
                machine.variables.insert(collected.platform, collected.variable);
            }
        }
        Ok(())
    }
}
