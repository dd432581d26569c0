//! The AMD probe, on made-up KFD trees with real devices' figures.

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, column};

const NODES: &str = "sys/class/kfd/kfd/topology/nodes";
/// The PCI folder of the first of `two_gpus`.
const CARD: &str = "sys/bus/pci/devices/0000:63:00.0";
const PROCESSES: &str = "sys/class/kfd/kfd/proc";
const MI300X: &str = "simd_count 1216\nsimd_per_cu 4\ngfx_target_version 90402\nvendor_id 4098\n\
                      device_id 29857\ncapability 4194304\nnum_xcc 8\n";

fn with_gpu(scratch: Scratch, node: u32, location: u32, properties: &str) -> Scratch {
    let own =
        format!("location_id {location}\nunique_id {node}\ndrm_render_minor {}\n", 127 + node);
    scratch
        .file(&format!("{NODES}/0/properties"), "cpu_cores_count 64\nsimd_count 0\n")
        .file(&format!("{NODES}/{node}/properties"), own + properties)
        .file(&format!("{NODES}/{node}/gpu_id"), format!("{}\n", 1000 + node))
        .file(
            &format!("{NODES}/{node}/mem_banks/0/properties"),
            "heap_type 1\nsize_in_bytes 206141652992\n",
        )
}

fn two_gpus() -> Scratch {
    with_gpu(with_gpu(Scratch::new(), 2, 0x6300, MI300X), 10, 0x0300, MI300X)
}

fn one_gpu_in_cpx() -> Scratch {
    let xcd = MI300X.replace("1216", "152").replace("num_xcc 8", "num_xcc 1");
    (0..8).fold(Scratch::new(), |all, at| with_gpu(all, at + 1, 0x6300 + at, &xcd))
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
    let apu = "simd_count 24\nsimd_per_cu 2\ngfx_target_version 110003\n";
    let scratch = with_gpu(one_gpu_in_cpx(), 9, 0xc100, apu);
    let devices = &snapshot(&scratch)["devices"];
    assert_eq!((&devices[7]["partition"], &devices[7]["units"]), (&json!("CPX"), &json!(38)));
    assert_eq!((&devices[8]["arch"], &devices[8]["integrated"]), (&json!("gfx1103"), &json!(true)));
}

#[test]
fn a_card_with_no_driver_has_as_many_partitions_as_the_others() {
    let scratch = one_gpu_in_cpx().on_bus("1002", "74a1", "120000");
    scratch.run("eval --platform rocm 'count >= 16'").exits(99);
    scratch.run("eval --platform rocm 'count >= 17'").exits(77);
    scratch.run("eval --platform rocm 'count >= 8 and not partitioned'").exits(77);
}

#[test]
fn a_partition_has_one_lock_in_every_container() {
    let xcd = MI300X.replace("1216", "152").replace("num_xcc 8", "num_xcc 1");
    let locks = Scratch::new();
    // Since ROCm 7.0.1 each partition has a UUID of its own. Before, they had their card's.
    for uuid in ["", "unique_id 77\n"] {
        let showing = |partitions: &[u32]| {
            let scratch = Scratch::new().env("HWPOLICY_LOCK_DIR", locks.path("locks"));
            partitions
                .iter()
                .fold(scratch, |all, at| with_gpu(all, at + 1, 0x6300 + at, &(xcd.clone() + uuid)))
        };
        let container = showing(&[2]);
        let mut job = crate::run::holder(&container, "--platform rocm rocm");
        for (partition, code) in [("2", 99), ("0", 0)] {
            let host = showing(&[0, 1, 2, 3]).env("ROCR_VISIBLE_DEVICES", partition);
            host.run("run --platform rocm --timeout 0 rocm -- true").exits(code);
        }
        job.wait().unwrap();
    }
    // The first release's name, where each partition's UUID is its own.
    let host = one_gpu_in_cpx().env("HWPOLICY_LOCK_DIR", "locks").env("ROCR_VISIBLE_DEVICES", "2");
    host.run("run --platform rocm rocm -- flock -nE9 locks/rocm-GPU-0000000000000003-0 true")
        .exits(9);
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
fn an_unreadable_node_keeps_its_place() {
    let scratch = two_gpus().file(&format!("{NODES}/3/properties"), "");
    let ran = scratch.run("eval --json --platform rocm 'count >= 2'").exits(0);
    assert_eq!(ran.json()["devices"], json!([0, 2]));
    scratch.run("eval --platform rocm 'count >= 3'").exits(99).says("device 1 is broken: node 3");
    scratch.run("eval --platform rocm 'count >= 4'").exits(77);
    scratch.run("doctor --platform rocm").exits(99).says("dmesg");

    let cpu = scratch.file(&format!("{NODES}/3/gpu_id"), "0\n");
    cpu.run("eval --platform rocm 'count >= 3'").exits(77);
}

#[test]
fn a_job_that_was_given_the_unreadable_node_is_undecided() {
    for variable in ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"] {
        for mask in ["1", "GPU-00000000000000ff"] {
            let scratch = two_gpus().file(&format!("{NODES}/3/properties"), "").env(variable, mask);
            scratch.run("run --platform rocm rocm -- true").exits(99).says("device 1 is broken");
        }
    }
}

