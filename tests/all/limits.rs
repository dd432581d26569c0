//! Input at each limit of docs/cli.md gets its answer. `bad_input.rs` goes past them.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::Scratch;

const SETTINGS: usize = 4096;
const CONDITIONS: usize = 4096;
const DEVICES: usize = 1024;

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).join("\n")
}

fn all_of(count: usize, condition: impl Fn(usize) -> String) -> String {
    (0..count).map(condition).join(" and ")
}

fn largest_machine(device: impl Fn(usize) -> Value) -> Scratch {
    Scratch::new().machine(json!({"devices": (0..DEVICES).map(device).collect_vec()}))
}

/// Alike devices, no two of which have the same memory.
fn varied(index: usize) -> Value {
    json!({"platform": "cuda", "name": "NVIDIA H100 80GB HBM3", "memory_mib": 80_000 + index})
}

/// Devices that the catalogue lacks, no two of which are alike.
fn unknown(index: usize) -> Value {
    json!({"platform": "cuda", "name": format!("Board {index}"), "memory_mib": 80_000})
}

/// Memory conditions that every device meets, and then 256 branches that none does.
fn most_branches(conditions: usize) -> String {
    let branching = all_of(8, |_| "(count >= 2000 or linked >= 2000)".into());
    format!("{} and {branching}", all_of(conditions - 16, |at| format!("memory >= 1.{at}GB")))
}

fn verdict(scratch: Scratch, needs: &str) -> Value {
    scratch.file("needs", needs).run("eval --json --explain --batch needs").json()
}

#[test]
fn each_table_of_a_configuration_may_be_full() {
    let full = |table: &str, entry: fn(usize) -> String| {
        Scratch::new().config(&format!("[{table}]\n{}", lines(SETTINGS, entry)))
    };
    full("devices.models", |at| format!("site{at}.arch = 'sm_90'"))
        .run("eval --machine site4095 'site4095 and not site7'")
        .exits(0);
    full("devices.aliases", |at| format!("site{at} = 'h100'"))
        .run("eval --machine site4095 'H100 and site7'")
        .exits(0);
    full("devices.archs", |at| format!("sm_{}.has = ['acme.f{at}']", 2000 + at))
        .run("eval --machine sm_6095 acme.f4095")
        .exits(0);
    full("define", |at| format!("d{at} = 'cuda and units != {at}'"))
        .run("eval --machine H100 'd4095 and not d132'")
        .exits(0);
    full("set", |at| format!("sw.d{at} = {at}"))
        .run("eval --machine L4 'sw.d4095 == 4095'")
        .exits(0);
    full("set_on.0", |at| format!("acme.d{at} = {at}")).run("eval --machine L4 cuda").exits(0);
    let marks = full("marks.platforms", |at| format!("p{at}.resources = ['R{at}']"));
    let known = marks.run("marks --json --machine cpu").exits(0).json();
    assert!(known["known"].as_array().unwrap().contains(&json!("R4095")));
}

#[test]
fn a_project_may_have_more_architectures_than_a_machine_has_devices() {
    let archs = lines(DEVICES, |at| format!("devices.archs.sm_{}.has = ['acme.x']", 2000 + at));
    let listed = Scratch::new().config(&archs).run("archs acme.x").exits(0);
    assert_eq!(listed.stdout.lines().count(), DEVICES);
}

#[test]
fn the_largest_machine_may_be_fully_linked() {
    let scratch = largest_machine(|index| {
        let links = (0..DEVICES).filter(|&other| other != index).collect_vec();
        json!({"platform": "cuda", "name": "NVIDIA H100 80GB HBM3", "links": links})
    });
    scratch.run("eval 'linked == 1024'").exits(0);
    // A lease of many more would need a higher limit on open files.
    let run =
        "HWPOLICY_LOCK_DIR=locks hwpolicy run 'linked >= 200' -- printenv CUDA_VISIBLE_DEVICES";
    assert_eq!(scratch.shell(run).exits(0).stdout.trim(), (0..200).join(","));
}

