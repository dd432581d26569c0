//! A test's answer does not depend on the other tests in its batch.

use hwpolicy::{Config, Engine, Judge, Outcome, Plugin, Test};
use serde_json::json;

use crate::sandbox::rogue;
use crate::support::{Scratch, column};
use crate::tools;

fn judge_with(plugin: Plugin) -> Judge {
    let engine = Engine::new(Config::default().cache(None).plugin(plugin)).unwrap();
    engine.judge(engine.machine("2xH100").unwrap()).unwrap()
}

fn outcomes(judge: &Judge, labels: &[&str]) -> Vec<Outcome> {
    let tests = labels.iter().map(|&label| Test::new("cuda").label(label));
    judge.eval_all(tests).into_iter().map(|answer| answer.unwrap().outcome).collect()
}

#[test]
fn a_released_plugin_that_fetches_for_each_device_answers_a_long_batch() {
    let scratch = Scratch::new()
        .plugin("quarantine")
        .config("[[policy]]\npath = 'quarantine.wasm'\nsettings.reserved.B200 = 'x'")
        .file("all", "cuda\n".repeat(300));
    let rows = scratch.run("eval --json --machine 64xL4 --batch all").exits(0).rows();
    assert_eq!(column(rows, "verdict"), json!(vec!["run"; 300]));
    scratch.run("eval --machine 1024xL4 cuda").exits(0);
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn todays_sdk_fetches_a_word_once_for_all_devices() {
    let plugin = tools::built_plugin("quarantine").join("quarantine.wasm");
    let words = ["B200", "H200", "H100", "A100", "T4", "V100"];
    let reserved = words.map(|word| format!("settings.reserved.{word} = 'x'\n")).concat();
    let scratch = Scratch::new().config(&format!("[[policy]]\npath = {plugin:?}\n{reserved}"));
    scratch.run("eval --machine 1023xL4,T4 'count == 1023 and total == 1023'").exits(0);
}

#[test]
fn a_mistake_stays_one_however_often_it_comes() {
    let typos = (0..600).map(|line| format!("flash_attention_{} and cuda\n", line % 300));
    let scratch = Scratch::new().file("all", typos.collect::<String>() + "cuda");
    let mut rows = scratch.run("eval --json --machine 8xH100 --batch all").exits(2).rows();
    assert_eq!(rows.pop().unwrap()["verdict"], "run");
    assert_eq!(column(rows, "verdict"), json!(vec!["invalid"; 600]));
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn a_test_that_breaks_a_plugin_spares_its_neighbours() {
    let judge = judge_with(Plugin::new(rogue()).fuel(20_000_000).unwrap().memory_mib(8).unwrap());
    for vice in ["loop", "grow", "flood", "fetch", "huge", "panic", "ghost", "withhold-ghost"] {
        let mut labels = vec!["fine"; 300];
        let mut expected = vec![Outcome::Run; 300];
        for position in [0, 100, 255, 256] {
            labels[position] = vice;
            expected[position] = Outcome::Undecided;
        }
        assert_eq!(outcomes(&judge, &labels), expected, "{vice}");
    }
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn only_a_plugin_that_keeps_looping_ends_a_batch() {
    let judge = judge_with(Plugin::new(rogue()).fuel(20_000_000).unwrap().memory_mib(8).unwrap());
    for (before, outcome) in [
        (["panic"].repeat(40), Outcome::Run),
        (["loop", "fine"].repeat(4), Outcome::Run),
        (["loop", "fine"].repeat(5), Outcome::Undecided),
        (["grow", "fine"].repeat(20), Outcome::Run),
        (["grow"].repeat(15), Outcome::Run),
        (["grow"].repeat(16), Outcome::Undecided),
    ] {
        let labels = [before, vec!["fine"]].concat();
        assert_eq!(outcomes(&judge, &labels).last(), Some(&outcome), "{labels:?}");
    }
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn what_earlier_tests_left_in_a_plugin_fails_no_later_one() {
    let judge = judge_with(Plugin::new(rogue()).memory_mib(16).unwrap());
    assert_eq!(outcomes(&judge, &["leak"; 20]), [Outcome::Run; 20]);
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn a_costly_test_has_the_same_fuel_alone_and_among_cheap_ones() {
    let mut seen = Vec::new();
    let mut fuel = 20_000;
    while fuel < 2_000_000 {
        let judge = judge_with(Plugin::new(rogue()).fuel(fuel).unwrap());
        let alone = outcomes(&judge, &["toil"])[0];
        let mut labels = vec!["fine"; 256];
        labels[7] = "toil";
        assert_eq!(outcomes(&judge, &labels)[7], alone, "with {fuel} fuel");
        assert_eq!(outcomes(&judge, &["toil"; 4]), [alone; 4], "with {fuel} fuel");
        seen.push(alone);
        fuel *= 3;
    }
    assert_eq!((seen[0], seen[seen.len() - 1]), (Outcome::Undecided, Outcome::Run));
}
