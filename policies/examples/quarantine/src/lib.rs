//! Two ways to keep tests off a device, and a word of the operator's own.
//!
//! A quarantined device is *broken*: no test gets it, and one that needs it is undecided, so that
//! somebody notices. A scarce device is *reserved*: a test without the right label skips.

use hwpolicy_sdk::{
    Admit, Declaration, Describe, Description, Device, Machine, Policy, Problem, Settings, Test,
    Withheld,
};

struct Quarantine {
    /// Of the quarantined devices.
    uuids: Vec<String>,
    /// A word such as `B200`, and the label that a test needs for such a device.
    reserved: Vec<(String, String)>,
}

impl Policy for Quarantine {
    fn configure(settings: &Settings) -> Result<Self, Problem> {
        Ok(Self {
            uuids: settings.get("uuids")?.unwrap_or_default(),
            reserved: settings.entries("reserved")?,
        })
    }
}

impl Describe for Quarantine {
    fn vocabulary(&self) -> Vec<Declaration> {
        vec![Declaration::flags(["acme.burned_in"]).otherwise(false)]
    }

    fn describe(&self, machine: &Machine) -> Result<Vec<Description>, Problem> {
        for (word, _) in &self.reserved {
            if machine.lookup(word).is_none() {
                let problem = Problem::new(format!("unknown word `{word}`"));
                return Err(problem.in_setting(&format!("reserved.{word}")));
            }
        }
        let mut descriptions = Vec::new();
        for device in machine.devices() {
            // A MIG instance is quarantined with its parent GPU.
            if self.is_listed(device.uuid()) || self.is_listed(device.probed("parent").as_text()) {
                let advice = "once it is mended, take it off the list in hwpolicy.toml";
                descriptions.push(device.call_broken("it is quarantined").remedy(advice));
            }
        }
        for device in machine.devices().chain(machine.faults()) {
            // With no record the word is unknown, and a test that asks for it is undecided.
            let record = device.supplied("acme.burn_in");
            let has_passed = record.map(|state| state.eq_ignore_ascii_case("passed"));
            descriptions.push(device.describe("acme.burn_in").with("acme.burned_in", has_passed));
        }
        Ok(descriptions)
    }
}

impl Admit for Quarantine {
    fn admit(&self, machine: &Machine, test: &Test) -> Vec<Withheld> {
        let mut withheld = Vec::new();
        for device in machine.visible() {
            if let Some(label) = self.missing_label(device, test) {
                withheld.push(device.withhold(format!("kept for tests labelled {label}")));
            }
        }
        withheld
    }
}

impl Quarantine {
    fn is_listed(&self, uuid: Option<&str>) -> bool {
        let Some(uuid) = uuid else { return false };
        self.uuids.iter().any(|listed| listed.eq_ignore_ascii_case(uuid))
    }

    /// A label that the device is reserved for, and that the test lacks.
    fn missing_label(&self, device: Device<'_>, test: &Test) -> Option<&str> {
        for (word, label) in &self.reserved {
            if device.has(word) == Some(true) && !test.has_label(label) {
                return Some(label);
            }
        }
        None
    }
}

hwpolicy_sdk::export!(Quarantine: describe, admit);

#[test]
fn burn_in_comes_from_the_operator() -> Result<(), Problem> {
    use hwpolicy_sdk::Value;
    use hwpolicy_sdk::harness::{FakeDevice, Harness};
    let tested = FakeDevice::new("cuda").supplied("acme.burn_in", "passed");
    let policy =
        Harness::new().device(tested).device(FakeDevice::new("cuda")).start::<Quarantine>()?;
    assert_eq!(policy.described(0, "acme.burned_in")?, Value::Flag(true));
    assert_eq!(policy.described(1, "acme.burned_in")?, Value::Unknown);
    Ok(())
}
