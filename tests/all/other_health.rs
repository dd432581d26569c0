//! The health that the probes of Intel, Ascend and Moore Threads read.

use serde_json::{Value, json};

use crate::drivers::{DCMI, Fake, LEVEL_ZERO, MTML};
use crate::support::{Scratch, column};

/// Just these devices have this health, and `doctor` gives this advice. The others work.
#[track_caller]
fn assert_sick(fake: Fake, behaviour: &str, sick: &[usize], health: &str, advice: &str) {
    let scratch = Scratch::new().driver(fake, behaviour);
    let code = if health == "broken" { 99 } else { 0 };
    let doctor = scratch.run(&format!("doctor --json --platform {}", fake.platform));
    let found = column(doctor.exits(code).says(advice).json()["devices"].clone(), "health");
    let expected = (0..8).map(|index| if sick.contains(&index) { health } else { "working" });
    assert_eq!(found, expected.collect::<Value>(), "{behaviour}");
    scratch.run(&format!("eval --platform {} 'count >= 8'", fake.platform)).exits(code);
}

fn facts(fake: Fake, behaviour: &str) -> Value {
    let scratch = Scratch::new().driver(fake, behaviour);
    scratch.run(&format!("eval --platform {} 'count == 8'", fake.platform)).exits(0);
    scratch.probed(fake.platform)["devices"][0]["facts"].clone()
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_wedged_intel_card_breaks_both_its_tiles() {
    assert_sick(LEVEL_ZERO, "wedged", &[6, 7], "broken", "reset it");
    assert_eq!(facts(LEVEL_ZERO, "refusing"), Value::Null);
    assert_eq!(facts(LEVEL_ZERO, "older"), Value::Null);
}

#[test]
fn an_ascend_chips_alarms_and_memory_errors_are_read() {
    for chip in ["910B", "310P", "950"] {
        assert_sick(DCMI, &format!("{chip} alarm"), &[0], "broken", "critical alarm");
        assert_sick(DCMI, &format!("{chip} major"), &[1], "warning", "npu-smi");
        assert_sick(DCMI, &format!("{chip} ecc-errors"), &[1], "warning", "diagnostics");
        assert_eq!(facts(DCMI, &format!("{chip} busy"))["processes"], 32);
    }
    assert_eq!(facts(DCMI, "ecc-off"), json!({"alarm": "none", "processes": 0}));
    assert_eq!(facts(DCMI, "refusing"), json!({"alarm": "none"}));
}

#[test]
fn a_busy_ascend_chip_is_not_idle() {
    let ran = Scratch::new().driver(DCMI, "busy").run("eval --json --platform npu idle");
    assert_eq!(ran.exits(0).json()["devices"], json!([1, 2, 3, 4, 5, 6, 7]));
}

#[test]
fn a_moore_threads_gpus_memory_errors_are_read() {
    assert_sick(MTML, "ecc-errors", &[1], "warning", "diagnostics");
    assert_sick(MTML, "pending", &[1], "warning", "reset it");
    assert_eq!(facts(MTML, "refusing"), json!({"pcie_width": 8, "pcie_max_width": 16}));
}
