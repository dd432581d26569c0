//! A plugin that knows the health of a rack. With `../sdk`, it uses every item that the SDK gained.

use hwpolicy_sdk::{
    Admit, Alarm, ComputeMode, Declaration, Describe, Description, Device, Fabric, Facts, Machine,
    Mark, MarkRequest, Marking, Policy, Problem, RecoveryAction, Settings, Size, Test, Unit, Value,
    Withheld,
};

/// The plugin, as its settings made it.
pub struct Rack {
    /// The model that a test gets only under a lease.
    shared_model: Option<String>,
    /// The least scratch space that a device has.
    scratch_bytes: u64,
}

impl Policy for Rack {
    fn configure(settings: &Settings) -> Result<Self, Problem> {
        let scratch: String = settings.require("scratch")?;
        let size: Result<Size, String> = Size::parse(&scratch);
        let Size { bytes, unit, .. } = size.map_err(Problem::new)?;
        if unit != Unit::GB && unit != Unit::GIB {
            let (name, step): (&'static str, u64) = (unit.name, unit.bytes);
            return Err(Problem::new(format!("one {name} is {step} bytes")).in_setting("scratch"));
        }
        Ok(Self { shared_model: settings.word("shared_model")?, scratch_bytes: bytes })
    }
}

impl Describe for Rack {
    fn vocabulary(&self) -> Vec<Declaration> {
        vec![
            Declaration::flags(["rack.bridged"]).otherwise(false).implies("platform", "cuda"),
            Declaration::flags(["rack.liquid"]).of_machine(),
            Declaration::sizes(["rack.scratch"]),
            Declaration::texts(["rack.scratch_range"]),
        ]
    }

    fn describe(&self, machine: &Machine) -> Result<Vec<Description>, Problem> {
        let indices = machine.subjects().map(|subject| subject.index()).collect();
        let is_liquid = machine.facts().get("acme.cooling").as_text() == Some("liquid");
        let mut common = Description::of(indices, "rack").with("rack.liquid", is_liquid);
        common.set_range("rack.scratch", self.scratch_bytes..=2 * self.scratch_bytes);

        let mut descriptions = vec![common];
        for device in machine.devices() {
            let recorded = device.facts().get("acme.burn_in").as_text();
            match device.supplied("acme.burn_in").or(recorded) {
                Some("failed") => descriptions.push(device.call_broken("burnt").remedy("swap it")),
                Some("overdue") => descriptions.push(device.warn_of("its burn-in is overdue")),
                _ => {}
            }
        }
        Ok(descriptions)
    }
}

impl Admit for Rack {
    fn admit(&self, machine: &Machine, test: &Test) -> Vec<Withheld> {
        let mut refusals = Vec::new();
        let is_let_in = test.is_leased() || test.has_label("large") || test.id() == "test_70b";
        for device in machine.visible() {
            let model = self.shared_model.as_ref();
            if !is_let_in && model.is_some_and(|word| device.has(word) == Some(true)) {
                refusals.push(device.withhold("take a lease"));
            }
        }
        refusals
    }
}

/// The resource `echo` gets no mark, but fields with all that the plugin was told.
impl Mark for Rack {
    fn mark(&self, machine: &Machine, request: &MarkRequest) -> Option<Result<Marking, Problem>> {
        request.resources.iter().find(|(_, resource)| resource == "echo")?;
        let markers: &Value = request.option("markers");
        let ram_mib: Option<u64> = machine.ram_mib();
        let host: [Option<&str>; 3] = [machine.cpu_arch(), machine.os(), machine.driver_cuda()];
        let marking = Marking::new(Vec::new())
            .with("markers", markers.clone())
            .with("is_routed", request.has_flag("routed"))
            .with("host", format!("{host:?} {ram_mib:?}"))
            .with("own_keys", own_keys(machine.facts()))
            .with("devices", machine.devices().map(echo).collect::<Vec<_>>());
        Some(Ok(marking))
    }
}

fn own_keys(facts: Facts<'_>) -> Vec<String> {
    let pairs: Vec<(&str, &Value)> = facts.iter().collect();
    pairs.iter().filter(|(key, _)| key.contains('.')).map(|(key, _)| key.to_string()).collect()
}

fn echo(device: Device<'_>) -> String {
    let action = match device.recovery_action() {
        Some(RecoveryAction::None) => "none",
        Some(RecoveryAction::Reset) => "reset",
        Some(RecoveryAction::Reboot) => "reboot",
        Some(RecoveryAction::Drain) => "drain",
        Some(RecoveryAction::Other) => "other",
        _ => "-",
    };
    let fabric = match device.fabric() {
        Some(Fabric::Completed) => "completed",
        Some(Fabric::InProgress) => "in-progress",
        Some(Fabric::NotStarted) => "not-started",
        Some(Fabric::Failed) => "failed",
        Some(Fabric::Other) => "other",
        _ => "-",
    };
    let mode = match device.compute_mode() {
        Some(ComputeMode::Default) => "default",
        Some(ComputeMode::Exclusive) => "exclusive",
        Some(ComputeMode::Prohibited) => "prohibited",
        Some(ComputeMode::Other) => "other",
        _ => "-",
    };
    let alarm = match device.alarm() {
        Some(Alarm::None) => "none",
        Some(Alarm::Minor) => "minor",
        Some(Alarm::Major) => "major",
        Some(Alarm::Other) => "other",
        _ => "-",
    };
    let remaps: [Option<bool>; 2] = [device.remap_failed(), device.remap_pending()];
    let counts: [Option<u64>; 2] = [device.ecc_uncorrected(), device.processes()];
    let error: Option<&str> = device.error();
    let doubt: Option<&str> = device.mask_doubt();
    let broken: Option<String> = device.why_broken();
    let (doubt, broken) = (doubt.is_some(), broken.is_some());
    format!("{action} {fabric} {mode} {alarm} {remaps:?} {counts:?} {error:?} {doubt} {broken}")
}

hwpolicy_sdk::export!(Rack: describe, admit, mark);
