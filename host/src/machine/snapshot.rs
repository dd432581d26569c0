//! A machine as JSON.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Device, Fault, MAX_DEVICES, MAX_TEXT_BYTES, Machine, Platform};
use crate::error::Mistake;
use crate::text;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a snapshot: an object with `format` and `devices`")]
#[schemars(inline)]
pub(super) struct Snapshot {
    #[schemars(extend("const" = FORMAT))]
    format: u32,
    /// All that the process may open, hidden ones too, in each runtime's own order.
    #[schemars(length(max = MAX_DEVICES))]
    devices: Vec<Device>,
    /// The visibility variables.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    env: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    driver: BTreeMap<Platform, String>,
    /// Drivers that are present and do not work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    faults: Vec<Fault>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// Serialises as a snapshot.
impl Serialize for Machine {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { devices, env, driver, faults, notes } = self.clone();
        Snapshot { format: FORMAT, devices, env, driver, faults, notes }.serialize(serializer)
    }
}

impl Machine {
    /// Reads the JSON of a snapshot, and checks only its shape. Mistakes are placed in `file`.
    pub(crate) fn parse(json: &str, file: &str) -> Result<Self, Mistake> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        // A newer format's keys are no typos, so the version is judged first.
        if let Ok(Head { format }) = serde_json::from_str(json)
            && format != FORMAT
        {
            let message = format!(
                "this is snapshot format {format}, and this hwpolicy reads format {FORMAT}"
            );
            return Err(Mistake::new(message).at(file));
        }
        let Snapshot { devices, env, driver, faults, notes, .. } =
            serde_json::from_str(json).map_err(|error| explain(&error, json, file))?;
        Ok(Self { devices, env, driver, faults, notes })
    }

    /// Refuses devices that cannot exist, and puts PCI ids in lower case.
    pub(crate) fn check_devices(&mut self) -> Result<(), Mistake> {
        let count = self.devices.len();
        if count.max(self.faults.len()) > MAX_DEVICES {
            return Err(Mistake::new(format!(
                "a machine has at most {MAX_DEVICES} devices, and as many faults"
            )));
        }
        for (index, device) in self.devices.iter_mut().enumerate() {
            check_device(device, count)
                .map_err(|cause| Mistake::new(format!("devices[{index}].{cause}")))?;
        }
        Ok(())
    }
}

fn check_device(device: &mut Device, count: usize) -> Result<(), String> {
    let is_hex = |text: &str, digits| {
        text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    for id in [&mut device.pci_id, &mut device.pci_revision].into_iter().flatten() {
        id.make_ascii_lowercase();
    }
    let texts = [
        ("name", &device.name),
        ("arch", &device.arch),
        ("uuid", &device.uuid),
        ("partition", &device.partition),
    ];
    if let Some((key, _)) =
        texts.iter().find(|(_, text)| text.as_ref().is_some_and(|text| text.len() > MAX_TEXT_BYTES))
    {
        return Err(format!("{key} is longer than {MAX_TEXT_BYTES} bytes"));
    }
    if let Some(id) = &device.pci_id
        && !id.split_once(':').is_some_and(|(vendor, own)| is_hex(vendor, 4) && is_hex(own, 4))
    {
        return Err(format!(
            "pci_id: `{id:.40}` is not a vendor and a device id such as `10de:2330`"
        ));
    }
    if let Some(revision) = device.pci_revision.as_ref().filter(|revision| !is_hex(revision, 2)) {
        return Err(format!("pci_revision: `{revision:.40}` is not two hex digits such as `c8`"));
    }
    if device.unit_alignment == Some(0) {
        return Err("unit_alignment cannot be 0; leave it out if it is unknown".into());
    }
    match device.links.iter().flatten().find(|&&link| link as usize >= count) {
        Some(link) => {
            Err(format!("links: there is no device {link}; indices run from 0 to {}", count - 1))
        }
        None => Ok(()),
    }
}

/// Adds the place, and for a misspelt key the nearest one.
fn explain(error: &serde_json::Error, json: &str, file: &str) -> Mistake {
    let full = error.to_string();
    let message = full.rsplit_once(" at line ").map_or(full.as_str(), |(message, _)| message);
    let line_start: usize =
        json.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let end = json.floor_char_boundary(line_start + error.column());
    let key = message.strip_prefix("unknown field `").and_then(|rest| rest.split('`').next());
    let start = end.saturating_sub(key.map_or(1, |key| key.len() + 2));
    let message = match json.trim() {
        "" => "the file is empty; `hwpolicy snapshot` writes one".into(),
        _ => text::reworded(message),
    };
    Mistake::new(message).in_file(file, json, start..end)
}
