//! Facts, masks and health.

use std::collections::BTreeMap;
use std::path::Path;

use hwpolicy::{
    Ailment, Checkup, Config, Device, DeviceHealth, DeviceSummary, Fact, Facts, Machine, MaskStyle,
    Mistake, Platform,
};
use serde_json::json;

use super::{Rows, session_of};

pub fn facts(folder: &Path) -> Rows {
    let mut facts = Facts::default();
    let was_empty: bool = facts.is_empty();
    facts.set("remap_failed", false);
    facts.set("processes", 2_i64);
    facts.set("acme.rack", "r12");
    facts.set("acme.row", String::from("b"));
    let mut read = Vec::new();
    for (key, fact) in facts.iter() {
        let key: &str = key;
        read.push(match fact {
            Fact::Flag(flag) => json!([key, bool::clone(flag)]),
            Fact::Integer(integer) => json!([key, i64::clone(integer)]),
            Fact::Text(text) => json!([key, String::clone(text)]),
            _ => json!([key]),
        });
    }
    let mut machine = Machine::default();
    machine.devices = [Platform::Tpu, Platform::Hpu, Platform::Mps].map(Device::new).into();
    machine.devices[0].facts = facts;
    machine.facts.set("os", "linux");
    let os: Option<&Fact> = machine.facts.get("os");
    let mut rows = vec![json!([was_empty, read, os]), json!(machine)];

    let sick = Machine::load(&folder.join("machines/sick.json"))?;
    let strict: Result<MaskStyle, Mistake> = "strict".parse();
    for style in [MaskStyle::Plain, strict?] {
        let mask: BTreeMap<String, String> = sick.mask_in(style, &[2])?;
        rows.push(json!([style == MaskStyle::default(), style == MaskStyle::Strict, mask]));
    }
    let formats: Vec<&'static str> = Machine::import_formats();
    rows.push(json!({"has_format": formats.contains(&"nvidia-smi")}));
    Ok(rows)
}

pub fn health(folder: &Path) -> Rows {
    let path = folder.join("machines/sick.json");
    let session = session_of(Config::default(), &path.to_string_lossy())?;
    let ailments: Vec<Ailment> = session.ailments()?;
    let of_one: Vec<Ailment> = session.judge()?.ailments(1)?;
    let mut rows = vec![json!({"of_device_1": of_one.len()})];
    for ailment in ailments {
        let Ailment { device, is_broken, reason, remedy, policy, .. } = ailment;
        let row: (u32, bool, String, Option<String>, String) =
            (device, is_broken, reason, remedy, policy);
        rows.push(json!([row.0, row.1, !row.2.is_empty(), row.3.is_some(), row.4]));
    }

    let checkups: Vec<Checkup> = session.doctor()?.remove(0).devices;
    for checkup in checkups {
        let health = match checkup.health {
            DeviceHealth::Working => "working",
            DeviceHealth::Warning => "warning",
            DeviceHealth::Broken => "broken",
            DeviceHealth::Unknown => "unknown",
            _ => "something new",
        };
        let (index, is_visible): (u32, bool) = (checkup.index, checkup.is_visible);
        let names: [Option<String>; 2] = [checkup.name, checkup.uuid];
        let (ailments, facts): (Vec<Ailment>, Facts) = (checkup.ailments, checkup.facts);
        let [checked, _]: [Vec<String>; 2] = [checkup.checked, checkup.holders];
        let counts = [ailments.len(), facts.iter().count()];
        rows.push(json!([index, health, is_visible, names, counts, !checked.is_empty()]));
    }

    let summary: DeviceSummary = session.devices()?.visible.remove(1);
    let [cc, broken]: [Option<String>; 2] = [summary.cc, summary.broken];
    rows.push(json!([cc, broken.is_some()]));
    Ok(rows)
}
