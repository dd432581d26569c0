//! Partition plans.

use fastrand::Rng;
use hwpolicy::{Error, Judge, Plan, PlanRequest};
use serde_json::{Value, json};

use crate::support::{Scratch, column, engine, judge};

fn planned(arguments: &str) -> Value {
    Scratch::new().run(&format!("plan --json {arguments}")).exits(0).json()
}

/// Asks again with the nearest request that a refusal offers.
fn plan_or_nearest(judge: &Judge, kind: &str, items: &[String]) -> Result<Plan, Plan> {
    match judge.plan(&PlanRequest::new(kind, items)) {
        Ok(plan) => Ok(plan),
        Err(Error::Refusal(refusal)) => {
            let [option, list] =
                shlex::split(&refusal.nearest.unwrap()).unwrap().try_into().unwrap();
            let request = PlanRequest::new(&option[2..], list.split_terminator(','));
            Err(judge
                .plan(&request)
                .map_err(|error| format!("{items:?}, then {list}: {error}"))
                .unwrap())
        }
        Err(other) => unreachable!("{items:?}: {other}"),
    }
}

fn random_item(rng: &mut Rng, total: u32) -> String {
    let size = match rng.u32(..10) {
        0 => u32::MAX - rng.u32(..4),
        1 => (1 << 31) + rng.u32(..4),
        2 => return rng.choice(["auto", "rest"]).unwrap().into(),
        3 => return format!("{}%", rng.u32(1..60)),
        _ => rng.u32(1..=total / 2 + 1) & if rng.bool() { !7 } else { !0 },
    };
    format!("{size}{}", if rng.u32(..4) == 0 { ":backfill" } else { "" })
}

#[test]
fn groups_are_disjoint_and_aligned_and_nothing_wraps() {
    let (engine, mut rng) = (engine(), Rng::with_seed(3));
    let (mut made, mut refused) = (0, 0);
    for _ in 0..120 {
        let (total, alignment) = (rng.u32(1..320), rng.choice([1, 2, 8]).unwrap());
        let (platform, least) = (rng.choice(["rocm", "cuda"]).unwrap(), alignment * rng.u32(1..3));
        let device = json!({"platform": platform, "units": total, "unit_alignment": alignment, "min_units": least});
        let judge = judge(&engine, json!({"devices": [device]}));
        for _ in 0..30 {
            let items: Vec<_> = (0..rng.usize(..5)).map(|_| random_item(&mut rng, total)).collect();
            let Ok(plan) = plan_or_nearest(&judge, "groups", &items) else {
                refused += 1;
                continue;
            };
            made += 1;
            assert_eq!(plan.groups.len(), items.len());
            assert_eq!(
                plan.groups.iter().map(|group| group.units).sum::<u32>() + plan.remainder,
                total
            );
            let mut owners = vec![0; 320];
            for (group, item) in plan.groups.iter().zip(&items) {
                let is_waived = item.ends_with("backfill") || item == "rest";
                assert!(
                    group.units >= least && (is_waived || group.units % alignment == 0),
                    "{plan:?}"
                );
                let asked = item.trim_end_matches(":backfill").parse().unwrap_or(0);
                assert!(asked == 0 || asked == group.units, "{items:?}: {plan:?}");
                let digits = group.more.get("mask").as_text().unwrap_or("0x")[2..].chars().rev();
                let bits = digits.flat_map(|digit| {
                    (0..4).map(move |bit| digit.to_digit(16).unwrap() >> bit & 1)
                });
                let ones: u32 =
                    bits.zip(&mut owners).map(|(bit, owners)| (*owners += bit, bit).1).sum();
                assert_eq!(ones, if platform == "rocm" { group.units } else { 0 });
            }
            assert!(owners.iter().all(|&count| count <= 1), "{plan:?}");
        }
    }
    assert!(made > 900 && refused > 900, "{made} made, {refused} refused");
}

/// The size of each group, or the class of the refusal.
fn sizes_or_class(judge: &Judge, kind: &str, number: u32) -> Result<Vec<u32>, String> {
    match judge.plan(&PlanRequest::new(kind, [number])) {
        Ok(plan) => Ok(plan.groups.iter().map(|group| group.units).collect()),
        Err(Error::Refusal(refusal)) => Err(refusal.class),
        Err(other) => unreachable!("{kind} {number}: {other}"),
    }
}

