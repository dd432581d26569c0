//! Seeded properties of the requirement language.

use fastrand::Rng;
use hwpolicy::{Engine, Judge, Outcome};
use serde_json::{Value, json};

use crate::support::{engine, judge};

const CONDITIONS: &[&str] = &[
    "cuda",
    "rocm",
    "cpu",
    "H100",
    "L4",
    "MI300X",
    "gfx942",
    "sm_90a",
    "fp8",
    "wgmma",
    "mfma",
    "partitioned",
    "integrated",
    "cc >= 9.0",
    "cc < 8.9",
    "cc in [8.x, 10.0]",
    "cc != 9.0",
    "memory >= 40GB",
    "free_memory > 10GiB",
    "free_memory < 10GiB",
    "units >= 100",
    "revision == 1",
    "driver >= 550",
    "count >= 2",
    "count == 1",
    "count < 3",
    "count not in [2, 4]",
    "linked >= 2",
    "linked == 1",
    "linked < 3",
    "total >= 3",
    "total == 2",
];

#[derive(Clone)]
enum Expr {
    Condition(&'static str),
    Not(Box<Self>),
    /// `and` if true, else `or`.
    Join(bool, Vec<Self>),
}

impl Expr {
    fn random(rng: &mut Rng, depth: u32) -> Self {
        match rng.u32(..if depth == 0 { 1 } else { 5 }) {
            0 => Self::Condition(rng.choice(CONDITIONS).unwrap()),
            1 => Self::random(rng, depth - 1).not(),
            _ => Self::Join(rng.bool(), (0..2).map(|_| Self::random(rng, depth - 1)).collect()),
        }
    }

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Applies a rule at about half of the nodes.
    fn rewritten(self, rng: &mut Rng, rule: fn(Self) -> Self) -> Self {
        let node = match self {
            Self::Not(inner) => inner.rewritten(rng, rule).not(),
            Self::Join(all, parts) => {
                Self::Join(all, parts.into_iter().map(|part| part.rewritten(rng, rule)).collect())
            }
            condition => condition,
        };
        if rng.bool() { rule(node) } else { node }
    }

    fn text(&self) -> String {
        match self {
            Self::Condition(text) => (*text).into(),
            Self::Not(inner) => format!("not {}", inner.text()),
            Self::Join(all, parts) => {
                let parts: Vec<_> = parts.iter().map(Self::text).collect();
                format!("({})", parts.join(if *all { " and " } else { " or " }))
            }
        }
    }
}

/// A machine of which everything is known.
fn known_machine(rng: &mut Rng) -> Value {
    let products = [
        json!({"platform": "cuda", "name": "NVIDIA H100 80GB HBM3", "memory_mib": 81559, "units": 132}),
        json!({"platform": "cuda", "name": "NVIDIA H100 80GB HBM3", "partition": "3g.40gb", "memory_mib": 40448, "units": 60}),
        json!({"platform": "cuda", "name": "NVIDIA L4", "memory_mib": 23034, "units": 58}),
        json!({"platform": "cuda", "name": "Board X", "arch": "sm_89", "memory_mib": 50000, "units": 90}),
        json!({"platform": "rocm", "name": "AMD Instinct MI300X", "memory_mib": 196_592, "units": 304}),
        json!({"platform": "rocm", "arch": "gfx1103", "integrated": true, "memory_mib": 8192, "units": 12}),
    ];
    let kinds = rng.choose_multiple(products, 2);
    let count = rng.usize(..6);
    let pairs = (0..count).flat_map(|a| (0..a).map(move |b| (a, b)));
    let links: Vec<_> = pairs.filter(|_| rng.bool()).flat_map(|(a, b)| [(a, b), (b, a)]).collect();
    let device = |own| {
        let mut device = rng.choice(&kinds).unwrap().clone();
        device["free_memory_mib"] = json!(rng.choice([100, 20_000]));
        device["revision"] = json!(rng.u32(..2));
        device["links"] = links.iter().filter(|(a, _)| *a == own).map(|(_, b)| *b).collect();
        device
    };
    json!({"devices": (0..count).map(device).collect::<Value>(), "driver": {"cuda": "580.1", "rocm": "6.8"}})
}

/// The same machine with facts forgotten, and perhaps its last device behind a fault.
fn partly_known(rng: &mut Rng, mut machine: Value) -> Value {
    let devices = machine["devices"].as_array_mut().unwrap();
    let lost = if rng.u32(..4) == 0 { devices.pop() } else { None };
    let left = devices.len() as u64;
    for device in devices {
        device["links"].as_array_mut().unwrap().retain(|link| link.as_u64() < Some(left));
        for key in ["free_memory_mib", "revision", "links", "memory_mib", "units"] {
            if rng.u32(..3) == 0 {
                device.as_object_mut().unwrap().remove(key);
            }
        }
    }
    machine["faults"] = lost.iter().map(|lost| json!({"platform": lost["platform"]})).collect();
    if rng.bool() {
        machine["driver"] = json!({});
    }
    machine
}

fn answer(judge: &Judge, expr: &Expr) -> (Outcome, Vec<u32>) {
    let verdict = judge.eval(expr.text()).unwrap();
    assert_eq!(verdict.failure, None);
    (verdict.outcome, verdict.devices)
}

/// Calls `check` on 6,000 cases, and fails unless they had a fair share of every outcome.
fn for_many(seed: u64, check: impl Fn(&mut Rng, &Expr, &Judge, &Judge)) {
    let (engine, mut rng): (Engine, _) = (engine(), Rng::with_seed(seed));
    let mut seen = [0; 3];
    for _ in 0..150 {
        let known = known_machine(&mut rng);
        let partial = judge(&engine, partly_known(&mut rng, known.clone()));
        let known = judge(&engine, known);
        for _ in 0..40 {
            let expr = Expr::random(&mut rng, 3);
            seen[answer(&partial, &expr).0 as usize] += 1;
            check(&mut rng, &expr, &partial, &known);
        }
    }
    assert!(seen.iter().all(|&count| count > 600), "{seen:?}");
}

fn assert_keeps_the_answer(seed: u64, rule: fn(Expr) -> Expr) {
    for_many(seed, |rng, expr, judge, _| {
        let other = expr.clone().rewritten(rng, rule);
        let texts = (expr.text(), other.text());
        assert_eq!(
            answer(judge, expr),
            answer(judge, &other),
            "{texts:?} on {:?}",
            judge.machine()
        );
    });
}

#[test]
fn double_negation_changes_nothing() {
    assert_keeps_the_answer(1, |expr| expr.not().not());
}

#[test]
fn de_morgan_changes_nothing() {
    assert_keeps_the_answer(2, |expr| match expr {
        Expr::Join(all, parts) => {
            Expr::Join(!all, parts.into_iter().map(Expr::not).collect()).not()
        }
        other => other,
    });
}

#[test]
fn the_order_of_operands_changes_nothing() {
    assert_keeps_the_answer(3, |expr| match expr {
        Expr::Join(all, parts) => Expr::Join(all, parts.into_iter().rev().collect()),
        other => other,
    });
}

#[test]
fn learning_a_fact_never_reverses_a_verdict() {
    for_many(4, |_, expr, partial, known| {
        let (before, after) = (answer(partial, expr).0, answer(known, expr).0);
        let machines = (partial.machine(), known.machine());
        assert!(before == Outcome::Undecided || before == after, "{} on {machines:?}", expr.text());
    });
}