/// Runs `hwpolicy` with no right to open a file. Root has to give up its power to open any.
fn run_denied(scratch: &Scratch, file: &str, arguments: &str) -> Ran {
    scratch.shell(&format!(
        "chmod 0 {file}; [ $UID = 0 ] && drop='setpriv --bounding-set=-dac_override'; \
         $drop hwpolicy {arguments} --platform rocm"
    ))
}

fn with_device_nodes(scratch: Scratch) -> Scratch {
    scratch.file("dev/kfd", "").file("dev/dri/renderD129", "").file("dev/dri/renderD137", "")
}

#[test]
fn a_denied_device_node_breaks_just_the_listed_gpus() {
    for file in ["dev/kfd", "dev/dri/renderD137"] {
        let scratch = with_device_nodes(two_gpus());
        run_denied(&scratch, file, "eval MI300X").exits(99).says("devices 0, 1 are broken");
        run_denied(&scratch, file, "eval 'count >= 3 or gfx950'").exits(77);
        run_denied(&scratch, file, "doctor").exits(99).says(file).says("usually `render`");
    }
}

#[test]
fn a_desktops_graphics_that_this_user_may_not_open_are_hidden() {
    let ryzen = |target: &str| {
        let apu = format!("simd_count 4\nsimd_per_cu 2\ngfx_target_version {target}\n");
        with_device_nodes(with_gpu(Scratch::new(), 2, 0x1300, &apu))
    };
    let desktop = ryzen("100306");
    run_denied(&desktop, "dev/kfd", "eval cpu").exits(0);
    run_denied(&desktop, "dev/kfd", "doctor").exits(0).says("hidden").says("usually `render`");

    // These two were meant to compute.
    run_denied(&desktop.file("opt/rocm/bin/rocminfo", ""), "dev/kfd", "eval rocm").exits(99);
    run_denied(&ryzen("110501"), "dev/kfd", "eval rocm").exits(99);
}

#[test]
fn an_override_changes_the_architecture_and_keeps_the_chips() {
    let scratch = two_gpus().env("HSA_OVERRIDE_GFX_VERSION_2", "9.0.10");
    let devices = snapshot(&scratch)["devices"].clone();
    assert_eq!(column(devices.clone(), "arch"), json!(["gfx942", "gfx90a"]));
    assert_eq!(column(devices, "hardware_arch"), json!([null, "gfx942"]));
    let broken = two_gpus().env("HSA_OVERRIDE_GFX_VERSION", "gfx90a");
    broken.run("eval --platform rocm rocm").exits(99).says("three numbers");
    broken.run("eval --platform rocm 'count >= 3'").exits(77);
}

