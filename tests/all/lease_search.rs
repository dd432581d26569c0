//! Which devices a lease gets, when others are taken.

use fastrand::Rng;
use hwpolicy::lease::{Lease, LeaseRequest, Leased, Pool};
use hwpolicy::{Judge, Outcome, Test};
use itertools::Itertools;
use serde_json::{Value, json};
use std::sync::Arc;

use crate::support::{Scratch, engine, judge, random_requirement};

/// The devices that a lease gets at once while only `free` are, or `None` if it would wait.
fn leased(judge: &Arc<Judge>, free: &[u32], needs: &str) -> Option<Vec<u32>> {
    let scratch = Scratch::new();
    let pool = Pool::new(judge.clone()).folder(scratch.path("locks"));
    let take = |test: Test| match pool.try_lease(&LeaseRequest::new(test)).unwrap()? {
        Leased::Held(lease) => Some(lease),
        Leased::Denied(verdict) => unreachable!("{needs}: {verdict:?}"),
    };
    let busy = judge.visible().iter().filter(|device| !free.contains(device));
    let _others: Vec<Lease> =
        busy.map(|&device| take(Test::default().among([device])).unwrap()).collect();
    Some(take(Test::new(needs))?.devices().to_vec())
}

/// H100s, of which those in one hive are linked.
fn hives(count: u32, hive_of: impl Fn(u32) -> u32) -> Arc<Judge> {
    let device = |at: u32| {
        let links = (0..count).filter(|&other| other != at && hive_of(other) == hive_of(at));
        json!({"platform": "cuda", "name": "H100", "links": links.collect_vec()})
    };
    judge(&engine(), json!({"devices": (0..count).map(device).collect::<Value>()})).into()
}

#[test]
fn a_free_set_is_found_on_a_large_machine() {
    let evens = |count: u32| (0..count).step_by(2).collect_vec();
    let rack = hives(72, |_| 0);
    assert_eq!(leased(&rack, &evens(72), "count >= 2"), Some(vec![0, 2]));
    assert_eq!(leased(&rack, &evens(72), "linked >= 33"), Some(evens(66)));
    assert_eq!(leased(&rack, &evens(72), "count >= 37"), None);

    let interleaved = hives(16, |at| at % 2);
    let but = |busy: &[u32]| (0..16).filter(|at| !busy.contains(at)).collect_vec();
    assert_eq!(leased(&interleaved, &but(&[5, 10]), "count >= 8").unwrap().len(), 8);
    assert_eq!(leased(&interleaved, &but(&[]), "linked >= 8"), Some(evens(16)));
    assert_eq!(leased(&interleaved, &but(&[4]), "linked >= 8"), Some(but(&evens(16))));
    assert_eq!(leased(&interleaved, &but(&[4, 5]), "linked >= 8"), None);
    assert_eq!(
        leased(&hives(72, |at| at % 9), &evens(72), "linked >= 4"),
        Some(vec![0, 18, 36, 54])
    );
}

#[test]
fn the_search_agrees_with_trying_every_set() {
    const CONDITIONS: &[&str] = &[
        "H100",
        "L4",
        "count >= 2",
        "count >= 3",
        "linked >= 2",
        "linked >= 3",
        "total >= 4",
        "count != 2",
    ];
    let engine = engine();
    let mut sizes = Vec::new();
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let device = |at: u32| {
            let links = (0..at).filter(|_| rng.bool()).collect_vec();
            json!({"platform": "cuda", "name": rng.choice(["H100", "H100", "L4"]), "links": links})
        };
        let judge =
            Arc::new(judge(&engine, json!({"devices": (0..7).map(device).collect::<Value>()})));
        let needs = random_requirement(rng, 2, |rng| rng.choice(CONDITIONS).unwrap());
        if judge.eval(needs.as_str()).unwrap().outcome != Outcome::Run {
            continue;
        }
        let free = (0..7).filter(|_| rng.u8(..4) > 0).collect_vec();
        let sets = free.iter().copied().powerset().skip(1).collect_vec();
        let fits = judge.fits(&Test::new(&needs), &sets).unwrap();
        let fitting =
            sets.into_iter().zip(fits).filter(|(_, fits)| *fits).map(|(set, _)| set).collect_vec();

        let found = leased(&judge, &free, &needs);
        let case = format!("seed {seed}: {needs} among {free:?} got {found:?}");
        assert_eq!(found.as_ref().map(Vec::len), fitting.first().map(Vec::len), "{case}");
        assert!(found.as_ref().is_none_or(|found| fitting.contains(found)), "{case}");
        sizes.push(found.map_or(0, |found| found.len()));
    }
    assert!((0..=4).all(|size| sizes.contains(&size)), "{sizes:?}");
}

#[test]
fn among_equals_an_idle_device_is_preferred() {
    let device = |processes: Value| json!({"platform": "cuda", "facts": {"processes": processes}});
    let devices = [json!(2), Value::Null, json!(0), json!(0)].map(device);
    let judge = Arc::new(judge(&engine(), json!({"devices": devices})));
    assert_eq!(leased(&judge, &[0, 1, 2, 3], "cuda"), Some(vec![2]));
    assert_eq!(leased(&judge, &[0, 1, 2, 3], "count >= 3"), Some(vec![1, 2, 3]));
    assert_eq!(leased(&judge, &[0], "cuda"), Some(vec![0]));
}

#[test]
fn a_waiter_keeps_others_only_from_devices_that_it_could_use() {
    let scratch = Scratch::new();
    let pool = Pool::new(hives(5, |at| at.max(2))).folder(scratch.path("locks"));
    let _pair = pool.try_lease(&LeaseRequest::new("linked >= 2")).unwrap();
    let progress = pool.request(&LeaseRequest::new("linked >= 2")).unwrap();
    let hwpolicy::lease::Progress::Waiting(ticket) = progress else { unreachable!("{progress:?}") };
    assert_eq!(ticket.waiting().candidates, [0, 1, 2]);
}
