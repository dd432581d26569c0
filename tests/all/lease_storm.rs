//! Every kind of lease at once on 72 devices, while some of the holders are killed.
//!
//! Each job is tests/c/witness.c, which finds out by locks of its own whether it is alone. Under
//! root, half of the jobs run as a second user.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use hwpolicy::lease::{LeaseRequest, Leased, Pool};
use serde_json::json;

use crate::agent::Server;
use crate::run::first_line;
use crate::support::{BINARY, Ran, Scratch, engine, repository};

const MACHINE: &str = "72xMI300X";
const NOBODY: u32 = 65_534;
const RUNS: [&str; 8] = [
    "rocm -- ./witness",
    "'count >= 8' -- ./witness",
    "'count >= 40' -- ./witness",
    "'count >= 72' -- ./witness",
    "--share 2 rocm -- ./witness",
    "--share 3 rocm -- ./witness",
    "'count >= 30' -- sh nested.sh 'count >= 20'",
    "--share 2 rocm -- sh nested.sh --share=2 rocm",
];

fn prepared() -> Scratch {
    let nested = format!(
        r#"for job in 1 2 3; do ./hwpolicy run --machine {MACHINE} "$@" -- ./witness & jobs="$jobs $!"; done
        for job in $jobs; do wait $job || exit; done"#
    );
    let scratch = Scratch::new()
        .env("HWPOLICY_LOCK_DIR", "locks")
        .file("units", "")
        .file("nested.sh", nested);
    let source = repository().join("tests/c/witness.c");
    Ran::of(scratch.command("cc").arg(source).args(["-Wall", "-Werror", "-o", "witness"])).exits(0);
    // The second user may not be able to reach the build folder.
    fs::copy(BINARY, scratch.path("hwpolicy")).unwrap();
    for name in ["", "units", "witness", "hwpolicy", "nested.sh"] {
        fs::set_permissions(scratch.path(name), Permissions::from_mode(0o777)).unwrap();
    }
    scratch
}

fn hwpolicy(scratch: &Scratch, rng: &mut Rng, arguments: &str) -> Command {
    let mut command = scratch.command("sh");
    command.args(["-c", &format!("umask 077; exec ./hwpolicy --machine {MACHINE} {arguments}")]);
    let is_root = fs::metadata(scratch.path("units")).unwrap().uid() == 0;
    if rng.bool() && is_root {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

fn run(scratch: &Scratch, rng: &mut Rng, arguments: &str) {
    let mut command = hwpolicy(scratch, rng, &format!("run --timeout 900 {arguments}"));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let is_killed = rng.u8(..3) == 0;
    if is_killed {
        // Most die while they wait if the moment is left to chance, so some die just as they start.
        if rng.u8(..3) == 0 {
            thread::sleep(Duration::from_millis(rng.u64(..600)));
        } else {
            first_line(&mut child);
        }
        child.kill().unwrap();
    }
    // This waits for its orphans too, since they have the pipe.
    let output = child.wait_with_output().unwrap();
    assert!(is_killed || output.status.success(), "{arguments}: {output:?}");
}

/// It never releases: its server is killed, while it holds the lease or while it still waits.
fn serve(scratch: &Scratch, rng: &mut Rng) {
    let mut server = Server::start(hwpolicy(scratch, rng, "serve"));
    let needs = format!("count >= {}", rng.choice([1, 16, 50]).unwrap());
    server.send(json!({"op": "lease", "name": "job", "needs": needs, "timeout": 900}));
    if rng.u8(..4) == 0 {
        return thread::sleep(Duration::from_millis(rng.u64(..300)));
    }
    let env = server.receive()["result"]["env"].take();
    let env = env.as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap()));
    Ran::of(scratch.command("./witness").envs(env)).exits(0);
}

fn library(scratch: &Scratch, pool: &Pool, request: LeaseRequest) {
    let leased = pool.lease(&request.timeout(Duration::from_secs(900)), |_| {}).unwrap();
    let Leased::Held(lease) = leased else { unreachable!("{leased:?}") };
    Ran::of(lease.confine(&mut scratch.command("./witness"))).exits(0);
}

#[test]
fn no_device_or_share_is_held_twice_and_nothing_starves() {
    let scratch = &prepared();
    let engine = engine();
    let judge = engine.judge(engine.machine(MACHINE).unwrap()).unwrap();
    let pool = &Pool::new(judge).folder(scratch.path("locks"));
    let is_over = &AtomicBool::new(false);

    thread::scope(|scope| {
        // These never let up, so a large job would starve if small ones could overtake it.
        for request in [LeaseRequest::new("rocm").share(4), LeaseRequest::new("count >= 2")] {
            scope.spawn(move || {
                while !is_over.load(Ordering::Relaxed) {
                    library(scratch, pool, request.clone());
                }
            });
        }
        let agents = (0..10).map(|seed| {
            scope.spawn(move || {
                let rng = &mut Rng::with_seed(seed);
                let mut runs = RUNS;
                rng.shuffle(&mut runs);
                for arguments in runs {
                    run(scratch, rng, arguments);
                    if rng.u8(..3) == 0 {
                        serve(scratch, rng);
                    }
                }
            })
        });
        let results: Vec<_> =
            agents.collect::<Vec<_>>().into_iter().map(|agent| agent.join()).collect();
        is_over.store(true, Ordering::Relaxed);
        assert!(!scratch.path("overlap").exists(), "two jobs had one device or share");
        assert!(results.iter().all(Result::is_ok));
    });
    library(scratch, pool, LeaseRequest::new("count >= 72"));
}

#[test]
fn the_witness_notices_two_jobs_on_one_device() {
    let script = "export HIP_VISIBLE_DEVICES=3,5 HSA_CU_MASK=0:0-9
        until [ -e overlap ]; do ./witness & HIP_VISIBLE_DEVICES=5 HSA_CU_MASK=0:9-20 ./witness; wait; done";
    prepared().shell(&format!("timeout 120 sh -c '{script}'")).exits(0);
}
