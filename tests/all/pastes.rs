//! `snapshot --from`, on what people paste. The output is made up, in the tools' own layouts.

use serde_json::{Value, json};

use crate::imports::import;
use crate::support::{Ran, Scratch, as_people_save, column};

const TABLE: &str = "Mon Jan  5 10:00:00 2026
+-----------------------------------------------------------------------------+
| NVIDIA-SMI 525.60.13    Driver Version: 525.60.13    CUDA Version: 12.0     |
|-------------------------------+----------------------+----------------------+
| GPU  Name        Persistence-M| Bus-Id        Disp.A | Volatile Uncorr. ECC |
| Fan  Temp  Perf  Pwr:Usage/Cap|         Memory-Usage | GPU-Util  Compute M. |
|                               |                      |               MIG M. |
|===============================+======================+======================|
|   0  NVIDIA A100 80G...  On   | 00000000:03:00.0 Off |                    2 |
| N/A   24C    P0    44W / 300W |    920MiB / 81920MiB |      0%   E. Process |
|                               |                      |             Disabled |
+-------------------------------+----------------------+----------------------+
|   1  NVIDIA A100 80G...  On   | 00000000:04:00.0 Off |                   On |
| N/A   25C    P0    43W / 300W |                  N/A |     N/A      Default |
|                               |                      |              Enabled |
+-------------------------------+----------------------+----------------------+

+-----------------------------------------------------------------------------+
| MIG devices:                                                                |
+------------------+----------------------+-----------+-----------------------+
| GPU  GI  CI  MIG |         Memory-Usage |        Vol|         Shared        |
|      ID  ID  Dev |           BAR1-Usage | SM     Unc| CE  ENC  DEC  OFA  JPG|
|==================+======================+===========+=======================|
|  1    2   0   0  |     19MiB / 40192MiB | 14      0 |  3   0    2    0    0 |
|                  |      0MiB / 65535MiB |           |                       |
+------------------+                      +-----------+-----------------------+
|  1    2   1   1  |                      | 28      0 |  3   0    2    0    0 |
+------------------+----------------------+-----------+-----------------------+

+-----------------------------------------------------------------------------+
| Processes:                                                                  |
|  GPU   GI   CI        PID   Type   Process name                  GPU Memory |
|=============================================================================|
|    0   N/A  N/A      1201      G   /usr/lib/xorg/Xorg                 20MiB |
|    0   N/A  N/A      4242      C   python                            900MiB |
|    1    2    1       4243      C   sh -c 'a | b | c'                  10MiB |
+-----------------------------------------------------------------------------+
";

const LIST: &str = "GPU 0: NVIDIA A100 80GB PCIe (UUID: GPU-aa)
GPU 1: NVIDIA A100 80GB PCIe (UUID: GPU-bb)
  MIG 1c.3g.40gb  Device  0: (UUID: MIG-cc)
  MIG 2c.3g.40gb  Device  1: (UUID: MIG-dd)
";

const QUERY: &str = "==============NVSMI LOG==============

Driver Version                            : 580.65.06
CUDA Version                              : 13.0

Attached GPUs                             : 2
GPU 00000000:1A:00.0
    Product Name                          : NVIDIA H200
    MIG Mode
        Current                           : Disabled
    GPU UUID                              : GPU-aa
    GPU Recovery Action                   : Reset
    PCI
        Device Id                         : 0x233510DE
        Bus Id                            : 00000000:1A:00.0
        GPU Link Info
            Link Width
                Max                       : 16x
                Current                   : 8x
    FB Memory Usage
        Total                             : 143771 MiB
    BAR1 Memory Usage
        Total                             : 262144 MiB
    Remapped Rows
        Pending                           : Yes
    Processes
        GPU instance ID                   : N/A
        Compute instance ID               : N/A
        Process ID                        : 4242
            Type                          : C
            Name                          : <GPU is lost> & more

GPU 00000000:1B:00.0
    Product Name                          : NVIDIA H200
    MIG Mode
        Current                           : Enabled
    MIG Device
        GPU Instance ID                   : 1
        Compute Instance ID               : 0
        Device Attributes
            Shared
                Multiprocessor count      : 60
        Shared FB Memory Usage
            Total                         : 71424 MiB
    GPU UUID                              : GPU-bb
    FB Memory Usage
        Total                             : 143771 MiB
    Processes                             : None
";

const CSV: &str = "name\nNVIDIA L4\n";
const XML: &str = "<?xml version=\"1.0\" ?>
<nvidia_smi_log><gpu><product_name>NVIDIA L4</product_name></gpu></nvidia_smi_log>
";
const ROCMINFO: &str = "Agent 1
  Name: gfx942
  Marketing Name: AMD Instinct MI300X
  Device Type: GPU
  Compute Unit: 304
*** Done ***
";

fn machine(format: &str, content: impl AsRef<[u8]>) -> Value {
    import(format, content).exits(0).json()
}

