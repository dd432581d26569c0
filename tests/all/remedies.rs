//! The advice that `doctor` gives for each message that a snapshot can hold.

use serde_json::{Value, json};

use crate::support::Scratch;

/// A platform, a fault as release 1 words it, and a part of the remedy. Stored snapshots hold these
/// words, so no row may change its message.
const FAULTS: &[(&str, &str, &str)] = &[
    ("cuda", "driver and library versions differ (nvmlInit_v2 gave 18)", "reboot, or reload"),
    ("cuda", "the kernel module is not loaded, or the library is a build stub", "modprobe nvidia"),
    ("cuda", "libcuda is a build stub (cuInit gave 34)", "take the `stubs` folder"),
    ("cuda", "unknown driver error (nvmlInit_v2 gave 999)", "daemon-reload"),
    ("cuda", "no permission to use the driver (nvmlInit_v2 gave 4)", "/dev/nvidia*"),
    ("cuda", "the driver did not answer within 20 s", "persistence mode"),
    ("cuda", "GPU 3: the GPU is lost (nvmlDeviceGetName gave 15)", "then reset the device"),
    ("cuda", "GPU 3: the GPU needs a reset (nvmlDeviceGetName gave 16)", "reset the device"),
    ("cuda", "the library has no nvmlDeviceGetCount_v2", "reinstall"),
    ("cuda", "the library reports 2000000000 devices, which cannot be true", "reinstall"),
    ("cuda", "the driver's library crashed the probe (signal: 11 (SIGSEGV))", "reinstall"),
    ("cuda", "libnvidia-ml.so.1 could not be loaded: file too short", "reinstall"),
    ("rocm", "/dev/kfd: permission denied", "`render`"),
    (
        "rocm",
        "HSA_OVERRIDE_GFX_VERSION is `9`, and the runtime needs three numbers such as 10.3.0",
        "unset",
    ),
    ("xpu", "the loader found no driver or no GPU (zeInit gave 0x78000001)", "compute runtime"),
    ("xpu", "the driver did not answer within 20 s", "hung driver"),
    ("npu", "card 0, chip 0: the device is lost (dcmi_init gave -8008)", "then reset the device"),
    ("npu", "the device is in use (dcmi_init gave -8020)", "another container"),
    ("npu", "libdcmi.so could not be loaded: libascend_hal.so: no such file", "lib64"),
    ("musa", "the kernel module is not loaded (mtmlLibraryInit gave 1)", "modprobe mtgpu"),
    ("musa", "the driver is too old for the library (mtmlLibraryInit gave 9)", "one release"),
    ("musa", "the driver is too new for the library (mtmlLibraryInit gave 10)", "one release"),
    ("musa", "something that no release says", "try the vendor's own tool"),
];

/// Like [`FAULTS`], for notes.
const NOTES: &[(&str, &str, &str)] = &[
    ("cuda", "GPU 0 is in MIG mode and has no instances", "hwpolicy plan --mig"),
    ("cuda", "the GPUs differ, and are in the PCI bus's order", "CUDA_DEVICE_ORDER=PCI_BUS_ID"),
    (
        "cuda",
        "the PCI bus has 8 of its accelerators, but no driver is offered to this process",
        "--gpus",
    ),
    (
        "rocm",
        "the driver has 8 GPUs, but /dev/kfd is not offered to this process",
        "--device /dev/kfd",
    ),
];

/// The platform's first remedy, on the machine in a snapshot.
fn remedy(platform: &str, snapshot: &Value) -> String {
    let scratch = Scratch::new().file("m.json", snapshot.to_string());
    let diagnosis = scratch.run(&format!("doctor --json --machine m.json --platform {platform}"));
    diagnosis.json()["remedies"][0].as_str().unwrap_or("none").to_owned()
}

#[test]
fn a_stored_fault_or_note_gets_the_advice_for_its_cause() {
    for (platform, message, advice) in FAULTS {
        let fault = json!({"platform": platform, "message": message});
        let given = remedy(platform, &json!({"format": 1, "devices": [], "faults": [fault]}));
        assert!(given.contains(advice), "{message}: {given}");
    }
    for (platform, message, advice) in NOTES {
        let note = format!("{platform}: {message}");
        let given = remedy(platform, &json!({"format": 1, "devices": [], "notes": [note]}));
        assert!(given.contains(advice), "{message}: {given}");
    }
}

#[test]
fn a_fault_in_a_tools_own_words_gets_the_advice_for_its_cause() {
    for (platform, format, output, advice) in [
        (
            "cuda",
            "nvidia-smi-xml",
            "Failed to initialize NVML: Driver/library version mismatch",
            "reboot, or reload",
        ),
        (
            "cuda",
            "nvidia-smi-csv",
            "name, memory.total\nNVIDIA L4, [GPU is lost]",
            "then reset the device",
        ),
        ("rocm", "rocminfo", "Unable to open /dev/kfd read-write: Permission denied", "`render`"),
    ] {
        let scratch = Scratch::new().file("output.txt", output);
        let snapshot = scratch.run(&format!("snapshot --from {format} output.txt")).exits(0).json();
        let given = remedy(platform, &snapshot);
        assert!(given.contains(advice), "{output}: {given}");
    }
}
