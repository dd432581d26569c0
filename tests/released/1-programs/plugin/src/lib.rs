//! An organisation's plugin with all six roles. With `../sdk`, it uses every public item of the SDK.

mod describe;
mod gate;
mod mark;
mod name;
mod plan;

use hwpolicy_sdk::{Policy, Problem, Setting, Settings, Value, did_you_mean};

/// The plugin, as its settings made it.
#[derive(Default)]
pub struct Acme {
    site: String,
    has_scratch_disks: bool,
    priority: i64,
    firmware: Firmware,
    /// UUIDs of the devices that no test gets.
    quarantined: Vec<String>,
    /// Indices of the devices that only tests labelled `spare` get.
    spares: Vec<u32>,
    /// Each model with the name of its pool.
    pools: Vec<(String, String)>,
    /// Each tier with its number of units.
    tiers: Vec<(String, u32)>,
}

/// A setting of the plugin's own type.
#[derive(Default)]
struct Firmware(Vec<u32>);

impl Setting for Firmware {
    const EXPECTED: &'static str = "a version in quotes";

    fn from_value(value: &Value) -> Option<Self> {
        let mut parts = Vec::new();
        for part in value.as_text()?.split('.') {
            parts.push(part.parse().ok()?);
        }
        Some(Self(parts))
    }
}

impl Policy for Acme {
    fn configure(settings: &Settings) -> Result<Self, Problem> {
        let mut acme = Self {
            site: settings.require("site")?,
            has_scratch_disks: settings.get("scratch_disks")?.unwrap_or(false),
            priority: 5,
            firmware: settings.get("firmware")?.unwrap_or(Firmware(vec![1, 0])),
            quarantined: settings.get("quarantined")?.unwrap_or_default(),
            spares: settings.get("spares")?.unwrap_or_default(),
            pools: settings.entries("pools")?,
            tiers: Vec::new(),
        };
        settings.update("priority", &mut acme.priority)?;
        for tier in settings.tables("tiers") {
            let units = settings.require(&format!("tiers.{tier}.units"))?;
            acme.tiers.push((tier.to_owned(), units));
        }

        let sites = ["north", "south"];
        if !sites.contains(&acme.site.as_str()) {
            let hint: String = did_you_mean(&acme.site, sites);
            let problem = Problem::new(format!("there is no such site{hint}"));
            return Err(problem.at(0..acme.site.len()).in_text(&acme.site).in_setting("site"));
        }
        Ok(acme)
    }
}

hwpolicy_sdk::export!(Acme: describe, admit, decide, name, mark, plan);
