//! A CI agent that takes jobs from a queue, and accepts those that its hardware can run.
//!
//! The queue is standard input, with a job's name and its requirement on each line:
//! `echo 'kernels: fp8 and count >= 2' | cargo run --example ci_agent [MACHINE]`

use hwpolicy::{Config, Engine, Outcome, Probe, Test};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let engine = Engine::new(Config::discover(&std::env::current_dir()?)?)?;
    let machine = match std::env::args().nth(1) {
        Some(name) => engine.machine(&name)?,
        None => Probe::from_env()?.run(),
    };
    let judge = engine.judge(machine)?;

    for line in std::io::stdin().lines() {
        let line = line?;
        let (job, needs) = line.split_once(':').ok_or("a job is `name: requirement`")?;
        match judge.eval(Test::new(needs.trim()).id(job)) {
            Ok(verdict) => match verdict.outcome {
                Outcome::Run => println!("{job}: accepted, on devices {:?}", verdict.devices),
                Outcome::Skip => println!("{job}: left for another agent; it {}", verdict.reason),
                Outcome::Undecided => {
                    println!("{job}: this agent needs repair; {}", verdict.reason)
                }
            },
            // No agent could ever take it, so it must not wait in the queue.
            Err(mistake) => println!("{job}: failed; {mistake}"),
        }
    }
    Ok(())
}
