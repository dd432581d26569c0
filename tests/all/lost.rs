//! A query that fails never drops a device, and so never renumbers the others.

use serde_json::{Value, json};

use crate::drivers::{CUDA, DCMI, Fake, LEVEL_ZERO, MTML, NVML, VENDORS};
use crate::support::{Ran, Scratch, column};

const UUID_OF_GPU_3: &str = "GPU-00000003-0000-0000-0000-000000000000";

fn eval(fake: Fake, scratch: &Scratch, needs: &str) -> Ran {
    scratch.run(&format!("eval --json --platform {} '{needs}'", fake.platform))
}

/// Device 3 is broken, and every other is where it would be on a healthy machine.
#[track_caller]
fn assert_only_device_3_is_broken(fake: Fake, behaviour: &str) {
    let healthy = Scratch::new().driver(fake, "").probed(fake.platform);
    let scratch = Scratch::new().driver(fake, behaviour);
    let machine = scratch.probed(fake.platform);
    let others = [0, 1, 2, 4, 5, 6, 7];
    for index in others {
        assert_eq!(machine["devices"][index]["uuid"], healthy["devices"][index]["uuid"]);
    }
    assert_eq!(machine["faults"], Value::Null, "{behaviour}");
    assert_eq!(eval(fake, &scratch, "count >= 7").exits(0).json()["devices"], json!(others));
    eval(fake, &scratch, "count >= 8").exits(99).says("device 3 is broken");
    eval(fake, &scratch, "count >= 9").exits(77);

    let diagnosis = scratch.run(&format!("doctor --json --platform {}", fake.platform));
    let checkup = &diagnosis.exits(99).json()["devices"][3];
    assert!(checkup["ailments"][0]["remedy"].is_string(), "{checkup}");
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_lost_device_keeps_its_place() {
    for &fake in VENDORS {
        assert_only_device_3_is_broken(fake, "lost");
        assert_only_device_3_is_broken(fake, "nameless");
    }
}

#[test]
fn an_ascend_chip_that_hides_its_logic_id_takes_the_free_one() {
    assert_only_device_3_is_broken(DCMI, "no-logic-id");
    assert_only_device_3_is_broken(DCMI, "card-gone");
}

#[test]
fn a_lost_ascend_950_keeps_its_place() {
    assert_only_device_3_is_broken(DCMI, "950 lost");
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn an_intel_tile_whose_status_alone_is_bad_is_broken() {
    assert_only_device_3_is_broken(LEVEL_ZERO, "hung");
    assert_only_device_3_is_broken(LEVEL_ZERO, "asks-reset");
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_job_that_was_given_the_lost_device_is_undecided_and_leases_no_other() {
    for (fake, variable, mask) in [
        (NVML, "CUDA_VISIBLE_DEVICES", "3"),
        (NVML, "CUDA_VISIBLE_DEVICES", UUID_OF_GPU_3),
        (NVML, "CUDA_VISIBLE_DEVICES", "MIG-0123"),
        (LEVEL_ZERO, "ZE_AFFINITY_MASK", "3"),
        (DCMI, "ASCEND_RT_VISIBLE_DEVICES", "3"),
        (MTML, "MUSA_VISIBLE_DEVICES", "3"),
    ] {
        let scratch = Scratch::new().driver(fake, "lost").env(variable, mask);
        eval(fake, &scratch, fake.platform).exits(99).says("device 3 is broken");
        scratch.run(&format!("run --platform {0} {0} -- true", fake.platform)).exits(99);
    }
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_lost_gpus_uuid_does_not_end_the_mask() {
    let mask = format!("{UUID_OF_GPU_3},GPU-00000005");
    let scratch = Scratch::new().driver(NVML, "lost").env("CUDA_VISIBLE_DEVICES", mask);
    let rows = scratch.run("devices --json --platform cuda").rows();
    assert_eq!(column(rows, "index"), json!([3, 5]));
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_number_past_a_lost_gpu_settles_nothing() {
    let with_mask = |mask| {
        Scratch::new().driver(CUDA, "").driver(NVML, "lost").env("CUDA_VISIBLE_DEVICES", mask)
    };
    eval(NVML, &with_mask("2"), "H100").exits(0);
    eval(NVML, &with_mask("GPU-00000004"), "H100").exits(0);
    assert_eq!(eval(NVML, &with_mask("4,2"), "H100").exits(0).json()["devices"], json!([2]));

    let past = with_mask("4");
    eval(NVML, &past, "H100").exits(99).says("past a lost GPU");
    past.run("run --platform cuda H100 -- true").exits(99);
    past.run("doctor --platform cuda").exits(99).says("name GPUs by their UUIDs");
    eval(NVML, &past.config("health.mask = 'warn'"), "H100").exits(0);
}

#[test]
fn a_chip_in_alarm_is_not_leased() {
    let scratch = Scratch::new().driver(DCMI, "alarm");
    let ran = scratch.run("run --platform npu npu -- printenv ASCEND_RT_VISIBLE_DEVICES");
    assert_eq!(ran.exits(0).stdout, "1\n");
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_lost_gpu_does_not_make_the_others_unlike() {
    Scratch::new()
        .driver(CUDA, "")
        .driver(NVML, "lost no-cuinit")
        .run("eval --platform cuda H100")
        .exits(0);
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn an_optional_query_that_fails_costs_only_its_fact() {
    for (fake, behaviour, needs) in [
        (NVML, "cores-blocked", "H100 and count == 8"),
        (NVML, "cores-unknown", "H100 and count == 8"),
        (NVML, "mig invalid-slots", "H100 and memory >= 30GB"),
        (LEVEL_ZERO, "no-address", "xpu and count == 8"),
    ] {
        eval(fake, &Scratch::new().driver(fake, behaviour), needs).exits(0);
    }
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_gpu_whose_instances_cannot_be_listed_is_broken() {
    let scratch = Scratch::new().driver(NVML, "mig slots-gone");
    eval(NVML, &scratch, "cuda").exits(99).says("device 0 is broken: the GPU is lost");
}

/// The pairs of GPUs whose link NVML was asked about, and the snapshot.
fn pairs_asked(behaviour: &str) -> (Vec<String>, Value) {
    let scratch = Scratch::new().driver(NVML, &format!("count-pairs {behaviour}"));
    let machine = scratch.probed("cuda");
    let pairs = std::fs::read_to_string(scratch.path("pairs")).unwrap();
    (pairs.lines().map(String::from).collect(), machine)
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_link_is_asked_about_once_and_a_lost_devices_never() {
    let (pairs, _) = pairs_asked("");
    assert_eq!(pairs.len(), 8 * 7 / 2);

    let (pairs, machine) = pairs_asked("nameless");
    assert_eq!(pairs.len(), 7 * 6 / 2);
    assert_eq!(machine["devices"][0]["links"], json!([1, 2]));
    assert_eq!(machine["devices"][3]["links"], Value::Null);
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_slow_link_leaves_the_rest_unknown_and_spares_the_deadline() {
    let (pairs, machine) = pairs_asked("slow-link");
    assert_eq!(pairs.last().unwrap(), "1 2");
    assert_eq!(machine["devices"][0]["links"], json!([1, 2, 3]));
    let replay = Scratch::new().machine(machine);
    replay.run("eval 'count == 8'").exits(0);
    replay.run("eval 'linked >= 7'").exits(99);
    replay.run("doctor").says("slow to say whether devices 1 and 2 are linked");
}

#[test]
fn a_lost_moore_threads_gpu_leaves_the_other_pairs_linked() {
    let scratch = Scratch::new().driver(MTML, "lost");
    assert_eq!(scratch.probed("musa")["devices"][4]["links"], json!([5]));
}