#[test]
fn the_largest_machine_may_be_wholly_unknown_or_broken() {
    let models = lines(SETTINGS, |at| format!("devices.models.site{at}.arch = 'sm_90'"));
    largest_machine(unknown).config(&models).run("eval 'total == 1024 and count == 1'").exits(0);
    let archs =
        largest_machine(|at| json!({"platform": "rocm", "arch": format!("gfx{}", 2000 + at)}));
    archs.run("eval 'total == 1024 and count == 1'").exits(0);
    let faults = vec![json!({"platform": "cuda", "message": "lost"}); DEVICES];
    let broken = Scratch::new().machine(json!({"devices": [], "faults": faults}));
    broken.run("eval rocm").exits(77);
    let listed = format!("count in [{}]", vec!["0"; 60_000].join(","));
    let one_fault = Scratch::new().machine(json!({"devices": [], "faults": faults[..1]}));
    assert_eq!(verdict(one_fault, &format!("cuda and {listed}"))["verdict"], "skip");
}

#[test]
fn the_longest_requirement_is_judged_on_the_largest_machine() {
    let unmet = all_of(CONDITIONS, |at| format!("memory >= {}GB", 100 + at));
    assert_eq!(verdict(largest_machine(varied), &unmet)["verdict"], "skip");
    assert_eq!(verdict(largest_machine(unknown), &unmet)["verdict"], "skip");

    let facts = lines(SETTINGS, |at| format!("set.sw.d{at} = 1"));
    let software = all_of(CONDITIONS, |at| format!("sw.d{at} == 1"));
    assert_eq!(verdict(largest_machine(varied).config(&facts), &software)["verdict"], "run");

    let alike = Scratch::new().env("HWPOLICY_MACHINE", "1024xH100");
    assert_eq!(verdict(alike, &most_branches(CONDITIONS))["verdict"], "skip");
}

/// The `require` policy has a memory of fixed size, and holds every device's value for each word.
#[test]
fn the_longest_requirement_may_use_another_word_each_time() {
    let aliases = lines(SETTINGS, |at| format!("devices.aliases.w{at} = 'h100'"));
    let machine = largest_machine(varied).config(&aliases);
    assert_eq!(verdict(machine, &all_of(CONDITIONS, |at| format!("w{at}")))["verdict"], "run");
}

#[test]
fn limits_that_multiply_have_a_limit_of_their_own() {
    let differing =
        |count| Scratch::new().machine(json!({"devices": (0..count).map(varied).collect_vec()}));
    assert_eq!(verdict(differing(9), &most_branches(CONDITIONS))["verdict"], "skip");
    let refused = verdict(differing(10), &most_branches(CONDITIONS));
    assert_eq!(refused["verdict"], "invalid");
    assert!(refused["reason"].as_str().unwrap().contains("the limit is 10000000"), "{refused}");

    let long = format!("[define]\nlong = 'cuda{}'\n", " ".repeat(500_000));
    let using = |count| {
        Scratch::new().config(&(long.clone() + &lines(count, |at| format!("d{at} = 'long'"))))
    };
    using(32).run("eval --machine L4 d0").exits(0);
    using(33).run("eval --machine L4 d0").exits(2).says("the limit of 16 MiB");

    let with_features = |count| {
        let features = (0..count).map(|at| format!("'a.f{at}'")).join(",");
        Scratch::new().config(&format!("devices.archs.sm_90.has = [{features}]"))
    };
    with_features(32_768).run("eval --machine H100 a.f32767").exits(0);
    with_features(32_769)
        .run("eval --machine H100 cuda")
        .exits(2)
        .says("hwpolicy.toml:1")
        .says("32768 words");
}

#[test]
fn the_largest_fleet_fits_in_a_gibibyte_of_address_space() {
    let runner = |at| format!("[[runner]]\nname = 'r{at}'\nmachine = '8xH100'\nset.sw.a = {at}");
    let scratch = Scratch::new()
        .plugin("quarantine")
        .config("[[policy]]\npath = 'quarantine.wasm'")
        .file(
            "fleet.toml",
            format!("tests = 'all.jsonl'\ntemplate.command = 'pytest'\n{}", lines(1024, runner)),
        )
        .file(
            "all.jsonl",
            lines(40, |at| {
                json!({"id": at.to_string(), "needs": format!("sw.a == {at}")}).to_string()
            }),
        );
    let limited = "ulimit -v 1048576; hwpolicy fleet";
    scratch.shell(&format!("{limited} check fleet.toml --html page.html")).exits(0);
    let plan = scratch.shell(&format!("{limited} plan fleet.toml --format slurm --out jobs"));
    assert_eq!(plan.exits(0).stdout.matches("sbatch").count(), 40);
}
