//! `hwpolicy policy cache`.

use anyhow::{Result, bail, ensure};
use hwpolicy::PluginUsage;
use serde_json::json;

use crate::exit::Exit;
use crate::output::Output;
use crate::setup::Setup;

pub fn run(setup: &Setup, out: &mut Output) -> Result<Exit> {
    // Opening a session compiles its plugins.
    let plugins = setup.session()?.usage();
    ensure!(!plugins.is_empty(), "no plugin is configured, so there is nothing to cache");
    for PluginUsage { policy, cache_error, .. } in plugins {
        if let Some(cause) = cache_error {
            bail!("the plugin `{policy}` is not in the cache: {cause}");
        }
        if out.is_json {
            out.json(&json!({"policy": policy}));
        } else {
            out.line(format_args!("`{policy}` is in the cache."));
        }
    }
    Ok(Exit::Success)
}
