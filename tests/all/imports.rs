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

pub fn import(format: &str, content: impl AsRef<[u8]>) -> Ran {
    Scratch::new().file("out", content).run(&format!("snapshot --from {format} out"))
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
fn a_gpu_with_only_an_error_line_keeps_its_place() {
    let rows = "uuid, pci.bus_id\nGPU-aa, 00000000:1A:00.0\nGPU-cc, 00000000:5E:00.0\n";
    for name in ["GPU1", "GPU1: 0000:3B:00.0", "GPU0000:3B:00.0", "gpu 0000:3b:00.0"] {
        let line = format!("Unable to determine the device handle for {name}: Unknown Error\n");
        let machine = import("nvidia-smi-csv", format!("{line}{rows}{line}{rows}")).exits(0).json();
        assert_eq!(column(machine["devices"].clone(), "uuid"), json!(["GPU-aa", null, "GPU-cc"]));
        let replay = Scratch::new().machine(machine);
        replay.run("eval 'total >= 3'").exits(99).says("device 1 is broken: Unable to determine");
        replay.run("eval 'total >= 4'").exits(77);
    }
}

#[test]
fn a_skip_tells_of_a_gpu_in_mig_mode_with_no_instances() {
    let (before, rest) = XML.split_once("<mig_device>").unwrap();
    let xml = format!("{before}{}", rest.split_once("</mig_device>").unwrap().1);
    let replay = Scratch::new().machine(import("nvidia-smi-xml", &xml).exits(0).json());
    replay.run("eval 'count >= 2'").exits(77).says("(1 more in MIG mode with no instances)");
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
        ("nvidia-smi", CSV.into(), "give `nvidia-smi-xml` or `nvidia-smi-csv`"),
        ("npu-smi", CSV.into(), "the choices are nvidia-smi-xml"),
    ] {
        import(format, &text).exits(2).says(hint);
    }
}

/// The facts of a GPU that has these further elements.
fn xml_facts(elements: &str) -> Value {
    let gpu = format!("<gpu><product_name>NVIDIA L4</product_name>{elements}</gpu>");
    devices("nvidia-smi-xml", &format!("<nvidia_smi_log>{gpu}</nvidia_smi_log>"))[0]["facts"]
        .clone()
}

#[test]
fn xml_gives_a_gpus_health() {
    let process = |kind| format!("<process_info><type>{kind}</type></process_info>");
    let processes = format!("<processes>{}</processes>", ["C", "G", "M+C"].map(process).concat());
    for (elements, facts) in [
        ("<gpu_recovery_action>None</gpu_recovery_action>", json!({"recovery_action": "none"})),
        ("<gpu_recovery_action>Drain and Reset</gpu_recovery_action>", json!({"recovery_action": "drain"})),
        ("<gpu_reset_status><reset_required>Yes</reset_required></gpu_reset_status>", json!({"recovery_action": "reset"})),
        ("<temperature><gpu_temp>GPU requires reset</gpu_temp></temperature>", json!({"recovery_action": "reset"})),
        (
            "<remapped_rows><remapped_row_pending>No</remapped_row_pending>
             <remapped_row_failure>Yes</remapped_row_failure></remapped_rows>",
            json!({"remap_failed": true, "remap_pending": false}),
        ),
        ("<retired_pages><pending_retirement>Yes</pending_retirement></retired_pages>", json!({"remap_pending": true})),
        (
            "<ecc_errors><volatile><sram_correctable>9</sram_correctable>
             <sram_uncorrectable_parity>1</sram_uncorrectable_parity>
             <dram_uncorrectable>2</dram_uncorrectable></volatile>
             <aggregate><dram_uncorrectable>50</dram_uncorrectable></aggregate></ecc_errors>",
            json!({"ecc_uncorrected": 3}),
        ),
        ("<ecc_errors><volatile><double_bit><total>4</total></double_bit></volatile></ecc_errors>", json!({"ecc_uncorrected": 4})),
        ("<fabric><state>Completed</state><status>Success</status></fabric>", json!({"fabric": "completed"})),
        ("<fabric><state>Completed</state><status>Timeout</status></fabric>", json!({"fabric": "failed"})),
        ("<compute_mode>Exclusive_Process</compute_mode>", json!({"compute_mode": "exclusive"})),
        (
            "<clocks_event_reasons><clocks_event_reason_gpu_idle>Not Active</clocks_event_reason_gpu_idle>
             <clocks_event_reason_hw_thermal_slowdown>Active</clocks_event_reason_hw_thermal_slowdown>
             </clocks_event_reasons>",
            json!({"throttle_reasons": 0x40}),
        ),
        (&processes, json!({"processes": 2})),
        // Nothing of a process is recorded, or taken for the tool's own words.
        (
            "<processes><process_info><process_name>GPU is lost</process_name></process_info></processes>",
            json!({"processes": 1}),
        ),
        ("<processes>N/A</processes><fabric><state>N/A</state></fabric>", Value::Null),
        ("<fan_speed>Unknown Error</fan_speed><compute_mode>Unknown Error</compute_mode>", Value::Null),
    ] {
        assert_eq!(xml_facts(elements), facts, "{elements}");
    }
}