fn verdict(machine: Value, needs: &str) -> Ran {
    Scratch::new().machine(machine).run(&format!("eval '{needs}'"))
}

#[test]
fn the_table_gives_gpus_instances_and_processes() {
    let machine = machine("nvidia-smi", TABLE);
    assert_eq!(machine["driver"]["cuda"], "525.60.13");
    assert_eq!(machine["facts"]["driver_cuda"], "12.0");
    assert_eq!(
        machine["devices"][0],
        json!({"platform": "cuda", "name": "NVIDIA A100 80G...", "pci_address": "0000:03:00.0",
               "memory_mib": 81920, "free_memory_mib": 81000,
               "facts": {"compute_mode": "exclusive", "ecc_uncorrected": 2, "processes": 1}})
    );
    let devices = machine["devices"].clone();
    assert_eq!(column(devices.clone(), "instance"), json!([null, "2/0", "2/1"]));
    assert_eq!(column(devices.clone(), "memory_mib"), json!([81920, 40192, 40192]));
    assert_eq!(column(devices.clone(), "units"), json!([null, 14, 28]));
    assert_eq!(column(column(devices, "facts"), "processes"), json!([1, 0, 1]));
}

#[test]
fn the_list_names_profiles_and_completes_a_table() {
    for text in [LIST.to_owned(), format!("{TABLE}$ nvidia-smi -L\n{LIST}"), LIST.repeat(2)] {
        let devices = machine("nvidia-smi", text)["devices"].clone();
        assert_eq!(column(devices.clone(), "partition"), json!([null, "1c.3g.40gb", "2c.3g.40gb"]));
        assert_eq!(column(devices.clone(), "uuid"), json!(["GPU-aa", "MIG-cc", "MIG-dd"]));
        assert_eq!(devices[2]["name"], "NVIDIA A100 80GB PCIe");
    }
    let older = machine("nvidia-smi", LIST.replace("MIG-cc", "MIG-GPU-bb/2/0"));
    assert_eq!(older["devices"][1]["instance"], "2/0");
}

#[test]
fn the_query_gives_what_its_xml_would() {
    let expected = json!([
        {"platform": "cuda", "name": "NVIDIA H200", "uuid": "GPU-aa", "pci_id": "10de:2335",
         "pci_address": "0000:1a:00.0", "memory_mib": 143771,
         "facts": {"pcie_max_width": 16, "pcie_width": 8, "processes": 1,
                   "recovery_action": "reset", "remap_pending": true}},
        {"platform": "cuda", "name": "NVIDIA H200", "pci_address": "0000:1b:00.0",
         "memory_mib": 71424, "units": 60, "partition": "MIG", "parent": "GPU-bb",
         "instance": "1/0", "facts": {"processes": 0}},
    ]);
    assert_eq!(machine("nvidia-smi", QUERY)["devices"], expected);
    assert_eq!(machine("nvidia-smi", QUERY.repeat(2))["devices"], expected);
}

#[test]
fn what_surrounds_the_output_changes_nothing() {
    for (format, text) in [
        ("nvidia-smi", TABLE),
        ("nvidia-smi", LIST),
        ("nvidia-smi", QUERY),
        ("nvidia-smi-csv", CSV),
        ("nvidia-smi-xml", XML),
        ("rocminfo", ROCMINFO),
    ] {
        let each_line = |start: &str, end: &str| -> String {
            text.lines().map(|line| format!("{start}{line}{end}\n")).collect()
        };
        let mut pastes = vec![
            format!("(venv) me@box:~$ tool\n{text}(venv) me@box:~$ ls\nnotes\n"),
            format!("(base) me ~ % tool\n{text}(base) me ~ %"),
            format!("➜  ~ tool\n{text}➜  ~"),
            text.replace('\n', "\r"),
            format!("[root@box ~]# tool\n{text}[root@box ~]#"),
            format!("PS C:\\> tool\n{text}PS C:\\>"),
            format!("Here is mine:\n```text\n{text}```\n"),
            format!("{text}WARNING: infoROM is corrupted at gpu 0000:00:04.0\n"),
            each_line("\x1b[37m", "\x1b[0m"),
            each_line("2026-01-05T10:00:00.1234567Z ", ""),
            each_line("    ", ""),
        ];
        pastes.extend(as_people_save(text));
        let clean = machine(format, text);
        assert_ne!(clean["devices"], json!([]));
        for paste in pastes {
            assert_eq!(machine(format, &paste), clean, "{paste}");
        }
    }
}

