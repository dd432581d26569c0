//! Breaks one device of a random machine, and compares every answer before and after.

use std::collections::BTreeMap;

use fastrand::Rng;
use hwpolicy::{Device, Judge, Machine, MarkRequest, Outcome, Platform, Test};

use crate::support::{engine, random_requirement};

const SEEDS: u64 = 150;
const TESTS_A_MACHINE: usize = 40;

const PRODUCTS: &[(Platform, &str)] = &[
    (Platform::Cuda, "NVIDIA H100 80GB HBM3"),
    (Platform::Cuda, "NVIDIA L4"),
    (Platform::Cuda, "Engineering Sample"),
    (Platform::Cuda, "NVIDIA A30 MIG 1g.6gb"),
    (Platform::Rocm, "AMD Instinct MI300X"),
    (Platform::Npu, "Ascend910B2"),
];

const CONDITIONS: &[&str] = &[
    "cuda",
    "rocm",
    "cpu",
    "H100",
    "L4",
    "fp8",
    "idle",
    "partitioned",
    "cc >= 9.0",
    "memory >= 80GB",
    "count >= 2",
    "count == 3",
    "count < 2",
    "count in [1, 4]",
    "total >= 3",
    "total == 1",
    "linked >= 2",
    "linked == 1",
    "sw.cuda >= 12",
];

fn machine(rng: &mut Rng) -> Machine {
    let mut machine = Machine::default();
    let count = rng.u32(1..=6);
    let mut product = PRODUCTS[0];
    for index in 0..count {
        if rng.u8(..3) == 0 {
            product = *rng.choice(PRODUCTS).unwrap();
        }
        let (platform, name) = product;
        let mut device = Device::new(platform);
        device.name = Some(name.into());
        device.partition = name.split_once("MIG ").map(|(_, profile)| profile.into());
        device.uuid = Some(format!("GPU-{index}"));
        device.links =
            Some((0..count).filter(|&other| other != index && other / 2 == index / 2).collect());
        device.facts.set("processes", rng.i64(0..2));
        device.facts.set("remap_failed", rng.u8(..8) == 0);
        machine.devices.push(device);
    }
    if let Some(version) = rng.choice([None, Some("535.1"), Some("580.1")]).unwrap() {
        machine.driver.insert(Platform::Cuda, version.into());
    }
    if rng.u8(..3) == 0 {
        machine.env.insert("CUDA_VISIBLE_DEVICES".into(), "1,0,3".into());
    }
    machine
}

fn sicken(rng: &mut Rng, device: &mut Device) {
    match rng.u8(..5) {
        0 => device.facts.set("recovery_action", "reset"),
        1 => device.facts.set("compute_mode", "prohibited"),
        2 => device.facts.set("fabric", "failed"),
        3 => device.facts.set("remap_failed", true),
        _ => {
            device.facts.set("error", "the device is lost");
            // A driver may no longer say what it was. Under MIG that would also lose the numbering.
            if device.partition.is_none() {
                (device.name, device.links) = (None, None);
            }
        }
    }
}

/// Each visible device, with the variables that show it alone. A plain mask would turn to UUIDs
/// past a lost GPU.
fn masks(judge: &Judge) -> Vec<(u32, BTreeMap<String, String>)> {
    let mask = |index| judge.machine().mask_in(hwpolicy::MaskStyle::Strict, &[index]).unwrap();
    judge.visible().iter().map(|&index| (index, mask(index))).collect()
}

#[test]
fn breaking_a_device_makes_no_skip_and_moves_no_other() {
    let engine = engine();
    let mut changes = BTreeMap::<_, u32>::new();
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut machine = machine(rng);
        let before = engine.judge(machine.clone()).unwrap();
        let victim = rng.usize(..machine.devices.len());
        sicken(rng, &mut machine.devices[victim]);
        let after = engine.judge(machine).unwrap();
        assert_eq!(masks(&before), masks(&after), "seed {seed}");

        for _ in 0..TESTS_A_MACHINE {
            let test = Test::new(random_requirement(rng, 2, |rng| rng.choice(CONDITIONS).unwrap()));
            let test = if rng.bool() { test.leading() } else { test };
            let [old, new] = [&before, &after].map(|judge| judge.eval(test.clone()).unwrap());
            let case = format!("seed {seed}, device {victim}, {test:?}: {old:?}, and then {new:?}");
            assert!(new.failure.is_none(), "{case}");
            assert!(new.outcome != Outcome::Skip || old.outcome == Outcome::Skip, "{case}");
            assert!(new.outcome != Outcome::Run || old.outcome == Outcome::Run, "{case}");
            let leases = after.smallest_sets(&test).unwrap().concat();
            assert!(
                !leases.iter().chain(&new.devices).any(|&index| index as usize == victim),
                "{case}"
            );
            *changes.entry((old.outcome, new.outcome)).or_default() += 1;

            let platform = *rng.choice(&["cuda", "rocm"]).unwrap();
            let request =
                MarkRequest::new([(platform, "H100")]).cards(rng.i64(1..4)).for_test(test);
            let [old, new] = [&before, &after].map(|judge| judge.marks(&request).unwrap().outcome);
            assert!(new != Outcome::Skip || old == Outcome::Skip, "seed {seed}: {request:?}");
        }
    }
    // The cases must reach every change that is allowed, or they would prove little.
    for change in [
        (Outcome::Run, Outcome::Run),
        (Outcome::Run, Outcome::Undecided),
        (Outcome::Skip, Outcome::Skip),
    ] {
        assert!(changes[&change] >= 300, "{changes:?}");
    }
}