#[test]
fn an_instance_has_its_gpus_health_and_its_own_processes() {
    let ids = |id| format!("<gpu_instance_id>{id}</gpu_instance_id>");
    let xml = format!(
        "<nvidia_smi_log><cuda_version>12.2</cuda_version><gpu><compute_mode>Prohibited</compute_mode>
         <mig_devices><mig_device>{}</mig_device><mig_device>{}</mig_device></mig_devices>
         <processes><process_info>{}</process_info></processes></gpu></nvidia_smi_log>",
        ids(1),
        ids(2),
        ids(2)
    );
    let machine = import("nvidia-smi-xml", &xml).exits(0).json();
    let facts = |processes| json!({"compute_mode": "prohibited", "processes": processes});
    assert_eq!(column(machine["devices"].clone(), "facts"), json!([facts(0), facts(1)]));
    assert_eq!(machine["facts"], json!({"driver_cuda": "12.2"}));
}

#[test]
fn a_sick_gpu_keeps_its_row_of_csv() {
    for (columns, values, facts) in [
        ("pstate", "[GPU requires reset]", json!({"recovery_action": "reset"})),
        ("memory.total", "[GPU requires reset]", json!({"recovery_action": "reset"})),
        ("gpu_recovery_action", "Reboot", json!({"recovery_action": "reboot"})),
        ("memory.total", "[GPU is lost]", json!({"error": "nvidia-smi says: GPU is lost"})),
        ("memory.total", "[Unknown Error]", json!({"error": "nvidia-smi says: [Unknown Error]"})),
        ("fan.speed, compute_mode", "[Unknown Error], [Insufficient Permissions]", Value::Null),
        ("fabric.state, fabric.status", "Completed, Unknown Error", json!({"fabric": "failed"})),
        ("fabric.state, fabric.status", "Not Started, N/A", json!({"fabric": "not-started"})),
        (
            "remapped_rows.failure, retired_pages.pending",
            "1, No",
            json!({"remap_failed": true, "remap_pending": false}),
        ),
        ("ecc.errors.uncorrected.volatile.total", "7", json!({"ecc_uncorrected": 7})),
        (
            "clocks_event_reasons.active, pcie.link.width.current",
            "0x0000000000000048, 8",
            json!({"throttle_reasons": 0x48, "pcie_width": 8}),
        ),
    ] {
        let blanks = vec!["[N/A]"; columns.split(',').count()].join(", ");
        let csv = format!("name, {columns}\nL4, {values}\nL4, {blanks}\n");
        for saved in [csv.clone(), csv.replace('\n', "\r\n")] {
            let found = column(devices("nvidia-smi-csv", &saved), "facts");
            assert_eq!(found, json!([facts, null]), "{csv}");
        }
    }
}

#[test]
fn a_gpu_in_mig_mode_whose_instances_are_not_listed_is_partitioned() {
    let csv = "name, memory.total [MiB], mig.mode.current\nNVIDIA A30, 24576 MiB, Enabled\n";
    let scratch = Scratch::new().machine(import("nvidia-smi-csv", csv).exits(0).json());
    scratch.run("eval 'partitioned and memory >= 24GB'").exits(0);
}
