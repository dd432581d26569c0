//! The SDK's plain data: made by its constructors, and taken apart field by field.
//!
//! No pattern here has `..`, since a plugin may also build these records by hand.

use hwpolicy_sdk::{
    Declaration, Description, Finding, Group, Layout, MarkRequest, Marking, Options, PlanRequest,
    Problem, Term, Test, TestMark, Value, Verdict, Withheld, did_you_mean, fold,
};
use serde_json::{Value as Json, json};

use super::{outcome_name, pairs_json, value_json};

pub fn all() -> Vec<Json> {
    let mut verdict = Verdict::run(vec![1], "met");
    verdict.findings.push(Finding::new("cc > 8.0".into(), "cc", vec![1], "9.0".into(), Some(true)));
    let term = Term { word: "cc".into(), kind: "version".into(), more: Vec::new() };
    vec![
        json!({"values": values()}),
        verdict_json(verdict),
        problem_json(Problem::undecided("unknown").at(1..3).in_text("first").in_text("second")),
        declaration_json(Declaration::flags(["a.b", "a.c"]).otherwise(false)),
        declaration_json(Declaration::integers(["a.b"])),
        declaration_json(Declaration::sizes(["a.b"])),
        declaration_json(Declaration::versions(["a.b"]).major_minor()),
        declaration_json(Declaration::texts(["a.b"]).hint("write a.c")),
        declaration_json(Declaration::ambiguous("a.b", "write a.c")),
        description_json(Description::of(vec![0, 1], "rack").with("a.b", 3)),
        layout_json(Layout::new("SMs", 132, vec![Group::sized(8)])),
        test_json(Test::new("cuda").with_id("test_a").with_label("slow")),
        requests_json(MarkRequest::new(&[("cuda", "L4")], 2), PlanRequest::new("equal", 1, &["2"])),
        json!({
            "hint": term.hint(),
            "is_major_minor": term.is_major_minor(),
            "explain": Options::default().explain(),
            "folded": fold("RTX-4090"),
            "suggests": did_you_mean("rocn", ["cuda", "rocm"]).contains("rocm"),
            "suggests_nothing": did_you_mean("zzzzzz", vec![String::from("rocm")]),
        }),
    ]
}

/// Every conversion into a value.
fn values() -> Vec<Json> {
    let values: [Value; 12] = [
        true.into(),
        1_i32.into(),
        2_u32.into(),
        3_i64.into(),
        "a".into(),
        String::from("b").into(),
        vec![String::from("c")].into(),
        ["d", "e"].into(),
        vec![4_u32].into(),
        Some(5).into(),
        None::<bool>.into(),
        Value::Inapplicable,
    ];
    values.iter().map(value_json).collect()
}

pub fn problem_json(problem: Problem) -> Json {
    let Problem { code, message, span, more } = problem;
    json!({"code": code, "message": message, "span": span, "more": pairs_json(&more)})
}

pub fn verdict_json(verdict: Verdict) -> Json {
    let Verdict { outcome, reason, devices, findings, more } = verdict;
    let mut rows = Vec::new();
    for Finding { condition, word, subjects, found, holds, more } in findings {
        rows.push(json!([condition, word, subjects, found, holds, pairs_json(&more)]));
    }
    json!({
        "outcome": outcome_name(outcome),
        "reason": reason,
        "devices": devices,
        "findings": rows,
        "more": pairs_json(&more),
    })
}

pub fn marking_json(marking: Marking) -> Json {
    let Marking { marks, outcome, reason, more } = marking;
    let mut rows = Vec::new();
    for TestMark { name, kwargs } in marks {
        rows.push(json!([name, pairs_json(&kwargs)]));
    }
    json!({
        "marks": rows,
        "outcome": outcome_name(outcome),
        "reason": reason,
        "more": pairs_json(&more),
    })
}

pub fn layout_json(layout: Layout) -> Json {
    let Layout { unit, total, groups, exact, warnings, more } = layout;
    let mut rows = Vec::new();
    for Group { size, ranges, env, more } in groups {
        rows.push(json!([size, ranges, env, pairs_json(&more)]));
    }
    json!({
        "unit": unit,
        "total": total,
        "groups": rows,
        "exact": exact,
        "warnings": warnings,
        "more": pairs_json(&more),
    })
}

fn declaration_json(declaration: Declaration) -> Json {
    let Declaration { words, kind, otherwise, more } = declaration;
    json!({
        "words": words,
        "kind": kind,
        "otherwise": value_json(&otherwise),
        "more": pairs_json(&more),
    })
}

fn description_json(description: Description) -> Json {
    let Description { subjects, values, source, more } = description;
    json!({
        "subjects": subjects,
        "values": pairs_json(&values),
        "source": source,
        "more": pairs_json(&more),
    })
}

/// An author sets a test's context by hand to try what only the host would send.
fn test_json(mut test: Test) -> Json {
    if let Some(context) = &mut test.context {
        context.id.push_str("[1]");
        context.labels.push("large".into());
        context.among = Some(vec![0, 1]);
        context.withheld.push(Withheld { device: 1, reason: "reserved".into() });
        context.more.push(("leading".into(), Value::Flag(true)));
    }
    let Test { needs, context: _ } = &test;
    json!({
        "needs": needs,
        "id": test.id(),
        "labels": test.labels(),
        "among": test.among(),
        "withheld": test.withheld().len(),
        "is_leading": test.is_leading(),
        "is_measured": test.is_measured(),
    })
}

fn requests_json(mark: MarkRequest, plan: PlanRequest) -> Json {
    let MarkRequest { resources, cards, more } = mark;
    let PlanRequest { kind, device, items, options } = plan;
    json!({
        "mark": [resources, cards, pairs_json(&more)],
        "plan": [kind, device, items, pairs_json(&options)],
    })
}
