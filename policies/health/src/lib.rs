//! The standard policy that calls a device broken, or warns of it. docs/health.md has the rules.

mod rules;

use hwpolicy_sdk::{
    Declaration, Describe, Description, Device, Machine, Policy, Problem, Settings,
};

use rules::{Level, RULES, Reading, Rule};

/// The `health` policy.
pub struct Health {
    /// The rules that are not ignored, each with the level that the settings give it.
    rules: Vec<(&'static Rule, Level)>,
}

impl Policy for Health {
    fn configure(settings: &Settings) -> Result<Self, Problem> {
        let mut rules = Vec::new();
        for rule in RULES {
            let typed: Option<String> = settings.get(rule.name)?;
            match typed.map(|text| text.trim().to_ascii_lowercase()).as_deref() {
                None => rules.push((rule, rule.usual_level)),
                Some("broken") => rules.push((rule, Level::Broken)),
                Some("warn") => rules.push((rule, Level::Warn)),
                Some("ignore") => {}
                Some(other) => {
                    let message = format!(
                        r#"`{}` takes "broken", "warn" or "ignore", and not "{other:.40}""#,
                        rule.name
                    );
                    return Err(Problem::new(message).in_setting(rule.name));
                }
            }
        }
        Ok(Self { rules })
    }
}

impl Describe for Health {
    fn vocabulary(&self) -> Vec<Declaration> {
        Vec::new()
    }

    fn describe(&self, machine: &Machine) -> Result<Vec<Description>, Problem> {
        Ok(machine.devices().flat_map(|device| self.examine(device)).collect())
    }
}

impl Health {
    /// A description for each rule that the device fails, and one that lists the rules it has the
    /// facts for.
    fn examine(&self, device: Device<'_>) -> Vec<Description> {
        let mut descriptions = Vec::new();
        let mut checked = Vec::new();
        for &(rule, level) in &self.rules {
            match (rule.read)(device) {
                Reading::Unknown => continue,
                Reading::Fine => {}
                Reading::Sick { reason, remedy } => {
                    let description = match level {
                        Level::Broken => device.call_broken(reason),
                        Level::Warn => device.warn_of(reason),
                    };
                    descriptions.push(description.with("remedy", remedy));
                }
            }
            checked.push(String::from(rule.name));
        }
        if !checked.is_empty() {
            descriptions.push(device.describe("health").with("checked", checked));
        }
        descriptions
    }
}

hwpolicy_sdk::export!(Health: describe);
