//! From the options that every surface takes, and the environment, to a configuration and a machine.

use std::env;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::MachineSource;
use super::state::is_stream;
use crate::engine::config::{Config, LOG_VARIABLE, SITE_VARIABLE};
use crate::error::{Error, Mistake};
use crate::fleet::Handover;
use crate::machine::{Machine, Platform};
use crate::platform::mask::MaskStyle;
use crate::platform::probe::Probe;
use crate::sandbox::OnProgress;
use crate::sys;

const MACHINE_VARIABLE: &str = "HWPOLICY_MACHINE";
const EXPECT_VARIABLE: &str = "HWPOLICY_EXPECT";
const CONFIG_VARIABLE: &str = "HWPOLICY_CONFIG";
const PLATFORM_VARIABLE: &str = "HWPOLICY_PLATFORM";
const FACTS_VARIABLE: &str = "HWPOLICY_SET";
const MASK_STYLE_VARIABLE: &str = "HWPOLICY_MASK_STYLE";

/// The command line's common options, for [`Session::open`](super::Session::open).
///
/// The default is what `hwpolicy eval` does with none. Messages call each field by its option.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SessionOptions {
    /// `--machine`: a short form or a snapshot's path. Default: `HWPOLICY_MACHINE`, or else this
    /// machine.
    pub machine: Option<String>,
    /// `--platform`: leaves out other platforms' devices and faults. It is a name, since it may be
    /// one that the configuration declares. Default: `HWPOLICY_PLATFORM`.
    pub platform: Option<String>,
    /// The site's files. `--no-site` makes it an empty list. Default: those of
    /// [`Config::of_site`].
    pub site: Option<Vec<PathBuf>>,
    /// `--config`. Default: `HWPOLICY_CONFIG`, or else the nearest file in the working folder or above
    /// it, if there is one.
    pub config: Option<PathBuf>,
    /// `--policy`: plugins that run after the configured ones.
    pub plugins: Vec<PathBuf>,
    /// `--set`: keys and values, which outrank those of `HWPOLICY_SET` and then the
    /// configuration's. A key such as `3:acme.rack` is for one device, which must exist.
    pub facts: Vec<(String, String)>,
    /// `--expect`: what the machine must be. Default: `HWPOLICY_EXPECT`.
    pub expect: Option<String>,
    /// `--targets`: the architectures to list, in place of the configuration's.
    pub targets: Option<Vec<String>>,
    /// `--mask-style`. Default: `HWPOLICY_MASK_STYLE`, or else [`MaskStyle::Plain`].
    pub mask_style: Option<MaskStyle>,
    /// The [helper](Probe::helper) of the probe and of the compiler. Default: as for
    /// [`Probe::from_env`].
    pub helper: Option<PathBuf>,
    /// As for [`Config::on_progress`].
    pub on_progress: Option<OnProgress>,
}

impl SessionOptions {
    /// The site's configuration and the project's, with these options applied to it.
    ///
    /// # Errors
    /// If the file or an option is mistyped.
    pub fn load_config(&self) -> Result<Config, Mistake> {
        let site = self.load_site()?;
        let mut config = match self.config_file() {
            Some(path) if self.config.is_none() && !path.exists() => {
                return Err(Mistake::new(format!("there is no file {}", path.display()))
                    .at(CONFIG_VARIABLE));
            }
            Some(path) => site.with_file(&path)?,
            None => site.with_nearest_file(&working_folder()?)?,
        };
        config = with_inherited_facts(config).map_err(|mistake| mistake.at(FACTS_VARIABLE))?;
        for (key, value) in &self.facts {
            config = config.supply(key, Some(value)).map_err(|mistake| mistake.at("--set"))?;
        }
        if let Some(expected) = choose(&self.expect, "--expect", EXPECT_VARIABLE) {
            config = config.expect(&expected.text);
        }
        if let Some(platform) = self.chosen_platform()? {
            config = config.platform(platform);
        }
        for path in &self.plugins {
            config = config.plugin(path);
        }
        if let Some(targets) = &self.targets {
            config = config.targets(targets)?;
        }
        Ok(config)
    }

