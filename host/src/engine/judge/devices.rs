//! The visible devices, as the policies describe them.

use schemars::JsonSchema;
use serde::Serialize;

use super::Judge;
use crate::error::Error;
use crate::machine::Platform;
use crate::value::Value;

/// A visible device, with the catalogue filling in what is certain. `None` is unknown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct DeviceSummary {
    /// Its position in the machine, whatever is hidden.
    pub index: u32,
    /// Whose runtime drives it.
    pub platform: Platform,
    /// As the driver gave it.
    pub name: Option<String>,
    /// The catalogue's id, such as `h100`.
    pub model: Option<String>,
    /// Without feature flags.
    pub arch: Option<String>,
    /// Total memory.
    pub memory_mib: Option<i64>,
    /// SMs, CUs or EUs.
    pub units: Option<i64>,
    /// A MIG profile or an AMD partition mode. `None` is a whole device.
    pub partition: Option<String>,
    /// As visibility variables spell it.
    pub uuid: Option<String>,
}

impl Judge {
    /// The visible devices, in visible order.
    pub fn devices(&self) -> Result<Vec<DeviceSummary>, Error> {
        let world = self.world()?;
        let columns =
            ["model", "arch", "memory", "units", "partition"].map(|word| world.plain_values(word));
        let summary = |&index: &u32| {
            let device = self.machine.devices.get(index as usize)?;
            let [model, arch, memory, units, partition] = columns
                .each_ref()
                .map(|column| column.get(index as usize).cloned().unwrap_or(Value::Null));
            let text = |value: Value| value.as_text().map(String::from);
            Some(DeviceSummary {
                index,
                platform: device.platform,
                name: device.name.clone(),
                model: text(model),
                arch: text(arch),
                memory_mib: memory.as_integer().map(|bytes| bytes >> 20),
                units: units.as_integer(),
                partition: text(partition),
                uuid: device.uuid.clone(),
            })
        };
        Ok(self.view.visible.iter().filter_map(summary).collect())
    }
}
