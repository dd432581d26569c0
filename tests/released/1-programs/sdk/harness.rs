//! Plugins under the SDK's test harness.

use hwpolicy_sdk::harness::{FakeDevice, Harness, Running};
use hwpolicy_sdk::{
    Answer, Declaration, Describe, Description, Fields, Layout, Machine, MarkRequest, Marking,
    PlanRequest, Policy, Problem, Setting, Settings, Test, Value, Verdict, Withheld,
};
use serde_json::{Value as Json, json};

use super::plugin::Acme;
use super::records::{layout_json, marking_json, problem_json, verdict_json};
use super::value_json;

/// Settings that the plugin or the SDK refuses.
pub fn settings() -> Vec<Json> {
    let north = Harness::default().setting("site", "north");
    let mut rows = Vec::new();
    for (slip, harness) in [
        ("missing", Harness::new()),
        ("refused", Harness::new().setting("site", "nroth")),
        ("unread", north.clone().setting("priorty", 1)),
        ("wrong type", north.clone().setting("spares", true)),
        ("wrong custom type", north.clone().setting("firmware", "new")),
        ("none", north),
    ] {
        let problem: Option<Problem> = harness.start::<Acme>().err();
        rows.push(json!({"slip": slip, "problem": problem.map(problem_json)}));
    }
    let expected: &'static str = <u32 as Setting>::EXPECTED;
    rows.push(json!({"message": expected, "read": u32::from_value(&Value::Integer(4))}));
    rows
}

/// Each of the six roles.
pub fn roles() -> Result<Vec<Json>, Problem> {
    let h100 = FakeDevice::new("cuda")
        .probed("name", "NVIDIA H100")
        .fact("H100", true)
        .fact("units", 132)
        .fact("memory", Value::Size(80 << 30))
        .fact("cc", Value::Version(vec![9, 0]));
    let acme: Running<Acme> = Harness::new()
        .setting("site", "north")
        .setting("quarantined", ["GPU-0"])
        .setting("spares", vec![1_u32])
        .setting("pools.H100", "training")
        .setting("tiers.gold.units", 64)
        .supplied("sw.cuda", "12.8")
        .device(h100.clone().probed("uuid", "GPU-0"))
        .device(h100.clone().probed("uuid", "GPU-1").supplied("acme.burn-in", "passed"))
        .device(h100.probed("hidden_by", "CUDA_VISIBLE_DEVICES"))
        .fault("rocm", "no driver")
        .start()?;
    let mut rows = Vec::new();

    for (device, word) in [(0, "acme.burned_in"), (1, "acme.burned_in"), (0, "acme.firmware")] {
        let value: Value = acme.described(device, word)?;
        rows.push(json!({"described": word, "device": device, "value": value_json(&value)}));
    }

    for test in [Test::new("cuda"), Test::new("cuda").with_label("spare")] {
        let refusals: Vec<Withheld> = acme.admit(&test);
        let devices: Vec<u32> = refusals.iter().map(|refusal| refusal.device).collect();
        rows.push(json!({"withheld": devices}));
    }

    for label in ["last", "veto", "doubt", "echo", "chatty"] {
        let test = Test::new("cuda").with_id("test_a").with_label(label);
        let answer: Option<Answer> = acme.decide(&test, Some(Ok(Verdict::run(vec![0, 1], "met"))));
        rows.push(json!({"label": label, "decided": answer.transpose()?.map(verdict_json)}));
    }

    let of_text: Option<Fields> = acme.name("acme", "Big-Box").transpose()?;
    let of_device: Option<Fields> = acme.name_device("acme", 1).transpose()?;
    let field = |fields: &Option<Fields>, key| fields.as_ref().map(|all| value_json(all.get(key)));
    rows.push(json!({
        "of_text": field(&of_text, "name"),
        "of_device": field(&of_device, "memory_gib"),
        "absent_field": field(&of_device, "colour"),
        "other_scheme": acme.name("other", "Big-Box").is_some(),
    }));

    let marking: Option<Marking> =
        acme.mark(&MarkRequest::new(&[("cuda", "H100")], 4)).transpose()?;
    rows.push(json!({"marking": marking.map(marking_json)}));

    let layout: Option<Layout> = acme.plan(&PlanRequest::new("tiers", 1, &["gold"])).transpose()?;
    rows.push(json!({"layout": layout.map(layout_json)}));
    let refusal = acme.plan(&PlanRequest::new("tiers", 1, &["tin"])).and_then(Result::err);
    rows.push(json!({"refusal": refusal.map(problem_json)}));
    Ok(rows)
}

/// A plugin with only the methods that have no default.
struct Least;

impl Policy for Least {
    fn configure(_: &Settings) -> Result<Self, Problem> {
        Ok(Self)
    }
}

impl Describe for Least {
    fn vocabulary(&self) -> Vec<Declaration> {
        vec![Declaration::flags(["least.word"])]
    }

    fn describe(&self, _: &Machine) -> Result<Vec<Description>, Problem> {
        Ok(Vec::new())
    }
}

hwpolicy_sdk::export!(Least: describe,);

/// What a plugin does where it has no code of its own.
pub fn defaults() -> Result<Vec<Json>, Problem> {
    let least = Harness::new().device(FakeDevice::new("rocm")).start::<Least>()?;
    Ok(vec![json!({
        "described": value_json(&least.described(0, "least.word")?),
        "resolves": Least.resolve("H100").is_some(),
        "catalogue": Least.catalogue("arch"),
    })])
}
