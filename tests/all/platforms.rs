//! The Intel, Ascend and Moore Threads probes, and all five together.

use serde_json::{Value, json};

use crate::drivers::{CUDA, DCMI, LEVEL_ZERO, MTML, NVML};
use crate::support::{Scratch, column};
use crate::tools;

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn an_intel_device_is_a_tile_in_either_hierarchy() {
    let flat = Scratch::new().driver(LEVEL_ZERO, "").probed("xpu");
    let expected = json!({"platform": "xpu", "name": "Intel(R) Data Center GPU Max 1550",
        "uuid": "00000000-0000-0000-0000-000000000003", "pci_id": "8086:0bd5",
        "pci_address": "0000:19:00.0", "memory_mib": 65536, "units": 512,
        "facts": {"recovery_action": "none"}});
    assert_eq!((&flat["devices"][3], &flat["driver"]["xpu"]), (&expected, &json!("1.3.29735")));
    assert_eq!(Scratch::new().driver(LEVEL_ZERO, "composite").probed("xpu"), flat);
    Scratch::new().driver(LEVEL_ZERO, "integrated").run("eval --platform xpu integrated").exits(0);
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn level_zeros_mask_is_applied_once() {
    let scratch = Scratch::new().driver(LEVEL_ZERO, "composite").env("ZE_AFFINITY_MASK", "1,3.1");
    let rows = scratch
        .env("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE")
        .run("devices --json --platform xpu")
        .rows();
    assert_eq!(column(rows, "index"), json!([2, 3, 7]));
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn an_intel_tile_has_the_units_that_are_not_fused_off() {
    for (behaviour, units) in [("fused", json!(448)), ("older", json!(null))] {
        let machine = Scratch::new().driver(LEVEL_ZERO, behaviour).probed("xpu");
        assert_eq!(machine["devices"][0]["units"], units);
    }
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn a_mask_that_level_zero_throws_on_is_never_shown_to_it() {
    let scratch = Scratch::new().driver(LEVEL_ZERO, "").env("ZE_AFFINITY_MASK", "all");
    scratch.run("eval --platform xpu xpu").exits(99).says("devices 0, 1, 2, 3, 4, 5, 6, 7 are");
    scratch.run("doctor --platform xpu").exits(99).says("no number").says("unset or correct");
}

#[test]
fn an_ascend_950_is_read_through_the_second_interface() {
    let machine = Scratch::new().driver(DCMI, "950").probed("npu");
    let expected = json!({"platform": "npu", "name": "Ascend950PR",
        "uuid": "00000000-00000000-00000000-00000000-00000001", "pci_id": "19e5:d802",
        "pci_address": "0000:c2:00.0", "memory_mib": 65536, "free_memory_mib": 62136, "units": 24,
        "facts": {"alarm": "none", "ecc_uncorrected": 0, "processes": 0}});
    assert_eq!(machine["devices"][1], expected);

    let dead = Scratch::new().driver(DCMI, "950 no-start").file("dev/davinci_manager", "");
    dead.run("eval --platform npu npu").exits(99).says("dcmiv2_init gave -8005");
}

#[test]
fn ascend_chips_are_in_logic_order_without_controllers() {
    let expected = json!({"platform": "npu", "name": "Ascend910B2",
        "uuid": "00000000-00000000-00000000-00000000-00000001", "pci_id": "19e5:d802",
        "pci_address": "0000:c2:00.0", "memory_mib": 65536, "free_memory_mib": 62136, "units": 24,
        "links": [0, 2, 3, 4, 5, 6, 7],
        "facts": {"alarm": "none", "ecc_uncorrected": 0, "processes": 0}});
    assert_eq!(Scratch::new().driver(DCMI, "").probed("npu")["devices"][1], expected);
    for (behaviour, needs, code) in [
        ("", "atlas-a2 and linked == 8 and driver >= 24.1", 0),
        ("A3", "atlas-a3", 0),
        ("310P", "310p and memory < 47GB and linked == 1", 0),
        ("older", "atlas-a2 and count == 8", 0),
        ("950", "atlas-a5 and count == 8 and memory > 60GB", 0),
        ("alarm", "count == 8", 99),
    ] {
        Scratch::new()
            .driver(DCMI, behaviour)
            .run(&format!("eval --platform npu '{needs}'"))
            .exits(code);
    }
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn moore_threads_own_binding_reads_what_we_do() {
    let script = "import json, pymtml as m
m.mtmlLibraryInit()
gpu = m.mtmlLibraryInitDeviceByIndex(5)
pci, memory = m.mtmlDeviceGetPciInfo(gpu), m.mtmlDeviceInitMemory(gpu)
total, last = m.mtmlMemoryGetTotal(memory), m.mtmlDeviceGetMtLinkSpec(gpu).linkNum - 1
print(json.dumps(dict(
    platform='musa', name=m.mtmlDeviceGetName(gpu), uuid=m.mtmlDeviceGetUUID(gpu),
    pci_id=f'1ed5:{pci.pciDeviceId >> 16:04x}', pci_address=f'0000:{pci.bus:02x}:00.0',
    memory_mib=total >> 20, free_memory_mib=total - m.mtmlMemoryGetUsed(memory) >> 20,
    facts=dict(
        pcie_width=pci.pciCurWidth, pcie_max_width=pci.pciMaxWidth,
        remap_pending=bool(m.mtmlMemoryGetRetiredPagesPendingStatus(memory)),
        ecc_uncorrected=m.mtmlMemoryGetEccErrorCounter(
            memory, m.MTML_MEMORY_ERROR_TYPE_UNCORRECTED, m.MTML_VOLATILE_ECC, m.MTML_MEMORY_LOCATION_DRAM)),
    links=[int(m.mtmlDeviceGetUUID(m.mtmlDeviceGetMtLinkRemoteDevice(gpu, last))[:8], 16)])))";
    let scratch = Scratch::new()
        .driver(MTML, "")
        .file("read.py", script)
        .env("PYTHONPATH", tools::path("vendors/pypi"));
    assert_eq!(
        scratch.probed("musa")["devices"][5],
        scratch.shell("python3 read.py").exits(0).json()
    );
    scratch
        .run("eval --platform musa 'S5000 and mp_31 and linked == 2 and driver == 3.3.1'")
        .exits(0);
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn one_vendors_crash_or_hang_costs_no_other_vendors_devices() {
    let scratch = Scratch::new()
        .driver(NVML, "hang")
        .driver(LEVEL_ZERO, "crash")
        .driver(DCMI, "hang")
        .driver(MTML, "");
    let machine = scratch.env("HWPOLICY_PROBE_SECONDS", "2").run("snapshot").exits(0).json();
    assert_eq!(column(machine["faults"].clone(), "platform"), json!(["cuda", "xpu", "npu"]));
    assert_eq!(column(machine["devices"].clone(), "platform"), json!(vec!["musa"; 8]));
    assert_eq!(machine["devices"][0]["links"], json!([1]));
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn libcuda_stands_in_for_a_missing_nvml() {
    // The loader is asked, and not hwpolicy, whose wrong answer would excuse it from this test.
    let load_nvml = "python3 -c \"import ctypes; ctypes.CDLL('libnvidia-ml.so.1')\"";
    if Scratch::new().shell(load_nvml).code == Some(0) {
        return eprintln!("not tested: this machine has a real NVML, which cannot be hidden");
    }
    let scratch = Scratch::new().driver(CUDA, "").env("CUDA_VISIBLE_DEVICES", "1");
    let diagnosis = scratch.run("doctor --json --platform cuda").json();
    assert_eq!(diagnosis["found"], json!(["libcuda.so.1"]));
    scratch.run("eval --platform cuda 'L4 and units == 58 and total == 1'").exits(0);
    scratch.run("eval --platform cuda 'driver_cuda == 12.8 and not exclusive'").exits(0);
    let scratch = Scratch::new().driver(CUDA, "first-gone");
    assert_eq!(
        scratch.run("eval --json --platform cuda L4").exits(0).json()["devices"],
        json!([1])
    );
    scratch.env("CUDA_VISIBLE_DEVICES", "0").run("eval --platform cuda cuda").exits(99);
    for behaviour in ["no-start", "lacking", "absurd", "crash", "prohibited"] {
        Scratch::new().driver(CUDA, behaviour).run("eval --platform cuda cuda").exits(99);
    }
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn the_bus_is_a_witness_only_for_accelerators() {
    for (fake, platform, vendor, class, code) in [
        (LEVEL_ZERO, "xpu", "8086", "030000", 99),
        (LEVEL_ZERO, "xpu", "8086", "020000", 77),
        (MTML, "musa", "1ed5", "030200", 99),
        (MTML, "musa", "10de", "030200", 77),
    ] {
        let scratch = Scratch::new().driver(fake, "not-loaded").on_bus(vendor, "0001", class);
        scratch.run(&format!("eval --platform {platform} {platform}")).exits(code);
    }
    let instinct = Scratch::new().on_bus("1002", "74a1", "120000").bound("10", "amdgpu");
    instinct.run("eval --platform rocm rocm").exits(77);
    instinct.file("dev/kfd", "").run("eval --platform rocm rocm").exits(99).says("lists no GPU");
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn the_real_level_zero_loader_with_no_driver_means_no_gpu() {
    let scratch = Scratch::new()
        .env("LD_LIBRARY_PATH", tools::path("vendors/lib"))
        .env("ZE_ENABLE_ALT_DRIVERS", "none.so");
    scratch.run("doctor --platform xpu").exits(0).says("found      libze_loader.so.1");
    scratch.run("eval --platform xpu xpu").exits(77);
    scratch
        .on_bus("8086", "e211", "030000")
        .run("eval --platform xpu xpu")
        .exits(99)
        .says("0x78000001");
}

#[test]
#[ignore = "needs NVIDIA's stubs, which scripts/test fetches where there is micromamba"]
fn nvidias_real_stubs_mean_no_gpu_unless_the_bus_has_one() {
    for (library, call) in
        [("libnvidia-ml.so", "nvmlInit_v2 gave 9"), ("libcuda.so", "cuInit gave 34")]
    {
        let stub = std::fs::read(tools::path("vendors/stubs").join(library)).unwrap();
        let scratch =
            Scratch::new().file(&format!("{library}.1"), stub).env("LD_LIBRARY_PATH", ".");
        assert_eq!(
            scratch.run("eval --json --platform cuda cuda").exits(77).json()["verdict"],
            "skip"
        );
        scratch
            .on_bus("10de", "2330", "030200")
            .run("eval --platform cuda cuda")
            .exits(99)
            .says(call);
    }
}

#[test]
#[ignore = "needs vendors' files, which scripts/test fetches"]
fn doctor_tells_the_four_states_apart() {
    let scratch = Scratch::new()
        .driver(NVML, "no-start")
        .driver(DCMI, "")
        .driver(MTML, "")
        .driver(LEVEL_ZERO, "not-loaded");
    let rows = scratch
        .env("MUSA_VISIBLE_DEVICES", "9")
        .on_bus("1002", "74a1", "120000")
        .bound("10", "amdgpu")
        .run("doctor --json")
        .exits(99)
        .rows();
    assert_eq!(
        column(&*rows, "health"),
        json!(["broken", "hidden", "absent", "working", "hidden", "absent", "absent", "absent"])
    );
    assert_eq!(
        rows[4]["hidden"],
        json!({"MUSA_VISIBLE_DEVICES=9": [8, 9, 10, 11, 12, 13, 14, 15]})
    );
    for (row, remedy) in [(0, "reboot"), (1, "/dev/kfd"), (4, "MUSA_VISIBLE_DEVICES")] {
        assert!(rows[row]["remedies"][0].as_str().unwrap().contains(remedy), "{}", rows[row]);
    }
}

#[test]
fn a_reused_snapshot_says_that_it_is_not_live() {
    let scratch = Scratch::new()
        .machine(Scratch::new().driver(MTML, "").probed("musa"))
        .driver(MTML, "crash");
    scratch.run("eval 'count == 8'").exits(0).says("not live: HWPOLICY_MACHINE is machine.json");
}

#[test]
fn with_no_vendor_library_no_child_is_started() {
    let probe =
        hwpolicy::Probe::default().helper("/no/such/helper").platform(hwpolicy::Platform::Musa);
    assert_eq!(serde_json::to_value(probe.run()).unwrap()["faults"], Value::Null);
}