    /// Like [`load_config`](Self::load_config), with the file that is nearest to `folder` unless
    /// [`config`](Self::config) is set. It leaves out the options that change the project's
    /// rules, such as its facts and plugins, and their variables.
    ///
    /// # Errors
    /// If a file is mistyped.
    pub fn load_config_near(&self, folder: &Path) -> Result<Config, Mistake> {
        match &self.config {
            Some(path) => self.load_site()?.with_file(path),
            None => self.load_site()?.with_nearest_file(folder),
        }
    }

    fn load_site(&self) -> Result<Config, Mistake> {
        let mut config = match &self.site {
            Some(paths) => Config::of_site_files(paths)?,
            None => Config::of_site()?,
        };
        config.helper.clone_from(&self.helper);
        config.on_progress = self.on_progress;
        Ok(config)
    }

    /// The probe for this machine, whether or not another stands in for it. It has the site's own
    /// platforms, and does not read the project's configuration.
    ///
    /// # Errors
    /// As [`Probe::from_env`], and if the site's configuration is mistyped.
    pub fn probe(&self) -> Result<Probe, Mistake> {
        let site = self.load_site()?;
        Ok(site.add_platforms_to(self.probe_of_own_platforms()?))
    }

    fn probe_of_own_platforms(&self) -> Result<Probe, Mistake> {
        let mut probe = Probe::from_env()?;
        if let Some(helper) = &self.helper {
            probe = probe.helper(helper);
        }
        if let Some(platform) = self.chosen_platform()? {
            probe = probe.platform(platform);
        }
        if choose(&self.expect, "--expect", EXPECT_VARIABLE).is_some() {
            probe = probe.thorough();
        }
        Ok(probe)
    }

    /// Whether the machine is this one, with no short form or snapshot standing in for it.
    pub fn is_live(&self) -> bool {
        self.stand_in().is_none()
    }

    /// The value of `HWPOLICY_MACHINE`, if that is what stands in for this machine. A user who
    /// forgot that it is set would take its answers for the real ones, so it is worth a mention.
    pub fn inherited_machine(&self) -> Option<String> {
        let stand_in = self.stand_in()?;
        if stand_in.origin == MACHINE_VARIABLE { Some(stand_in.text) } else { None }
    }

    /// The configuration's file, if one is named.
    pub(super) fn config_file(&self) -> Option<PathBuf> {
        self.config.clone().or_else(|| sys::variable(CONFIG_VARIABLE).map(PathBuf::from))
    }

    pub(super) fn chosen_mask_style(&self) -> Result<MaskStyle, Mistake> {
        Ok(given_or_inherited(self.mask_style, MASK_STYLE_VARIABLE)?.unwrap_or_default())
    }

    fn chosen_platform(&self) -> Result<Option<Platform>, Mistake> {
        let typed = self.platform.as_deref().map(Platform::from_str).transpose();
        let typed = typed.map_err(|mistake| mistake.at("--platform"))?;
        given_or_inherited(typed, PLATFORM_VARIABLE)
    }

    pub(super) fn machine_source(&self) -> Result<MachineSource, Mistake> {
        match self.stand_in() {
            Some(stand_in) => Ok(MachineSource::Named(stand_in.text)),
            None => Ok(MachineSource::Live(self.probe_of_own_platforms()?)),
        }
    }

    /// The variables that name the configuration's files and the log, each with an absolute path.
    pub(super) fn files_to_pass_on(&self) -> Vec<(&'static str, PathBuf)> {
        let mut named = vec![(CONFIG_VARIABLE, self.config_file().filter(|path| !is_stream(path)))];
        for variable in [SITE_VARIABLE, LOG_VARIABLE] {
            named.push((variable, sys::variable(variable).map(PathBuf::from)));
        }
        let mut files = Vec::new();
        for (variable, path) in named {
            if let Some(Ok(path)) = path.map(std::path::absolute) {
                files.push((variable, path));
            }
        }
        files
    }

    /// What an audit's children need to have the same configuration.
    pub(super) fn handover(&self) -> Handover {
        let mut variables = Vec::new();
        for (variable, path) in self.files_to_pass_on() {
            variables.push((variable, path.into()));
        }
        if let Some(platform) = &self.platform {
            variables.push((PLATFORM_VARIABLE, platform.into()));
        }
        if let Some(binary) = &self.helper {
            variables.push(("HWPOLICY_BINARY", binary.into()));
        }
        let plugins = self.plugins.iter().map(|path| format!("--policy={}", path.display()));
        let mut options: Vec<_> = plugins.collect();
        if self.site.as_ref().is_some_and(Vec::is_empty) {
            options.push("--no-site".into());
        }
        let facts = self.facts.iter().map(|(key, value)| format!("{key}={value}")).collect();
        Handover { variables, facts, options }
    }

