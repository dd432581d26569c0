//! The answers other than verdicts: devices, names, architectures, marks and plans.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use hwpolicy::{
    ArchVerdict, Config, DeviceSummary, Engine, Error, Fields, Group, Machine, Mark, MarkRequest,
    Marking, Outcome, Plan, PlanRequest, Platform, Value, Verdict, printable,
};
use serde_json::{Value as Json, json};

use super::{Rows, judge_of};

pub fn devices_and_names(folder: &Path) -> Rows {
    let engine = Engine::new(Config::default())?;
    let judge = engine.judge(Machine::load(&folder.join("machines/node.json"))?)?;
    let devices: Result<Vec<DeviceSummary>, Error> = judge.devices();
    let mut rows = Vec::new();
    for device in devices? {
        rows.push(json!(device));
        let (index, platform): (u32, Platform) = (device.index, device.platform);
        let texts: [Option<String>; 5] =
            [device.name, device.model, device.arch, device.partition, device.uuid];
        let numbers: [Option<i64>; 2] = [device.memory_mib, device.units];
        rows.push(json!([index, platform, texts, numbers]));
    }

    let of_texts: Result<Vec<Fields>, Error> = judge.name("model", &["NVIDIA L40S", "Board X"]);
    let of_strings: Vec<Fields> = judge.name("helion", &[String::from("NVIDIA H100 PCIe")])?;
    let of_devices: Result<Vec<Fields>, Error> = judge.name_devices("key");
    rows.extend([json!(of_texts?), json!(of_strings), json!(of_devices?)]);
    Ok(rows)
}

pub fn archs() -> Rows {
    let targets = vec![String::from("gfx90a:xnack+"), String::from("gfx1201")];
    let engine = Engine::new(Config::default().targets(targets)?)?;
    let of_targets: Result<Vec<ArchVerdict>, Error> = engine.archs("mfma");
    let of_machine: Vec<ArchVerdict> = engine.archs_of(engine.machine("2xMI210")?, "mfma")?;
    let mut rows = Vec::new();
    for judged in of_targets?.into_iter().chain(of_machine) {
        let (arch, verdict): (String, Verdict) = (judged.arch, judged.verdict);
        let numbers: Fields = judged.numbers;
        rows.push(json!({"arch": arch, "outcome": verdict.outcome, "warp": numbers.get("warp")}));
    }
    Ok(rows)
}

pub fn marks() -> Rows {
    let judge = judge_of(Config::default(), "2xL4")?;
    let both = MarkRequest::new([("cuda", "H100"), ("rocm", "MI325")]);
    let mut rows = Vec::new();
    for request in [both.clone(), both.clone().cards(4_i64), both.cards_on("rocm", 2_i64)] {
        let marking: Marking = judge.marks(&request)?;
        rows.push(json!(marking));
        let marks: Vec<Mark> = marking.marks;
        let outcome: Outcome = marking.outcome;
        let reason: Option<String> = marking.reason;
        let more: Fields = marking.more;
        let mut written = Vec::new();
        for mark in marks {
            let (name, kwargs): (String, Fields) = (mark.name, mark.kwargs);
            written.push(json!([name, kwargs]));
        }
        rows.push(json!({"marks": written, "outcome": outcome, "reason": reason, "more": more}));
    }
    Ok(rows)
}

pub fn plans() -> Rows {
    let judge = judge_of(Config::default(), "H100,MI300X")?;
    let halves: Plan = judge.plan(&PlanRequest::new("groups", ["50%", "rest"]).device(1))?;
    let mut rows = vec![json!(halves), plan_json(halves)];
    for request in [
        PlanRequest::new("min-count", [16]).option("max-groups", 2),
        PlanRequest::new("mig", vec![String::from("3g.40gb")]),
    ] {
        rows.push(plan_json(judge.plan(&request)?));
    }
    Ok(rows)
}

fn plan_json(plan: Plan) -> Json {
    let groups: Vec<Group> = plan.groups;
    let mut rows = Vec::new();
    for group in groups {
        let units: u32 = group.units;
        let env: BTreeMap<String, String> = group.env;
        let ranges: Vec<(u32, u32)> = group.ranges;
        let more: Fields = group.more;
        rows.push(json!([units, env, ranges, more]));
    }
    let numbers: [u32; 3] = [plan.device, plan.total, plan.remainder];
    let (unit, exact): (String, bool) = (plan.unit, plan.exact);
    let warnings: Vec<String> = plan.warnings;
    let more: Fields = plan.more;
    json!({
        "groups": rows,
        "numbers": numbers,
        "unit": unit,
        "exact": exact,
        "warnings": warnings,
        "more": more,
    })
}

pub fn values() -> Vec<Json> {
    let mut rows = Vec::new();
    for value in [
        Value::Null,
        Value::Flag(true),
        Value::Integer(-3_i64),
        Value::Text(String::from("a")),
        Value::Texts(vec![String::from("a"), String::from("b")]),
        Value::Integers(vec![1_u32, 2]),
    ] {
        let text: Option<&str> = value.as_text();
        let integer: Option<i64> = value.as_integer();
        rows.push(json!([value, text, integer, value.to_string()]));
    }

    let fields = Fields::default();
    let absent: &Value = fields.get("key");
    let pairs: Vec<(&str, &Value)> = fields.iter().collect();
    rows.push(json!({"absent": absent, "pairs": pairs, "is_empty": fields.is_empty()}));

    let plain: Cow<'_, str> = printable("plain text");
    let has_control = printable("a\n\u{1b}[2J").contains(char::is_control);
    rows.push(json!({"plain": plain, "has_control": has_control}));
    rows
}
