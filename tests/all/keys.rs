//! Tuning keys name users' files, so what the catalogue learns must not change them.

use hwpolicy::{Device, Machine, Platform};
use serde_json::{Value, json};

use crate::support::{Scratch, column};

/// A line for each PCI id that the catalogue has: the id, a revision or `-`, and the key that the
/// first release gave a device with that id and the name `Board`. One line is corrected: `7551 c8`.
const RELEASED: &str = include_str!("keys.txt");

fn keys_of(devices: Value) -> Value {
    let scratch = Scratch::new().machine(json!({"devices": devices}));
    column(scratch.run("name --json --scheme key").exits(0).rows(), "name")
}

#[test]
fn a_pci_id_keeps_its_key() {
    let mut machine = Machine::default();
    let mut expected = Vec::new();
    for line in RELEASED.lines() {
        let &[id, revision, key] = line.split(' ').collect::<Vec<_>>().as_slice() else { panic!() };
        let mut device = Device::new(match &id[..4] {
            "10de" => Platform::Cuda,
            "1002" => Platform::Rocm,
            "8086" => Platform::Xpu,
            _ => Platform::Musa,
        });
        device.name = Some("Board".into());
        device.pci_id = Some(id.into());
        device.pci_revision = (revision != "-").then(|| revision.into());
        machine.devices.push(device);
        expected.push(key);
    }
    let found = keys_of(json!(machine.devices));
    for ((line, key), found) in RELEASED.lines().zip(expected).zip(found.as_array().unwrap()) {
        assert_eq!(found, key, "{line}");
    }
    assert_eq!(found.as_array().unwrap().len(), machine.devices.len());
}

#[test]
fn a_model_that_only_the_present_rules_find_keeps_the_key_of_its_architecture() {
    let devices = json!([
        {"platform": "rocm", "arch": "gfx90a", "pci_id": "1002:740c", "units": 104},
        {"platform": "rocm", "arch": "gfx1103", "pci_id": "1002:15bf", "pci_revision": "c1", "units": 12},
        {"platform": "rocm", "arch": "gfx1031", "name": "AMD Radeon RX 6750 GRE 12GB", "units": 40},
        {"platform": "cuda", "arch": "sm_86", "name": "NVIDIA CMP 90HX", "units": 50},
        {"platform": "rocm", "arch": "gfx950", "name": "AMD Instinct MI350 OAM", "units": 256},
    ]);
    let keys = [
        "amd-gfx90a-104u",
        "amd-gfx1103-12u",
        "amd-gfx1031-40u-12gb",
        "nvidia-sm-86-50u",
        "amd-gfx950-256u",
    ];
    assert_eq!(keys_of(devices), json!(keys));
}

/// docs/names.md lists these.
#[test]
fn keys_that_were_wrong_are_corrected() {
    for (name, pci_id, key) in [
        ("NVIDIA L20Y", Some("10de:26ba"), "nvidia-l20y"),
        ("GRID A100D-20C", None, "nvidia-a100-pcie-80gb-vgpu-20c"),
        ("GRID A100D-1-20C", None, "nvidia-a100-pcie-80gb-mig-1g.20gb-vgpu-20c"),
        ("NVIDIA A10G-4", None, "nvidia-a10g-vgpu-4"),
        ("GRID T4-1B4", None, "nvidia-t4-vgpu-1b4"),
        ("NVIDIA GeForce RTX 2050", Some("10de:25a7"), "nvidia-rtx-2050"),
        ("NVIDIA H100", Some("10de:233d"), "nvidia-h100-96gb"),
        ("H100-NVLINK", None, "nvidia-h100-sxm-80gb"),
    ] {
        assert_eq!(keys_of(json!([{"platform": "cuda", "name": name, "pci_id": pci_id}]))[0], key);
    }
}

#[test]
fn a_new_platforms_devices_are_keyed_by_model() {
    let devices = json!([
        {"platform": "tpu", "name": "TPU v5 lite"},
        {"platform": "hpu", "name": "HL-225"},
        {"platform": "mps", "name": "Apple M3 Max"},
    ]);
    assert_eq!(keys_of(devices), json!(["google-tpu-v5e", "intel-gaudi2", "apple-m3-max"]));
}
