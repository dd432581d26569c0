//! A machine as policies are shown it.

use std::mem;

use serde_json::Value as Json;

use crate::engine::config::{Config, Section, check_facts_unchanged};
use crate::error::Mistake;
use crate::machine::{Device, Fact, Facts, Machine};
use crate::platform::visibility::View;
use crate::sandbox::World;
use crate::sandbox::requests::{Pairs, Subject};
use crate::value::Value;

/// A machine that no policy has seen yet.
pub struct Unjudged<'a> {
    pub machine: &'a Machine,
    pub view: &'a View,
    pub expect: Option<&'a str>,
}

impl Unjudged<'_> {
    /// The world before any policy has described it, with the facts that `config` and its site supply.
    pub fn world(&self, config: &Config) -> Result<World, Mistake> {
        let Self { machine, view, expect } = *self;
        config.check_supplied_facts()?;
        let mut supplied = supplied_on_devices(config, machine);
        if let Some(site) = &config.site {
            for (own, sites) in supplied.iter_mut().zip(supplied_on_devices(site, machine)) {
                check_facts_unchanged(own, &sites)?;
                *own = mem::take(own).with(&sites);
            }
        }
        let mut subjects = Vec::new();
        for (index, device, hidden_by, supplied) in
            itertools::izip!(0.., &machine.devices, &view.hidden_by, supplied)
        {
            let mut facts = snapshot_keys(device);
            facts.extend(open_facts(&device.facts));
            if let Some(cause) = hidden_by {
                facts.push(text("hidden_by", cause));
            }
            if let Some(doubt) = view.doubts.get(&index) {
                facts.push(text("mask_doubt", doubt));
            }
            facts.extend(supplied.pairs().into_iter().filter(|(_, value)| *value != Value::Null));
            subjects.push(Subject::Device { platform: device.platform.name(), facts });
        }
        for fault in &machine.faults {
            let message = fault.message.clone();
            subjects.push(Subject::Fault { platform: fault.platform.name(), message });
        }
        subjects.push(Subject::Cpu);
        Ok(World::new(subjects, view.visible.clone(), machine_facts(config, machine, expect)))
    }
}

/// For each device, the facts that one layer attaches to it. A later entry wins.
fn supplied_on_devices(config: &Config, machine: &Machine) -> Vec<Section> {
    let mut by_device = vec![Section::default(); machine.devices.len()];
    for (id, facts) in &config.supplied_on {
        for index in machine.select(id) {
            if let Some(so_far) = by_device.get_mut(index as usize) {
                *so_far = mem::take(so_far).with(facts);
            }
        }
    }
    by_device
}

fn machine_facts(config: &Config, machine: &Machine, expect: Option<&str>) -> Pairs {
    let mut facts = open_facts(&machine.facts);
    for (platform, version) in &machine.driver {
        facts.push(text(format!("driver.{platform}"), version));
    }
    for (variable, value) in &machine.env {
        facts.push(text(format!("env.{variable}"), value));
    }
    if let Some(requirement) = expect {
        facts.push(text("expect", requirement));
    }
    let of_site = config.site.as_ref().map(|site| site.supplied.clone());
    facts.extend(of_site.unwrap_or_default().with(&config.supplied).pairs());
    facts
}

/// A device's facts by their keys in a snapshot. They are taken from its JSON, so that a new key
/// reaches policies with no further code.
fn snapshot_keys(device: &Device) -> Pairs {
    let Ok(Json::Object(mut object)) = serde_json::to_value(device) else { return Vec::new() };
    object.remove("facts");
    object.into_iter().map(|(key, json)| (key, value(json))).collect()
}

/// The WIT has no nested values, so each becomes `facts.KEY`.
fn open_facts(facts: &Facts) -> Pairs {
    let mut pairs = Vec::new();
    for (key, fact) in facts.iter() {
        let value = match fact {
            Fact::Flag(flag) => Value::Flag(*flag),
            Fact::Integer(integer) => Value::Integer(*integer),
            Fact::Text(text) => Value::Text(text.clone()),
        };
        pairs.push((format!("facts.{key}"), value));
    }
    pairs
}

fn value(json: Json) -> Value {
    match json {
        Json::Bool(flag) => Value::Flag(flag),
        Json::String(text) => Value::Text(text),
        Json::Number(number) => number.as_i64().map_or(Value::Null, Value::Integer),
        // A device's only list is its links.
        Json::Array(_) => serde_json::from_value(json).map_or(Value::Null, Value::Integers),
        Json::Null | Json::Object(_) => Value::Null,
    }
}

fn text(key: impl Into<String>, text: &str) -> (String, Value) {
    (key.into(), Value::Text(text.into()))
}
