//! Intel's cards of two tiles, as Level Zero lists them.

use serde_json::{Value, json};

use crate::support::{Scratch, engine, judge};

fn two_cards(env: &Value) -> Value {
    let tile =
        |at: u32| json!({"platform": "xpu", "pci_address": format!("0000:1{}:00.0", at / 2)});
    json!({"devices": (0..4).map(tile).collect::<Value>(), "env": env})
}

fn composite() -> Value {
    two_cards(&json!({"ZE_FLAT_DEVICE_HIERARCHY": "COMPOSITE"}))
}

#[test]
fn under_composite_a_card_counts_once() {
    let scratch = Scratch::new().env("HWPOLICY_LOCK_DIR", "locks").machine(composite());
    scratch.run("eval 'count == 2 and total == 2'").exits(0);
    scratch.run("eval 'count >= 4'").exits(77).says("2 more that COMPOSITE makes part of");
    scratch.run("run 'count >= 4' -- true").exits(77);
    let leased = scratch.run("run 'count >= 2' -- printenv ZE_AFFINITY_MASK");
    assert_eq!(leased.exits(0).stdout, "0.0,1.0\n");
}

#[test]
fn under_composite_a_broken_tile_breaks_its_card() {
    let mut machine = composite();
    machine["devices"][1]["facts"] = json!({"recovery_action": "reset"});
    let scratch = Scratch::new().machine(machine);
    assert_eq!(scratch.run("eval --json xpu").exits(0).json()["devices"], json!([2]));
    scratch.run("eval 'count >= 2'").exits(99).says("device 1 is broken");
}

#[test]
fn the_hierarchy_is_read_in_capitals_only() {
    let engine = engine();
    for (hierarchy, visible) in [("COMPOSITE", &[2, 3][..]), ("composite", &[1]), ("FLAT", &[1])] {
        let env = json!({"ZE_FLAT_DEVICE_HIERARCHY": hierarchy, "ZE_AFFINITY_MASK": "1"});
        assert_eq!(judge(&engine, two_cards(&env)).visible(), visible, "{hierarchy}");
    }
    let lower_case = two_cards(&json!({"ZE_FLAT_DEVICE_HIERARCHY": "composite"}));
    Scratch::new().machine(lower_case).run("eval 'count == 4'").exits(0);
}

#[test]
fn an_entry_that_is_no_number_is_no_ground_for_a_skip() {
    for (mask, code) in
        [("all", 99), ("0,x", 99), ("0, ", 99), ("-1", 77), ("0,,1", 0), ("default", 0), (" 1x", 0)]
    {
        let scratch = Scratch::new().machine(two_cards(&json!({"ZE_AFFINITY_MASK": mask})));
        scratch.run("eval xpu").exits(code);
    }
}
