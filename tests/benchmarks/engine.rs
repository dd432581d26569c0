//! `cargo bench --bench engine`.

#![expect(clippy::unwrap_used, reason = "a panic fails the benchmark")]

use criterion::Criterion;
use hwpolicy::{Config, Engine, Judge, PlanRequest, Probe};

fn judge(machine: &str) -> Judge {
    let engine = Engine::new(Config::default()).unwrap();
    engine.judge(engine.machine(machine).unwrap()).unwrap()
}

fn main() {
    let mut all = Criterion::default().configure_from_args();
    let (h100, mi300x) = (judge("8xH100"), judge("MI300X"));
    let batch: Vec<_> = (0..10_000)
        .map(|at| {
            format!("cuda and cc >= 9.0 and memory >= {}GB and count >= {}", at / 10, at % 10)
        })
        .collect();
    let (groups, mig) = (
        PlanRequest::new("groups", ["25%", "64", "rest"]),
        PlanRequest::new("mig", ["1g.10gb", "2g.20gb", "4g.40gb"]),
    );

    all.bench_function("probe", |b| b.iter(|| Probe::from_env().unwrap().run()));
    all.bench_function("start-up", |b| b.iter(|| judge("8xH100").eval("cuda").unwrap()));
    all.bench_function("one decision", |b| {
        b.iter(|| h100.eval("cuda and cc >= 9.0 and memory >= 80GB and count >= 2").unwrap())
    });
    all.bench_function("batch of 10,000", |b| {
        b.iter(|| h100.eval_all(batch.iter().map(String::as_str)))
    });
    all.bench_function("name", |b| {
        b.iter(|| h100.name("model", &["NVIDIA GeForce RTX 4070 Ti SUPER"]).unwrap())
    });
    all.bench_function("plan of groups", |b| b.iter(|| mi300x.plan(&groups).unwrap()));
    all.bench_function("plan of MIG", |b| b.iter(|| h100.plan(&mig).unwrap()));

    let plugin = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/released/1/quarantine.wasm");
    let folder = tempfile::tempdir().unwrap();
    for (name, cache) in
        [("plugin, compiled", None), ("plugin, cached", Some(folder.path().join("cache")))]
    {
        let config = Config::default().plugin(plugin).cache(cache);
        all.bench_function(name, |b| b.iter(|| Engine::new(config.clone()).unwrap()));
    }
    all.final_summary();
}
