//! A machine as JSON.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::facts::{self, Facts};
use super::{Device, Fault, MAX_DEVICES, MAX_TEXT_BYTES, Machine, Platform, Variable};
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
    /// What is known of the host itself.
    #[serde(default, skip_serializing_if = "Facts::is_empty")]
    facts: Facts,
    /// The visibility variable of each platform that a site added.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, String>")]
    variables: BTreeMap<Platform, Variable>,
}

/// Serialises as a snapshot.
impl Serialize for Machine {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { devices, env, driver, faults, notes, facts, variables } = self.clone();
        Snapshot { format: FORMAT, devices, env, driver, faults, notes, facts, variables }
            .serialize(serializer)
    }
}

impl Machine {
    /// Reads the JSON of a snapshot, and checks only its shape. Mistakes are placed in `file`.
    pub(crate) fn parse(json: &str, file: &str) -> Result<Self, Mistake> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        // The version is checked first, so that a newer format's keys are not called typos.
        if let Ok(Head { format }) = serde_json::from_str(json)
            && format != FORMAT
        {
            let message = format!(
                "this is snapshot format {format}, and this hwpolicy reads format {FORMAT}"
            );
            return Err(Mistake::new(message).at(file));
        }
        let Snapshot { devices, env, driver, faults, notes, facts, variables, .. } =
            serde_json::from_str(json).map_err(|error| explain(&error, json, file))?;
        Ok(Self { devices, env, driver, faults, notes, facts, variables })
    }

    /// Refuses devices and facts that cannot exist, and puts PCI ids in lower case.
    pub(crate) fn check(&mut self) -> Result<(), Mistake> {
        self.facts.check(facts::OF_MACHINE, facts::OF_DEVICE).map_err(Mistake::new)?;
        let count = self.devices.len();
        if count.max(self.faults.len()) > MAX_DEVICES {
            return Err(Mistake::new(format!(
                "a machine has at most {MAX_DEVICES} devices, and as many faults"
            )));
        }
        for (index, device) in self.devices.iter_mut().enumerate() {
            if let Some(id) = &mut device.pci_id {
                id.make_ascii_lowercase();
            }
            if let Some(revision) = &mut device.pci_revision {
                revision.make_ascii_lowercase();
            }
            if let Err(message) = check_device(device, count) {
                return Err(Mistake::new(format!("devices[{index}].{message}")));
            }
        }
        Ok(())
    }
}

/// The error starts with the key that is wrong.
fn check_device(device: &Device, device_count: usize) -> Result<(), String> {
    let texts = [
        ("name", &device.name),
        ("arch", &device.arch),
        ("uuid", &device.uuid),
        ("partition", &device.partition),
    ];
    for (key, text) in texts {
        if let Some(text) = text
            && text.len() > MAX_TEXT_BYTES
        {
            return Err(format!("{key} is longer than {MAX_TEXT_BYTES} bytes"));
        }
    }
    if let Some(id) = &device.pci_id
        && !is_pci_id(id)
    {
        return Err(format!(
            "pci_id: `{id:.40}` is not a vendor and a device id such as `10de:2330`"
        ));
    }
    if let Some(revision) = &device.pci_revision
        && !is_hex(revision, 2)
    {
        return Err(format!("pci_revision: `{revision:.40}` is not two hex digits such as `c8`"));
    }
    if device.unit_alignment == Some(0) {
        return Err("unit_alignment cannot be 0; leave it out if it is unknown".into());
    }
    for &link in device.links.as_deref().unwrap_or_default() {
        if link as usize >= device_count {
            let last = device_count - 1;
            return Err(format!("links: there is no device {link}; indices run from 0 to {last}"));
        }
    }
    device.facts.check(facts::OF_DEVICE, facts::OF_MACHINE)
}

fn is_pci_id(text: &str) -> bool {
    match text.split_once(':') {
        Some((vendor, device)) => is_hex(vendor, 4) && is_hex(device, 4),
        None => false,
    }
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Makes a mistake of serde's error. It points into the file, and for a misspelt key names the
/// nearest one.
fn explain(error: &serde_json::Error, json: &str, file: &str) -> Mistake {
    // serde_json offers its message only with the place appended.
    let with_place = error.to_string();
    let message = match with_place.rsplit_once(" at line ") {
        Some((message, _place)) => message,
        None => &with_place,
    };

    // Its place is the end of what is wrong. That is a quoted key, or else one character.
    let earlier_lines = json.split_inclusive('\n').take(error.line().saturating_sub(1));
    let line_start: usize = earlier_lines.map(str::len).sum();
    let end = json.floor_char_boundary(line_start + error.column());
    let length = match text::unknown_field(message) {
        Some(key) => key.len() + 2,
        None => 1,
    };
    let span = end.saturating_sub(length)..end;

    let mistake = if json.trim().is_empty() {
        Mistake::new("the file is empty; `hwpolicy snapshot` writes one")
    } else {
        Mistake::new(text::reworded(message))
    };
    mistake.in_file(file, json, span)
}
