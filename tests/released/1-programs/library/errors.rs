//! Each kind of error, and how a program tells them apart.

use std::ops::Range;
use std::path::Path;

use hwpolicy::{Config, Error, Failure, Mistake, PlanRequest, Refusal, Test, Verdict};
use serde_json::{Value as Json, json};

use super::{Rows, judge_of, with_plugin};

pub fn mistakes() -> Rows {
    let typo = judge_of(Config::default(), "L4")?.eval("cuda and fp9x").err();
    let typo: Mistake = typo.ok_or("the typo was accepted")?;
    let excerpt: Option<(&str, Range<usize>)> = typo.excerpt();
    let column: Option<usize> = typo.column();
    let mut rows = vec![json!({"excerpt": excerpt, "column": column, "place": typo.place()})];

    let made = Mistake::new("no such job").at("queue.txt:3").at(format_args!("{}", 4));
    let (cause, place): (&str, Option<&str>) = (made.message(), made.place());
    rows.push(json!({"cause": cause, "place": place, "shown": made.to_string()}));

    rows.push(error_json(Error::from(typo)));
    rows.extend(judge_of(Config::default(), "8xH10O").err().map(error_json));
    Ok(rows)
}

pub fn failures(folder: &Path) -> Rows {
    let judge = judge_of(with_plugin(folder)?, "L4")?;
    let mut rows = Vec::new();
    for label in ["panic", "loop"] {
        let verdict = judge.eval(Test::new("cuda").label(label))?;
        let failure: Failure = *verdict.failure.ok_or("the plugin did not fail")?;
        let (policy, cause): (&str, &str) = (failure.policy(), failure.cause());
        rows.push(json!({
            "policy": policy,
            "reason": cause,
            "is_out_of_fuel": failure.is_out_of_fuel(),
            "as_verdict": Verdict::from(failure.clone()),
        }));
        rows.push(error_json(Error::from(failure)));
    }
    Ok(rows)
}

pub fn refusals() -> Rows {
    let judge = judge_of(Config::default(), "H100")?;
    let Err(Error::Refusal(refusal)) = judge.plan(&PlanRequest::new("equal", [99])) else {
        return Err("the plan was not refused".into());
    };
    let refusal: Refusal = refusal;
    let (class, reason): (&String, &String) = (&refusal.class, &refusal.reason);
    let nearest: &Option<String> = &refusal.nearest;
    Ok(vec![
        json!({"class": class, "reason": reason, "nearest": nearest}),
        json!(refusal),
        error_json(Error::Refusal(refusal)),
        error_json(Error::Undecided(String::from("the queue is gone"))),
    ])
}

fn error_json(error: Error) -> Json {
    let variant = match &error {
        Error::Mistake(_) => "mistake",
        Error::Failure(_) => "failure",
        Error::Undecided(_) => "undecided",
        Error::Refusal(_) => "refusal",
        _ => "something new",
    };
    json!({"variant": variant, "reason": error.to_string(), "error": error})
}
