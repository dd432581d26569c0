//! Reads the job's folder, and prints each peer's verdicts and its best time for a decision.
//! The policy, the machine and the requirements are all parsed before the clock starts.

use std::error::Error;
use std::time::Instant;

use hwpolicy_sdk::harness::{FakeDevice, Harness};
use hwpolicy_sdk::{Outcome, Test};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CEL: &str = "devices.filter(d, d.platform == needs.platform && d.cc >= needs.cc \
                   && d.memory >= needs.memory).size() >= needs.count";

fn main() -> Result<()> {
    let data: Value = serde_json::from_slice(&std::fs::read("data.json")?)?;
    let all: Vec<Value> = serde_json::from_slice(&std::fs::read("input.json")?)?;

    let mut engine = regorus::Engine::new();
    engine.add_policy("gate.rego".into(), include_str!("../gate.rego").into())?;
    engine.add_data_json(&data.to_string())?;
    let policy = engine.compile_with_entrypoint(&"data.gate.run".into())?;
    let inputs: Vec<regorus::Value> = all.iter().cloned().map(Into::into).collect();
    let regorus = time(&inputs, |input| Ok(*policy.eval_with_input(input.clone())?.as_bool()?))?;

    let program = cel::Program::compile(CEL)?;
    let mut root = cel::Context::default();
    root.add_variable("devices", &data["devices"])?;
    let inputs: Vec<_> = all.iter().map(cel::to_value).collect::<std::result::Result<_, _>>()?;
    let cel = time(&inputs, |input| {
        let mut scope = root.new_inner_scope();
        scope.add_variable_from_value("needs", input.clone());
        Ok(program.execute(&scope)? == cel::Value::Bool(true))
    })?;

    println!("{}", json!({"regorus": regorus, "cel": cel, "native": native()?}));
    Ok(())
}

/// The `require` policy built natively. It parses and writes reasons inside the clock.
fn native() -> Result<Value> {
    let h100 = FakeDevice::new("cuda")
        .fact("cuda", true)
        .fact("rocm", false)
        .fact("model", "h100")
        .fact("cc", hwpolicy_sdk::Value::Version(vec![9, 0]))
        .fact("memory", hwpolicy_sdk::Value::Size(81559 << 20));
    let harness = std::iter::repeat_n(h100, 8).fold(Harness::new(), Harness::device);
    let policy = harness.start::<require::Require>().map_err(|problem| problem.message)?;
    let tests: Vec<_> = std::fs::read_to_string("job.txt")?.lines().map(Test::new).collect();
    time(&tests, |test| {
        let answer = policy.decide(test, None).ok_or("no answer")?;
        Ok(answer.map_err(|problem| problem.message)?.outcome == Outcome::Run)
    })
}

fn time<T>(inputs: &[T], decide: impl Fn(&T) -> Result<bool>) -> Result<Value> {
    let (mut best, mut runs) = (f64::INFINITY, Vec::new());
    for _ in 0..5 {
        let start = Instant::now();
        runs = inputs.iter().map(&decide).collect::<Result<_>>()?;
        best = best.min(start.elapsed().as_secs_f64() / inputs.len() as f64);
    }
    Ok(json!({"runs": runs, "seconds": best}))
}
