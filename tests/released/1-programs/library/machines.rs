//! Machines: built in code, read from files, and probed.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use hwpolicy::{
    Config, Device, Diagnosis, Engine, Fault, Health, Machine, Mistake, Platform, Probe,
};
use serde_json::json;

use super::Rows;

pub fn built_and_read(folder: &Path) -> Rows {
    let mut machine = Machine::default();
    machine.devices.push(with_every_key());
    machine.devices.push(Device::new(Platform::Cuda));
    machine.env = BTreeMap::from([("MUSA_VISIBLE_DEVICES".to_owned(), "0".to_owned())]);
    machine.driver = BTreeMap::from([(Platform::Cuda, "580.1".to_owned())]);
    machine.faults = vec![Fault::new(Platform::Xpu, "lost")];
    machine.notes = vec!["npu: no driver".to_owned()];
    let text = serde_json::to_string(&machine)?;
    let again: Result<Machine, Mistake> = Machine::from_json(&text);
    let mut rows = vec![json!(machine), json!({"reads_back": again? == machine})];

    let device: Device = serde_json::from_str(r#"{"platform": "npu", "units": 24}"#)?;
    let fault: Fault = serde_json::from_str(r#"{"platform": "musa", "message": "hung"}"#)?;
    let shown = fault.to_string();
    let (platform, message): (Platform, String) = (fault.platform, fault.message);
    rows.push(json!([device.platform, platform, message, shown.contains("hung")]));

    let node: Machine = Machine::load(&folder.join("machines/node.json"))?;
    let visible: Vec<u32> = node.visible();
    let selected: [Vec<u32>; 3] = ["1", "gpu-2222", "0000:4a:00.0"].map(|id| node.select(id));
    rows.push(json!({"visible": visible, "selected": selected}));
    let plain = Engine::new(Config::default())?.machine("4xL4")?;
    let mask: BTreeMap<String, String> = plain.mask(&[3, 1])?;
    rows.push(json!({"mask": mask}));

    let imported: Machine = Machine::import("nvidia-smi-csv", &folder.join("tools/smi.csv"))?;
    rows.push(json!(imported));

    let all: &'static [Platform] = Platform::ALL;
    let named = [Platform::Cuda, Platform::Rocm, Platform::Xpu, Platform::Npu, Platform::Musa];
    let names: [&'static str; 5] = named.map(Platform::name);
    let parsed: Result<Platform, Mistake> = "ROCm".parse();
    let converted: Result<Platform, Mistake> = Platform::try_from(String::from("xpu"));
    rows.push(json!({
        "platforms": all,
        "names": names,
        "parsed": parsed?.to_string(),
        "converted": converted?,
        "is_ordered": named.is_sorted(),
    }));
    Ok(rows)
}

fn with_every_key() -> Device {
    let text = |text: &str| Some(text.to_owned());
    let mut device = Device::new(Platform::Cuda);
    device.name = text("NVIDIA H100 80GB HBM3");
    device.arch = text("sm_90");
    device.hardware_arch = text("sm_90");
    device.uuid = text("MIG-1");
    device.pci_id = text("10de:2330");
    device.pci_revision = text("a1");
    device.pci_address = text("0000:1a:00.0");
    device.memory_mib = Some(40448_u32);
    device.free_memory_mib = Some(40000_u32);
    device.units = Some(60_u32);
    device.unit_alignment = Some(2_u32);
    device.min_units = Some(4_u32);
    device.revision = Some(1_u32);
    device.integrated = Some(false);
    device.partition = text("3g.40gb");
    device.parent = text("GPU-1");
    device.instance = text("1/0");
    device.links = Some(vec![1_u32]);
    device
}

/// Reads the sysfs tree in `../machines/root`, and so finds the same on every computer.
pub fn probe_of(folder: &Path) -> Probe {
    Probe::default().root(folder.join("machines/root")).without_libraries().platform(Platform::Rocm)
}

pub fn probed(folder: &Path) -> Rows {
    let from_env: Result<Probe, Mistake> = Probe::from_env();
    let probe: Probe = from_env?
        .helper("no-such-helper")
        .deadline(Duration::from_secs(60))
        .root(folder.join("machines/root"))
        .without_libraries()
        .platform(Platform::Rocm);
    let machine: Machine = probe.run();
    let is_same = probe_of(folder).run().devices == machine.devices;
    // The architecture is left out, since a variable of the caller's can override it.
    let mut rows = vec![json!({"faults": machine.faults, "is_same": is_same})];
    for device in machine.devices {
        rows.push(json!([device.platform, device.uuid, device.memory_mib, device.units]));
    }
    Ok(rows)
}

pub fn diagnosed(folder: &Path) -> Rows {
    let engine = Engine::new(Config::default())?;
    let judge = engine.judge(Machine::load(&folder.join("machines/faulty.json"))?)?;
    let all: Vec<Diagnosis> = judge.diagnose(None);
    let mut rows = Vec::new();
    for diagnosis in all {
        let health = match diagnosis.health {
            Health::Working => "working",
            Health::Hidden => "hidden",
            Health::Absent => "absent",
            Health::Broken => "broken",
            _ => "something new",
        };
        let driver: Option<String> = diagnosis.driver;
        let visible: Vec<u32> = diagnosis.visible;
        let hidden: BTreeMap<String, Vec<u32>> = diagnosis.hidden;
        let faults: Vec<String> = diagnosis.faults;
        let notes: Vec<String> = diagnosis.notes;
        let remedies: Vec<String> = diagnosis.remedies;
        rows.push(json!({
            "platform": diagnosis.platform,
            "health": health,
            "driver": driver,
            "visible": visible,
            "hidden": hidden,
            "faults": faults,
            "notes": notes,
            "remedies": remedies,
        }));
    }

    for diagnosis in judge.diagnose(Some(&probe_of(folder))) {
        if diagnosis.platform == Platform::Rocm {
            let found: Vec<String> = diagnosis.found;
            let missing: Vec<String> = diagnosis.missing;
            rows.push(json!({"found": found, "missing": missing}));
        }
    }
    Ok(rows)
}
