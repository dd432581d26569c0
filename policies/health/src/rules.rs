//! The signs of sickness. Each rule but `mask` reads the fact that it is named for.

use hwpolicy_sdk::{Alarm, ComputeMode, Device, Fabric, RecoveryAction};

/// What a sign makes of a device.
#[derive(Clone, Copy)]
pub enum Level {
    Broken,
    Warn,
}

pub struct Rule {
    /// Its key in `[health]`.
    pub name: &'static str,
    pub usual_level: Level,
    pub read: fn(Device<'_>) -> Reading,
}

/// What one rule finds on one device.
pub enum Reading {
    /// The fact is absent.
    Unknown,
    Fine,
    Sick {
        /// It completes "device 3 is broken: …".
        reason: String,
        /// With `None`, `doctor` gives the advice that it has for a fault in those words.
        remedy: Option<String>,
    },
}

/// The gravest come first, since a verdict gives only the first reason.
pub const RULES: &[Rule] = &[
    Rule { name: "error", usual_level: Level::Broken, read: error },
    Rule { name: "recovery_action", usual_level: Level::Broken, read: recovery_action },
    Rule { name: "remap_failed", usual_level: Level::Broken, read: remap_failed },
    Rule { name: "fabric", usual_level: Level::Broken, read: fabric },
    Rule { name: "compute_mode", usual_level: Level::Broken, read: compute_mode },
    Rule { name: "mask", usual_level: Level::Broken, read: mask },
    // The driver keeps work off such memory, so these two stop no test.
    Rule { name: "remap_pending", usual_level: Level::Warn, read: remap_pending },
    Rule { name: "ecc_uncorrected", usual_level: Level::Warn, read: ecc_uncorrected },
    Rule { name: "alarm", usual_level: Level::Warn, read: alarm },
];

fn error(device: Device<'_>) -> Reading {
    match device.error() {
        Some(error) => Reading::Sick { reason: error.into(), remedy: None },
        None => Reading::Unknown,
    }
}

fn recovery_action(device: Device<'_>) -> Reading {
    match device.recovery_action() {
        None => Reading::Unknown,
        Some(RecoveryAction::None) => Reading::Fine,
        Some(RecoveryAction::Reset) => sick("the driver asks for a reset", reset_advice(device)),
        Some(RecoveryAction::Reboot) => sick("the driver asks for a reboot", "reboot the machine"),
        Some(RecoveryAction::Drain) => sick(
            "the driver asks for its work to be drained",
            "let the jobs on it end, and reset it if the driver still asks for that",
        ),
        Some(_) => sick(
            format!("the driver asks for the action `{}`", recorded(device, "recovery_action")),
            "look up that action in the driver's manual",
        ),
    }
}

fn remap_failed(device: Device<'_>) -> Reading {
    match device.remap_failed() {
        None => Reading::Unknown,
        Some(false) => Reading::Fine,
        Some(true) => sick(
            "it failed to remap bad memory",
            "run the vendor's diagnostics; the board probably has to be replaced",
        ),
    }
}

fn fabric(device: Device<'_>) -> Reading {
    let state = match device.fabric() {
        None => return Reading::Unknown,
        Some(Fabric::Completed) => return Reading::Fine,
        Some(Fabric::InProgress) => "it is still joining the fabric".into(),
        Some(Fabric::NotStarted) => "it has not started to join the fabric".into(),
        Some(Fabric::Failed) => "its link to the fabric failed".into(),
        Some(_) => format!("the state of its fabric is `{}`", recorded(device, "fabric")),
    };
    let advice = match device.platform() {
        "cuda" => "start nvidia-fabricmanager, of the driver's own version, and read its log",
        _ => "look in `dmesg` for errors of its links, then reset it or reboot",
    };
    sick(state, advice)
}

fn compute_mode(device: Device<'_>) -> Reading {
    match device.compute_mode() {
        None => Reading::Unknown,
        Some(ComputeMode::Default | ComputeMode::Exclusive) => Reading::Fine,
        Some(_) => sick(
            format!("its compute mode is {}", recorded(device, "compute_mode")),
            format!(
                "unless that is on purpose, run {}",
                nvidia_smi(device, "--compute-mode=DEFAULT")
            ),
        ),
    }
}

/// The device may be healthy, but a test that is sent to it would not find it.
fn mask(device: Device<'_>) -> Reading {
    let advice = match device.platform() {
        "cuda" => "name GPUs by their UUIDs, until the lost one is mended",
        _ => "unset or correct the variable",
    };
    match device.mask_doubt() {
        Some(doubt) => sick(doubt, advice),
        None => Reading::Unknown,
    }
}

fn remap_pending(device: Device<'_>) -> Reading {
    match device.remap_pending() {
        None => Reading::Unknown,
        Some(false) => Reading::Fine,
        Some(true) => sick("a remap of bad memory is pending", reset_advice(device)),
    }
}

fn ecc_uncorrected(device: Device<'_>) -> Reading {
    let advice = "reset it when it is free, and run the vendor's diagnostics if errors come back";
    match device.ecc_uncorrected() {
        None => Reading::Unknown,
        Some(0) => Reading::Fine,
        Some(1) => sick("it has had 1 uncorrected ECC error", advice),
        Some(count) => sick(format!("it has had {count} uncorrected ECC errors"), advice),
    }
}

fn alarm(device: Device<'_>) -> Reading {
    match device.alarm() {
        None => Reading::Unknown,
        Some(Alarm::None) => Reading::Fine,
        Some(_) => sick(
            format!("it has an alarm of the level `{}`", recorded(device, "alarm")),
            "look up the error codes that `npu-smi info -t health` gives for it",
        ),
    }
}

fn sick(reason: impl Into<String>, remedy: impl Into<String>) -> Reading {
    Reading::Sick { reason: reason.into(), remedy: Some(remedy.into()) }
}

fn reset_advice(device: Device<'_>) -> String {
    match device.platform() {
        "cuda" => {
            format!("stop its processes and run {}, or reboot", nvidia_smi(device, "--gpu-reset"))
        }
        _ => "stop its processes and reset it, or reboot".into(),
    }
}

/// A command for the device's GPU. The tool numbers GPUs its own way, so an index would not do.
fn nvidia_smi(device: Device<'_>, option: &str) -> String {
    // People paste this into a shell, and a snapshot may hold any text.
    let is_plain = |id: &&str| {
        (1..=64).contains(&id.len())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-:.".contains(&byte))
    };
    let mut ids = ["parent", "uuid", "pci_address"].into_iter();
    let id = ids.find_map(|key| device.probed(key).as_text().filter(is_plain)).unwrap_or("UUID");
    format!("`nvidia-smi --id={id} {option}`")
}

/// The text of a fact, for a value that has no words of its own here.
fn recorded(device: Device<'_>, key: &str) -> String {
    format!("{:.40}", device.facts().get(key).as_text().unwrap_or_default())
}
