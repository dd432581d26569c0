//! `snapshot --from`, on made-up output in the tools' own layout.

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, as_people_save, column};

const XML: &str = r#"<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log>
  <driver_version>570.86.15</driver_version>
  <gpu id="00000000:3B:00.0">
    <product_name>NVIDIA A30</product_name>
    <mig_mode><current_mig>Enabled</current_mig></mig_mode>
    <mig_devices><mig_device>
      <gpu_instance_id>1</gpu_instance_id><compute_instance_id>0</compute_instance_id>
      <device_attributes><shared><multiprocessor_count>28</multiprocessor_count></shared></device_attributes>
      <fb_memory_usage><total>11968 MiB</total></fb_memory_usage>
    </mig_device></mig_devices>
    <uuid>GPU-aa</uuid>
    <fb_memory_usage><total>24576 MiB</total></fb_memory_usage>
  </gpu>
  <gpu id="00000000:5E:00.0">
    <product_name>NVIDIA A30</product_name>
    <mig_devices>None</mig_devices>
    <pci><pci_device_id>20B710DE</pci_device_id><pci_bus_id>00000000:5E:00.0</pci_bus_id></pci>
    <fb_memory_usage><total>24576 MiB</total><free>N/A</free></fb_memory_usage>
  </gpu>
</nvidia_smi_log>
"#;

const CSV: &str =
    "index, power.draw [W], name, memory.total [MiB], compute_cap, uuid, driver_version
1, [N/A], NVIDIA L4, 23034 MiB, 8.9, GPU-bb, 570.86.15
0, 17.02 W, NVIDIA L4, [N/A], 8.9, GPU-aa, 570.86.15
";

const ROCMINFO: &str = "\u{1b}[37mROCk module version 6.10.5 is loaded\u{1b}[0m
Agent 1
  Name:            AMD EPYC 9654
  Device Type:     CPU
  Compute Unit:    96
Agent 2
  Name:            gfx90a
  Uuid:            GPU-XX
  Marketing Name:  AMD Instinct MI210
  Device Type:     GPU
  Chip ID:         29711(0x740f)
  BDFID:           768
  Compute Unit:    104
  Pool Info:
      Size:        67092480(0x3ffc000) KB
      Size:        64(0x40) KB
  ISA Info:
      Name:        amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-
*** Done ***
";

fn import(format: &str, text: &str) -> Ran {
    Scratch::new().file("out", text).run(&format!("snapshot --from {format} out"))
}

fn devices(format: &str, text: &str) -> Value {
    import(format, text).exits(0).json()["devices"].clone()
}

#[test]
fn xml_gives_instances_in_place_of_their_gpu() {
    let expected = json!([
        {"platform": "cuda", "name": "NVIDIA A30", "memory_mib": 11968, "units": 28, "partition": "MIG", "parent": "GPU-aa", "instance": "1/0"},
        {"platform": "cuda", "name": "NVIDIA A30", "pci_id": "10de:20b7", "pci_address": "0000:5e:00.0", "memory_mib": 24576},
    ]);
    assert_eq!(devices("nvidia-smi-xml", XML), expected);
}

#[test]
fn csv_may_have_any_columns_with_or_without_units() {
    let expected = json!([
        {"platform": "cuda", "name": "NVIDIA L4", "arch": "sm_89", "uuid": "GPU-aa"},
        {"platform": "cuda", "name": "NVIDIA L4", "arch": "sm_89", "uuid": "GPU-bb", "memory_mib": 23034},
    ]);
    for text in [CSV.into(), CSV.replace("4 MiB", "4"), CSV.repeat(3), CSV.to_uppercase()] {
        assert_eq!(devices("nvidia-smi-csv", &text), expected, "{text}");
    }
    assert_eq!(
        devices("nvidia-smi-csv", "temperature.gpu\n40\n40\n"),
        json!([{"platform": "cuda"}, {"platform": "cuda"}])
    );
}

#[test]
fn rocminfo_gives_its_gpu_agents() {
    let gpu = json!({"platform": "rocm", "name": "AMD Instinct MI210", "arch": "gfx90a:sramecc+:xnack-",
        "pci_id": "1002:740f", "memory_mib": 65520, "units": 104});
    assert_eq!(
        import("rocminfo", ROCMINFO).json(),
        json!({"format": 1, "devices": [gpu], "driver": {"rocm": "6.10.5"}})
    );
    let half =
        |bdf| format!("Agent 1\nName: gfx942\nDevice Type: GPU\nBDFID: {bdf}\nCompute Unit: 152\n");
    assert_eq!(
        column(devices("rocminfo", &(half(768) + &half(769))), "partition"),
        json!(["DPX", "DPX"])
    );
}

#[test]
fn output_reads_the_same_however_it_was_saved() {
    for (format, text) in [("nvidia-smi-xml", XML), ("nvidia-smi-csv", CSV), ("rocminfo", ROCMINFO)]
    {
        let clean = import(format, text).exits(0).stdout;
        let recased = text
            .replace("MiB", "MIB")
            .replace("Enabled", "ENABLED")
            .replace("GPU", "gpu")
            .replace("gfx", "GFX");
        for saved in as_people_save(text).into_iter().chain([format!("\n \n{text}"), recased]) {
            assert_eq!(import(format, &saved).exits(0).stdout, clean, "{saved:?}");
        }
    }
}

#[test]
fn a_tools_complaint_is_a_fault() {
    let mismatch = "Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 570.124\n";
    for (format, text, left) in [
        ("nvidia-smi-xml", mismatch.into(), 0),
        (
            "nvidia-smi-csv",
            format!("Unable to determine the device handle for GPU2: Unknown Error\n{CSV}"),
            2,
        ),
        ("nvidia-smi-csv", CSV.replace("23034 MiB", "[GPU is lost]"), 1),
        ("rocminfo", "Unable to open /dev/kfd read-write: Permission denied\n".into(), 0),
    ] {
        let machine = import(format, &text).exits(0).says("probe failed").json();
        assert_eq!(
            (
                machine["devices"].as_array().unwrap().len(),
                machine["faults"].as_array().unwrap().len()
            ),
            (left, 1)
        );
    }
}

#[test]
fn what_cannot_be_read_names_the_line() {
    for (format, text, hint) in [
        ("nvidia-smi-csv", "NVIDIA L4, 23034 MiB\n".into(), "out:1: `NVIDIA L4` is not a column"),
        ("nvidia-smi-csv", CSV.replace(',', ";"), "with commas"),
        (
            "nvidia-smi-csv",
            CSV.replace("23034 MiB", "22.5 GiB").replace('\n', "\n\n"),
            "out:3: `22.5 GiB` is not a size",
        ),
        ("nvidia-smi-csv", CSV.replace(", GPU-aa", ""), "out:3: the row has 6 values"),
        ("nvidia-smi-xml", XML[..600].into(), "not the output of `nvidia-smi -q -x`"),
        ("nvidia-smi-xml", "<a>".repeat(100_000), "nested more than 32 deep"),
        ("rocminfo", CSV.into(), "not the output of rocminfo"),
        ("rocminfo", ROCMINFO.replace("104", "many"), "out:13: `many`"),
        ("rocminfo", "\n".into(), "the file is empty"),
        ("nvidia-smi", CSV.into(), "the choices are nvidia-smi-xml"),
    ] {
        import(format, &text).exits(2).says(hint);
    }
}
