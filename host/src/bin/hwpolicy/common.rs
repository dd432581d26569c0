//! The options that every command takes, and the parsers that several share.

use std::path::PathBuf;
use std::time::Duration;

use hwpolicy::{MaskStyle, Platform, SessionOptions, Test};
use itertools::Itertools;

use crate::output;

#[derive(clap::Args)]
pub struct Common {
    /// Judge this machine instead of probing: a snapshot file, `cpu`, or a list such as 2xH100,L4 [env: HWPOLICY_MACHINE]
    #[arg(long, global = true, value_name = "M")]
    machine: Option<String>,
    #[arg(long, global = true, value_name = "P", help = platform_help())]
    platform: Option<String>,
    /// The configuration [env: HWPOLICY_CONFIG] [default: the nearest hwpolicy.toml or pyproject.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Leave out the site's configuration, to try a file by itself
    #[arg(long, global = true)]
    no_site: bool,
    /// Add a plugin, after the configured ones
    #[arg(long, global = true, value_name = "FILE.wasm")]
    policy: Vec<PathBuf>,
    /// Supply a fact, such as sw.cuda=12.8, or 3:acme.rack=r12 for one device [env: HWPOLICY_SET]
    #[arg(long, global = true, value_name = "[DEVICE:]KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// What this machine must be; if it is not, every verdict is undecided [env: HWPOLICY_EXPECT]
    #[arg(long, global = true, value_name = "REQUIREMENT")]
    expect: Option<String>,
    /// How a lease's masks name devices: plain, or strict for UUIDs and both of AMD's variables [env: HWPOLICY_MASK_STYLE]
    #[arg(long, global = true, value_name = "STYLE")]
    mask_style: Option<MaskStyle>,
    /// End with the most fuel and memory that each plugin used in one call
    #[arg(long, global = true)]
    pub usage: bool,
    /// Write one JSON object a line
    #[arg(long, global = true)]
    pub json: bool,
}

impl Common {
    pub fn session_options(&self) -> SessionOptions {
        let mut options = SessionOptions::default();
        options.machine = self.machine.clone();
        options.platform = self.platform.clone();
        options.site = self.no_site.then(Vec::new);
        options.config = self.config.clone();
        options.plugins = self.policy.clone();
        options.facts = self.set.clone();
        options.expect = self.expect.clone();
        options.mask_style = self.mask_style;
        options.helper = std::env::current_exe().ok();
        options.on_progress = Some(output::compiling);
        options
    }
}

/// What plugins are told of a test.
#[derive(clap::Args)]
pub struct TestContext {
    /// The test's id, for plugins
    #[arg(long)]
    id: Option<String>,
    /// A label of the test, for plugins
    #[arg(long)]
    label: Vec<String>,
}

impl TestContext {
    pub fn is_empty(&self) -> bool {
        self.id.is_none() && self.label.is_empty()
    }

    /// For a command that takes no requirement.
    pub fn any_test(&self) -> Test {
        self.test(Test::ANY_DEVICE)
    }

    pub fn test(&self, requirement: &str) -> Test {
        let mut test = Test::new(requirement);
        if let Some(id) = &self.id {
            test = test.id(id);
        }
        for label in &self.label {
            test = test.label(label);
        }
        test
    }
}

fn platform_help() -> String {
    format!(
        "Leave out other platforms' devices and faults: {}, or a declared one [env: HWPOLICY_PLATFORM]",
        Platform::ALL.iter().join(", ")
    )
}

pub fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((key.into(), value.into()))
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    if let Ok(seconds) = text.parse()
        && let Ok(duration) = Duration::try_from_secs_f64(seconds)
    {
        return Ok(duration);
    }
    Err("it is not a number of seconds")
}