#[test]
fn an_overrides_number_counts_only_the_nodes_that_can_be_opened() {
    let container = two_gpus().file("dev/kfd", "").file("dev/dri/renderD137", "");
    let machine = snapshot(&container.env("HSA_OVERRIDE_GFX_VERSION_1", "9.0.10"));
    assert_eq!(column(machine["devices"].clone(), "arch"), json!(["gfx90a"]));
}

#[test]
fn xnack_follows_its_variable() {
    for (target, value, code) in
        [("90402", "1", 0), ("90402", "0", 77), ("90008", "1", 99), ("110000", "1", 77)]
    {
        let scratch = with_gpu(Scratch::new(), 1, 0x6300, &MI300X.replace("90402", target));
        scratch.env("HSA_XNACK", value).run("eval --platform rocm HasXnack").exits(code);
    }
}

#[test]
fn the_ras_files_tell_a_cards_health() {
    let page =
        |state: &str| format!("0x00000001 : 0x00001000 : R\n0x00000f02 : 0x00001000 : {state}\n");
    for (file, content, health, advice) in [
        ("ras/gpu_vram_bad_pages", String::new(), "working", ""),
        ("ras/gpu_vram_bad_pages", page("R"), "working", ""),
        ("ras/gpu_vram_bad_pages", page("P"), "warning", "reset it"),
        ("ras/gpu_vram_bad_pages", page("F"), "broken", "has to be replaced"),
        ("ras/umc_err_count", "ue: 0\nce: 7\n".into(), "working", ""),
        ("ras/umc_err_count", "ue: 2\nce: 0\nde: 0\n".into(), "warning", "diagnostics"),
        ("ras/umc_err_count", "Query currently inaccessible\n".into(), "unknown", ""),
        ("xgmi_error", "0\n".into(), "working", ""),
        ("xgmi_error", "2\n".into(), "broken", "errors of its links"),
    ] {
        let scratch = two_gpus().file(&format!("{CARD}/{file}"), &content);
        let code = if health == "broken" { 99 } else { 0 };
        let diagnosis =
            scratch.run("doctor --json --platform rocm").exits(code).says(advice).json();
        assert_eq!(column(diagnosis["devices"].clone(), "health"), json!([health, "unknown"]));
        scratch.run("eval --platform rocm --expect rocm 'count >= 2'").exits(code);
    }
}

#[test]
fn an_ordinary_probe_leaves_the_counter_that_reading_resets() {
    let scratch = two_gpus().file(&format!("{CARD}/xgmi_error"), "2\n");
    assert_eq!(snapshot(&scratch)["devices"][0]["facts"], Value::Null);
}

#[test]
fn a_process_counts_where_it_has_memory_or_a_queue() {
    let scratch = two_gpus()
        .file(&format!("{PROCESSES}/41/vram_1002"), "1073741824\n")
        .file(&format!("{PROCESSES}/41/vram_1010"), "0\n")
        .file(&format!("{PROCESSES}/41/queues/0/gpuid"), "1002")
        .file(&format!("{PROCESSES}/42/queues/0/gpuid"), "1002");
    let facts = column(snapshot(&scratch)["devices"].clone(), "facts");
    assert_eq!(facts, json!([{"processes": 2}, {"processes": 0}]));
    assert_eq!(scratch.run("eval --json --platform rocm idle").json()["devices"], json!([1]));
    two_gpus().run("eval --platform rocm idle").exits(99);
}

#[test]
fn an_mi300as_free_memory_comes_from_kfd() {
    let scratch = two_gpus()
        .file(&format!("{CARD}/mem_info_vram_total"), "0\n")
        .file(&format!("{CARD}/mem_info_vram_used"), "0\n");
    assert_eq!(snapshot(&scratch)["devices"][0]["free_memory_mib"], Value::Null);
    let scratch = scratch.file(&format!("{PROCESSES}/41/vram_1002"), "1073741824\n");
    assert_eq!(snapshot(&scratch)["devices"][0]["free_memory_mib"], 196_592 - 1024);
}
