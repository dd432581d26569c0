//! Accelerators that no driver lists: a dead driver is undecided, and another job's devices skip.

use serde_json::{Value, json};

use crate::drivers::{LEVEL_ZERO, MTML, NVML};
use crate::support::Scratch;

fn with_h100_at(scratch: Scratch, bus: &str) -> Scratch {
    scratch.on_bus_at(bus, "10de", "2330", "030200")
}

fn instinct() -> Scratch {
    Scratch::new().on_bus_at("10", "1002", "74a1", "120000")
}

#[track_caller]
fn assert_broken(scratch: &Scratch, platform: &str, cause: &str, advice: &str) {
    scratch.run(&format!("eval --platform {platform} {platform}")).exits(99).says(cause);
    scratch.run(&format!("doctor --platform {platform}")).exits(99).says(advice);
}

#[track_caller]
fn assert_hidden(scratch: &Scratch, platform: &str) {
    scratch.run(&format!("eval --platform {platform} {platform}")).exits(77);
    scratch.run(&format!("eval --platform {platform} cpu")).exits(0);
    scratch.run(&format!("doctor --platform {platform}")).exits(0).says(": hidden");
}

#[test]
fn an_accelerator_with_no_driver_bound_is_broken() {
    assert_broken(&instinct(), "rocm", "driver is not bound", "load the vendor's kernel module");
}

#[test]
fn a_display_does_not_excuse_a_dead_amd_driver() {
    let workstation = Scratch::new()
        .on_bus_at("03", "1002", "744c", "030000")
        .file("sys/bus/pci/devices/0000:03:00.0/boot_vga", "1\n")
        .file("opt/rocm/bin/rocminfo", "");
    assert_broken(&workstation, "rocm", "driver is not bound", "kernel module");

    let with_old_display = |scratch: Scratch| {
        let scratch = scratch.on_bus_at("03", "1002", "6779", "030000").bound("03", "radeon");
        scratch.file("opt/rocm/bin/rocminfo", "")
    };
    assert_broken(&with_old_display(instinct()), "rocm", "driver is not bound", "kernel module");
    assert_hidden(&with_old_display(Scratch::new()), "rocm");
}

#[test]
fn one_that_is_not_meant_for_this_process_is_hidden() {
    assert_hidden(&instinct().bound("10", "amdgpu"), "rocm");
    assert_hidden(&instinct().bound("10", "vfio-pci"), "rocm");
    assert_hidden(&instinct().file("sys/bus/pci/devices/0000:10:00.0/boot_vga", "1\n"), "rocm");

    let virtual_function = instinct();
    virtual_function.shell("ln -s .. sys/bus/pci/devices/0000:10:00.0/physfn").exits(0);
    assert_hidden(&virtual_function, "rocm");

    // A container with no GPU, on a host where one of two has no driver.
    let host = instinct().on_bus_at("11", "1002", "74a1", "120000").bound("11", "amdgpu");
    assert_hidden(&host, "rocm");
}

#[test]
fn rocm_under_wsl_is_undecided() {
    let wsl = Scratch::new().file("dev/dxg", "");
    wsl.run("eval --platform rocm rocm").exits(77);
    assert_broken(&wsl.file("opt/rocm/bin/rocminfo", ""), "rocm", "under WSL", "snapshot --from");
}

