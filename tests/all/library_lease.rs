//! Leases as a Rust embedder meets them.

use std::process::Command;
use std::time::Duration;

use hwpolicy::lease::{Lease, LeaseRequest, Leased, Pool, Progress};
use hwpolicy::{Config, Error, MachineSource, Outcome, Session, Test};

use crate::support::{Ran, Scratch, engine};

fn pool(scratch: &Scratch, machine: &str) -> Pool {
    let engine = engine();
    Pool::new(engine.judge(engine.machine(machine).unwrap()).unwrap()).folder(scratch.path("locks"))
}

/// It waits, since a child that another test has just forked holds copies of this process's locks
/// until it calls `exec`.
#[track_caller]
fn lease(pool: &Pool, request: LeaseRequest) -> Lease {
    match pool.lease(&request.timeout(Duration::from_secs(60)), |_| {}).unwrap() {
        Leased::Held(lease) => lease,
        Leased::Denied(verdict) => unreachable!("{verdict:?}"),
    }
}

#[test]
fn a_lease_keeps_out_the_command_line_until_it_is_released() {
    let scratch = Scratch::new().env("HWPOLICY_LOCK_DIR", "locks");
    let pool = pool(&scratch, "L4,2xH100");
    let pair = lease(&pool, LeaseRequest::new("count >= 2").holder("agent"));
    assert_eq!(pair.devices(), [1, 2]);
    let mask = Ran::of(pair.confine(Command::new("printenv").arg("CUDA_VISIBLE_DEVICES")));
    assert_eq!(mask.stdout, "1,2\n");

    let holders = |index: usize| pool.occupancy().unwrap().remove(index).holders;
    assert_eq!(holders(0), []);
    assert_eq!((holders(1)[0].pid, &*holders(1)[0].command), (std::process::id(), "agent"));
    scratch.run("run --machine L4,2xH100 --timeout 0 H100 -- true").exits(99);

    pair.release();
    assert_eq!(holders(1), []);
    scratch.run("run --machine L4,2xH100 --timeout 60 H100 -- true").exits(0);
}

#[test]
fn threads_that_share_a_pool_get_different_devices() {
    let scratch = Scratch::new();
    let pool = pool(&scratch, "8xL4");
    let leases = std::thread::scope(|scope| {
        let threads = [(); 8].map(|()| scope.spawn(|| lease(&pool, LeaseRequest::new("cuda"))));
        threads.map(|thread| thread.join().unwrap())
    });
    let mut devices: Vec<u32> = leases.iter().flat_map(Lease::devices).copied().collect();
    devices.sort_unstable();
    assert_eq!(devices, [0, 1, 2, 3, 4, 5, 6, 7]);
}

#[test]
fn a_wait_is_reported_to_the_caller_who_may_end_it() {
    let scratch = Scratch::new();
    let pool = pool(&scratch, "L4");
    let mut first = Some(lease(&pool, LeaseRequest::new("cuda")));
    let impatient = LeaseRequest::new("cuda").timeout(Duration::ZERO);
    assert!(matches!(pool.lease(&impatient, |_| {}), Err(Error::Undecided(_))));

    let mut reports = Vec::new();
    let second =
        pool.lease(&LeaseRequest::new("cuda").timeout(Duration::from_secs(120)), |waiting| {
            reports.push((waiting.needed, waiting.candidates.clone(), waiting.ahead));
            first = None;
        });
    assert!(matches!(second, Ok(Leased::Held(_))));
    assert_eq!(reports[0], (1, vec![0], 0));
}

#[test]
fn a_request_can_keep_to_some_devices_or_to_a_share() {
    let scratch = Scratch::new();
    let pool = pool(&scratch, "3xMI300X");
    let half = || lease(&pool, LeaseRequest::new(Test::new("rocm").among([2])).share(2));
    let halves = [half(), half()];
    for (lease, (share, mask)) in halves.iter().zip([(0, "2:0-151"), (1, "2:152-303")]) {
        assert_eq!((lease.devices(), lease.share()), (&[2][..], Some(share)));
        assert_eq!(lease.env()["HSA_CU_MASK"], mask);
    }
}

#[test]
fn a_test_that_does_not_run_gets_its_verdict_and_no_lease() {
    let scratch = Scratch::new();
    let pool = pool(&scratch, "L4");
    let ask = |needs: &str| pool.lease(&LeaseRequest::new(needs), |_| {});
    for (needs, outcome) in [("rocm", Outcome::Skip), ("sw.cuda >= 12", Outcome::Undecided)] {
        assert!(matches!(ask(needs), Ok(Leased::Denied(verdict)) if verdict.outcome == outcome));
    }
    assert!(matches!(ask("cdua"), Err(Error::Mistake(_))));
    assert!(!scratch.path("locks").exists());
}

#[test]
fn a_ticket_keeps_its_place_until_it_is_dropped() {
    let scratch = Scratch::new();
    let pool = pool(&scratch, "2xL4");
    let one = LeaseRequest::new("cuda");
    let first = lease(&pool, one.clone());
    let ticket = || match pool.request(&LeaseRequest::new("count >= 2")).unwrap() {
        Progress::Waiting(ticket) => ticket,
        other => unreachable!("{other:?}"),
    };

    let given_up = ticket();
    assert_eq!((given_up.waiting().needed, given_up.waiting().candidates), (2, vec![0, 1]));
    assert!(pool.try_lease(&one).unwrap().is_none());
    drop(given_up);
    let Some(Leased::Held(second)) = pool.try_lease(&one).unwrap() else { unreachable!() };

    let kept = ticket();
    first.release();
    second.release();
    assert!(
        matches!(kept.poll(), Ok(Progress::Done(Leased::Held(pair))) if pair.devices() == [0, 1])
    );
}

#[test]
fn a_sessions_pool_goes_by_its_latest_facts_and_configuration() {
    let healthy = r#"{"format": 1, "devices": [{"platform": "cuda"}, {"platform": "cuda"}]}"#;
    let scratch = Scratch::new().file("m.json", healthy);
    let source = MachineSource::Named(scratch.path("m.json").display().to_string());
    let session = Session::new(Config::default(), source).unwrap();
    let pool = session.pool().unwrap().folder(scratch.path("locks"));

    let scratch =
        scratch.file("m.json", healthy.replacen("}", r#", "facts": {"error": "lost"}}"#, 1));
    session.configure(Config::default().define("mine", "cuda")).unwrap();
    let held = lease(&pool, LeaseRequest::new("mine"));
    assert_eq!(held.devices(), [1]);
    assert_eq!(held.env()["HWPOLICY_LOCK_DIR"], scratch.path("locks"));
    assert!(session.reload().unwrap_err().to_string().contains("given in code"));
}