#[test]
fn bad_bytes_matter_only_in_a_field_that_is_read() {
    let with_bytes = |text: &str| -> Vec<u8> {
        text.bytes().map(|byte| if byte == b'~' { 0xff } else { byte }).collect()
    };
    let process =
        "<processes><process_info><process_name>~\x01<&</process_name></process_info></processes>";
    let xml = with_bytes(&XML.replace("</gpu>", &format!("{process}</gpu>")));
    assert_eq!(machine("nvidia-smi-xml", xml)["devices"][0]["facts"]["processes"], 1);
    assert_eq!(
        machine("nvidia-smi", with_bytes(&TABLE.replace("python", "~~"))),
        machine("nvidia-smi", TABLE)
    );

    for (format, text) in [("nvidia-smi-csv", CSV), ("nvidia-smi", LIST), ("rocminfo", ROCMINFO)] {
        let damaged = text.replace("NVIDIA", "~").replace("AMD", "~");
        import(format, with_bytes(&damaged)).exits(2).says("is not UTF-8");
    }
    import("nvidia-smi", b"\xff\xfeG\0P\0").exits(2).says("UTF-16");
}

#[test]
fn a_partition_is_never_a_whole_gpu() {
    let in_container =
        "name, memory.total [MiB]\nNVIDIA A100-SXM4-80GB, [Insufficient Permissions]";
    verdict(machine("nvidia-smi-csv", in_container), "memory >= 70GB").exits(99);
    let (gpus_alone, _) = TABLE.split_once("\n\n").unwrap();
    assert_eq!(machine("nvidia-smi", gpus_alone)["devices"][1]["partition"], "MIG");
    for units in ["38", "76", "152"] {
        verdict(machine("rocminfo", ROCMINFO.replace("304", units)), "partitioned").exits(0);
    }
    verdict(machine("rocminfo", ROCMINFO), "partitioned").exits(77);

    let (cut_in_the_heading, _) = TABLE.split_once("|  1    2").unwrap();
    assert_eq!(machine("nvidia-smi", cut_in_the_heading)["devices"][1]["partition"], "MIG");
    let machine = machine("nvidia-smi", format!("{cut_in_the_heading}|  No MIG devices found  |"));
    assert_eq!(machine["devices"].as_array().unwrap().len(), 1);
    assert_eq!(machine["facts"]["mig_without_instances"], 1);
}

#[test]
fn trouble_is_never_a_machine_without_gpus() {
    let wsl = "$ nvidia-smi\nFailed to initialize NVML: GPU access blocked by the operating system
Failed to properly shut down NVML: GPU access blocked by the operating system\n";
    for format in ["nvidia-smi", "nvidia-smi-csv", "nvidia-smi-xml"] {
        verdict(machine(format, wsl), "cpu").exits(99).says("GPU access blocked");
        import(format, "bash: nvidia-smi: command not found").exits(2);
    }
    verdict(machine("rocminfo", ROCMINFO.replace(": GPU", ": DCU")), "cpu").exits(99).says("DCU");
    let sick = machine("nvidia-smi", TABLE.replacen("NVIDIA A100 80G...", "ERR!              ", 1));
    assert_eq!(sick["devices"][0]["facts"]["error"], "nvidia-smi says: ERR!");
}

#[test]
fn a_gpu_that_the_paste_lacks_is_unknown_and_none_is_counted_twice() {
    let (first_of_two, _) = QUERY.split_once("GPU 00000000:1B").unwrap();
    let second_alone = "GPU 1: NVIDIA L4 (UUID: GPU-bb)";
    for text in [first_of_two, second_alone, &TABLE.replacen("|   1  ", "|   2  ", 1)] {
        verdict(machine("nvidia-smi", text), "total >= 8").exits(99).says("the text lacks");
    }
    let count = |format, text: String| machine(format, text)["devices"].as_array().unwrap().len();
    let (first_gpu, _) = TABLE.split_once("|   1  ").unwrap();
    let (_, without_title) = first_gpu.split_once("12.0     |").unwrap();
    assert_eq!(count("nvidia-smi", format!("{first_gpu}{LIST}")), 3);
    assert_eq!(count("nvidia-smi", without_title.repeat(2)), 1);
    assert_eq!(count("nvidia-smi", TABLE.replace('\n', "\nnode1 | ")), 3);
    assert_eq!(count("nvidia-smi-csv", format!("{CSV}$ nvidia-smi --again\n{CSV}")), 1);
}

#[test]
fn what_is_unclear_names_the_line() {
    let unindented: String = QUERY.lines().map(|line| format!("{}\n", line.trim())).collect();
    let cut_short = |lines| TABLE.lines().take(lines).collect::<Vec<_>>().join("\n");
    for (text, hint) in [
        (unindented, "out:8: this has lost the indentation"),
        (cut_short(9), "out:9: this GPU has no row with its memory"),
        (cut_short(14), "out:13: this GPU has no row with its MIG mode"),
        (format!("{LIST}GPU 0: NVIDIA L4 (UUID: GPU-ee)"), "out:5: there is another GPU 0"),
        (QUERY.replace("143771 MiB", "lots"), "out:7: in this GPU, `lots` is not a size"),
    ] {
        import("nvidia-smi", text).exits(2).says(hint);
    }
}