    pub(super) fn given(&self) -> Given {
        let mut devices = Vec::new();
        for (key, _) in &self.facts {
            if let Some((device, _)) = key.rsplit_once(':') {
                devices.push(device.to_owned());
            }
        }
        Given { stand_in: self.stand_in(), devices }
    }

    fn stand_in(&self) -> Option<Chosen> {
        choose(&self.machine, "--machine", MACHINE_VARIABLE)
    }
}

/// What a session remembers of its options, until it has the machine that they are about.
#[derive(Default)]
pub(super) struct Given {
    stand_in: Option<Chosen>,
    /// The devices that `--set` names.
    devices: Vec<String>,
}

impl Given {
    /// A file's facts may serve many machines, but an option's are meant for this one.
    pub fn check_devices(&self, machine: &Machine) -> Result<(), Mistake> {
        for device in &self.devices {
            check_device(machine, device).map_err(|mistake| mistake.at("--set"))?;
        }
        Ok(())
    }

    /// Says where a mistake in the machine came from.
    pub fn place(&self, error: Error) -> Error {
        let Some(stand_in) = &self.stand_in else { return error };
        match &error {
            // An excerpt shows the text already.
            Error::Mistake(mistake) if mistake.excerpt().is_some() => error.at(stand_in.origin),
            _ => error.at(format!("{:.200}", stand_in.text)),
        }
    }
}

/// Refuses a fact for a device that the machine lacks.
pub(super) fn check_device(machine: &Machine, device: &str) -> Result<(), Mistake> {
    // A broken driver may be what hides it.
    if machine.select(device.trim()).is_empty() && machine.faults.is_empty() {
        let cause =
            format!("there is no device `{device}`; give an index, a UUID or a PCI address");
        return Err(Mistake::new(cause));
    }
    Ok(())
}

/// A value from an option, or from the variable that is its default.
struct Chosen {
    text: String,
    /// The name of that option or variable.
    origin: &'static str,
}

/// The option's value, or else the variable's.
///
/// An empty variable counts as unset, since CI templates leave it so. An option with the same value
/// as the variable counts as the variable, so `--machine "$HWPOLICY_MACHINE"` works when it is empty.
fn choose(given: &Option<String>, option: &'static str, variable: &'static str) -> Option<Chosen> {
    let inherited = env::var_os(variable).map(|value| value.to_string_lossy().into_owned());
    if let Some(text) = given
        && *given != inherited
    {
        return Some(Chosen { text: text.clone(), origin: option });
    }
    let text = inherited.filter(|text| !text.is_empty())?;
    Some(Chosen { text, origin: variable })
}

fn given_or_inherited<T: FromStr<Err = Mistake>>(
    given: Option<T>,
    variable: &str,
) -> Result<Option<T>, Mistake> {
    match (given, sys::variable(variable)) {
        (None, Some(text)) => match text.to_string_lossy().parse::<T>() {
            Ok(value) => Ok(Some(value)),
            Err(mistake) => Err(mistake.at(variable)),
        },
        (given, _) => Ok(given),
    }
}

/// Adds the facts of `HWPOLICY_SET`, which holds `KEY=VALUE` words, quoted as for a shell.
fn with_inherited_facts(mut config: Config) -> Result<Config, Mistake> {
    let text = sys::variable(FACTS_VARIABLE).unwrap_or_default();
    let Some(facts) = shlex::split(&text.to_string_lossy()) else {
        return Err(Mistake::new("a quote is never closed"));
    };
    for fact in facts {
        let Some((key, value)) = fact.split_once('=') else {
            return Err(Mistake::new(format!("`{fact:.100}` has no `=`")));
        };
        config = config.supply(key, Some(value))?;
    }
    Ok(config)
}

fn working_folder() -> Result<PathBuf, Mistake> {
    env::current_dir()
        .map_err(|error| Mistake::new(format!("cannot look for a configuration: {error}")))
}