#[test]
fn min_count_and_equal_agree_with_trying_every_size() {
    let (engine, mut rng) = (engine(), Rng::with_seed(5));
    let (mut made, mut refused) = (0, 0);
    for _ in 0..120 {
        let (total, alignment) = (rng.u32(1..320), rng.choice([1, 2, 8]).unwrap());
        let (platform, least) = (rng.choice(["rocm", "cuda"]).unwrap(), alignment * rng.u32(1..3));
        let device = json!({"platform": platform, "units": total, "unit_alignment": alignment, "min_units": least});
        let judge = judge(&engine, json!({"devices": [&device]}));
        let legal: Vec<u32> = (least..=total).filter(|size| size % alignment == 0).collect();

        for number in [0, rng.u32(1..8), rng.u32(8..80), u32::MAX - rng.u32(..8)] {
            let expected = match legal.iter().find(|&&size| size >= number) {
                Some(&size) => Ok(vec![size; (total / size) as usize]),
                // CUDA refuses a size that is larger than the device, where HIP makes no group.
                None if platform == "cuda" && number > total => Err("invalid-value".to_owned()),
                None => Ok(Vec::new()),
            };
            let planned = sizes_or_class(&judge, "min-count", number);
            assert_eq!(planned, expected, "min-count {number} on {device}");

            let fits = |size: u32| u64::from(size) * u64::from(number) <= u64::from(total);
            let expected = match legal.iter().rfind(|&&size| fits(size)) {
                _ if number == 0 => Err("invalid-value".to_owned()),
                Some(&size) => Ok(vec![size; number as usize]),
                None => Err("invalid-resource-configuration".to_owned()),
            };
            let planned = sizes_or_class(&judge, "equal", number);
            assert_eq!(planned, expected, "equal {number} on {device}");
            match planned {
                Ok(_) => made += 1,
                Err(_) => refused += 1,
            }
        }
    }
    assert!(made > 100 && refused > 100, "{made} made, {refused} refused");
}

/// A name, its size in memory slices, and its starts.
type Profile = (&'static str, u32, &'static [u32]);

/// Tries every start of every profile, with no pruning.
fn fits_by_brute_force(profiles: &[Profile]) -> bool {
    let placements = profiles.iter().fold(vec![Some(0_u32)], |so_far, (_, size, starts)| {
        let add = |taken: Option<u32>| {
            starts.iter().map(move |start| {
                (*start..start + size).try_fold(taken?, |taken, slice| {
                    (taken >> slice & 1 == 0).then_some(taken | 1 << slice)
                })
            })
        };
        let distinct: std::collections::BTreeSet<_> = so_far.into_iter().flat_map(add).collect();
        distinct.into_iter().collect()
    });
    placements.iter().any(Option::is_some)
        && profiles.iter().filter(|(name, ..)| name.ends_with("+me")).count() < 2
}

#[test]
fn the_mig_search_agrees_with_brute_force_on_every_combination() {
    const ANY: &[u32] = &[0, 1, 2, 3, 4, 5, 6];
    let h100: &[Profile] = &[
        ("1g.10gb", 1, ANY),
        ("1g.10gb+me", 1, ANY),
        ("1g.20gb", 2, &[0, 2, 4, 6]),
        ("2g.20gb", 2, &[0, 2, 4]),
        ("3g.40gb", 4, &[0, 4]),
        ("4g.40gb", 4, &[0]),
        ("7g.80gb", 8, &[0]),
    ];
    let a30: &[Profile] = &[
        ("1g.6gb", 1, &[0, 1, 2, 3]),
        ("1g.6gb+me", 1, &[0, 1, 2, 3]),
        ("2g.12gb", 2, &[0, 2]),
        ("2g.12gb+me", 2, &[0, 2]),
        ("4g.24gb", 4, &[0]),
    ];
    let (engine, mut rng) = (engine(), Rng::with_seed(4));
    for (model, profiles, fitting) in [("H100", h100, 50..200), ("A30", a30, 10..40)] {
        let judge = engine.judge(engine.machine(model).unwrap()).unwrap();
        let combinations =
            profiles.iter().fold(vec![Vec::new()], |all: Vec<Vec<Profile>>, &profile| {
                let with_copies = |some: Vec<_>| {
                    (0..=8 - some.len())
                        .map(move |count| [&some[..], &vec![profile; count]].concat())
                };
                all.into_iter().flat_map(with_copies).collect()
            });
        let mut fit = 0;
        for mut asked in combinations {
            rng.shuffle(&mut asked);
            let names: Vec<_> = asked.iter().map(|(name, ..)| (*name).to_owned()).collect();
            let plan = plan_or_nearest(&judge, "mig", &names);
            assert_eq!(plan.is_ok(), fits_by_brute_force(&asked), "{names:?}");
            fit += usize::from(plan.is_ok());
            for (group, (_, size, starts)) in plan.iter().flat_map(|plan| &plan.groups).zip(&asked)
            {
                assert!(
                    matches!(group.ranges[..], [(start, own)] if own == *size && starts.contains(&start))
                );
            }
        }
        assert!(fitting.contains(&fit), "{model}: {fit}");
    }
}

