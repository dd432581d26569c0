//! The organisation's own words, and its own name for a board.

use hwpolicy_sdk::{Declaration, Describe, Description, Fields, Machine, Problem, Value, fold};

use super::Acme;

impl Describe for Acme {
    fn vocabulary(&self) -> Vec<Declaration> {
        vec![
            Declaration::flags(["acme.burned_in"]).otherwise(false),
            Declaration::integers(["acme.priority"]),
            Declaration::sizes(["acme.scratch"]).otherwise(Value::Inapplicable),
            Declaration::versions([String::from("acme.firmware")]).major_minor(),
            Declaration::texts(["acme.site"]).hint("ask for a pool"),
            Declaration::ambiguous("acme.fast", "write `acme.priority > 5`"),
        ]
    }

    fn describe(&self, machine: &Machine) -> Result<Vec<Description>, Problem> {
        let indices = machine.devices().map(|device| device.index()).collect();
        let mut common = Description::of(indices, "settings")
            .with("acme.priority", self.priority)
            .with("acme.firmware", Value::Version(self.firmware.0.clone()))
            .with("acme.site", self.site.clone());
        if self.has_scratch_disks {
            common.set("acme.scratch", Value::Size(2_000_000_000));
        }

        let mut descriptions = vec![common];
        for device in machine.devices() {
            if device.supplied("acme.burn_in") == Some("passed") {
                descriptions.push(device.describe("operator").with("acme.burned_in", true));
            }
        }
        Ok(descriptions)
    }

    fn resolve(&self, name: &str) -> Option<Result<Fields, Problem>> {
        if fold(name) != "acme_board" {
            return None;
        }
        let keys = Fields::new().with("platform", "cuda").with("arch", "sm_90").with("units", 100);
        Some(Ok(keys))
    }

    fn catalogue(&self, kind: &str) -> Vec<String> {
        if kind == "arch" { vec!["acme-board".to_owned()] } else { Vec::new() }
    }
}
