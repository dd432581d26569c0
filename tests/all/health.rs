//! The `health` policy's rules and settings, what plugins add to them, and `doctor`.

use serde_json::{Value, json};

use crate::sandbox::with_rogue;
use crate::support::{Scratch, column};

/// Each rule, a fact that fails it, and the health that follows by default.
fn rules() -> [(&'static str, Value, &'static str); 8] {
    [
        ("error", json!("the GPU is lost"), "broken"),
        ("recovery_action", json!("reboot"), "broken"),
        ("remap_failed", json!(true), "broken"),
        ("fabric", json!("failed"), "broken"),
        ("compute_mode", json!("prohibited"), "broken"),
        ("remap_pending", json!(true), "warning"),
        ("ecc_uncorrected", json!(1), "warning"),
        ("alarm", json!("major"), "warning"),
    ]
}

fn one_gpu(facts: Value) -> Value {
    json!({"devices": [{"platform": "cuda", "name": "NVIDIA L4", "facts": facts}]})
}

#[track_caller]
fn assert_health(scratch: &Scratch, health: &str) {
    let exit = if health == "broken" { 99 } else { 0 };
    scratch.run("eval cuda").exits(exit);
    let diagnosis = scratch.run("doctor --json --platform cuda").exits(exit).json();
    assert_eq!(diagnosis["devices"][0]["health"], health, "{diagnosis}");
}

#[test]
fn each_rule_can_be_tightened_and_relaxed() {
    for (rule, fact, usual) in rules() {
        let scratch = || Scratch::new().machine(one_gpu(json!({rule: fact})));
        assert_health(&scratch(), usual);
        for (level, health) in [("broken", "broken"), ("Warn", "warning"), ("ignore", "unknown")] {
            assert_health(&scratch().config(&format!("health.{rule} = '{level}'")), health);
        }
        assert_health(&scratch().config("disable = ['health']"), "unknown");
    }
}

#[test]
fn a_mistyped_setting_names_its_line() {
    for (setting, hint) in [
        ("fabrik = 'warn'", "did you mean `fabric`?"),
        ("fabric = 'off'", r#"takes "broken", "warn" or "ignore""#),
        ("fabric = false", "takes text in quotes"),
    ] {
        let scratch = Scratch::new().config(&format!("[health]\n{setting}"));
        scratch.run("eval --machine cpu cpu").exits(2).says("hwpolicy.toml:2").says(hint);
    }
}

#[test]
fn a_state_is_read_in_any_letter_case_and_one_with_no_name_is_not_fine() {
    for (facts, health) in [
        (json!({"recovery_action": "None", "fabric": "COMPLETED"}), "working"),
        (json!({"compute_mode": "Exclusive_Process"}), "working"),
        (json!({"fabric": "In Progress"}), "broken"),
        (json!({"recovery_action": "nnoe"}), "broken"),
        (json!({"compute_mode": "prohibted"}), "broken"),
        (json!({"processes": 0, "acme.rack": 3}), "unknown"),
    ] {
        assert_health(&Scratch::new().machine(one_gpu(facts)), health);
    }
}

#[test]
fn a_remedys_command_holds_only_a_plain_id() {
    let mut machine = one_gpu(json!({"recovery_action": "reset"}));
    machine["devices"][0]["uuid"] = json!("GPU-1; rm -rf ~");
    Scratch::new().machine(machine).run("doctor").says("`nvidia-smi --id=UUID --gpu-reset`");
}

#[test]
fn a_drivers_error_gets_the_advice_for_its_cause() {
    for (error, advice) in [("the GPU is lost", "then reset"), ("code 7", "vendor's own tool")] {
        Scratch::new().machine(one_gpu(json!({"error": error}))).run("doctor").says(advice);
    }
}

#[test]
fn doctor_lists_a_hidden_broken_device_and_does_not_fail_for_it() {
    let gpu = |failed| json!({"platform": "cuda", "facts": {"remap_failed": failed}});
    let machine = json!({"devices": [gpu(true), gpu(false)], "env": {"CUDA_VISIBLE_DEVICES": "1"}});
    let scratch = Scratch::new().machine(machine);
    let devices = scratch.run("doctor --json --platform cuda").exits(0).json()["devices"].clone();
    assert_eq!(column(devices.clone(), "health"), json!(["broken", "working"]));
    assert_eq!(column(devices, "is_visible"), json!([false, true]));
    scratch.run("doctor").says("broken (hidden)").says("checked    remap_failed");
}

#[test]
fn doctor_fails_a_runner_that_is_not_as_expected() {
    let scratch = Scratch::new().env("HWPOLICY_MACHINE", "7xH100");
    scratch.run("doctor --expect 'count == 7'").exits(0);
    scratch.run("doctor --expect 'count == 8'").exits(99).says("cuda: working").says("found 7");
    scratch.run("doctor --expect 'cuont == 8'").exits(2).says("did you mean `count`?");
}

#[test]
fn doctor_names_each_holder_but_not_its_command() {
    let scratch = Scratch::new().env("HWPOLICY_LOCK_DIR", "locks").env("USER", "ci");
    scratch.run("doctor --machine L4,H100").exits(0);
    assert!(!scratch.path("locks").exists());

    let doctor =
        "env -u HWPOLICY_LEASE SECRET=1 hwpolicy doctor --json --platform cuda --machine L4,H100";
    let ran = scratch.run(&format!("run --machine L4,H100 H100 -- {doctor}")).exits(0);
    let holders = column(ran.json()["devices"].clone(), "holders");
    assert_eq!(holders[0], json!([]));
    assert!(holders[1][0].as_str().unwrap().contains("of user ci"), "{holders}");
    assert!(!ran.stdout.contains("SECRET"));
}

fn with_plugin(settings: &str, facts: Value) -> Scratch {
    with_rogue()
        .machine(one_gpu(facts))
        .config(&format!("[[policy]]\npath = 'rogue.wasm'\n{settings}"))
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn a_plugin_can_call_a_device_broken_and_none_can_clear_that() {
    let scratch = with_plugin("settings.broken = [0]", json!({}));
    assert_health(&scratch, "broken");
    for command in ["eval cuda", "doctor", "devices", "export ctest", "plan --equal 2"] {
        let ran = scratch.run(command).says(": :error::x");
        assert!(!format!("{}{}", ran.stdout, ran.stderr).contains('\u{1b}'), "{ran:?}");
    }
    scratch.run("eval --explain cuda").says("rogue");

    assert_health(&with_plugin("settings = { broken = [0], heal = [0] }", json!({})), "broken");
    assert_health(&with_plugin("settings.heal = [0]", json!({"remap_failed": true})), "broken");
    assert_health(&with_plugin("settings.heal = [0]", json!({"remap_failed": false})), "working");
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn doctor_fails_if_a_policy_could_not_tell() {
    // Subject 1 is the CPU.
    let scratch = with_plugin("settings.broken = [1]", json!({}));
    scratch.run("eval cuda").exits(99).says("which is no device");
    scratch.run("doctor").exits(99).says("health is unknown");
    scratch.run("leases --hold=test").exits(99);
}

#[test]
#[ignore = "needs the Wasm target, which scripts/test fetches"]
fn the_host_refuses_a_verdict_that_chooses_a_broken_device() {
    let replaced = |failed| with_plugin("replaces = 'require'", json!({"remap_failed": failed}));
    replaced(false).run("eval --label loosen cuda").exits(0);
    replaced(true).run("eval --label loosen cuda").exits(99).says("failed to remap");
}
