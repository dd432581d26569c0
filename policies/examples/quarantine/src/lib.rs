//! Keeps tests off quarantined devices, keeps scarce ones for labelled tests, and lets a requirement
//! ask for `acme.burned_in`.

use hwpolicy_sdk::{
    Admit, Declaration, Describe, Description, Device, Machine, Policy, Problem, Settings, Test,
    Withheld,
};

struct Quarantine {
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
        if let Some((word, _)) =
            self.reserved.iter().find(|(word, _)| machine.lookup(word).is_none())
        {
            return Err(Problem::new(format!("unknown word `{word}`"))
                .in_setting(&format!("reserved.{word}")));
        }
        let describe = |device: Device<'_>| {
            // With no record, it is unknown, and a test that asks is undecided.
            let passed =
                device.supplied("acme.burn_in").map(|state| state.eq_ignore_ascii_case("passed"));
            device.describe("acme.burn_in").with("acme.burned_in", passed)
        };
        Ok(machine.devices().chain(machine.faults()).map(describe).collect())
    }
}

impl Admit for Quarantine {
    fn admit(&self, machine: &Machine, test: &Test) -> Vec<Withheld> {
        let refusal = |device: Device<'_>| {
            let ids = [device.uuid(), device.probed("parent").as_text()];
            if ids
                .iter()
                .flatten()
                .any(|id| self.uuids.iter().any(|bad| bad.eq_ignore_ascii_case(id)))
            {
                return Some(device.withhold("quarantined"));
            }
            let is_kept = |(word, label): &&(String, String)| {
                device.has(word) == Some(true) && !test.has_label(label)
            };
            let (_, label) = self.reserved.iter().find(is_kept)?;
            Some(device.withhold(format!("kept for tests labelled {label}")))
        };
        machine.visible().filter_map(refusal).collect()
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
