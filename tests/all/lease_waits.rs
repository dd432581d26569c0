//! What a lease does when the machine changes while it waits.

use std::fs;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};

use crate::run::{comes_free, first_line, holder, is_held, on, start, until_awaited};
use crate::support::Scratch;

fn h100(free_mib: u32, processes: u32) -> Value {
    json!({"platform": "cuda", "name": "H100", "memory_mib": 81_559, "free_memory_mib": free_mib,
        "facts": {"processes": processes}})
}

/// Replaces the snapshot in one step, as a collector would.
fn becomes(scratch: &Scratch, devices: Value) {
    fs::write(scratch.path("draft"), json!({"format": 1, "devices": devices}).to_string()).unwrap();
    fs::rename(scratch.path("draft"), scratch.path("machine.json")).unwrap();
}

#[test]
fn a_gpu_that_is_lost_during_the_wait_is_not_handed_out() {
    let scratch = on("").machine(json!({"devices": [h100(81_000, 0)]}));
    let mut first = holder(&scratch, "cuda");
    let mut second = start(&scratch, "cuda", "echo ran");
    until_awaited(&scratch, &mut second);
    becomes(&scratch, json!([{"platform": "cuda", "facts": {"error": "GPU is lost"}}]));
    first.wait().unwrap();
    assert!(first_line(&mut second).starts_with("undecided"));
    assert_eq!(second.wait().unwrap().code(), Some(99));
}

#[test]
fn it_waits_for_memory_that_a_holder_uses() {
    for needs in ["'free_memory >= 70GB'", "idle"] {
        let scratch = on("").machine(json!({"devices": [h100(81_000, 0)]}));
        let mut first = holder(&scratch, "cuda");
        becomes(&scratch, json!([h100(10_000, 1)]));
        assert!(is_held(&scratch, needs));
        scratch.run("run 'free_memory >= 100GB' -- true").exits(77);

        let mut second = start(&scratch, needs, "echo ran");
        until_awaited(&scratch, &mut second);
        becomes(&scratch, json!([h100(81_000, 0)]));
        first.wait().unwrap();
        assert_eq!(first_line(&mut second), "ran");
        second.wait().unwrap();
    }
}

#[test]
fn it_skips_for_memory_that_no_holder_uses() {
    let scratch = on("").machine(json!({"devices": [h100(10_000, 1)]}));
    scratch.run("run --timeout 0 'free_memory >= 70GB' -- true").exits(77);

    let mut first = holder(&scratch, "cuda");
    let mut second = start(&scratch, "'free_memory >= 70GB'", "echo ran");
    until_awaited(&scratch, &mut second);
    first.wait().unwrap();
    assert_eq!(second.wait().unwrap().code(), Some(77));
}

#[test]
fn it_waits_for_the_memory_of_a_holder_that_has_just_left() {
    let scratch = on("").machine(json!({"devices": [h100(10_000, 1)]}));
    // The memory never clears, so each waits until five seconds after the holder. A loaded machine
    // only makes that longer.
    for (command, code) in [("run idle -- true", 77), ("leases --hold pytest", 0)] {
        let start = Instant::now();
        scratch.run("run cuda -- true").exits(0);
        scratch.run(command).exits(code);
        assert!(start.elapsed() > Duration::from_secs(4), "{command}");
    }
    scratch.run("run --timeout 0 idle -- true").exits(77);
}

#[test]
fn a_gpu_that_vanishes_during_the_wait_is_no_skip() {
    let scratch = on("").machine(json!({"devices": [h100(81_000, 0), h100(81_000, 0)]}));
    let mut first = holder(&scratch, "cuda");
    let mut second = start(&scratch, "'count >= 2'", "echo ran");
    until_awaited(&scratch, &mut second);
    becomes(&scratch, json!([h100(81_000, 0)]));
    first.wait().unwrap();
    assert_eq!(second.wait().unwrap().code(), Some(99));
}

#[test]
fn a_stopped_waiter_is_passed_and_has_its_place_back_when_it_goes_on() {
    let scratch = on("2xL4");
    let mut first = holder(&scratch, "cuda");
    let mut large = start(&scratch, "'count >= 2'", "echo ran");
    until_awaited(&scratch, &mut large);
    let stop = "kill -STOP $0; until grep -q '^State:.T' /proc/$0/status; do :; done";
    scratch.shell(&stop.replace("$0", &large.id().to_string())).exits(0);

    // Ageing its notice spares the test ten seconds.
    for entry in fs::read_dir(scratch.path("locks")).unwrap() {
        let notice = fs::File::open(entry.unwrap().path()).unwrap();
        notice.set_modified(SystemTime::now() - Duration::from_secs(11)).unwrap();
    }
    scratch.run("run --timeout 0 cuda -- true").exits(0);

    scratch.shell(&format!("kill -CONT {}", large.id())).exits(0);
    while !is_held(&scratch, "cuda") {}
    first.wait().unwrap();
    assert_eq!(first_line(&mut large), "ran");
    large.wait().unwrap();
    assert!(comes_free(&scratch, "cuda"));
}

#[test]
fn a_waiter_counts_for_nothing_past_its_time_out() {
    let notice = json!({"ticket": [1, 42], "holds": false, "devices": ["cuda-0"], "user": "ci",
        "command": "pytest", "gives_up": 2});
    let scratch = on("L4").file("locks/run-1-42-0", notice.to_string());
    scratch.shell("flock locks/run-1-42-0 hwpolicy run --timeout 0 cuda -- true").exits(0);
}

#[test]
fn a_snapshot_on_a_pipe_is_read_once() {
    let scratch = on("L4");
    let script = "mkdir locks; exec 9>locks/cuda-0; flock 9; (sleep 0.3; flock -u 9) &
        hwpolicy run --machine <(hwpolicy snapshot) cuda -- true";
    scratch.shell(script).exits(0);
}
