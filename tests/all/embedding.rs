//! Configurations that a Rust embedder builds in code.

use std::fs;

use hwpolicy::{
    Config, Engine, Error, Judge, MarkRequest, Outcome, Plugin, StandardPolicy, Test, Value,
};

use crate::released;
use crate::support::Scratch;

fn judge(config: Config, machine: &str) -> Judge {
    let engine = Engine::new(config.cache(None)).unwrap();
    engine.judge(engine.machine(machine).unwrap()).unwrap()
}

/// The text of the mistake for which an engine refuses a configuration.
#[track_caller]
fn refusal(config: Config) -> String {
    match Engine::new(config.cache(None)) {
        Err(Error::Mistake(mistake)) => mistake.to_string(),
        Err(other) => other.to_string(),
        Ok(_) => "it was accepted".into(),
    }
}

fn wasm(path: &str) -> Vec<u8> {
    fs::read(released::path(path)).unwrap()
}

/// It loops for ever on a test that is labelled `loop`.
fn acme() -> Plugin {
    Plugin::from_bytes("acme.gate", wasm("1-programs/plugin/acme.wasm"))
        .setting("site", Value::Text("north".into()))
}

#[test]
fn code_and_a_file_that_say_the_same_get_the_same_answers() {
    let file = r#"
        disable = ["partition"]
        [define]
        big = "x1 and memory >= 90GB"
        [devices.models.x1]
        arch = "sm_90"
        memory_mib = 100000
        [marks.pools]
        H100 = "large"
        [[policy]]
        path = "pools.wasm"
        replaces = "marks"
        limits = { fuel = 50000000, memory_mib = 32, result_mib = 1 }"#;
    let scratch = Scratch::new().plugin("pools").config(file);
    let from_file = Config::load(&scratch.path("hwpolicy.toml")).unwrap();

    let pools = Plugin::from_bytes("pools", wasm("1/pools.wasm")).replaces(StandardPolicy::Marks);
    let pools = pools.fuel(50_000_000).unwrap().memory_mib(32).unwrap().result_mib(1).unwrap();
    let in_code = Config::default()
        .disable(StandardPolicy::Partition)
        .define("big", "x1 and memory >= 90GB")
        .setting(StandardPolicy::Devices, "models.x1.arch", Value::Text("sm_90".into()))
        .setting(StandardPolicy::Devices, "models.x1.memory_mib", Value::Integer(100_000))
        .setting(StandardPolicy::Marks, "pools.H100", Value::Text("large".into()))
        .plugin(pools);

    let [from_file, in_code] = [from_file, in_code].map(|config| judge(config, "L4,x1"));
    assert_eq!(in_code.explain("big").unwrap(), from_file.explain("big").unwrap());
    assert_eq!(in_code.eval("big").unwrap().devices, [1]);

    let request = MarkRequest::new([("cuda", "H100")]);
    let marking = in_code.marks(&request).unwrap();
    assert_eq!(marking, from_file.marks(&request).unwrap());
    assert!(marking.marks.iter().any(|mark| mark.name.contains("large")), "{marking:?}");

    let plan = in_code.plan(&hwpolicy::PlanRequest::new("equal", [2]));
    assert!(plan.unwrap_err().to_string().contains("unknown kind of plan"));
}

#[test]
fn a_define_in_code_replaces_the_files() {
    let scratch = Scratch::new().config("[define]\nbig = 'H100'\nsmall = 'not big'");
    let config = Config::load(&scratch.path("hwpolicy.toml")).unwrap().define("big", "L4");
    assert_eq!(judge(config, "L4,H100").eval("small").unwrap().devices, [1]);
}

#[test]
fn a_limit_given_in_code_binds_the_plugin() {
    let config = Config::default().plugin(acme().fuel(5_000_000).unwrap());
    let verdict = judge(config, "L4").eval(Test::new("cuda").label("loop")).unwrap();
    assert_eq!(verdict.outcome, Outcome::Undecided);
    // The device and the CPU each add a five-hundredth.
    assert!(verdict.reason.starts_with("policy `acme.gate` failed: it used all its 5020000 fuel"));

    let starved = refusal(Config::default().plugin(acme().memory_mib(1).unwrap()));
    assert!(starved.contains("more than its 1 MiB of memory"), "{starved}");
}

#[test]
fn a_limit_outside_its_range_is_refused() {
    for (limited, message) in [
        (acme().fuel(0), "`fuel` takes a whole number from 1 to 1000000000"),
        (acme().memory_mib(257), "`memory_mib` takes a whole number from 1 to 256"),
        (acme().result_mib(17), "`result_mib` takes a whole number from 1 to 16"),
    ] {
        assert_eq!(limited.unwrap_err().message(), message);
    }
}

#[test]
fn a_mistake_in_code_names_the_setting_or_the_plugin() {
    let base = Config::default;
    let typo = judge(base().define("big", "H10O"), "L4").eval("cuda").unwrap_err();
    assert_eq!(typo.place(), Some("the setting `define.big`"));

    let strict =
        |config: Config| config.setting(StandardPolicy::Marks, "strict", Value::Flag(true));
    let replacing = || acme().replaces(StandardPolicy::Marks);
    for (config, start) in [
        (
            base().setting(StandardPolicy::Marks, "strikt", Value::Flag(true)),
            "the setting `strikt`: ",
        ),
        (
            strict(base()).disable(StandardPolicy::Marks),
            "the setting `strict`: this is a setting of `marks`, which is switched off",
        ),
        (base().plugin(replacing()).plugin(replacing()), "two plugins replace the policy `marks`"),
        (base().plugin(acme().sha256("00")), "acme.gate: this policy is refused: its sha256 is"),
        (base().plugin(Plugin::from_bytes("text", *b"hello")), "text: this policy is refused"),
        (
            base().plugin(Plugin::from_bytes("big", vec![0; (64 << 20) + 1])),
            "big: the plugin is larger than the limit of 64 MiB",
        ),
    ] {
        let message = refusal(config);
        assert!(message.starts_with(start), "{message}");
    }
}