#[test]
fn a_device_node_with_no_library_is_broken() {
    for (platform, library, node, advice) in [
        ("cuda", "libnvidia-ml.so.1", "dev/nvidia0", "/usr/local/nvidia/lib64"),
        ("npu", "libdcmi.so", "dev/davinci4", "LD_LIBRARY_PATH"),
        ("musa", "libmtml.so", "dev/mtgpu.2", "LD_LIBRARY_PATH"),
    ] {
        let load = format!("python3 -c \"import ctypes; ctypes.CDLL('{library}')\"");
        if Scratch::new().shell(&load).code == Some(0) {
            eprintln!("not tested: this machine has a real {library}, which cannot be hidden");
            continue;
        }
        assert_broken(&Scratch::new().file(node, ""), platform, node, advice);
    }
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_card_that_nouveau_took_is_broken_where_nvml_is_installed() {
    let scratch =
        with_h100_at(Scratch::new().driver(NVML, "not-loaded"), "1a").bound("1a", "nouveau");
    assert_broken(&scratch, "cuda", "the kernel module is not loaded", "modprobe nvidia");
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_job_that_was_given_no_gpu_on_a_gpu_node_skips() {
    let scratch = with_h100_at(Scratch::new().driver(NVML, "none-given"), "1a");
    let scratch = scratch.bound("1a", "nvidia").file("dev/nvidiactl", "");
    assert_hidden(&scratch, "cuda");
    // The host's own trouble is not this job's.
    let scratch = with_h100_at(scratch, "05");
    assert_hidden(&scratch, "cuda");
    assert_broken(&scratch.file("dev/nvidia0", ""), "cuda", "lists no GPU", "dmesg");
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_job_without_an_intel_cards_render_node_skips() {
    let scratch = Scratch::new()
        .driver(LEVEL_ZERO, "not-loaded")
        .on_bus_at("18", "8086", "0bd5", "038000")
        .bound("18", "i915")
        .file("sys/bus/pci/devices/0000:18:00.0/drm/renderD129/dev", "")
        .file("dev/dri/renderD128", "");
    assert_hidden(&scratch, "xpu");
    assert_broken(&scratch.file("dev/dri/renderD129", ""), "xpu", "found no driver", "install");
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_gpu_that_the_driver_did_not_take_counts_as_broken() {
    let scratch = with_h100_at(Scratch::new().driver(NVML, ""), "05");
    scratch.run("eval --platform cuda 'count >= 8'").exits(0);
    scratch.run("eval --platform cuda 'count >= 9'").exits(99).says("device 8 is broken");
    scratch.run("eval --platform cuda 'count >= 10'").exits(77);
    scratch.run("doctor --platform cuda").exits(99).says("0000:05:00.0").says("modprobe nvidia");

    // With another GPU that works and is not listed, this process was given only some.
    let scratch = with_h100_at(scratch, "06").bound("06", "nvidia");
    scratch.run("eval --platform cuda 'count >= 9'").exits(77);
}

/// The fake's eight GPUs and a ninth, all with NVIDIA's driver, and so many of their nodes.
fn nine_bound_gpus(behaviour: &str, nodes: u32) -> Scratch {
    let mut scratch = Scratch::new().driver(NVML, behaviour);
    for bus in (0x1a..=0x22).map(|bus| format!("{bus:02x}")) {
        scratch = with_h100_at(scratch, &bus).bound(&bus, "nvidia");
    }
    (0..nodes).fold(scratch, |scratch, number| scratch.file(&format!("dev/nvidia{number}"), ""))
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_gpu_that_was_given_and_is_not_listed_counts_as_broken() {
    let all_given = nine_bound_gpus("", 9);
    all_given.run("eval --platform cuda 'count >= 9'").exits(99).says("does not list it");
    all_given.run("eval --platform cuda 'count >= 10'").exits(77);
    all_given.run("doctor --platform cuda").exits(99).says("0000:22:00.0").says("dmesg");

    // Nine of the host's ten were given, so one of two functions is the missing one.
    let some_given = with_h100_at(all_given, "23").bound("23", "nvidia");
    some_given.run("eval --platform cuda 'count >= 9'").exits(99).says("does not list it");
    some_given.run("eval --platform cuda 'count >= 10'").exits(77);

    nine_bound_gpus("", 8).run("eval --platform cuda 'count >= 9'").exits(77);
    // A lost GPU has no address, and must not be counted again as one on the bus.
    nine_bound_gpus("lost", 9).run("eval --platform cuda 'count >= 10'").exits(77);
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn an_hgx_a100_whose_fabric_manager_is_down_has_unknown_links() {
    let unlinked = Scratch::new().driver(NVML, "no-peers");
    unlinked.run("eval --platform cuda 'linked >= 8'").exits(77);
    let hgx = unlinked.on_bus_at("c1", "10de", "1af1", "068000");
    hgx.run("eval --platform cuda 'linked >= 8'").exits(99);
    hgx.run("doctor --platform cuda").exits(99).says("NVSwitch").says("nvidia-fabricmanager");
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_card_with_no_driver_has_as_many_tiles_as_the_others() {
    let scratch = Scratch::new().driver(LEVEL_ZERO, "").on_bus("8086", "0bd5", "038000");
    scratch.run("eval --platform xpu 'count >= 10'").exits(99);
    scratch.run("eval --platform xpu 'count >= 11'").exits(77);
}

#[test]
fn a_listed_device_is_not_counted_again() {
    let scratch = Scratch::new().driver(MTML, "").on_bus_at("2a", "1ed5", "0400", "030200");
    scratch.run("eval --platform musa 'count >= 9'").exits(77);
}

#[test]
fn a_device_has_its_functions_numa_node() {
    for (text, fact) in [("1\n", json!(1)), ("-1\n", Value::Null)] {
        let scratch = Scratch::new()
            .driver(MTML, "")
            .on_bus_at("2a", "1ed5", "0400", "030200")
            .file("sys/bus/pci/devices/0000:2a:00.0/numa_node", text);
        assert_eq!(scratch.probed("musa")["devices"][0]["facts"]["numa_node"], fact);
    }
}
