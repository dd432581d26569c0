//! The plugin's author at work with the SDK's harness. Each program gives rows of JSON.

#[path = "../plugin/src/lib.rs"]
mod plugin;

use std::fmt::Debug;

use hwpolicy_sdk::harness::{FakeDevice, Harness};
use hwpolicy_sdk::{
    Alarm, ComputeMode, Fabric, Facts, PLATFORMS, Problem, RecoveryAction, Size, Unit,
};
use serde_json::{Value as Json, json};

const fn is_copy<T: Copy>() {}
const fn is_data<T: Copy + Debug + Eq + Send + Sync>() {}

const _: () = {
    is_copy::<Facts<'_>>();
    is_data::<(Alarm, ComputeMode, Fabric, RecoveryAction, Size, Unit)>();
};

/// Runs the program with this name.
pub fn run(program: &str) -> Result<Vec<Json>, Problem> {
    match program {
        "recorded facts" => recorded_facts(),
        "sizes and platforms" => Ok(sizes_and_platforms()),
        _ => Err(Problem::new(format!("there is no program `{program}`"))),
    }
}

fn recorded_facts() -> Result<Vec<Json>, Problem> {
    let running = Harness::new()
        .setting("scratch", "1GB")
        .recorded("acme.cooling", "liquid")
        .device(FakeDevice::new("cuda").recorded("acme.burn_in", "failed"))
        .device(FakeDevice::new("cuda").recorded("acme.burn_in", "overdue"))
        .start::<plugin::Rack>()?;
    Ok(vec![json!({
        "liquid": running.described(0, "rack.liquid")?.as_flag(),
        "range": running.described(0, "rack.scratch_range")?.as_text(),
        "broken": running.described(0, "broken")?.as_text(),
        "remedy": running.described(0, "remedy")?.as_text(),
        "warning": running.described(1, "warning")?.as_text(),
    })])
}

fn sizes_and_platforms() -> Vec<Json> {
    let read = |text| Size::parse(text).ok().map(|size| (size.bytes, size.unit.name));
    vec![json!({"sizes": (["80GB", "22.5 gib", "80"].map(read)), "platforms": PLATFORMS})]
}
