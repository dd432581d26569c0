//! `cargo bench --bench lease`: taking and releasing a lease that nobody else wants.

#![expect(clippy::unwrap_used, reason = "a panic fails the benchmark")]

use criterion::Criterion;
use hwpolicy::lease::{LeaseRequest, Leased, Pool};
use hwpolicy::{Config, Device, Engine, Machine, Platform};

/// H100s as a probe would find them, all linked to each other.
fn machine(count: u32) -> Machine {
    let mut machine = Machine::default();
    for index in 0..count {
        let mut device = Device::new(Platform::Cuda);
        device.name = Some("NVIDIA H100 80GB HBM3".into());
        device.uuid = Some(format!("GPU-{index:08x}-0000-0000-0000-000000000000"));
        (device.memory_mib, device.free_memory_mib) = (Some(81_559), Some(81_000 - index));
        device.links = Some((0..count).filter(|&other| other != index).collect());
        device.facts.set("processes", 0);
        machine.devices.push(device);
    }
    machine
}

fn main() {
    let mut all = Criterion::default().configure_from_args();
    let engine = Engine::new(Config::default()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    for count in [8, 72] {
        let machine = machine(count);
        all.bench_function(&format!("{count} devices, describing new facts"), |b| {
            b.iter(|| engine.judge(machine.clone()).unwrap().eval("cuda").unwrap())
        });
        let pool = Pool::new(engine.judge(machine).unwrap()).folder(folder.path());
        for needs in [
            "cuda",
            "count >= 2",
            "free_memory >= 70GB and count >= 4",
            &format!("linked >= {count}"),
        ] {
            let request = LeaseRequest::new(needs);
            all.bench_function(&format!("{count} devices, {needs}"), |b| {
                b.iter(|| assert!(matches!(pool.lease(&request, |_| {}), Ok(Leased::Held(_)))))
            });
        }
    }
    all.final_summary();
}
