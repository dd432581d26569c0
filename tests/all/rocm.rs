//! The AMD probe, on made-up KFD trees with real devices' figures.

use serde_json::{Value, json};

use crate::support::{Scratch, column};

const NODES: &str = "sys/class/kfd/kfd/topology/nodes";
const MI300X: &str = "simd_count 1216\nsimd_per_cu 4\ngfx_target_version 90402\nvendor_id 4098\n\
                      device_id 29857\ncapability 4194304\nnum_xcc 8\n";

fn with_gpu(scratch: Scratch, node: u32, location: u32, properties: &str) -> Scratch {
    let own =
        format!("location_id {location}\nunique_id {node}\ndrm_render_minor {}\n", 127 + node);
    scratch
        .file(&format!("{NODES}/0/properties"), "cpu_cores_count 64\nsimd_count 0\n")
        .file(&format!("{NODES}/{node}/properties"), own + properties)
        .file(
            &format!("{NODES}/{node}/mem_banks/0/properties"),
            "heap_type 1\nsize_in_bytes 206141652992\n",
        )
}

fn two_gpus() -> Scratch {
    with_gpu(with_gpu(Scratch::new(), 2, 0x6300, MI300X), 10, 0x0300, MI300X)
}

fn snapshot(scratch: &Scratch) -> Value {
    scratch.run("snapshot --platform rocm").exits(0).json()
}

#[test]
fn nodes_become_devices_in_the_runtimes_order() {
    let scratch = two_gpus()
        .file(&format!("{NODES}/2/io_links/0/properties"), "type 2\nnode_to 0\n")
        .file(&format!("{NODES}/2/io_links/1/properties"), "type 11\nnode_to 10\n")
        .file("sys/bus/pci/devices/0000:63:00.0/revision", "0x00\n")
        .file("usr/share/libdrm/amdgpu.ids", "# names\n1.0.0\n74A1,\t00,\tAMD Instinct MI300X\n")
        .file("sys/module/amdgpu/version", "6.10.5\n");
    let machine = scratch.run("snapshot --root .").exits(0).json();
    let first = json!({"platform": "rocm", "name": "AMD Instinct MI300X", "arch": "gfx942",
        "uuid": "GPU-0000000000000002", "pci_id": "1002:74a1", "pci_revision": "00",
        "pci_address": "0000:63:00.0", "memory_mib": 196_592, "units": 304, "revision": 1, "links": [1]});
    assert_eq!(machine["devices"][0], first);
    assert_eq!(machine["devices"][1]["pci_address"], "0000:03:00.0");
    scratch.run("eval --platform rocm 'MI300X and linked == 2 and driver >= 6.10'").exits(0);
}

#[test]
fn partitions_and_apus_are_told_apart() {
    let xcd = MI300X.replace("1216", "152").replace("num_xcc 8", "num_xcc 1");
    let scratch = (0..8).fold(Scratch::new(), |all, at| with_gpu(all, at + 1, 0x6300 + at, &xcd));
    let apu = "simd_count 24\nsimd_per_cu 2\ngfx_target_version 110003\n";
    let scratch = with_gpu(scratch, 9, 0xc100, apu);
    let devices = &snapshot(&scratch)["devices"];
    assert_eq!((&devices[7]["partition"], &devices[7]["units"]), (&json!("CPX"), &json!(38)));
    assert_eq!((&devices[8]["arch"], &devices[8]["integrated"]), (&json!("gfx1103"), &json!(true)));
}

#[test]
fn a_container_has_only_the_nodes_that_it_was_given() {
    let scratch = two_gpus().file("dev/null", "");
    scratch.run("eval --platform rocm rocm").exits(77);
    let machine = snapshot(&scratch.file("dev/kfd", "").file("dev/dri/renderD137", ""));
    assert_eq!(column(machine["devices"].clone(), "uuid"), json!(["GPU-000000000000000a"]));
    assert_eq!(machine["faults"], Value::Null);
}

#[test]
fn one_unreadable_node_leaves_the_rest_and_a_fault() {
    let scratch = two_gpus().file(&format!("{NODES}/3/properties"), "");
    scratch.run("eval --platform rocm 'count >= 2'").exits(0);
    scratch.run("eval --platform rocm 'count >= 3'").exits(99).says("node 3");
}

#[test]
fn an_override_changes_the_architecture_and_keeps_the_chips() {
    let scratch = two_gpus().env("HSA_OVERRIDE_GFX_VERSION_10", "9.0.10");
    let devices = snapshot(&scratch)["devices"].clone();
    assert_eq!(column(devices.clone(), "arch"), json!(["gfx942", "gfx90a"]));
    assert_eq!(column(devices, "hardware_arch"), json!([null, "gfx942"]));
    let broken = two_gpus().env("HSA_OVERRIDE_GFX_VERSION", "gfx90a");
    broken.run("eval --platform rocm rocm").exits(99).says("three numbers");
}
