//! The models of AWS Neuron, a platform that hwpolicy does not probe. `collect.py` lists its devices.
//!
//! A device is one logical NeuronCore, since that is what frameworks count. The figures are from
//! AWS's Neuron documentation. They have not been checked on hardware.

use hwpolicy_sdk::{
    Declaration, Describe, Description, Device, Fields, Machine, Policy, Problem, Settings, Value,
};

const PLATFORM: &str = "neuron";

struct Model {
    /// As in an instance type. Its word is `neuron.` and this.
    id: &'static str,
    /// The driver's `device_name`.
    name: &'static str,
    chip_gib: u64,
    /// Physical ones.
    chip_cores: u64,
    /// How many of those make one logical core, unless the runtime is told otherwise. `None` is unknown.
    usual_pairing: Option<u32>,
    core_version: u32,
}

const MODELS: &[Model] = &[
    Model {
        id: "inf1",
        name: "Inferentia",
        chip_gib: 8,
        chip_cores: 4,
        usual_pairing: Some(1),
        core_version: 1,
    },
    Model {
        id: "inf2",
        name: "Inferentia2",
        chip_gib: 32,
        chip_cores: 2,
        usual_pairing: Some(1),
        core_version: 2,
    },
    Model {
        id: "trn1",
        name: "Trainium1",
        chip_gib: 32,
        chip_cores: 2,
        usual_pairing: Some(1),
        core_version: 2,
    },
    Model {
        id: "trn2",
        name: "Trainium2",
        chip_gib: 96,
        chip_cores: 8,
        usual_pairing: Some(2),
        core_version: 3,
    },
    Model {
        id: "trn3",
        name: "Trainium3",
        chip_gib: 144,
        chip_cores: 8,
        usual_pairing: None,
        core_version: 4,
    },
];

impl Model {
    fn word(&self) -> String {
        format!("{PLATFORM}.{}", self.id)
    }

    /// A logical core's even share of the chip's memory.
    fn memory(&self, device: Device<'_>) -> Value {
        let recorded = device.facts().get("neuron.physical_cores").as_integer();
        match recorded.or(self.usual_pairing) {
            Some(cores) => Value::Size((self.chip_gib << 30) / self.chip_cores * u64::from(cores)),
            None => Value::Unknown,
        }
    }
}

struct Neuron;

impl Policy for Neuron {
    fn configure(_: &Settings) -> Result<Self, Problem> {
        Ok(Self)
    }
}

impl Describe for Neuron {
    fn vocabulary(&self) -> Vec<Declaration> {
        vec![
            Declaration::flags(MODELS.iter().map(Model::word))
                .otherwise(false)
                .implies("platform", PLATFORM),
            Declaration::integers(["neuron.core_version"]).otherwise(Value::Inapplicable),
        ]
    }

    fn describe(&self, machine: &Machine) -> Result<Vec<Description>, Problem> {
        // A fault is among these. It stands for cores of any model.
        let ours = machine.subjects().filter(|subject| subject.platform() == PLATFORM);
        Ok(ours.map(describe_core).collect())
    }

    /// `16xtrn2` is sixteen logical cores.
    fn resolve(&self, name: &str) -> Option<Result<Fields, Problem>> {
        let model = MODELS.iter().find(|model| model.id.eq_ignore_ascii_case(name))?;
        Some(Ok(Fields::new().with("platform", PLATFORM).with("name", model.name)))
    }
}

fn describe_core(device: Device<'_>) -> Description {
    let mut description = device.describe("AWS's documentation");
    let Some(model) = MODELS.iter().find(|model| device.name() == Some(model.name)) else {
        // It may be any of them, or a newer one. That must not pass for none of them.
        for model in MODELS {
            description.set(&model.word(), Value::Unknown);
        }
        return description.with("neuron.core_version", Value::Unknown);
    };
    description
        .with(&model.word(), true)
        .with("model", model.id)
        .with("neuron.core_version", model.core_version)
        .with("memory", model.memory(device))
        .with("matrix_cores", true)
        .with("bf16", true)
        .with("tf32", model.core_version >= 2)
        .with("fp8", model.core_version >= 2)
        .with("fp4", model.core_version >= 4)
}

hwpolicy_sdk::export!(Neuron: describe);
