//! hwpolicy's side of compare.py: it prints the verdicts and the best time for a decision, in a batch
//! and one call each. Each requirement is parsed, and each reason written, inside the clock.

use std::error::Error;
use std::time::Instant;

use hwpolicy::{Config, Engine, Mistake, Outcome, Verdict};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    let Ok(job) = std::env::var("JOB") else { return Ok(()) };
    let text = std::fs::read_to_string(job)?;
    let engine = Engine::new(Config::default())?;
    let judge = engine.judge(engine.machine("8xH100")?)?;
    let batch = time(|| judge.eval_all(text.lines()))?;
    let each = time(|| text.lines().map(|needs| judge.eval(needs)).collect())?;
    println!("{}", json!({"batch": batch, "each": each}));
    Ok(())
}

fn time(decide: impl Fn() -> Vec<Result<Verdict, Mistake>>) -> Result<Value, Mistake> {
    let (mut best, mut runs) = (f64::INFINITY, Vec::new());
    for _ in 0..5 {
        let start = Instant::now();
        let verdicts = decide();
        best = best.min(start.elapsed().as_secs_f64() / verdicts.len() as f64);
        runs = verdicts
            .into_iter()
            .map(|verdict| Ok(verdict?.outcome == Outcome::Run))
            .collect::<Result<_, Mistake>>()?;
    }
    Ok(json!({"runs": runs, "seconds": best}))
}