#[test]
fn rdna_masks_keep_whole_pairs() {
    let plan = planned("--machine 'RX 7900 XTX' --groups 5:backfill,rest");
    assert_eq!(
        column(plan["groups"].clone(), "env"),
        json!([{"HSA_CU_MASK": "0:0-3"}, {"HSA_CU_MASK": "0:6-95"}])
    );
    assert_eq!(
        column(plan["groups"].clone(), "hip_mask"),
        json!([[3, 0], [0xffff_fff8_u32, 0xffff]])
    );
    assert!(plan["warnings"][0].as_str().unwrap().contains("groups 1, 2 cannot be enforced"));
}

#[test]
fn wgp_mode_is_off_for_any_value_that_hip_reads_as_false() {
    // A group of one CU is refused where HIP counts in pairs.
    for (value, code) in [("true", 1), ("2", 1), ("0", 0), ("false", 0), ("TRUE", 0)] {
        let device = json!({"platform": "rocm", "name": "AMD Radeon RX 7900 XTX"});
        let machine = json!({"devices": [device], "env": {"GPU_ENABLE_WGP_MODE": value}});
        Scratch::new().machine(machine).run("plan --groups 1,rest").exits(code);
    }
}

#[test]
fn a_cu_mask_counts_devices_after_rocr_and_before_hip() {
    let env = json!({"ROCR_VISIBLE_DEVICES": "3,1,2", "HIP_VISIBLE_DEVICES": "1"});
    let scratch = Scratch::new().machine(
        json!({"devices": vec![json!({"platform": "rocm", "name": "MI210"}); 4], "env": env}),
    );
    let plan = scratch.run("plan --json --groups 50%").exits(0).json();
    assert_eq!(
        (&plan["device"], &plan["groups"][0]["env"]["HSA_CU_MASK"]),
        (&json!(1), &json!("1:0-51"))
    );
    scratch.run("plan --device 0 --groups 8").exits(0).says("cannot be enforced");
}

#[test]
fn alignment_comes_from_the_architecture() {
    for (machine, size, is_exact) in [
        ("MI300X", 1, true),
        ("RX 9070 XT", 2, true),
        ("T4", 2, false),
        ("A100", 4, false),
        ("H100", 8, false),
    ] {
        let plan = planned(&format!("--machine '{machine}' --min-count 1"));
        assert_eq!(
            (&plan["groups"][0]["units"], &plan["exact"]),
            (&json!(size), &json!(is_exact)),
            "{machine}"
        );
    }
    assert_eq!(planned("--machine MI300X --groups 64,rest")["warnings"], json!([]));
    assert!(
        planned("--machine MI300X --groups 38")["warnings"][0].as_str().unwrap().contains("8 XCDs")
    );
}

#[test]
fn each_kind_of_no_has_its_class() {
    for (arguments, class) in [
        ("--machine H100 --equal 0", "invalid-value"),
        ("--machine H100 --groups 101%", "invalid-value"),
        ("--machine H100 --groups 4294967296", "invalid-value"),
        ("--machine H100 --mig 1g.5gb", "invalid-value"),
        ("--machine MI300A --mode QPX", "invalid-value"),
        ("--machine B60 --groups 8", "invalid-resource-type"),
        ("--machine L4 --mig 1g.10gb", "invalid-resource-type"),
        ("--machine MI210 --modes", "invalid-resource-type"),
        ("--machine cpu --equal 2", "invalid-resource-type"),
        ("--machine W7900 --groups 96,2,auto", "invalid-resource-configuration"),
        ("--machine MI300X --mode SPX/NPS4", "invalid-resource-configuration"),
    ] {
        assert_eq!(
            Scratch::new().run(&format!("plan --json {arguments}")).exits(1).json()["error"],
            class,
            "{arguments}"
        );
    }
    Scratch::new().run("plan --machine H100 --groups 8,,8").exits(2).says("not a group");
    Scratch::new().run("plan --machine H100 --device 1 --equal 2").exits(2).says("no device 1");
    Scratch::new().run("plan --machine A100 --mig 1g.5gb").exits(99).says("A100-80GB");
    Scratch::new().run("plan --machine gfx942 --equal 2").exits(99).says("not known");
    Scratch::new()
        .machine(json!({"devices": [], "faults": [{"platform": "cuda"}]}))
        .run("plan --equal 2")
        .exits(99);
}

#[test]
fn a_snapshots_text_stays_out_of_printed_commands() {
    let device = json!({"platform": "cuda", "name": "NVIDIA H200", "uuid": "GPU-1; reboot"});
    let plan = Scratch::new()
        .machine(json!({"devices": [device]}))
        .run("plan --json --mig 4g.71gb,3g.71gb")
        .json();
    assert_eq!(
        plan["commands"],
        json!(["sudo nvidia-smi -i 0 -mig 1", "sudo nvidia-smi mig -i 0 -cgi 5:0,9:4 -C"])
    );
}
