//! The scheme `acme`, whose fields are all that the plugin can learn about a device.

use hwpolicy_sdk::{Device, Fields, Name, NameInput, Options, Problem, fold};

use super::Acme;

impl Name for Acme {
    fn schemes(&self) -> Vec<String> {
        vec!["acme".to_owned()]
    }

    fn name(&self, _: &str, input: NameInput<'_>, _: &Options) -> Option<Result<Fields, Problem>> {
        match input {
            NameInput::Text("") => Some(Err(Problem::new("the name is empty"))),
            NameInput::Text("abstain") => None,
            NameInput::Text(text) => Some(Ok(Fields::new().with("name", fold(text)))),
            NameInput::Device(device) => Some(Ok(facts_of(device))),
        }
    }
}

fn facts_of(device: Device<'_>) -> Fields {
    let memory: Option<u64> = device.fact("memory").as_size();
    let units: Option<u32> = device.probed("units").as_integer();
    Fields::new()
        .with("name", device.name())
        .with("position", device.index())
        .with("platform", device.platform())
        .with("is_real", device.is_real())
        .with("uuid", device.uuid())
        .with("probed_units", units)
        .with("links", device.probed("links").clone())
        .with("model", device.fact("model"))
        .with("cc", device.fact("cc"))
        .with("memory_gib", memory.map(|bytes| (bytes >> 30) as i64))
        .with("wgmma", device.has("wgmma"))
        .with("burn_in", device.supplied("acme.burn_in"))
}
