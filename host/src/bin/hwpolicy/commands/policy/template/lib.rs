use hwpolicy_sdk::{Admit, Machine, Policy, Problem, Settings, Test, Withheld};

/// Keeps one model for the tests that are labelled `large`.
struct Reserve {
    model: String,
}

impl Policy for Reserve {
    fn configure(settings: &Settings) -> Result<Self, Problem> {
        Ok(Self { model: settings.word("model")?.unwrap_or("H100".into()) })
    }
}

impl Admit for Reserve {
    fn admit(&self, machine: &Machine, test: &Test) -> Vec<Withheld> {
        let mut withheld = Vec::new();
        for device in machine.visible() {
            if device.has(&self.model) == Some(true) && !test.has_label("large") {
                withheld.push(device.withhold("kept for large tests"));
            }
        }
        withheld
    }
}

hwpolicy_sdk::export!(Reserve: admit);

#[test]
fn only_large_tests_get_the_model() -> Result<(), Problem> {
    use hwpolicy_sdk::harness::{FakeDevice, Harness};
    let device = FakeDevice::new("cuda").fact("H100", true);
    let policy = Harness::new().device(device).start::<Reserve>()?;
    assert_eq!(policy.admit(&Test::new("cuda")).len(), 1);
    assert_eq!(policy.admit(&Test::new("cuda").with_label("large")), []);
    Ok(())
}
