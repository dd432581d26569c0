//! The visible devices, as the policies describe them.

use schemars::JsonSchema;
use serde::Serialize;

use super::Judge;
use crate::error::Error;
use crate::machine::Platform;
use crate::sandbox::requests::Test;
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
    /// NVIDIA's compute capability, such as `9.0`. `None` on other platforms too.
    pub cc: Option<String>,
    /// Total memory.
    pub memory_mib: Option<i64>,
    /// SMs, CUs or EUs.
    pub units: Option<i64>,
    /// A MIG profile or an AMD partition mode. `None` is a whole device.
    pub partition: Option<String>,
    /// As visibility variables spell it.
    pub uuid: Option<String>,
    /// The policy that keeps it from the test that asked, and why. `None` if the test may use it.
    pub withheld: Option<String>,
    /// Why no test may use it, if a policy calls it broken. Safe to print.
    pub broken: Option<String>,
}

impl Judge {
    /// The visible devices, in visible order, as a test with no id or labels finds them.
    ///
    /// # Errors
    /// [`Error::Failure`] if a policy broke while it described the machine or admitted devices.
    pub fn devices(&self) -> Result<Vec<DeviceSummary>, Error> {
        self.devices_for(&Test::default())
    }

    /// The visible devices, each saying whether it is withheld from this test.
    ///
    /// # Errors
    /// Those of [`admitted`](Self::admitted).
    pub fn devices_for(&self, test: &Test) -> Result<Vec<DeviceSummary>, Error> {
        let test = self.with_refusals(test)?;
        let mut summaries = self.hardware()?;
        for summary in &mut summaries {
            summary.withheld = test.refusal_of(summary.index).map(ToString::to_string);
        }
        Ok(summaries)
    }

    /// These devices, with those that the policies call idle first, and those in use last.
    #[cfg(target_os = "linux")]
    pub(crate) fn idle_first(&self, mut devices: Vec<u32>) -> Result<Vec<u32>, Error> {
        let idle = self.world()?.plain_values("idle");
        devices.sort_by_key(|&device| match idle.get(device as usize) {
            Some(Value::Flag(true)) => 0,
            Some(Value::Flag(false)) => 2,
            _ => 1,
        });
        Ok(devices)
    }

    /// Whether the driver tells of the use of any of these devices, and it is not known to be idle.
    #[cfg(target_os = "linux")]
    pub(crate) fn is_any_in_use(&self, devices: &[u32]) -> Result<bool, Error> {
        let idle = self.world()?.plain_values("idle");
        Ok(devices.iter().zip(self.machine.devices_at(devices)).any(|(&index, device)| {
            device.facts.get("processes").is_some()
                && idle.get(index as usize) != Some(&Value::Flag(true))
        }))
    }

    /// The visible devices, without asking who may use them.
    pub(crate) fn hardware(&self) -> Result<Vec<DeviceSummary>, Error> {
        let world = self.world()?;
        let models = world.plain_values("model");
        let archs = world.plain_values("arch");
        let capabilities = world.plain_values("cc");
        let memory_bytes = world.plain_values("memory");
        let units = world.plain_values("units");
        let partitions = world.plain_values("partition");

        let mut summaries = Vec::new();
        for (&index, device) in self.visible().iter().zip(self.machine.devices_at(self.visible())) {
            summaries.push(DeviceSummary {
                index,
                platform: device.platform,
                name: device.name.clone(),
                model: text_at(&models, index),
                arch: text_at(&archs, index),
                cc: text_at(&capabilities, index),
                memory_mib: integer_at(&memory_bytes, index).map(|bytes| bytes >> 20),
                units: integer_at(&units, index),
                partition: text_at(&partitions, index),
                uuid: device.uuid.clone(),
                withheld: None,
                broken: self.breakage(index).map(|ailment| ailment.reason),
            });
        }
        Ok(summaries)
    }
}

fn text_at(values: &[Value], device: u32) -> Option<String> {
    Some(values.get(device as usize)?.as_text()?.to_owned())
}

fn integer_at(values: &[Value], device: u32) -> Option<i64> {
    values.get(device as usize)?.as_integer()
}
