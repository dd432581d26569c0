//! A machine in the shapes of the WIT.

use serde_json::Value as Json;

use crate::config::Section;
use crate::platform::visibility::View;
use crate::sandbox::{World, wit};
use crate::{Config, Device, Machine};

/// The world before any policy has described it.
pub fn world(config: &Config, machine: &Machine, view: &View, expect: Option<&str>) -> World {
    let text = |key: String, text: &str| (key, wit::Value::Text(text.into()));
    let subject = |kind: &str, platform: &str, probed| wit::Subject {
        kind: kind.into(),
        platform: platform.into(),
        probed,
    };
    let mut supplied = vec![Section::default(); machine.devices.len()];
    for (id, facts) in &config.supplied_on {
        for index in machine.select(id) {
            supplied
                .get_mut(index as usize)
                .into_iter()
                .for_each(|own| *own = std::mem::take(own).with(facts));
        }
    }
    let devices = machine.devices.iter().zip(&view.hidden_by).zip(supplied).map(
        |((device, hidden_by), supplied)| {
            let hidden = hidden_by.map(|by| text("hidden_by".into(), by));
            subject(
                "device",
                device.platform.name(),
                keys(device).chain(hidden).chain(supplied.pairs).collect(),
            )
        },
    );
    let faults = machine.faults.iter();
    let faults = faults.map(|fault| {
        subject("fault", fault.platform.name(), vec![text("message".into(), &fault.message)])
    });
    let subjects = devices.chain(faults).chain([subject("cpu", "cpu", Vec::new())]);

    let drivers = machine
        .driver
        .iter()
        .map(|(platform, version)| text(format!("driver.{platform}"), version));
    let env = machine.env.iter().map(|(variable, value)| text(format!("env.{variable}"), value));
    let expect = expect.map(|requirement| text("expect".into(), requirement));
    let facts = drivers.chain(env).chain(expect).chain(config.supplied.pairs.iter().cloned());
    World::new(subjects.collect(), view.visible.clone(), facts.collect())
}

/// A device's snapshot keys, so that a new key reaches policies with no further code.
fn keys(device: &Device) -> impl Iterator<Item = (String, wit::Value)> {
    let object = match serde_json::to_value(device) {
        Ok(Json::Object(object)) => object,
        _ => serde_json::Map::new(),
    };
    object.into_iter().map(|(key, json)| {
        let value = match json {
            Json::Bool(flag) => wit::Value::Flag(flag),
            Json::String(text) => wit::Value::Text(text),
            Json::Array(items) => wit::Value::Indices(
                items.iter().filter_map(|item| item.as_u64()?.try_into().ok()).collect(),
            ),
            other => other.as_i64().map_or(wit::Value::Unknown, wit::Value::Integer),
        };
        (key, value)
    })
}
